package record

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// FingerprintVersion numbers the canonical form that docs/dev/fingerprint.md
// specifies. Stored fingerprints carry it, so any change needs a new number.
const FingerprintVersion = 1

const canonicalNaN = 0x7ff8000000000000

var canonicalTags = [...]byte{
	Null: '0', Bool: 'b', Int: 'i', Float: 'f', Float32: 'f', Decimal: 'n',
	Date: 'd', Time: 't', DateTime: 'w', Instant: 'z',
	Text: 's', Bytes: 'x', Bits: 'm', UUID: 'u', JSON: 'j', Array: 'a',
}

// A Hasher hashes rows in their canonical form. It belongs to one goroutine.
type Hasher struct {
	columns []hashedColumn
	buf     []byte
	json    jsonCanon
	array   arrayScanner
}

type hashedColumn struct {
	index   int
	padded  bool
	element *Cast
}

// NewHasher returns a hasher for rows of the columns. It leaves out each column
// whose place in omit is true.
func NewHasher(columns []Column, omit []bool) *Hasher {
	h := new(Hasher)
	for i := range columns {
		if i < len(omit) && omit[i] {
			continue
		}
		t := &columns[i].Type
		column := hashedColumn{index: i, padded: t.Kind == Text && t.Has(Padded)}
		if t.Kind == Array {
			column.element = newElementCast(*t.Elem, CastOptions{})
		}
		h.columns = append(h.columns, column)
	}
	return h
}

// HasherOf returns a hasher of only some of the columns.
func HasherOf(columns []Column, some []int) *Hasher {
	omit := make([]bool, len(columns))
	for i := range omit {
		omit[i] = !slices.Contains(some, i)
	}
	return NewHasher(columns, omit)
}

// A Hash is the XXH3-128 of a row's canonical form.
type Hash = xxh3.Uint128

// AppendHashes appends the hash of each row.
func (h *Hasher) AppendHashes(dst []Hash, rows Rows) []Hash {
	for row := range rows.Len() {
		dst = append(dst, xxh3.Hash128(h.canonical(rows, row)))
	}
	return dst
}

// Hash returns the halves of a row's [Hash].
func (h *Hasher) Hash(rows Rows, row int) (hi, lo uint64) {
	sum := xxh3.Hash128(h.canonical(rows, row))
	return sum.Hi, sum.Lo
}

func (h *Hasher) canonical(rows Rows, row int) []byte {
	buf, values := h.buf[:0], rows.Row(row)
	for i := range h.columns {
		column := &h.columns[i]
		switch kind := values.Kind(column.index); {
		case !kind.inArena():
			buf = appendCanonicalNumber(buf, kind, values.N(column.index))
		case column.padded:
			buf = h.appendBytes(buf, kind, bytes.TrimRight(values.B(column.index), " "))
		case kind == Text:
			buf = appendFramed(buf, Text, values.B(column.index))
		case kind == Array && column.element != nil:
			buf = h.appendArray(buf, values.B(column.index), column.element)
		default:
			buf = h.appendBytes(buf, kind, values.B(column.index))
		}
	}
	h.buf = buf
	return buf
}

func appendCanonicalNumber(dst []byte, kind Kind, n int64) []byte {
	if kind == Null {
		return append(dst, canonicalTags[Null])
	}
	if kind.Inexact() {
		if f := math.Float64frombits(uint64(n)); f == 0 {
			n = 0
		} else if math.IsNaN(f) {
			n = canonicalNaN
		}
	}
	return binary.BigEndian.AppendUint64(append(dst, canonicalTags[kind]), uint64(n))
}

func appendFramed(dst []byte, kind Kind, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, canonicalTags[kind]), uint32(len(data))), data...)
}

func (h *Hasher) appendBytes(dst []byte, kind Kind, data []byte) []byte {
	switch {
	case kind == Decimal:
		data = TrimDecimal(data)
		if n, ok := ParseInt(data); ok {
			return appendCanonicalNumber(dst, Int, n)
		}
	case kind == JSON && json.Valid(data):
		dst = appendFramed(dst, JSON, nil)
		return endFrame(h.json.append(dst, data), len(dst))
	}
	return appendFramed(dst, kind, data)
}

func (h *Hasher) appendArray(dst, literal []byte, element *Cast) []byte {
	dst = appendFramed(dst, Array, nil)
	start := len(dst)
	h.array.reset(literal)
	dst = append(dst, h.array.bounds...)
	for {
		switch h.array.next() {
		case arrayInvalid:
			return endFrame(append(dst[:start], literal...), start)
		case arrayEnd:
			return endFrame(dst, start)
		case arrayOpen:
			dst = append(dst, '{')
		case arrayClose:
			dst = append(dst, '}')
		case arrayElement:
			v, _, err := element.Apply(h.array.element)
			if err != nil {
				v = h.array.element
			}
			if v.Kind.inArena() {
				dst = h.appendBytes(dst, v.Kind, v.B)
			} else {
				dst = appendCanonicalNumber(dst, v.Kind, v.N)
			}
		}
	}
}

// endFrame fills in the length of a frame that was empty when it ended at start.
func endFrame(buf []byte, start int) []byte {
	binary.BigEndian.PutUint32(buf[start-4:], uint32(len(buf)-start))
	return buf
}
