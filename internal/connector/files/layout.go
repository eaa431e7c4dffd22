package files

import (
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A layout is how a source's columns go into files, and into the names of their folders.
type layout struct {
	writer format.Writer
	// fields are those of the files.
	fields []format.Field
	keys   partitioning
	// fieldOf has the field of each column. The keys are counted after the fields.
	fieldOf []int
}

func (w *Writer) layOut(source []record.Column) (l layout, err error) {
	l.fields, err = w.FieldsFor(source)
	if err != nil {
		return l, err
	}
	for _, name := range w.PartitionBy {
		if err := l.takeKey(name, w.adopted || len(source) == 0); err != nil {
			return l, err
		}
	}
	if len(l.fields) == 0 && len(source) > 0 {
		return l, config.Place{}.Errorf("--partition-by names every column, which leaves none for the files")
	}
	l.fieldOf = make([]int, len(source))
	for i, field := range l.fields {
		if field.From >= 0 {
			l.fieldOf[field.From] = i
		}
	}
	for i, key := range l.keys {
		if key.from >= 0 {
			l.fieldOf[key.from] = len(l.fields) + i
		}
	}
	l.writer, err = newWriter(&w.WriteOptions, l.fields)
	return l, err
}

// takeKey makes a key of the field with a name. If no rows are to be written, there need be none.
func (l *layout) takeKey(name string, optional bool) error {
	names := make([]string, len(l.fields))
	for i := range names {
		names[i] = l.fields[i].Name
	}
	field := format.Field{Name: name, From: -1}
	if i := record.IndexOfName(names, name); i >= 0 {
		field = l.fields[i]
		l.fields = slices.Delete(l.fields, i, i+1)
	} else if !optional {
		return config.Place{}.Errorf("--partition-by names %s, but the rows have no such column; they have %s", name, strings.Join(names, ", "))
	}
	key, err := newPartitionKey(&field)
	l.keys = append(l.keys, key)
	return err
}

func (l *layout) columns() []record.Column {
	columns := make([]record.Column, len(l.fieldOf))
	for i, field := range l.fieldOf {
		if field < len(l.fields) {
			columns[i] = l.writer.Columns()[field]
		} else {
			columns[i] = l.keys[field-len(l.fields)].Column
		}
	}
	return columns
}

func (l *layout) style() string {
	return strings.Join(append([]string{l.writer.Style()}, l.keys.names()...), " by ")
}

// inFields puts values in the files' order, with NULL in the fields that the job does not fill. It may use spare.
func (l *layout) inFields(rows record.Rows, spare *record.Batch) record.Rows {
	if len(l.keys) == 0 && len(l.fields) == len(l.fieldOf) && slices.IsSorted(l.fieldOf) {
		return rows
	}
	spare.Truncate(0)
	for row := range rows.Len() {
		for i := range l.fields {
			var v record.Value
			if from := l.fields[i].From; from >= 0 {
				v = rows.Value(row, from)
			}
			spare.Append(v)
		}
	}
	return spare.Rows(0, rows.Len())
}
