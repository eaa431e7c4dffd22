package stream

import (
	"cmp"
	"context"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
)

// A Writer prints rows, or drops them.
type Writer struct {
	Print           bool
	Delimiter, Null string
}

// Open implements [connector.Writer].
func (w *Writer) Open(_ context.Context, options connector.TargetOptions) ([]connector.Target, error) {
	return []connector.Target{&Target{writer: w, out: options.Stdout}}, nil
}

// Info implements [connector.Writer]. All streams have the same identity, which is empty.
func (*Writer) Info() connector.WriterInfo {
	return connector.WriterInfo{Effects: connector.Effects{Commit: connector.NoReceipts}}
}

// parseWriter returns a writer of files if the job names one to print to.
func parseWriter(n config.Node, _ connector.ReaderInfo) connector.Writer {
	text := files.ParseText(n, "\t")
	text.Null = cmp.Or(text.Null, new("null"))
	shown := n.Get("print").BoolOr(n.Dialect() != config.FlinkX)
	folder, name := n.Get("path"), n.Get("fileName")
	if !folder.Set() || !name.Set() {
		return &Writer{Print: shown, Delimiter: text.Delimiter, Null: *text.Null}
	}

	text.Quote = 0
	if _, err := format.Delimited.Writes(text.Compression); err != nil {
		n.Get("compress").Fail("%v", err)
	}
	w := &files.Writer{Name: files.ParseName(name), Mode: files.Overwrite}
	w.WriteOptions = format.WriteOptions{Format: text, Plain: true, LineEnd: "\n"}
	w.SetFolder(folder.Filled(), "")
	return w
}
