package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
)

// A summary gathers the statistics of a chunk.
type summary struct {
	physical meta.Type
	nulls    int64
	// least and most are for integers, and floats have their own.
	least, most           int64
	leastFloat, mostFloat float64
	// bounds are for the other types. signed has those of text in the order of signed bytes.
	bounds, signed columnar.Bounds
}

func newSummary(physical meta.Type) summary {
	return summary{physical: physical, least: math.MaxInt64, most: math.MinInt64, leastFloat: math.Inf(1), mostFloat: math.Inf(-1)}
}

func (s *summary) add(raw []byte) {
	switch s.physical {
	case meta.Boolean:
		s.addInteger(int64(raw[0]))
	case meta.Int32:
		s.addInteger(int64(int32(binary.LittleEndian.Uint32(raw))))
	case meta.Int64:
		s.addInteger(int64(binary.LittleEndian.Uint64(raw)))
	case meta.Float:
		s.addFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))))
	case meta.Double:
		s.addFloat(math.Float64frombits(binary.LittleEndian.Uint64(raw)))
	case meta.FixedLenByteArray:
		s.bounds.Add(raw, compareDecimals)
	case meta.ByteArray:
		s.bounds.Add(raw, bytes.Compare)
		s.signed.Add(raw, compareSigned)
	case meta.Int96: // the format gives it no order
	}
}

func (s *summary) addInteger(n int64) { s.least, s.most = min(s.least, n), max(s.most, n) }

// addFloat leaves both bounds NaN once it has been given one.
func (s *summary) addFloat(f float64) {
	s.leastFloat, s.mostFloat = min(s.leastFloat, f), max(s.mostFloat, f)
}

func compareDecimals(a, b []byte) int {
	if a[0] != b[0] {
		return cmp.Compare(int8(a[0]), int8(b[0]))
	}
	return bytes.Compare(a, b)
}

func compareSigned(a, b []byte) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(int8(a[i]), int8(b[i]))
		}
	}
	return len(a) - len(b)
}

// encodedBounds gives nil for most if the values have none.
func (s *summary) encodedBounds() (least, most []byte) {
	switch size := physicalTypes[s.physical].size; {
	case s.least <= s.most:
		least = binary.LittleEndian.AppendUint64(nil, uint64(s.least))
		return least[:size], binary.LittleEndian.AppendUint64(nil, uint64(s.most))[:size]
	case s.leastFloat <= s.mostFloat:
		return s.encodeFloat(s.leastFloat, -1), s.encodeFloat(s.mostFloat, 1)
	}
	return s.bounds.Loose()
}

// encodeFloat gives a zero a sign, so that the bounds take in both zeros.
func (s *summary) encodeFloat(f, sign float64) []byte {
	if f == 0 {
		f = math.Copysign(0, sign)
	}
	if s.physical == meta.Float {
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(f)))
	}
	return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f))
}

// statistics returns those of a chunk of so many entries.
//
// Hive compares the legacy bounds of text by signed bytes and Presto by unsigned ones, so they are given only if they hold
// both ways. Hive takes a count of NULLs without them for a chunk of zeros, and newer readers may take a missing count for 0.
// So such a chunk has no statistics at all.
func (s *summary) statistics(entries int64) (none thrift.Null[statistics]) {
	all := statistics{Nulls: thrift.New(s.nulls)}
	least, most := s.encodedBounds()
	if most != nil {
		all.Least, all.Most = thrift.New(string(least)), thrift.New(string(most))
	}
	if most != nil && (s.physical != meta.ByteArray || compareSigned(least, s.signed.Least) <= 0 && compareSigned(s.signed.Most, most) <= 0) {
		all.LegacyLeast, all.LegacyMost = all.Least, all.Most
	} else if s.nulls > 0 && s.nulls < entries {
		return none
	}
	return thrift.New(all)
}
