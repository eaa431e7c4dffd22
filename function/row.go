package function

import (
	"bytes"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

// A Row is one row of the source, before it is cast to the target's columns. Columns
// are counted from 0, and one that does not exist is a panic.
//
// A getter converts the value if it is of another kind, as text that spells a number
// is. It fails if that cannot be done exactly, or the value is NULL, with an error that
// rejects the row if Process returns it. A value that is set may be of any kind.
type Row transform.Row

func (r *Row) inner() *transform.Row { return (*transform.Row)(r) }

func (r *Row) value(column int) record.Value {
	r.inner().Column(column)
	v, _ := r.inner().Value(column)
	return v
}

func (r *Row) as(column int, kind record.Kind) (record.Value, error) {
	v, altered, err := r.inner().As(column, kind)
	switch {
	case err != nil:
		return v, err
	case v.Kind == record.Null:
		return v, r.inner().Reject(column, fmt.Errorf("NULL is no %s", kind))
	case altered && kind == record.Int:
		return v, r.inner().Reject(column, fmt.Errorf("%s is not a whole number", record.Excerpt(r.value(column))))
	}
	return v, nil
}

func (r *Row) set(column int, v record.Value) {
	r.inner().Column(column)
	r.inner().Set(column, v)
}

// IsNull reports whether a value is NULL.
func (r *Row) IsNull(column int) bool { return r.value(column).Kind == record.Null }

// Text spells a value of any kind, with times in ISO 8601. NULL is "".
func (r *Row) Text(column int) string { return r.value(column).String() }

// Bytes returns a copy of binary data, or of text.
func (r *Row) Bytes(column int) ([]byte, error) {
	v, err := r.as(column, record.Bytes)
	return bytes.Clone(v.B), err
}

// Bool returns a boolean.
func (r *Row) Bool(column int) (bool, error) {
	v, err := r.as(column, record.Bool)
	return v.N != 0, err
}

// Int returns a whole number.
func (r *Row) Int(column int) (int64, error) {
	v, err := r.as(column, record.Int)
	return v.N, err
}

// Float returns the floating-point number that is nearest to a number.
func (r *Row) Float(column int) (float64, error) {
	v, err := r.as(column, record.Float)
	return v.Float(), err
}

// Decimal returns a number with all its digits.
func (r *Row) Decimal(column int) (accumulator.Numeral, error) {
	v, err := r.as(column, record.Decimal)
	return accumulator.Numeral(v.String()), err
}

// Time returns a date or a timestamp, in UTC. One without a zone keeps its digits.
func (r *Row) Time(column int) (time.Time, error) {
	kind := record.DateTime
	if r.value(column).Kind == record.Instant {
		kind = record.Instant
	}
	v, err := r.as(column, kind)
	if err == nil && v.Infinite() {
		err = r.inner().Reject(column, fmt.Errorf("%s is no time", v))
	}
	return time.UnixMicro(v.N).UTC(), err
}

// SetNull makes a value NULL.
func (r *Row) SetNull(column int) { r.set(column, record.Value{}) }

// SetText sets text. The cast to the target reads it as whatever that column holds.
func (r *Row) SetText(column int, text string) { r.set(column, record.TextValue([]byte(text))) }

// SetBytes sets a copy of binary data.
func (r *Row) SetBytes(column int, data []byte) {
	r.set(column, record.Value{Kind: record.Bytes, B: data})
}

// SetBool sets a boolean.
func (r *Row) SetBool(column int, b bool) { r.set(column, record.BoolValue(b)) }

// SetInt sets a whole number.
func (r *Row) SetInt(column int, n int64) { r.set(column, record.IntValue(n)) }

// SetFloat sets a floating-point number.
func (r *Row) SetFloat(column int, f float64) { r.set(column, record.FloatValue(f)) }

// SetDecimal sets an exact number. Text that is none is set as text, for the cast to judge.
func (r *Row) SetDecimal(column int, n accumulator.Numeral) {
	if digits, ok := record.AppendDecimal(nil, []byte(n)); ok {
		r.set(column, record.Value{Kind: record.Decimal, B: digits})
	} else {
		r.SetText(column, string(n))
	}
}

// SetTime sets a time, to the microsecond. A source column with a time zone gets the
// instant, and any other the digits that t shows.
func (r *Row) SetTime(column int, t time.Time) {
	_, offset := t.Zone()
	v := record.Value{Kind: record.DateTime, N: t.UnixMicro() + int64(offset)*record.MicrosPerSecond}
	switch kind := r.inner().Column(column).Type.Kind; {
	case kind == record.Instant:
		v = record.Value{Kind: kind, N: t.UnixMicro()}
	case kind == record.Date && v.N%record.MicrosPerDay == 0:
		v = record.Value{Kind: kind, N: v.N / record.MicrosPerDay}
	}
	r.set(column, v)
}
