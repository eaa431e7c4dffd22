package hive

import (
	"context"
	"strings"

	hs2 "github.com/beltran/gohive/hiveserver"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A resultColumn is one column of some rows, as it travels: all but booleans, integers, floats and bytes are text.
type resultColumn struct {
	rows  int
	nulls []byte
	value func(row int) record.Value
}

func (c *resultColumn) at(row int) record.Value {
	if row>>3 < len(c.nulls) && c.nulls[row>>3]>>(row&7)&1 == 1 {
		return record.Value{}
	}
	return c.value(row)
}

func valuesOf[T any](values []T, nulls []byte, convert func(T) record.Value) resultColumn {
	return resultColumn{len(values), nulls, func(row int) record.Value { return convert(values[row]) }}
}

func integer[T int8 | int16 | int32 | int64](n T) record.Value { return record.IntValue(int64(n)) }

// resultColumnOf gives one with -1 rows for a kind that it does not know.
func resultColumnOf(c *hs2.TColumn) resultColumn {
	switch {
	case c.BoolVal != nil:
		return valuesOf(c.BoolVal.Values, c.BoolVal.Nulls, record.BoolValue)
	case c.ByteVal != nil:
		return valuesOf(c.ByteVal.Values, c.ByteVal.Nulls, integer)
	case c.I16Val != nil:
		return valuesOf(c.I16Val.Values, c.I16Val.Nulls, integer)
	case c.I32Val != nil:
		return valuesOf(c.I32Val.Values, c.I32Val.Nulls, integer)
	case c.I64Val != nil:
		return valuesOf(c.I64Val.Values, c.I64Val.Nulls, integer)
	case c.DoubleVal != nil:
		return valuesOf(c.DoubleVal.Values, c.DoubleVal.Nulls, record.FloatValue)
	case c.BinaryVal != nil:
		return valuesOf(c.BinaryVal.Values, c.BinaryVal.Nulls, func(b []byte) record.Value { return record.Value{Kind: record.Bytes, B: b} })
	case c.StringVal != nil:
		return valuesOf(c.StringVal.Values, c.StringVal.Nulls, func(s string) record.Value { return record.TextValue([]byte(s)) })
	}
	return resultColumn{rows: -1}
}

// resultTypes lacks those that are read as text, such as intervals, and nested values, whose spelling is not quite JSON.
var resultTypes = map[hs2.TTypeId]record.Type{
	hs2.TTypeId_BOOLEAN_TYPE:   {Kind: record.Bool},
	hs2.TTypeId_TINYINT_TYPE:   columnar.IntType(8),
	hs2.TTypeId_SMALLINT_TYPE:  columnar.IntType(16),
	hs2.TTypeId_INT_TYPE:       columnar.IntType(32),
	hs2.TTypeId_BIGINT_TYPE:    columnar.IntType(64),
	hs2.TTypeId_FLOAT_TYPE:     {Kind: record.Float32},
	hs2.TTypeId_DOUBLE_TYPE:    {Kind: record.Float},
	hs2.TTypeId_BINARY_TYPE:    {Kind: record.Bytes},
	hs2.TTypeId_DECIMAL_TYPE:   {Kind: record.Decimal},
	hs2.TTypeId_DATE_TYPE:      columnar.TimeType(record.Date),
	hs2.TTypeId_TIMESTAMP_TYPE: columnar.TimeType(record.DateTime),
	hs2.TTypeId_CHAR_TYPE:      {Kind: record.Text, Traits: record.Padded},
}

func (r result) columns(ctx context.Context) (columns []record.Column, _ error) {
	described, err := r.session.GetResultSetMetadata(ctx, &hs2.TGetResultSetMetadataReq{OperationHandle: r.handle})
	if err := failure(described, err); err != nil {
		return nil, err
	}
	if described.Schema == nil {
		return nil, errMalformedRows
	}
	for _, c := range described.Schema.Columns {
		name := c.ColumnName[strings.IndexByte(c.ColumnName, '.')+1:] // after its table's
		columns = append(columns, record.Column{Name: name, Type: resultType(c.TypeDesc)})
	}
	return columns, nil
}

func resultType(described *hs2.TTypeDesc) record.Type {
	if described == nil || len(described.Types) == 0 || described.Types[0].PrimitiveEntry == nil {
		return columnar.TextType
	}
	entry := described.Types[0].PrimitiveEntry
	t, known := resultTypes[entry.Type]
	if !known {
		return columnar.TextType
	}
	if t.Kind == record.Decimal && entry.TypeQualifiers != nil {
		precision, scale := entry.TypeQualifiers.Qualifiers["precision"], entry.TypeQualifiers.Qualifiers["scale"]
		if precision != nil && scale != nil {
			return columnar.DecimalType(int(precision.GetI32Value()), int(scale.GetI32Value()))
		}
	}
	return t
}
