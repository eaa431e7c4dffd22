package files

import (
	"cmp"
	"path"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
)

func txtFileWriter(n config.Node, _ connector.ReaderInfo) connector.Writer {
	w := fileWriter(n, ",", "null")
	w.nameAsDataX(n, n.Get("path").Path())
	return w
}

func ftpWriter(n config.Node, _ connector.ReaderInfo) connector.Writer {
	var w *Writer
	if n.Dialect() == config.DataX {
		w = fileWriter(n, ",", "null")
		refuseGuess(n)
		w.nameAsDataX(n, n.Get("path").Path())
	} else {
		w = fileWriter(n, ",", "")
		w.readNames(n)
		nameAsFlinkXOnFTP(w, n)
	}
	w.Store = ftpStore(n)
	return w
}

func hdfsWriter(n config.Node, _ connector.ReaderInfo) connector.Writer {
	var w *Writer
	folder := []config.Phrase{{Text: n.Get("path").Path(), Place: n.Get("path").Place}}
	where := hdfsStore(n, folder)
	if n.Dialect() != config.DataX {
		w = fileWriter(n, hiveDelimiter, hiveNull)
		w.Suffix = cmp.Or(w.Suffix, w.packedSuffix(n))
		nameAsFlinkX(w, n, folder[0].Text)
	} else {
		w = fileWriter(n, hiveDelimiter, "")
		nameAsDataXOnHDFS(w, n, folder[0].Text)
	}
	w.Store, w.Hive, w.Marker = where, true, ParseName(n.Get("finishedFileName"))
	if w.FileFormat == format.Delimited {
		w.readFields(n)
	}
	if schema := n.Get("parquetSchema"); schema.Set() && w.FileFormat == format.Parquet {
		w.Fields, w.FieldsPlace = parquetFields(schema), schema.Place
		for _, field := range w.Fields {
			if field.Type == nil {
				schema.Fail("the field %s has a type that waybill does not write; it writes plain values, and lists of them", field.Name)
			}
		}
	}
	if w.Plain {
		w.Format.Quote = 0
	}
	return w
}

func s3Writer(n config.Node, _ connector.ReaderInfo) connector.Writer {
	w := fileWriter(n, ",", "")
	w.Store, w.Naming, w.Mode = s3Store(n), ByRunAndName, Append
	w.readNames(n)
	if _, name := fileFormat(n); name == "" {
		w.Plain = !n.Get("useTextQualifier").Bool()
	}
	if each := n.Get("enableWriteSingleRecordAsFile"); each.Bool() {
		each.Fail("a file for each row is not supported")
	}
	object := n.Get("object")
	mode := n.Get("writeMode")
	single := n.Get("writeSingleObject").Bool()
	folder, name := path.Split(path.Clean("/" + object.Path()))
	if name == "" || single && strings.HasSuffix(object.Text(), "/") {
		object.Refuse("must be the key of an object")
	}
	w.SetFolder(folder, "")
	if single {
		w.Name = name
	} else {
		w.SetFolder(folder+name, "")
	}
	switch word := mode.Word(); {
	case word == "overwrite" && single:
		w.Mode, w.Name, w.Suffix = Overwrite, name+w.Suffix, ""
	case word == "overwrite":
		object.RefuseBlankFolder()
		w.Mode = Clear
	case word != "append":
		mode.Fail("unknown write mode %q; use overwrite or append", mode.Text())
	}
	return w
}

// fileWriter reads the keys that all file writers have. Without nullFormat, NULL is spelled null.
func fileWriter(n config.Node, delimiter, null string) *Writer {
	w := &Writer{Suffix: ParseName(n.Get("suffix")), MaxBytes: max(n.Get("maxFileSize").Int(), 0)}
	w.WriteOptions = format.WriteOptions{
		Format:      ParseText(n, delimiter),
		LineEnd:     lineEnd(n.Get("lineDelimiter")),
		HeaderPlace: n.Get("header").Place,
		TimeFormat:  n.Get("dateFormat", "format").TimeFormat(),
	}
	w.Format.Null = cmp.Or(w.Format.Null, &null)
	for _, name := range n.Get("header").Items() {
		w.Header = append(w.Header, name.Filled())
	}
	var name string
	w.FileFormat, name = fileFormat(n)
	if w.FileFormat == format.Parquet && !n.Get("compress").Set() {
		w.Format.Compression = codec.Snappy
	}
	var err error
	w.Format.Compression, err = w.FileFormat.Writes(w.Format.Compression)
	if err != nil {
		n.Get("compress").Fail("%v", err)
	}
	csv := n.Get("csvWriterConfig")
	readQuoting(&w.Format, csv)
	w.QuoteAll = csv.Get("forceQualifier").Bool()
	w.Plain = name != "csv" || w.Format.Quote == 0
	if end := csv.Get("recordDelimiter"); end.Set() {
		w.LineEnd = lineEnd(end)
	}
	n.Allow("column")
	if w.FileFormat != format.Delimited {
		w.readFields(n)
	}
	return w
}

// readNames takes only the names from column, for a header, as the peers write text whatever the types say.
func (w *Writer) readNames(n config.Node) {
	w.NamedHeader = n.Get("isFirstLineHeader").Bool()
	if w.FileFormat == format.Delimited && w.NamedHeader {
		w.readFields(n)
		for i := range w.Fields {
			w.Fields[i].Type = nil
		}
	}
}

// packedSuffix is FlinkX's, which goes by the compression that the job names.
func (w *Writer) packedSuffix(n config.Node) string {
	named, _ := codec.Parse(n.Get("compress").Word()) // it has been checked
	if named == codec.Gzip || named == codec.Bzip2 && w.FileFormat == format.ORC {
		return "." + string(named[:1]) + "z"
	}
	return w.Format.Compression.Extension()
}
