package columnar

import (
	"cmp"
	"fmt"
	"math"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// MaxPrecision is the most digits of a decimal that is written, as in Hive.
const MaxPrecision = 38

// IntType returns that of a signed integer of so many bits.
func IntType(bits int) record.Type {
	name := map[int]string{8: "tinyint", 16: "smallint", 32: "int", 64: "bigint"}[bits]
	return record.Type{Kind: record.Int, Name: name, Min: -1 << (bits - 1), Max: 1<<(bits-1) - 1}
}

// Bits returns the width of the narrowest integer that holds a type's values.
func Bits(t *record.Type) (bits int) {
	for bits = 8; bits < 64; bits *= 2 {
		if t.Max > 0 && t.Min >= -1<<(bits-1) && t.Max < 1<<(bits-1) {
			break
		}
	}
	return bits
}

// DecimalType returns that of a decimal.
func DecimalType(precision, scale int) record.Type {
	return record.Type{
		Kind:      record.Decimal,
		Name:      fmt.Sprintf("decimal(%d,%d)", precision, scale),
		Precision: precision,
		Scale:     scale,
		Traits:    record.NoNaN | record.NoInfinity,
	}
}

// TimeType returns that of a date or time.
func TimeType(kind record.Kind) record.Type {
	switch kind {
	case record.Date:
		return record.Type{Kind: kind, Min: math.MinInt32, Max: math.MaxInt32}
	case record.Time:
		return record.Type{Kind: kind, Scale: 6, Max: record.MicrosPerDay - 1}
	}
	const most = MaxSeconds * record.MicrosPerSecond
	return record.Type{Kind: kind, Name: "timestamp", Scale: 6, Min: -most, Max: most}
}

// TextType is that of text of any length, and JSONType that of nested values other than a list of plain ones.
var (
	TextType = record.Type{Kind: record.Text, Name: "string"}
	JSONType = record.Type{Kind: record.JSON, Traits: record.Nested}
)

// ListType returns that of a list of plain values.
func ListType(element record.Type) record.Type {
	if element.Kind == record.Null {
		element = TextType
	}
	name := "array<" + cmp.Or(element.Name, element.Kind.String()) + ">"
	return record.Type{Kind: record.Array, Name: name, Elem: &element, Traits: record.Flat}
}

// TypeFor returns the type in which a column of a source is written, unless the job declares one.
func (f *Format) TypeFor(source record.Type, declared *record.Type) record.Type {
	t := source
	if declared != nil && (declared.Kind != record.Decimal || declared.Precision > 0 || source.Kind != record.Decimal) {
		t = *declared
	}
	switch {
	case t.Kind == record.Bool:
		return record.Type{Kind: t.Kind, Traits: record.NonZeroIsTrue}
	case t.Kind.Inexact(), t.Kind == record.Bytes:
		return record.Type{Kind: t.Kind}
	case t.Kind == record.Int:
		return IntType(Bits(&t))
	case t.Kind == record.Decimal && (t.Precision == 0 || t.Has(record.Dynamic) || t.Precision > MaxPrecision && declared != nil):
		return DecimalType(MaxPrecision, 18)
	case t.Kind == record.Decimal && t.Precision <= MaxPrecision && t.Scale >= 0 && t.Scale <= t.Precision:
		return DecimalType(t.Precision, t.Scale)
	case declared != nil && (t.Kind.Temporal() && t.Max != 0 || t.Has(record.Nested)):
		return t
	case t.Kind.Temporal() && (t.Kind != record.Time || f.HasTime):
		return TimeType(t.Kind)
	case t.Kind == record.Array && !t.Has(record.Multidimensional):
		var declaredElement *record.Type
		if declared != nil {
			declaredElement = t.Elem
		}
		element := f.TypeFor(*t.Elem, declaredElement)
		if element.Kind == record.Time || element.Kind == record.Array {
			element = TextType
		}
		return ListType(element)
	case t.Kind == record.Text && declared != nil:
		return t
	}
	return TextType
}

// ValueType returns the type of a list's elements, or any other type as it is.
func ValueType(t *record.Type) *record.Type {
	if t.Kind == record.Array {
		return t.Elem
	}
	return t
}
