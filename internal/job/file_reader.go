package job

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// MaxColumns is the most fields in a row of a file.
const MaxColumns = 16_384

// A FileReader reads files of any format from any store.
type FileReader struct {
	Store Store
	// Paths are files, folders or patterns with * and ?.
	Paths []Phrase
	// NameFilter, if set, must match a file's name, and PathFilter its path.
	NameFilter, PathFilter *regexp.Regexp
	FileFormat             FileFormat
	Format                 TextFormat
	// Columns is empty for every field. Folders then has the partitions that follow them as columns.
	Columns []FileColumn
	Folders []string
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
	// Hive text has no padding: empty fields, and an empty line of a one-column file, are values.
	Hive bool
	// Casts says how the files spell times.
	Casts record.CastOptions
	// Survey, if set, has the reader work out the layout and the column types.
	Survey *Survey
}

func (*FileReader) isReader() {}

func (r *FileReader) String() string {
	paths := make([]string, len(r.Paths))
	for i, path := range r.Paths {
		paths[i] = r.Store.URL(path.Text)
	}
	return strings.Join(paths, ", ")
}

// A Survey holds what a user said of a file that is otherwise unknown. An empty
// Format.Delimiter is worked out too.
type Survey struct {
	// FormatKnown is set if the reader's FileFormat was given, and HeaderKnown if its Header was.
	FormatKnown, HeaderKnown bool
	// FooterRows rows at the end are not part of the table. If negative, a row
	// that looks like a total is an error.
	FooterRows int
	// TextColumns are to be text, whatever they look like.
	TextColumns []string
	ErrorLimit  ErrorLimit
}

// A FileColumn is one field of a row, a constant, or the value in the name of a folder such as day=1.
type FileColumn struct {
	Name string
	// Index is -1 if the field is known only by its name.
	Index int
	// Kind is Null to take the file's own.
	Kind      record.Kind
	Format    *record.TimeFormat
	Constant  *record.Value
	Partition bool
	// Null is set if the constant is spelled as the job's nullFormat, and so is read as NULL.
	Null bool
}

// InFile reports whether the column is a field.
func (c *FileColumn) InFile() bool { return c.Constant == nil && !c.Partition }

// IndexName is that of a column which the job does not name.
func IndexName(index int) string { return "index " + strconv.Itoa(index) }

// Named reports whether the job gave the column its name.
func (c *FileColumn) Named() bool { return c.Name != IndexName(c.Index) }

// WithFolders adds a column for each of the reader's Folders that the files do not have themselves.
func (r *FileReader) WithFolders(columns []FileColumn) []FileColumn {
	for _, name := range r.Folders {
		if !slices.ContainsFunc(columns, func(c FileColumn) bool { return strings.EqualFold(c.Name, name) }) {
			columns = append(columns, FileColumn{Name: name, Index: -1, Kind: record.Text, Partition: true})
		}
	}
	return columns
}

// WithPartitions makes constants of the columns that come from the folders of one file.
func WithPartitions(columns []FileColumn, path string, casts record.CastOptions) ([]FileColumn, error) {
	columns, folders := slices.Clone(columns), strings.Split(path, "/")
	for i := range columns {
		column := &columns[i]
		if column.Null {
			column.Constant = new(record.Value)
		}
		for j := len(folders) - 2; j >= 0 && column.Partition && column.Constant == nil; j-- {
			name, text, _ := strings.Cut(folders[j], "=")
			if name == folders[j] || !strings.EqualFold(unescape(name), column.Name) {
				continue
			}
			column.Constant = new(record.Value)
			if text != "__HIVE_DEFAULT_PARTITION__" {
				value, _, err := record.NewParser(cmp.Or(column.Kind, record.Text), column.Format, casts).
					Parse([]byte(unescape(text)))
				*column.Constant = value
				if err != nil {
					return nil, fmt.Errorf("the folder %s: %w", folders[j], err)
				}
			}
		}
		if column.Partition && column.Constant == nil {
			return nil, fmt.Errorf("it is in no folder such as %s=1, from which the column %[1]s takes its value", column.Name)
		}
	}
	return columns, nil
}

// fileReader reads the keys of txtfilereader, which the other file readers have too.
func (p *parser) fileReader(job *Job, n node, paths []Phrase, delimiter string) *FileReader {
	n.allow("bufferSize")
	config := n.get("csvReaderConfig")
	config.allow("safetySwitch", "captureRawRecord", "comment")
	r := &FileReader{
		Paths:          paths,
		Format:         textFormat(n, delimiter),
		SkipLines:      n.get("skipLines").within(0, 1<<30, 0),
		Header:         n.get("skipHeader", "isFirstLineHeader").boolean(false),
		TrimSpace:      config.get("trimWhitespace").boolean(false),
		KeepBlankLines: !config.get("skipEmptyRecords").boolean(true),
		Casts:          job.Casts,
	}
	r.FileFormat, _ = fileFormat(n)
	r.Format.readQuoting(config)
	lineEnd(config.get("recordDelimiter"))
	lineEnd(n.get("lineDelimiter"))
	if config.get("useComments").boolean(false) {
		r.Comment = '#'
		if config.get("comment").set() {
			r.Comment = character(config.get("comment"))
		}
	}
	if items := n.get("column").items(); !allColumns(items) {
		for i, item := range items {
			r.Columns = append(r.Columns, p.fileColumn(item, i, r))
		}
	}
	return r
}

func (p *parser) fileColumn(n node, position int, r *FileReader) FileColumn {
	if n.is(loosejson.Scalar) && r.FileFormat != Delimited && n.text() != "*" {
		return FileColumn{Name: n.filled(), Index: -1}
	} else if !n.is(loosejson.Object) {
		n.fail(`expected {"index": 0, "type": "string"}, or "*" alone`)
		return FileColumn{}
	}
	n.allow("customConverterType", "resourceName", "key")
	index, value := n.get("index"), n.get("value")
	column := FileColumn{
		Name:      n.get("name").text(),
		Index:     index.within(0, MaxColumns-1, -1),
		Kind:      declaredKind(n.get("type")),
		Format:    n.get("format").timeFormat(),
		Partition: n.get("isPart").boolean(false),
	}
	switch {
	case column.Partition && column.Name != "":
	case index.set() && value.set():
		n.fail("has both index and value; keep one")
	case !index.set() && value.present() && p.dialect == DataX && r.Format.Null != nil && value.text() == *r.Format.Null:
		// The job's key has the value as it is spelled, if that is one of the column's type.
		spelled, _, _ := record.NewParser(column.Kind, column.Format, r.Casts).Parse([]byte(value.text()))
		column.Constant = &spelled
		column.Null = true
	case !index.set() && value.present():
		column.Constant = new(constant(value, column.Kind, column.Format, r.Casts))
	case column.Name == "" && (r.FileFormat == JSONLines || column.Partition):
		n.fail("needs a name")
	case index.set():
		column.Name = cmp.Or(column.Name, IndexName(column.Index))
	case column.Name == "" || r.FileFormat == Delimited && p.dialect == DataX:
		n.fail("needs an index or a value")
	case r.FileFormat == Delimited:
		column.Index = position
		if slices.ContainsFunc(r.Columns, func(c FileColumn) bool { return !c.InFile() }) {
			n.warn("has no index, so it is field %d: as in FlinkX, the columns before it count even if they are not in the file",
				position)
		}
	}
	if column.InFile() && r.FileFormat != Delimited && !n.get("type").set() {
		column.Kind = record.Null
	}
	return column
}
