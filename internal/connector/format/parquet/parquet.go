// Package parquet reads and writes Parquet files of flat columns.
//
// Footers and page headers are parquet-go's. Pages are decoded here, since that library
// allocates whatever a file claims, and never returns from a damaged block of LZ4.
package parquet

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Format is Parquet.
var Format = &columnar.Format{GroupName: "row group", Open: open, Start: start, HasTime: true}

const magic = "PAR1"

var codecs = map[meta.CompressionCodec]codec.Compression{
	meta.Uncompressed: codec.Uncompressed,
	meta.Snappy:       codec.Snappy,
	meta.Gzip:         codec.Gzip,
	meta.Brotli:       codec.Brotli,
	meta.Zstd:         codec.Zstd,
	meta.Lz4Raw:       codec.LZ4,
}

// julian1970 is the day of an INT96 on 1970-01-01.
const julian1970 = 2_440_588

// A leaf is how a column's values are stored.
type leaf struct {
	columnar.Field
	physical meta.Type
	// size is that of a value in bytes, or 0 if it varies.
	size     int
	optional bool
	unsigned bool
	// unit is that of a time.
	unit time.Duration
	// chunk is its place among the chunks of a row group.
	chunk int
}

var physicalTypes = map[meta.Type]struct {
	kind record.Kind
	size int
}{
	meta.Boolean:           {record.Bool, 1},
	meta.Int32:             {record.Int, 4},
	meta.Int64:             {record.Int, 8},
	meta.Int96:             {record.DateTime, 12},
	meta.Float:             {record.Float32, 4},
	meta.Double:            {record.Float, 8},
	meta.ByteArray:         {record.Bytes, 0},
	meta.FixedLenByteArray: {record.Bytes, 0},
}

func leafOf(e *meta.SchemaElement) (l leaf) {
	physical, known := physicalTypes[e.Type.V]
	l.Name = e.Name
	l.physical = e.Type.V
	l.Type.Kind = physical.kind
	l.size = physical.size
	l.optional = e.RepetitionType.V == meta.Optional
	if l.physical == meta.FixedLenByteArray {
		l.size = int(e.TypeLength.V)
	}
	integer, binary := l.Type.Kind == record.Int, l.Type.Kind == record.Bytes
	if integer {
		l.Type = columnar.IntType(8 * l.size)
	}
	fits := true
	switch t := logicalType(e).(type) {
	case nil:
	case *meta.BsonType:
		fits = binary
	case *meta.StringType, *meta.EnumType:
		l.Type.Kind, fits = record.Text, binary
	case *meta.JsonType:
		l.Type.Kind, fits = record.JSON, binary
	case *meta.UUIDType:
		l.Type.Kind, fits = record.UUID, binary && l.size == 16
	case *meta.NullType:
	case *meta.IntType:
		l.unsigned, fits = !t.IsSigned, integer && t.BitWidth >= 8 && int(t.BitWidth) <= 8*l.size &&
			t.BitWidth&(t.BitWidth-1) == 0
		switch {
		case !fits:
		case t.IsSigned:
			l.Type = columnar.IntType(int(t.BitWidth))
		case l.size == 4:
			l.Type = columnar.IntType(2 * int(t.BitWidth))
		default:
			l.Type = columnar.DecimalType(20, 0)
		}
	case *meta.DecimalType:
		const mostDigits = 1000
		l.Type = columnar.DecimalType(int(t.Precision), int(t.Scale))
		fits = (integer || binary) && t.Scale >= 0 && t.Scale <= t.Precision && t.Precision <= mostDigits
	case *meta.DateType:
		l.Type, fits = columnar.TimeType(record.Date), l.physical == meta.Int32
	case *meta.TimeType:
		l.Type, l.unit, fits = columnar.TimeType(record.Time), unitOf(t.Unit), integer
	case *meta.TimestampType:
		l.Type, l.unit, fits = columnar.TimeType(record.DateTime), unitOf(t.Unit), integer
		if t.IsAdjustedToUTC {
			l.Type.Kind = record.Instant
		}
	default:
		l.Unreadable = "of the type " + t.String()
	}
	switch {
	case e.RepetitionType.V == meta.Repeated:
		l.Unreadable = "a list"
	case e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval:
		l.Unreadable = "an interval"
	case !known || !fits || !e.Type.Valid || l.physical == meta.FixedLenByteArray && (l.size <= 0 || l.size > record.MaxRowBytes):
		l.Unreadable = "of a malformed type"
	case l.physical == meta.Int96:
		l.Type = columnar.TimeType(record.DateTime)
	}
	return l
}

func unitOf(unit meta.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *meta.MilliSeconds:
		return time.Millisecond
	case *meta.NanoSeconds:
		return time.Nanosecond
	}
	return time.Microsecond
}

var millis, micros = meta.TimeUnit{Value: new(meta.MilliSeconds)}, meta.TimeUnit{Value: new(meta.MicroSeconds)}

// logicalType also reads the older annotation, which is all that Hive writes.
func logicalType(e *meta.SchemaElement) meta.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	switch old := e.ConvertedType.V; {
	case old >= deprecated.Uint8 && old <= deprecated.Uint64:
		return &meta.IntType{BitWidth: 8 << (old - deprecated.Uint8)}
	case old >= deprecated.Int8 && old <= deprecated.Int64:
		return &meta.IntType{BitWidth: 8 << (old - deprecated.Int8), IsSigned: true}
	default:
		return map[deprecated.ConvertedType]meta.LogicalTypeValue{
			deprecated.UTF8:            new(meta.StringType),
			deprecated.Enum:            new(meta.StringType),
			deprecated.Json:            new(meta.JsonType),
			deprecated.Date:            new(meta.DateType),
			deprecated.Decimal:         &meta.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V},
			deprecated.TimeMillis:      &meta.TimeType{Unit: millis},
			deprecated.TimeMicros:      &meta.TimeType{Unit: micros},
			deprecated.TimestampMillis: &meta.TimestampType{Unit: millis, IsAdjustedToUTC: true},
			deprecated.TimestampMicros: &meta.TimestampType{Unit: micros, IsAdjustedToUTC: true},
		}[old]
	}
}

// elementOf describes a column in both the old and the new way. For Hive, timestamps are INT96.
func elementOf(column *record.Column, hive bool) meta.SchemaElement {
	e := meta.SchemaElement{Name: column.Name, RepetitionType: thrift.New(meta.Optional)}
	annotate := func(logical meta.LogicalTypeValue, old deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(old)
	}
	physical := map[record.Kind]meta.Type{
		record.Bool:    meta.Boolean,
		record.Float32: meta.Float,
		record.Float:   meta.Double,
		record.Bytes:   meta.ByteArray,
	}[column.Type.Kind]
	switch t := &column.Type; t.Kind {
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
	case record.Text:
		physical = meta.ByteArray
		annotate(new(meta.StringType), deprecated.UTF8)
	case record.Date:
		physical = meta.Int32
		annotate(new(meta.DateType), deprecated.Date)
	case record.Time:
		physical, e.LogicalType.Value = meta.Int64, &meta.TimeType{Unit: micros}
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
