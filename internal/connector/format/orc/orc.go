// Package orc reads and writes ORC files.
//
// A file is "ORC", stripes, their statistics, a footer, a postscript, and a byte with the postscript's length.
// A stripe is the indexes and the streams of its columns, and then a footer that lists them.
// All but the postscript is packed in blocks. The footers are protocol buffers.
package orc

import (
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Format is ORC.
var Format = &columnar.Format{GroupName: "stripe", Open: open, Start: start, Check: check}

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

// streamIndex is the kind of a stream that has a column's row index.
const streamIndex = 6

// The bits of a column's encoding.
const (
	encodedByDictionary = 1 << iota
	encodedInVersion2
)

// epochYear is the one from whose start timestamps count their seconds.
const epochYear = 2015

// The numbers of the fields in each message.
const (
	scriptFooterLength, scriptCodec, scriptBlockSize, scriptVersion = 1, 2, 3, 4
	scriptStatisticsLength, scriptWriterVersion, scriptMagic        = 5, 6, 8000

	fileHeaderLength, fileContentLength, fileStripes, fileTypes, fileMetadata, fileRows, fileStatistics = 1, 2, 3, 4, 5, 6, 7
	fileIndexStride, fileEncryption, fileCalendar                                                       = 8, 10, 11

	stripeOffset, stripeIndexLength, stripeDataLength, stripeFooterLength, stripeRows = 1, 2, 3, 4, 5
	stripeStreams, stripeEncodings, stripeZone                                        = 1, 2, 3

	typeKindField, typeChildren, typeNames, typeLength, typePrecision, typeScale = 1, 2, 3, 4, 5, 6

	streamKindField, streamColumn, streamBytes    = 1, 2, 3
	encodingKind, encodingDictionarySize          = 1, 2
	metadataName, metadataValue                   = 1, 2
	indexEntries, entryPositions, entryStatistics = 1, 1, 2
	// allStripes lists the statistics of each stripe, and allColumns those of one stripe's columns.
	allStripes, allColumns = 1, 1
)

// typeOf stores an instant as a plain timestamp in UTC, as neither Spark nor Hive opens a file that has ORC's own type for it.
func typeOf(column *record.Type) (m message) {
	kind := plainKinds[column.Kind]
	switch {
	case column.Kind == record.Int:
		kind = intKinds[columnar.Bits(column)]
	case column.Kind == record.Instant:
		kind = kindTimestamp
	case column.Kind == record.Array:
		kind = kindList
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

// valueType returns that of plain values. Its kind is Null if the format did not have the type when this was written.
func valueType(t message) record.Type {
	switch kind := typeKind(t.get(typeKindField)); kind {
	case kindByte, kindShort, kindInt, kindLong:
		return columnar.IntType(8 << (kind - kindByte))
	case kindDecimal:
		if t.get(typePrecision) == 0 { // as in the first version of Hive that had decimals
			return record.Type{Kind: record.Decimal}
		}
		return columnar.DecimalType(int(min(t.get(typePrecision), mostScale)), int(min(t.get(typeScale), mostScale)))
	case kindVarchar, kindChar:
		return record.Type{Kind: record.Text}
	case kindInstant:
		return columnar.TimeType(record.Instant)
	default:
		for ours, theirs := range plainKinds {
			if theirs == kind && ours.Temporal() {
				return columnar.TimeType(ours)
			} else if theirs == kind {
				return record.Type{Kind: ours}
			}
		}
		return record.Type{}
	}
}
