package record

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
)

// AppendPacked appends a byte for the kind, a varint for N, and B after its length.
func (v Value) AppendPacked(dst []byte) []byte {
	return append(binary.AppendUvarint(binary.AppendVarint(append(dst, byte(v.Kind)), v.N), uint64(len(v.B))), v.B...)
}

// CutPacked reverses [Value.AppendPacked] at the start of data. The value borrows data.
func CutPacked(data []byte) (v Value, rest []byte, ok bool) {
	if len(data) == 0 {
		return v, nil, false
	}
	n, nSize := binary.Varint(data[1:])
	start := 1 + max(nSize, 0)
	length, lengthSize := binary.Uvarint(data[start:])
	start += lengthSize
	if nSize <= 0 || lengthSize <= 0 || Kind(data[0]) >= Any || length > uint64(len(data)-start) {
		return v, nil, false
	}
	end := start + int(length)
	return Value{Kind(data[0]), n, data[start:end:end]}, data[end:], true
}

// Unpack reverses any number of calls of [Value.AppendPacked]. The values borrow data.
func Unpack(data []byte) (values []Value, _ error) {
	for len(data) > 0 {
		v, rest, ok := CutPacked(data)
		if !ok {
			return nil, errors.New("packed values are damaged")
		}
		values, data = append(values, v), rest
	}
	return values, nil
}

// Order sorts values for people: by kind, and then by size or by bytes.
func Order(a, b Value) int {
	switch {
	case a.Kind != b.Kind:
		return cmp.Compare(a.Kind, b.Kind)
	case a.Kind.Inexact():
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind == Decimal && len(a.B) != len(b.B):
		return len(a.B) - len(b.B)
	}
	return cmp.Or(cmp.Compare(a.N, b.N), bytes.Compare(a.B, b.B))
}
