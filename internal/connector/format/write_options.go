package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// WriteOptions say how files are written.
type WriteOptions struct {
	FileFormat Type
	// Fields is empty if the files have the source's columns.
	Fields      []Field
	FieldsPlace config.Place
	// Hive has timestamps written as its versions before 4 read them, and reads an empty line as a value.
	Hive bool
	// HiveTable is set if Hive describes the files, which are then read back by its rules.
	HiveTable bool
	// Zone, if set, is that of the Hive which reads the files. Parquet's timestamps are stored in UTC from its clock.
	Zone *time.Location

	// Format.Null is always set.
	Format Text
	// Plain text never quotes, so a value that needs quotes is dirty.
	Plain bool
	// QuoteAll quotes every field but NULL.
	QuoteAll bool
	LineEnd  string
	// Header starts each file. NamedHeader takes it from the fields.
	Header      []string
	HeaderPlace config.Place
	NamedHeader bool
	TimeFormat  *record.TimeFormat
}

// A Field is a column of the files that are written.
type Field struct {
	Name string
	// Type is nil unless the job declares one.
	Type *record.Type
	// From is the source's column, or -1 if the field is always NULL. Source is that column's type.
	From   int
	Source record.Type
	// Constant takes the place of that NULL in a field that names partitions.
	Constant record.Value
}

// Width is how many columns the job declares for the source to fill, or 0.
func (w *WriteOptions) Width() (n int) {
	for _, field := range w.Fields {
		n = max(n, field.From+1)
	}
	return n
}

// FieldsFor returns the fields that rows of some columns go into.
func (w *WriteOptions) FieldsFor(source []record.Column) ([]Field, error) {
	fields := slices.Clone(w.Fields)
	if len(fields) > 0 && len(source) > 0 && w.Width() != len(source) {
		return nil, config.WidthError(w.FieldsPlace, len(source), w.Width())
	}
	for i := len(fields); i < len(source); i++ {
		fields = append(fields, Field{Name: cmp.Or(source[i].Name, "column_"+strconv.Itoa(i+1)), From: i})
		if len(w.Header) == len(source) && w.FileFormat != Delimited {
			fields[i].Name = w.Header[i]
		}
	}
	for i := range fields {
		if len(source) == 0 {
			fields[i].From = -1
		} else if from := fields[i].From; from >= 0 {
			fields[i].Source = source[from].Type
		}
	}
	return fields, nil
}

// CheckFieldNames is for the formats that keep values by name.
func CheckFieldNames(fields []Field, w *WriteOptions) error {
	seen := map[string]bool{}
	for _, field := range fields {
		if seen[strings.ToLower(field.Name)] {
			return w.FieldsPlace.Errorf("two columns are named %s, which %s cannot tell apart", field.Name, w.FileFormat)
		}
		seen[strings.ToLower(field.Name)] = true
	}
	return nil
}
