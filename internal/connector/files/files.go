// Package files is the connector of files, in which any store goes with any format.
package files

import (
	"context"
	"log/slog"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/connector/format/orc"
	"github.com/waybill-sync/waybill/internal/connector/format/parquet"
	"github.com/waybill-sync/waybill/internal/connector/format/textfile"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/connector/store/ftp"
	"github.com/waybill-sync/waybill/internal/connector/store/hdfs"
	"github.com/waybill-sync/waybill/internal/connector/store/s3"
	"github.com/waybill-sync/waybill/internal/connector/store/sftp"
)

// requestsAtOnce bounds the small requests that are made side by side.
const requestsAtOnce = 4

// OpenStore connects to nothing yet.
func OpenStore(config store.Config) store.Store {
	switch config.Protocol {
	case store.HDFS:
		return hdfs.New(config)
	case store.S3:
		return s3.New(config)
	case store.FTP:
		return ftp.New(config)
	case store.SFTP:
		return sftp.New(config)
	}
	return store.Local{}
}

func onDisk(s store.Store) bool { return s == store.Local{} }

var columnarFormats = map[format.Type]*columnar.Format{format.Parquet: parquet.Format, format.ORC: orc.Format}

func newReader(ctx context.Context, files []store.File, config *format.ReadOptions, log *slog.Logger) (format.Reader, error) {
	if f := columnarFormats[config.FileFormat]; f != nil {
		return f.Read(ctx, files, config, log)
	}
	return textfile.Read(ctx, files, config, log)
}

func newWriter(config *format.WriteOptions, fields []format.Field) (format.Writer, error) {
	if f := columnarFormats[config.FileFormat]; f != nil {
		return f.Write(config, fields)
	}
	return textfile.Write(config, fields)
}
