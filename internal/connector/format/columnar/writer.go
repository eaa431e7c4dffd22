package columnar

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

type writer struct {
	format  *Format
	options *format.WriteOptions
	columns []record.Column
}

// Write returns the writer of files with some fields.
func (f *Format) Write(config *format.WriteOptions, fields []format.Field) (format.Writer, error) {
	w := &writer{format: f, options: config}
	for _, field := range fields {
		t := f.TypeFor(field.Source, field.Type)
		if values := ValueType(&t); config.Hive && values.Kind == record.Instant { // it has no such type
			*values = TimeType(record.DateTime)
		}
		w.columns = append(w.columns, record.Column{Name: field.Name, Type: t})
	}
	return w, format.CheckFieldNames(fields, config)
}

func (w *writer) Columns() []record.Column { return w.columns }

func (w *writer) Style() string {
	var style strings.Builder
	fmt.Fprint(&style, w.options.FileFormat, w.options.Format.Compression, w.options.Hive)
	for _, column := range w.columns {
		fmt.Fprintf(&style, " %q %s", column.Name, column.Type.Name)
	}
	return style.String()
}

func (w *writer) Start(out io.Writer) format.Encoder {
	return checkedEncoder{w.format.Start(out, w.columns, w.options), w.NewCheck()}
}

type checkedEncoder struct {
	format.Encoder
	check format.Check
}

func (e checkedEncoder) Write(rows record.Rows) error {
	if err := e.check(rows); err != nil {
		return err
	}
	return e.Encoder.Write(rows)
}

func (w *writer) NewCheck() format.Check {
	var checks []format.Check
	for i := range w.columns {
		if kind := ValueType(&w.columns[i].Type).Kind; kind == record.DateTime || kind == record.Instant {
			checks = append(checks, w.timestampCheck(i))
		}
	}
	return func(rows record.Rows) (err error) {
		for i := 0; i < len(checks) && err == nil; i++ {
			err = checks[i](rows)
		}
		return err
	}
}

func (w *writer) timestampCheck(index int) format.Check {
	column := &w.columns[index]
	lists := record.NewListReader(*ValueType(&column.Type))
	check := func(v record.Value) error {
		if v.Kind == record.Null {
			return nil
		}
		return w.format.Check(v.N, w.options)
	}
	return func(rows record.Rows) error {
		for row := range rows.Len() {
			var err error
			if v := rows.Value(row, index); v.Kind != record.Array {
				err = check(v)
			} else {
				elements := lists.Elements(v.B)
				for i := 0; i < elements.Len() && err == nil; i++ {
					err = check(elements.Value(i, 0))
				}
			}
			if err != nil {
				return &connector.RowError{Row: row, Column: column.Name, Cause: record.CauseConversion, Err: err}
			}
		}
		return nil
	}
}

// ReadBack converts what another program wrote in another type.
func (w *writer) ReadBack(ctx context.Context, files []store.File, columns []int) (format.Reader, error) {
	r := &Reader{format: w.format, casts: record.CastOptions{Zone: w.options.Zone}, bounded: w.options.HiveTable}
	if err := r.open(ctx, files); err != nil {
		return nil, err
	}
	for _, index := range columns {
		column := w.columns[index]
		want := format.Column{Name: column.Name, Index: index}
		r.columns, r.wanted = append(r.columns, column), append(r.wanted, want)
		isNamed := slices.ContainsFunc(r.files, func(f file) bool { return named(f.fields, want.Name) >= 0 })
		for i := range r.files {
			f := &r.files[i]
			picked := pick(f.fields, want.Name, index, false)
			if picked < 0 && !w.options.HiveTable && w.goesByPlace(f.fields, index, isNamed) {
				picked = index
			}
			if picked >= 0 && f.fields[picked].Unreadable != "" {
				return nil, fmt.Errorf("%s: the column %s is %s, which is not supported",
					f, column.Name, f.fields[picked].Unreadable)
			}
			f.picks = append(f.picks, picked)
		}
	}
	return r, nil
}

// Retyped implements [format.TypedWriter].
func (w *writer) Retyped(ctx context.Context, old store.File) (names []string, _ error) {
	r := &Reader{format: w.format}
	if err := r.open(ctx, []store.File{old}); err != nil {
		return nil, err
	}
	for _, f := range r.files {
		for _, column := range w.columns {
			if i := named(f.fields, column.Name); i >= 0 && !storedAlike(f.fields[i].Type.Kind, column.Type.Kind) {
				names = append(names, column.Name)
			}
		}
	}
	return names, nil
}

// storedAlike allows for the kinds that a file may hold as text.
func storedAlike(old, now record.Kind) bool {
	asText := []record.Kind{record.Text, record.UUID, record.JSON, record.Bits}
	return old == now || old == record.Null || slices.Contains(asText, old) && slices.Contains(asText, now)
}

// goesByPlace reports whether a file that lacks a column's name has the column under another, in
// its place. If not, the file is from before the column was added. isNamed says if any file has the name.
func (w *writer) goesByPlace(fields []Field, place int, isNamed bool) bool {
	isOwn := func(field Field) bool {
		return slices.ContainsFunc(w.columns, func(c record.Column) bool { return strings.EqualFold(c.Name, field.Name) })
	}
	if place >= len(fields) || isOwn(fields[place]) {
		return false
	}
	return !isNamed || !slices.ContainsFunc(fields, isOwn)
}

// An Output counts what is written to a file, and keeps the first failure.
type Output struct {
	To     io.Writer
	Offset int64
	Err    error
}

// Add writes some blocks.
func (o *Output) Add(blocks ...[]byte) {
	for _, block := range blocks {
		o.Offset += int64(len(block))
		if o.Err == nil {
			_, o.Err = o.To.Write(block)
		}
	}
}
