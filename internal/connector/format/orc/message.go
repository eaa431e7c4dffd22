package orc

import (
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message is an encoded protocol buffer. ORC's are too few and too plain to need generated code.
type message []byte

func (m message) number(field protowire.Number, n uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), n)
}

func (m message) signed(field protowire.Number, n int64) message {
	return m.number(field, protowire.EncodeZigZag(n))
}

func (m message) float(field protowire.Number, f float64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), math.Float64bits(f))
}

func (m message) bytes(field protowire.Number, data []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), data)
}

// valid reports whether every field is whole. The other methods stop at one that is not.
func (m message) valid() bool {
	for len(m) > 0 {
		_, _, n := protowire.ConsumeField(m)
		if n < 0 {
			return false
		}
		m = m[n:]
	}
	return true
}

// all yields each occurrence of a field: its bytes, or those of its varint.
func (m message) all(field protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := m; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			_, _, tag := protowire.ConsumeTag(rest)
			value := rest[tag:size]
			rest = rest[size:]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if number == field && !yield(value) {
				return
			}
		}
	}
}

// numbers returns a repeated field, packed or not.
func (m message) numbers(field protowire.Number) (numbers []uint64) {
	for packed := range m.all(field) {
		for n, size := protowire.ConsumeVarint(packed); size > 0; n, size = protowire.ConsumeVarint(packed) {
			numbers, packed = append(numbers, n), packed[size:]
		}
	}
	return numbers
}

// last returns nil for a field that is absent.
func (m message) last(field protowire.Number) (last message) {
	for value := range m.all(field) {
		last = value
	}
	return last
}

// get returns 0 for a number that is absent.
func (m message) get(field protowire.Number) uint64 {
	n, _ := protowire.ConsumeVarint(m.last(field))
	return n
}
