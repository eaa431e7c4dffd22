// Package parquet reads and writes Parquet files.
//
// parquet-go encodes and decodes footers and page headers. Pages are decoded here, since that library allocates
// whatever a file claims, and never returns from a damaged block of LZ4. They are encoded here, since
// its writer is slower, as BenchmarkParquetWriters shows, and gives statistics that mislead Hive.
package parquet

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Format is Parquet.
var Format = &columnar.Format{GroupName: "row group", Open: open, Start: start, Check: check, HasTime: true}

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
	// Type has the kind Null if the file gives it no other.
	Type record.Type
	// unreadable, if set, names its type.
	unreadable string
	physical   meta.Type
	// size is that of a value in bytes, or 0 if it varies.
	size     int
	unsigned bool
	levels   levels
	// zone, if set, is the one on whose clock an INT96 is read.
	zone *time.Location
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

func leafOf(e *meta.SchemaElement) *leaf {
	physical, known := physicalTypes[e.Type.V]
	l := &leaf{Type: record.Type{Kind: physical.kind}, physical: e.Type.V, size: physical.size}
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
	case *meta.BsonType, *meta.GeometryType, *meta.GeographyType:
		fits = binary
	case *meta.StringType, *meta.EnumType:
		l.Type.Kind, fits = record.Text, binary
	case *meta.JsonType:
		l.Type.Kind, fits = record.JSON, binary
	case *meta.UUIDType:
		l.Type.Kind, fits = record.UUID, binary && l.size == 16
	case *meta.NullType:
		l.Type = record.Type{}
	case *meta.Float16Type:
		l.Type.Kind, fits = record.Float32, binary && l.size == 2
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
		l.unreadable = "of the type " + t.String()
	}
	switch {
	case e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval:
		l.unreadable = "an interval"
	case !known || !fits || !e.Type.Valid || l.physical == meta.FixedLenByteArray && (l.size <= 0 || l.size > record.MaxRowBytes):
		l.unreadable = "of a malformed type"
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
