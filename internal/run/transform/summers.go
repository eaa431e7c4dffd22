package transform

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/transform/expression"
)

// A summer feeds values to an accumulator of the kind that a total needs.
type summer struct {
	// takes is the kind of value that add is given, or Any.
	takes  record.Kind
	add    func(record.Value)
	result func() accumulator.Accumulator
}

func summing[A accumulator.Accumulator](takes record.Kind, a A, add func(A, record.Value)) *summer {
	return &summer{takes, func(v record.Value) { add(a, v) }, func() accumulator.Accumulator { return a }}
}

// newSummer returns nil if the total's kind does not fit its column.
func (t *Total) newSummer() *summer {
	kind := t.column.Type.Kind
	if kind == record.Any { // which an untyped column's values must be, to be added or ordered
		kind = record.Decimal
	}
	switch t.kind {
	case job.Nulls:
		return summing(record.Any, new(accumulator.Long), func(a *accumulator.Long, _ record.Value) { a.Add(1) })
	case job.Histogram:
		spell := t.speller(t.column.Type.Precision == 0)
		return summing(record.Any, new(accumulator.Histogram), func(a *accumulator.Histogram, v record.Value) {
			a.Add(t.secrets.Scrub(spell(v)))
		})
	case job.Distinct:
		spell := t.speller(true)
		return summing(record.Any, new(accumulator.Distinct), func(a *accumulator.Distinct, v record.Value) { a.Add(spell(v)) })
	case job.Min, job.Max:
		return t.extreme(kind)
	}
	switch {
	case !kind.Numeric():
		return nil
	case t.kind == job.Quantiles:
		return summing(record.Float, new(accumulator.Quantiles),
			func(a *accumulator.Quantiles, v record.Value) { a.Add(v.Float()) })
	case t.kind == job.Avg:
		return average(kind)
	case kind == record.Int:
		return summing(kind, new(accumulator.Long), func(a *accumulator.Long, v record.Value) { a.Add(v.N) })
	case kind.Inexact():
		return summing(kind, new(accumulator.Double), func(a *accumulator.Double, v record.Value) { a.Add(v.Float()) })
	}
	sum := new(accumulator.Decimal)
	if declared := &t.column.Type; declared.Precision > 0 && declared.Scale > 0 {
		_ = sum.Add(accumulator.Numeral("0." + strings.Repeat("0", declared.Scale))) // for its places
	}
	return summing(kind, sum, func(a *accumulator.Decimal, v record.Value) { _ = a.Add(numeralOf(v)) })
}

// numeralOf borrows the digits of a Decimal, which are always a numeral.
func numeralOf(v record.Value) accumulator.Numeral {
	return accumulator.Numeral(record.UnsafeString(v.NumberText(nil)))
}

func average(kind record.Kind) *summer {
	return summing(kind, new(accumulator.Average), func(a *accumulator.Average, v record.Value) {
		switch {
		case kind == record.Int:
			a.AddInt(v.N)
		case kind.Inexact():
			a.Add(v.Float())
		default:
			_ = a.AddDecimal(numeralOf(v))
		}
	})
}

// speller returns a function whose text is the same for equal values, and is valid until its next call.
func (t *Total) speller(trimZeros bool) func(record.Value) string {
	var buf []byte
	return func(v record.Value) string {
		switch {
		case v.Kind == record.Decimal && trimZeros:
			v.B = record.TrimDecimal(v.B)
		case v.Kind == record.Text && t.column.Type.Has(record.Padded):
			v.B = bytes.TrimRight(v.B, " ")
		case v.Kind.Inexact() && v.Float() == 0:
			v.N = 0
		}
		buf = v.AppendText(buf[:0], time.UTC)
		return record.UnsafeString(buf)
	}
}

func (t *Total) extreme(kind record.Kind) *summer {
	switch {
	case kind == record.Int:
		return extremeOf(t, kind, func(v record.Value) int64 { return v.N })
	case kind.Inexact():
		return extremeOf(t, kind, func(v record.Value) float64 {
			f, _ := strconv.ParseFloat(v.String(), 64) // a Float32 without the digits that widening adds
			return f
		})
	case kind == record.Decimal:
		return extremeOf(t, kind, func(v record.Value) accumulator.Numeral { return accumulator.Numeral(v.String()) })
	case kind.Temporal():
		return extremeOf(t, kind, func(v record.Value) accumulator.Ranked {
			if t.column.Type.Has(record.Spelled) { // a file's dates are declared as timestamps
				return accumulator.Ranked{Rank: v.N, Text: strings.TrimSuffix(v.String(), " 00:00:00")}
			}
			return accumulator.Ranked{Rank: v.N, Text: v.String()}
		})
	case t.column.Type.OrderedAsText():
		return extremeOf(t, kind, func(v record.Value) string {
			const longest = 256
			text := t.secrets.Scrub(string(v.B))
			if len(text) > longest {
				text = strings.ToValidUTF8(text[:longest], "") + "…"
			}
			return text
		})
	}
	return nil
}

// extremeOf compares values as they are, and converts only the one that wins.
func extremeOf[T accumulator.Ordered](t *Total, kind record.Kind, convert func(record.Value) T) *summer {
	var result interface {
		accumulator.Accumulator
		Add(T)
	} = new(accumulator.Max[T])
	direction := +1
	if t.kind == job.Min {
		result, direction = new(accumulator.Min[T]), -1
	}
	var best record.Value
	return &summer{
		takes: kind,
		add: func(v record.Value) {
			if best.Kind == record.Null || expression.Compare(v, best)*direction > 0 {
				best = record.Value{Kind: v.Kind, N: v.N, B: append(best.B[:0], v.B...)}
			}
		},
		result: func() accumulator.Accumulator {
			if best.Kind != record.Null {
				result.Add(convert(best))
			}
			return result
		},
	}
}
