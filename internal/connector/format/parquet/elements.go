package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// elementsOf returns the part of a schema that describes a column. The last element has its values.
func elementsOf(column *record.Column, hive bool) []meta.SchemaElement {
	if column.Type.Kind != record.Array {
		return []meta.SchemaElement{elementOf(column.Name, &column.Type, hive)}
	}
	one := thrift.New(int32(1))
	list := meta.SchemaElement{Name: column.Name, RepetitionType: thrift.New(meta.Optional), NumChildren: one}
	list.LogicalType.Value, list.ConvertedType = new(meta.ListType), thrift.New(deprecated.List)
	entry := meta.SchemaElement{Name: "list", RepetitionType: thrift.New(meta.Repeated), NumChildren: one}
	return []meta.SchemaElement{list, entry, elementOf("element", column.Type.Elem, hive)}
}

// elementOf describes plain values in both the old and the new way. For Hive, timestamps are INT96.
// The time of day is text, as neither Spark nor Hive opens a file that has Parquet's own type for it.
func elementOf(name string, t *record.Type, hive bool) meta.SchemaElement {
	e := meta.SchemaElement{Name: name, RepetitionType: thrift.New(meta.Optional)}
	annotate := func(logical meta.LogicalTypeValue, old deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(old)
	}
	physical := map[record.Kind]meta.Type{
		record.Bool:    meta.Boolean,
		record.Float32: meta.Float,
		record.Float:   meta.Double,
		record.Bytes:   meta.ByteArray,
	}[t.Kind]
	switch t.Kind {
	case record.Int:
		bits := columnar.Bits(t)
		physical = meta.Int32
		if bits == 64 {
			physical = meta.Int64
		} else if bits < 32 {
			annotate(&meta.IntType{BitWidth: int8(bits), IsSigned: true}, deprecated.Int8+deprecated.ConvertedType(bits/16))
		}
	case record.Decimal:
		const millibitsPerDigit = 3322
		physical = meta.FixedLenByteArray
		e.TypeLength = thrift.New(int32(t.Precision*millibitsPerDigit/1000+9) / 8)
		e.Precision, e.Scale = thrift.New(int32(t.Precision)), thrift.New(int32(t.Scale))
		annotate(&meta.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, deprecated.Decimal)
	case record.Text, record.Time:
		physical = meta.ByteArray
		annotate(new(meta.StringType), deprecated.UTF8)
	case record.Date:
		physical = meta.Int32
		annotate(new(meta.DateType), deprecated.Date)
	case record.DateTime, record.Instant:
		physical = meta.Int64
		if hive && t.Kind == record.DateTime {
			physical = meta.Int96
		} else {
			annotate(&meta.TimestampType{Unit: micros, IsAdjustedToUTC: t.Kind == record.Instant}, deprecated.TimestampMicros)
		}
	}
	e.Type = thrift.New(physical)
	return e
}
