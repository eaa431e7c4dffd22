package columnar

import (
	"time"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A conversion has the outcomes of [record.Cast.Apply]. It belongs to one goroutine.
type conversion func(record.Value) (_ record.Value, altered bool, _ error)

// conversion turns a field's values into those of its column. It is nil if they stay as they are.
func (r *Reader) conversion(want *format.Column, from record.Type, to record.Kind) conversion {
	convert := r.toDeclared(want, from, to)
	if r.null == nil || !maySpell(from.Kind, *r.null) {
		return convert
	}
	var buf []byte
	return func(v record.Value) (record.Value, bool, error) {
		text := v.B
		if v.Kind < record.Decimal {
			buf = v.AppendText(buf[:0], time.UTC)
			text = buf
		}
		switch {
		case string(text) == *r.null:
			return record.Value{}, false, nil
		case convert == nil:
			return v, false, nil
		}
		return convert(v)
	}
}

// maySpell spares a column of numbers the comparison with a nullFormat such as \N.
func maySpell(kind record.Kind, text string) bool {
	v, _, err := record.NewParser(kind, nil, record.CastOptions{}).Parse([]byte(text))
	return err == nil && v.Kind != record.Null
}

func (r *Reader) toDeclared(want *format.Column, from record.Type, to record.Kind) conversion {
	switch dataX := r.casts.DataX; {
	case dataX && want.Kind == record.Int && (from.Kind.Inexact() || from.Kind == record.Decimal):
		return truncate
	case dataX && want.Kind.Temporal() && from.Kind.Numeric(): // such as 20240301
		return parseSpelling(record.NewParser(want.Kind, want.Format, r.casts))
	case from.Kind == to:
		return nil
	case from.Kind == record.Text && to != record.Bytes:
		parser := record.NewParser(to, want.Format, r.casts)
		return func(v record.Value) (record.Value, bool, error) { return parser.Parse(v.B) }
	}
	return record.NewConversion(from, to, r.casts).Apply
}

func truncate(v record.Value) (record.Value, bool, error) {
	whole, altered := record.Truncate(v)
	return whole, altered, nil
}

func parseSpelling(parser record.Parser) conversion {
	var buf []byte
	return func(v record.Value) (record.Value, bool, error) {
		buf = v.AppendText(buf[:0], time.UTC)
		return parser.Parse(buf)
	}
}
