package files

import (
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

// Connector has a plugin for each kind of store.
var Connector = connector.Connector{
	Plugins: []connector.Plugin{
		{
			Names:       []string{"txtfile"},
			Dialect:     config.DataX,
			ReaderKeys:  slices.Concat(pathKeys, readerKeys),
			WriterKeys:  slices.Concat(folderKeys, writerKeys),
			ParseReader: txtFileReader,
			ParseWriter: txtFileWriter,
		},
		{
			Names:       []string{"hdfs"},
			ReaderKeys:  slices.Concat(HDFSKeys, pathKeys, hdfsReaderKeys, readerKeys),
			WriterKeys:  slices.Concat(HDFSKeys, folderKeys, hdfsWriterKeys, writerKeys),
			ParseReader: hdfsReader,
			ParseWriter: hdfsWriter,
			Sign:        signOf,
		},
		{
			Names:       []string{"s3"},
			Dialect:     config.ChunJun,
			ReaderKeys:  slices.Concat(s3Keys, s3ReaderKeys, readerKeys),
			WriterKeys:  slices.Concat(s3Keys, s3WriterKeys, writerKeys),
			ParseReader: s3Reader,
			ParseWriter: s3Writer,
		},
		{
			Names:       []string{"ftp"},
			ReaderKeys:  slices.Concat(ftpKeys, pathKeys, readerKeys),
			WriterKeys:  slices.Concat(ftpKeys, folderKeys, ftpWriterKeys, writerKeys),
			ParseReader: ftpReader,
			ParseWriter: ftpWriter,
			Sign:        signOf,
		},
	},
	URLs:     []string{"file://", "hdfs://", "s3://", "s3a://", "s3n://", "ftp://", "ftps://", "sftp://"},
	OwnsPath: func(string) bool { return true },
	Locate:   locate,
}

// signOf is for the plugins that every peer has.
func signOf(plugin string, parameter *loosejson.Node) config.Sign {
	mode, columns := parameter.Member("writeMode"), parameter.Member("column")
	named := func(column *loosejson.Node) bool { return column.Member("name") != nil }
	switch {
	case plugin == "hdfsreader" && columns != nil && slices.ContainsFunc(columns.Children, named):
		return config.Sign{Dialect: config.FlinkX, Text: "an hdfsreader that names its columns", Weak: true}
	case !strings.HasSuffix(plugin, "writer"):
	case mode != nil && (strings.EqualFold(mode.Text, string(Truncate)) || strings.EqualFold(mode.Text, string(NonConflict))):
		return config.Sign{Dialect: config.DataX, Text: "writeMode " + mode.Text}
	case parameter.Member("fileName") == nil:
		return config.Sign{Dialect: config.FlinkX, Text: plugin + " with no fileName"}
	}
	return config.Sign{}
}
