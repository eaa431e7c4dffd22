package record

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

// A Value is one field of one row. Its [Kind] says which of N and B holds it.
// B is borrowed from whatever made the value. The zero value is NULL.
type Value struct {
	Kind Kind   `json:"kind"`
	N    int64  `json:"n,omitempty"`
	B    []byte `json:"b,omitempty"`
}

// Clone returns a value that borrows nothing.
func (v Value) Clone() Value { return Value{v.Kind, v.N, bytes.Clone(v.B)} }

// Equal reports whether two values have the same kind and the same bits.
func (v Value) Equal(other Value) bool {
	return v.Kind == other.Kind && v.N == other.N && bytes.Equal(v.B, other.B)
}

// BoolValue returns a Bool.
func BoolValue(b bool) Value {
	if b {
		return Value{Kind: Bool, N: 1}
	}
	return Value{Kind: Bool}
}

// IntValue returns an Int.
func IntValue(n int64) Value { return Value{Kind: Int, N: n} }

// FloatValue returns a Float.
func FloatValue(f float64) Value { return Value{Kind: Float, N: int64(math.Float64bits(f))} }

// Float32Value returns a Float32.
func Float32Value(f float32) Value {
	return Value{Kind: Float32, N: int64(math.Float64bits(float64(f)))}
}

// TextValue returns a Text that borrows b.
func TextValue(b []byte) Value { return Value{Kind: Text, B: b} }

// NumberText returns the shortest text that spells a number of any kind, in the form
// of a Decimal or as NaN, Infinity or -Infinity. It may be built in buf.
func (v Value) NumberText(buf []byte) []byte {
	switch {
	case v.Kind == Decimal:
		return v.B
	case v.Kind.Inexact() && finite(v.Float()):
		return strconv.AppendFloat(buf[:0], v.Float(), 'f', -1, floatBits(v.Kind))
	}
	return v.AppendText(buf[:0], time.UTC)
}

// Float returns the number in a Float or Float32.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.N)) }

// String returns the value as [Value.AppendText] spells it.
func (v Value) String() string { return string(v.AppendText(nil, time.UTC)) }

// AppendText appends a spelling from which a cast gets the value back. An
// instant is shown on zone's clock, with its offset. NULL appends nothing.
func (v Value) AppendText(dst []byte, zone *time.Location) []byte {
	switch {
	case !v.Kind.inArena():
		return AppendNumberText(dst, v.Kind, v.N, zone)
	case v.Kind == UUID:
		return appendUUID(dst, v.B)
	case v.Kind == Bytes && !plainText(v.B):
		return hex.AppendEncode(append(dst, `\x`...), v.B)
	}
	return append(dst, v.B...)
}

// AppendNumberText is [Value.AppendText] for a kind that is held in N.
func AppendNumberText(dst []byte, kind Kind, n int64, zone *time.Location) []byte {
	switch kind {
	case Null:
		return dst
	case Bool:
		return strconv.AppendBool(dst, n != 0)
	case Int:
		return strconv.AppendInt(dst, n, 10)
	case Float, Float32:
		return appendFloat(dst, kind, math.Float64frombits(uint64(n)))
	}
	if dst, ok := appendPlainTime(dst, kind, n); ok {
		return dst
	}
	return appendTemporal(dst, Value{Kind: kind, N: n}, zone)
}

// plainText reports whether binary data can stand in a text file as it is.
func plainText(b []byte) bool {
	for _, c := range b {
		if c < ' ' || c == '\\' || c == 0x7f {
			return false
		}
	}
	return utf8.Valid(b)
}

func appendFloat(dst []byte, kind Kind, f float64) []byte {
	format := byte('f')
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-20 || size >= 1e21):
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, floatBits(kind))
}

func floatBits(k Kind) int {
	if k == Float32 {
		return 32
	}
	return 64
}

func appendUUID(dst, id []byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}

// Excerpt quotes the start of a value for a message.
func Excerpt(v Value) string {
	const most = 60
	text := v.AppendText(nil, time.UTC)
	if len(text) > most {
		text = append(bytes.ToValidUTF8(text[:most], nil), "…"...)
	}
	if v.Kind == Text {
		return strconv.Quote(string(text))
	}
	return string(text)
}
