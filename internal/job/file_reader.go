package job

import (
	"slices"
	"strconv"

	"github.com/waybill-sync/waybill/internal/job/loosejson"
	"github.com/waybill-sync/waybill/internal/record"
)

// MaxColumns is the most fields in a row of a file.
const MaxColumns = 16_384

// A FileReader reads local delimited files.
type FileReader struct {
	// Paths are files, folders or patterns with * and ?.
	Paths  []Phrase
	Format TextFormat
	// Columns is empty for every field, as text.
	Columns []FileColumn
	// SkipLines lines at the top of each file are not part of the table.
	SkipLines int
	// Header is set if each table starts with a row of names.
	Header bool
	// Comment, if not 0, starts a line that is skipped.
	Comment byte
	// TrimSpace drops the spaces around unquoted fields.
	TrimSpace bool
	// KeepBlankLines makes a blank line a row.
	KeepBlankLines bool
	// Casts says how the files spell times.
	Casts record.CastOptions
	// Survey, if set, has the reader work out the layout and the column types.
	Survey *Survey
}

func (*FileReader) isReader() {}

// A Survey holds what a user said of a file that is otherwise unknown. An empty
// Format.Delimiter is worked out too.
type Survey struct {
	// HeaderKnown is set if the reader's Header was given rather than assumed.
	HeaderKnown bool
	// FooterRows rows at the end are not part of the table. If negative, a row
	// that looks like a total is an error.
	FooterRows int
	// TextColumns are to be text, whatever they look like.
	TextColumns []string
	ErrorLimit  ErrorLimit
}

// A FileColumn is one field of a row, or a constant.
type FileColumn struct {
	Name     string
	Index    int
	Kind     record.Kind
	Format   *record.TimeFormat
	Constant *record.Value
}

func (p *parser) fileReader(job *Job, n node) *FileReader {
	n.allow("bufferSize")
	config := n.get("csvReaderConfig")
	config.allow("safetySwitch", "captureRawRecord", "comment")
	r := &FileReader{
		Paths:          n.get("path").required().phrases(),
		Format:         textFormat(n, ","),
		SkipLines:      n.get("skipLines").within(0, 1<<30, 0),
		Header:         n.get("skipHeader", "isFirstLineHeader").boolean(false),
		TrimSpace:      config.get("trimWhitespace").boolean(false),
		KeepBlankLines: !config.get("skipEmptyRecords").boolean(true),
		Casts:          job.Casts,
	}
	r.Format.readQuoting(config)
	lineEnd(config.get("recordDelimiter"))
	lineEnd(n.get("lineDelimiter"))
	if config.get("useComments").boolean(false) {
		if r.Comment = '#'; config.get("comment").set() {
			r.Comment = character(config.get("comment"))
		}
	}
	if format := n.get("fileFormat", "fileType"); !slices.Contains([]string{"csv", "text", "txt"}, format.word()) {
		format.refuse("the file format %q is not supported; waybill reads text and csv", format.text())
	}
	if items := n.get("column").items(); !allColumns(items) {
		for _, item := range items {
			r.Columns = append(r.Columns, fileColumn(item, job.Casts))
		}
	}
	return r
}

func fileColumn(n node, casts record.CastOptions) FileColumn {
	if !n.is(loosejson.Object) {
		n.fail(`expected {"index": 0, "type": "string"}, or "*" alone`)
		return FileColumn{}
	}
	index, value := n.get("index"), n.get("value")
	column := FileColumn{
		Name:   n.get("name").text(),
		Index:  index.within(0, MaxColumns-1, 0),
		Kind:   declaredKind(n.get("type")),
		Format: n.get("format").timeFormat(),
	}
	switch {
	case index.set() && value.set():
		n.fail("has both index and value; keep one")
	case !index.set() && value.present():
		column.Constant = new(constant(value, column.Kind, column.Format, casts))
	case !index.set():
		n.fail("needs an index or a value")
	case column.Name == "":
		column.Name = "index " + strconv.Itoa(column.Index)
	}
	return column
}
