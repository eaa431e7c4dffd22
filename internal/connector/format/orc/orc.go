// Package orc reads and writes ORC files of flat columns.
//
// A file is "ORC", stripes, a footer, a postscript, and a byte with the postscript's length.
// A stripe is the streams of its columns, and then a footer that lists them.
// All but the postscript is packed in blocks. The footers are protocol buffers.
package orc

import (
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Format is ORC.
var Format = &columnar.Format{GroupName: "stripe", Open: open, Start: start}

const magic = "ORC"

// codecs are in the order of their numbers.
var codecs = []codec.Compression{codec.Uncompressed, codec.Deflate, codec.Snappy, "LZO", codec.LZ4, codec.Zstd, codec.Brotli}

// A typeKind is ORC's number for a type.
type typeKind uint64

const (
	kindBoolean typeKind = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarchar
	kindChar
	kindInstant
)

var intKinds = map[int]typeKind{8: kindByte, 16: kindShort, 32: kindInt, 64: kindLong}

var plainKinds = map[record.Kind]typeKind{
	record.Bool:     kindBoolean,
	record.Float32:  kindFloat,
	record.Float:    kindDouble,
	record.Text:     kindString,
	record.Bytes:    kindBinary,
	record.Decimal:  kindDecimal,
	record.Date:     kindDate,
	record.DateTime: kindTimestamp,
	record.Instant:  kindInstant,
}

// The kinds of stream, of those that hold values.
const (
	streamPresent = iota
	streamData
	streamLength
	streamDictionary
	_
	streamSecondary
	streamKinds
)

// The bits of a column's encoding.
const (
	encodedByDictionary = 1 << iota
	encodedInVersion2
)

// epochYear is the one from whose start timestamps count their seconds.
const epochYear = 2015

// The numbers of the fields in each message.
const (
	scriptFooterLength, scriptCodec, scriptBlockSize, scriptVersion, scriptWriterVersion, scriptMagic = 1, 2, 3, 4, 6, 8000

	fileHeaderLength, fileContentLength, fileStripes, fileTypes, fileRows, fileStatistics = 1, 2, 3, 4, 6, 7
	fileIndexStride, fileEncryption, fileCalendar                                         = 8, 10, 11

	stripeOffset, stripeIndexLength, stripeDataLength, stripeFooterLength, stripeRows = 1, 2, 3, 4, 5
	stripeStreams, stripeEncodings, stripeZone                                        = 1, 2, 3

	typeKindField, typeChildren, typeNames, typeLength, typePrecision, typeScale = 1, 2, 3, 4, 5, 6

	streamKindField, streamColumn, streamBytes = 1, 2, 3
	encodingKind, encodingDictionarySize       = 1, 2
	statisticsValues, statisticsHasNull        = 1, 10
)

func typeOf(column *record.Type) (m message) {
	kind := plainKinds[column.Kind]
	switch {
	case column.Kind == record.Int:
		kind = intKinds[columnar.Bits(column)]
	case column.Kind == record.Decimal:
		m = m.number(typePrecision, uint64(column.Precision)).number(typeScale, uint64(column.Scale))
	case column.Kind == record.Text && column.Length > 0:
		kind, m = kindVarchar, m.number(typeLength, uint64(column.Length))
		if column.Has(record.Padded) {
			kind = kindChar
		}
	}
	return m.number(typeKindField, uint64(kind))
}

func fieldOf(name string, t message) (f columnar.Field) {
	f.Name = name
	switch kind := typeKind(t.get(typeKindField)); kind {
	case kindByte, kindShort, kindInt, kindLong:
		f.Type = columnar.IntType(8 << (kind - kindByte))
	case kindDecimal:
		// The first version of Hive that had decimals gave them no precision.
		f.Type.Kind = record.Decimal
		if t.get(typePrecision) > 0 {
			f.Type = columnar.DecimalType(int(min(t.get(typePrecision), mostScale)), int(min(t.get(typeScale), mostScale)))
		}
	case kindVarchar, kindChar:
		f.Type.Kind = record.Text
	case kindList, kindMap, kindStruct, kindUnion:
		f.Unreadable = []string{"a list", "a map", "a struct", "a union"}[kind-kindList]
	default:
		f.Unreadable = "of a new type"
		for ours, theirs := range plainKinds {
			if theirs == kind {
				f.Type.Kind, f.Unreadable = ours, ""
			}
		}
		if f.Type.Kind.Temporal() {
			f.Type = columnar.TimeType(f.Type.Kind)
		}
	}
	return f
}
