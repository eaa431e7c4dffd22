package transform

import (
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Row is one row on its way through the stages.
type Row struct {
	// columns are those that the present stage gets.
	columns []record.Column
	values  []record.Value
	changed []bool
	// arena holds the bytes of the values that were set.
	arena       []byte
	options     record.CastOptions
	conversions map[conversion]*record.Cast
}

type conversion struct {
	column *record.Column
	to     record.Kind
}

func newRow(width int, options record.CastOptions) Row {
	return Row{
		values:      make([]record.Value, width),
		changed:     make([]bool, width),
		options:     options,
		conversions: map[conversion]*record.Cast{},
	}
}

func (r *Row) load(source *record.Batch, index int) {
	for i := range source.Width() {
		r.values[i] = source.Value(index, i)
	}
	clear(r.changed)
	r.arena = r.arena[:0]
}

func (r *Row) size() (bytes int) {
	for i := range r.values {
		bytes += len(r.values[i].B)
	}
	return bytes
}

// Value returns a value of the row that came out, and whether a stage set it.
func (r *Row) Value(column int) (v record.Value, changed bool) {
	return r.values[column], r.changed[column]
}

// Column describes a column as the present stage gets it. It panics if there is none.
func (r *Row) Column(index int) *record.Column {
	if index < 0 || index >= len(r.columns) {
		panic(fmt.Sprintf("the row has no column %d; it has %d, counted from 0", index, len(r.columns)))
	}
	return &r.columns[index]
}

// Set copies v into a column.
func (r *Row) Set(column int, v record.Value) {
	start := len(r.arena)
	r.arena = append(r.arena, v.B...)
	v.B = r.arena[start:len(r.arena):len(r.arena)]
	r.values[column], r.changed[column] = v, true
}

// As returns a value as one of a kind, and whether that altered it. Its error is a [*RejectionError].
func (r *Row) As(column int, kind record.Kind) (v record.Value, altered bool, err error) {
	key := conversion{r.Column(column), kind}
	v = r.values[column]
	if v.Kind == kind {
		return v, false, nil
	}
	cast := r.conversions[key]
	if cast == nil {
		cast = record.NewConversion(key.column.Type, kind, r.options)
		r.conversions[key] = cast
	}
	v, altered, err = cast.Apply(v)
	if err != nil {
		err = r.Reject(column, err)
	}
	return v, altered, err
}

// Reject returns the error that makes the row dirty on account of a column.
func (r *Row) Reject(column int, reason error) error {
	return &RejectionError{Column: r.columns[column].Name, Err: reason}
}
