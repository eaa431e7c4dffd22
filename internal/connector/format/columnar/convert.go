package columnar

import (
	"cmp"
	"errors"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A conversion has the outcomes of [record.Cast.Apply]. It belongs to one goroutine.
type conversion func(record.Value) (_ record.Value, altered bool, _ error)

// conversion turns a field's values into those of its column. It is nil if they stay as they are.
func (r *Reader) conversion(want *format.Column, from record.Type, to *record.Type) conversion {
	convert := r.toDeclared(want, from, to.Kind)
	if values := ValueType(&from); to.Kind == record.Array && (from.Kind == record.Text || from.Kind == record.Array && values.Kind != to.Elem.Kind) {
		element := *to.Elem
		element.Zone = cmp.Or(values.Zone, r.casts.Zone)
		convert = record.NewCast(from, record.Column{Type: ListType(element)}, r.casts).Apply
	}
	if r.bounded && to.Kind.Temporal() {
		return notBefore(to.Min, convert)
	}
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

var errOtherCalendar = errors.New("it is before 1582-10-15, where the versions of Hive count days in different calendars")

func notBefore(least int64, convert conversion) conversion {
	return func(v record.Value) (_ record.Value, altered bool, err error) {
		if convert != nil {
			v, altered, err = convert(v)
		}
		if err == nil && v.N < least {
			err = errOtherCalendar
		}
		return v, altered, err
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
	case from.Kind == to, from.Kind == record.Null:
		return nil
	case from.Kind == record.Instant && to == record.DateTime:
		return onJavaClock(cmp.Or(from.Zone, r.casts.Zone, time.UTC))
	case from.Kind == record.Array && want.Kind == record.Text:
		return listAsJSON(record.NewConversion(from, record.JSON, r.casts))
	case from.Kind == record.Text && to != record.Bytes:
		parser := record.NewParser(to, want.Format, r.casts)
		return func(v record.Value) (record.Value, bool, error) { return parser.Parse(v.B) }
	}
	return record.NewConversion(from, to, r.casts).Apply
}

func onJavaClock(zone *time.Location) conversion {
	return func(v record.Value) (record.Value, bool, error) {
		return record.Value{Kind: record.DateTime, N: JavaClock(zone, v.N)}, false, nil
	}
}

func listAsJSON(toJSON *record.Cast) conversion {
	return func(v record.Value) (record.Value, bool, error) {
		v, altered, err := toJSON.Apply(v)
		return record.TextValue(v.B), altered, err
	}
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
