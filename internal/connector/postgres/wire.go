package postgres

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/waybill-sync/waybill/internal/record"
)

// A wire is one of the binary forms of a value.
type wire uint8

const (
	wireRaw wire = iota // text and bytes
	wireBool
	wireInt2
	wireInt4
	wireInt8
	wireOID
	wireFloat4
	wireFloat8
	wireNumeric
	wireDate
	wireTime
	wireTimestamp
	wireUUID
	wireJSONB
	wireBits
)

// wireSizes has the size of each form that has only one.
var wireSizes = [wireBits + 1]int{
	wireBool: 1, wireInt2: 2, wireInt4: 4, wireInt8: 8, wireOID: 4, wireFloat4: 4, wireFloat8: 8,
	wireDate: 4, wireTime: 8, wireTimestamp: 8, wireUUID: 16,
}

// PostgreSQL counts from 2000-01-01.
const (
	epochDays    = 10_957
	epochMicros  = epochDays * record.MicrosPerDay
	jsonbVersion = 1
)

var (
	errMalformed = errors.New("the server sent a malformed value")
	errTooLate   = errors.New("the timestamp is past the year 294246")
)

var be = binary.BigEndian

// A decoder reads binary values. Each is valid until the next.
type decoder struct{ buf []byte }

func (d *decoder) decode(t *pgType, data []byte) (record.Value, error) {
	if size := wireSizes[t.wire]; size != 0 && len(data) != size {
		return record.Value{}, errMalformed
	}
	v := record.Value{Kind: t.Kind}
	switch t.wire {
	case wireRaw, wireUUID:
		v.B = data
	case wireBool:
		v = record.BoolValue(data[0] != 0)
	case wireInt2:
		v.N = int64(int16(be.Uint16(data)))
	case wireInt4:
		v.N = int64(int32(be.Uint32(data)))
	case wireOID:
		v.N = int64(be.Uint32(data))
	case wireInt8, wireTime, wireFloat8:
		v.N = int64(be.Uint64(data))
	case wireFloat4:
		v = record.Float32Value(math.Float32frombits(be.Uint32(data)))
	case wireNumeric:
		return d.decodeNumeric(data)
	case wireDate:
		v.N = decodeDate(int32(be.Uint32(data)))
	case wireTimestamp:
		if v.N = int64(be.Uint64(data)); !v.Infinite() {
			if v.N >= record.PlusInfinity-epochMicros {
				return v, errTooLate
			}
			v.N += epochMicros
		}
	case wireJSONB:
		if len(data) == 0 || data[0] != jsonbVersion {
			return v, errMalformed
		}
		v.B = data[1:]
	case wireBits:
		if len(data) < 4 || (uint64(be.Uint32(data))+7)/8 != uint64(len(data)-4) {
			return v, errMalformed
		}
		d.buf = record.AppendUnpackedBits(d.buf[:0], data[4:])
		v.B = d.buf[:be.Uint32(data)]
	}
	return v, nil
}

func decodeDate(days int32) int64 {
	switch days {
	case math.MaxInt32:
		return record.PlusInfinity
	case math.MinInt32:
		return record.MinusInfinity
	}
	return int64(days) + epochDays
}

// appendBinary appends a value, which has been cast to t, without its length.
func appendBinary(dst []byte, t *pgType, v record.Value) []byte {
	switch t.wire {
	case wireRaw, wireUUID:
		return append(dst, v.B...)
	case wireBool:
		return append(dst, byte(v.N))
	case wireInt2:
		return be.AppendUint16(dst, uint16(v.N))
	case wireInt4, wireOID:
		return be.AppendUint32(dst, uint32(v.N))
	case wireInt8, wireTime, wireFloat8:
		return be.AppendUint64(dst, uint64(v.N))
	case wireFloat4:
		return be.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	case wireNumeric:
		return appendNumeric(dst, v)
	case wireDate:
		// The infinities are the ends of the range in both forms.
		days := min(max(v.N, math.MinInt32+epochDays), math.MaxInt32+epochDays) - epochDays
		return be.AppendUint32(dst, uint32(days))
	case wireTimestamp:
		if !v.Infinite() {
			v.N -= epochMicros
		}
		return be.AppendUint64(dst, uint64(v.N))
	case wireJSONB:
		return append(append(dst, jsonbVersion), v.B...)
	default:
		dst = be.AppendUint32(dst, uint32(len(v.B)))
		for i, bit := range v.B {
			if i%8 == 0 {
				dst = append(dst, 0)
			}
			dst[len(dst)-1] |= bit & 1 << (7 - i%8)
		}
		return dst
	}
}
