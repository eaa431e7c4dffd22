package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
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

// A decoder reads binary values.
type decoder struct {
	out *connector.Emitter
	buf []byte
	// longFloats is set if the server spells a float with more digits than it needs.
	longFloats bool
}

var fraction = regexp.MustCompile(`\d+\.\d+(e[-+]\d+)?|\d+e[-+]\d+`)

// shortenFloats gives each float of an array the fewest digits that tell it, as newer servers do.
func shortenFloats(array []byte, kind record.Kind) []byte {
	bits := 64
	if kind == record.Float32 {
		bits = 32
	}
	return fraction.ReplaceAllFunc(array, func(text []byte) []byte {
		f, err := strconv.ParseFloat(string(text), bits)
		if err != nil {
			return text
		}
		format := byte('f')
		if bytes.IndexByte(text, 'e') >= 0 {
			format = 'e'
		}
		return strconv.AppendFloat(nil, f, format, -1, bits)
	})
}

// decode adds a value to the emitter's row.
func (d *decoder) decode(t *pgType, data []byte) error {
	if size := wireSizes[t.wire]; size != 0 && len(data) != size {
		return errMalformed
	}
	var n int64
	switch t.wire {
	case wireRaw, wireUUID:
		if d.longFloats && t.Kind == record.Array && t.Elem.Kind.Inexact() {
			data = shortenFloats(data, t.Elem.Kind)
		}
		d.out.AddBytes(t.Kind, data)
		return nil
	case wireBool:
		n = int64(min(data[0], 1))
	case wireInt2:
		n = int64(int16(be.Uint16(data)))
	case wireInt4:
		n = int64(int32(be.Uint32(data)))
	case wireOID:
		n = int64(be.Uint32(data))
	case wireInt8, wireTime, wireFloat8:
		n = int64(be.Uint64(data))
	case wireFloat4:
		n = record.Float32Value(math.Float32frombits(be.Uint32(data))).N
	case wireDate:
		n = decodeDate(int32(be.Uint32(data)))
	case wireTimestamp:
		n = int64(be.Uint64(data))
		if !infinite(n) {
			if n >= record.PlusInfinity-epochMicros {
				d.out.AddUnreadable(fmt.Appendf(nil, "2000-01-01 plus %d microseconds", n), errTooLate)
				return nil
			}
			n += epochMicros
		}
	case wireNumeric:
		return d.decodeNumeric(data)
	case wireJSONB:
		if len(data) == 0 || data[0] != jsonbVersion {
			return errMalformed
		}
		d.out.AddBytes(t.Kind, data[1:])
		return nil
	case wireBits:
		if len(data) < 4 || (uint64(be.Uint32(data))+7)/8 != uint64(len(data)-4) {
			return errMalformed
		}
		d.buf = record.AppendUnpackedBits(d.buf[:0], data[4:])
		d.out.AddBytes(t.Kind, d.buf[:be.Uint32(data)])
		return nil
	}
	d.out.AddNumber(t.Kind, n)
	return nil
}

func infinite(n int64) bool { return n == record.MinusInfinity || n == record.PlusInfinity }

func decodeDate(days int32) int64 {
	switch days {
	case math.MaxInt32:
		return record.PlusInfinity
	case math.MinInt32:
		return record.MinusInfinity
	}
	return int64(days) + epochDays
}

// appendField appends a value, which has been cast to t, after its length.
func appendField(dst []byte, t *pgType, row *record.Row, column int) []byte {
	kind, n := row.Kind(column), row.N(column)
	if kind == record.Null {
		return be.AppendUint32(dst, math.MaxUint32)
	}
	if size := wireSizes[t.wire]; size != 0 {
		dst = be.AppendUint32(dst, uint32(size))
	}
	switch t.wire {
	case wireRaw:
		data := row.B(column)
		return append(be.AppendUint32(dst, uint32(len(data))), data...)
	case wireUUID:
		return append(dst, row.B(column)...)
	case wireBool:
		return append(dst, byte(n))
	case wireInt2:
		return be.AppendUint16(dst, uint16(n))
	case wireInt4, wireOID:
		return be.AppendUint32(dst, uint32(n))
	case wireInt8, wireTime, wireFloat8:
		return be.AppendUint64(dst, uint64(n))
	case wireFloat4:
		return be.AppendUint32(dst, math.Float32bits(float32(math.Float64frombits(uint64(n)))))
	case wireDate:
		// The infinities are the ends of the range in both forms.
		days := min(max(n, math.MinInt32+epochDays), math.MaxInt32+epochDays) - epochDays
		return be.AppendUint32(dst, uint32(days))
	case wireTimestamp:
		if !infinite(n) {
			n -= epochMicros
		}
		return be.AppendUint64(dst, uint64(n))
	case wireNumeric:
		if kind != record.Decimal {
			return appendNonFinite(dst, math.Float64frombits(uint64(n)))
		}
		return appendNumeric(dst, row.B(column))
	case wireJSONB:
		data := row.B(column)
		return append(append(be.AppendUint32(dst, uint32(1+len(data))), jsonbVersion), data...)
	}
	return appendBits(dst, row.B(column))
}

func appendBits(dst, bits []byte) []byte {
	dst = be.AppendUint32(be.AppendUint32(dst, uint32(4+(len(bits)+7)/8)), uint32(len(bits)))
	for i, bit := range bits {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] |= bit & 1 << (7 - i%8)
	}
	return dst
}
