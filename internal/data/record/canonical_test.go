package record

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"testing"
)

func rowOf(t Type, values ...Value) (*Hasher, Rows) {
	batch, columns := NewBatch(len(values)), make([]Column, len(values))
	for i, v := range values {
		batch.Append(v)
		columns[i].Type = t
	}
	return NewHasher(columns, nil), batch.Rows(0, 1)
}

func canonicalOf(t Type, values ...Value) string {
	hasher, rows := rowOf(t, values...)
	return string(hasher.canonical(rows, 0))
}

func jsonText(s string) Value { return Value{Kind: JSON, B: []byte(s)} }

// These are docs/dev/fingerprint.md's. Stored fingerprints depend on every byte.
func TestTheCanonicalFormOfVersion1(t *testing.T) {
	frame := func(tag byte, body string) string { return fmt.Sprintf("%02x%08x%x", tag, len(body), body) }
	ints := Type{Kind: Array, Elem: &Type{Kind: Int}}
	for _, c := range []struct {
		t    Type
		v    Value
		want string
	}{
		{v: Value{}, want: "30"},
		{v: BoolValue(true), want: "62 0000000000000001"},
		{v: IntValue(-2), want: "69 fffffffffffffffe"},
		{v: decimal("-2.00"), want: "69 fffffffffffffffe"},
		{v: decimal("12.50"), want: frame('n', "12.5")},
		{v: decimal("9223372036854775808"), want: frame('n', "9223372036854775808")},
		{v: Float32Value(1.5), want: "66 3ff8000000000000"},
		{v: FloatValue(math.Copysign(0, -1)), want: "66 0000000000000000"},
		{v: FloatValue(math.NaN()), want: "66 7ff8000000000000"},
		{v: at("1970-01-03"), want: "64 0000000000000002"},
		{v: at("00:00:00.000016"), want: "74 0000000000000010"},
		{v: at("1970-01-01 00:00:01"), want: "77 00000000000f4240"},
		{v: at("1970-01-01 08:00:01+08"), want: "7a 00000000000f4240"},
		{v: text("é "), want: frame('s', "é ")},
		{t: Type{Kind: Text, Traits: Padded}, v: text("é "), want: frame('s', "é")},
		{v: Value{Kind: Bytes, B: []byte{0}}, want: frame('x', "\x00")},
		{v: Value{Kind: Bits, B: []byte("01")}, want: frame('m', "01")},
		{v: Value{Kind: UUID, B: []byte("0123456789abcdef")}, want: frame('u', "0123456789abcdef")},
		{
			v:    jsonText(` {"b": 0, "b": [1.50, 1e2, -0], "a": {"y": "\u00e9\/\n", "x": null}}`),
			want: frame('j', `{"a":{"x":null,"y":"é/\u000a"},"b":[1.5,100,0]}`),
		},
		{t: ints, v: Value{Kind: Array, B: []byte(`{"1",NULL}`)}, want: frame('a', "{i\x00\x00\x00\x00\x00\x00\x00\x010}")},
	} {
		if got := hex.EncodeToString([]byte(canonicalOf(c.t, c.v))); got != strings.ReplaceAll(c.want, " ", "") {
			t.Errorf("%s %s: got %s, want %s", c.v.Kind, c.v, got, c.want)
		}
	}

	// The hash is that of xxhsum -H128 on the row's canonical bytes.
	hasher, rows := rowOf(Type{}, IntValue(1), text("Ann"), decimal("12.50"), Value{})
	if hi, lo := hasher.Hash(rows, 0); fmt.Sprintf("%016x%016x", hi, lo) != "00007816ded1a7874a8082115d09205d" {
		t.Errorf("the hash is %016x%016x", hi, lo)
	}
}

func TestRowsThatDifferHaveDifferentForms(t *testing.T) {
	seen := map[string]int{}
	for i, row := range [][]Value{
		{text("x "), text("")}, {text("x"), text("")}, {text("ab"), text("c")}, {text("a"), text("bc")},
		{{}, text("")}, {text(""), {}}, {text("A"), text("")}, {text("a"), text("")}, {text("0"), text("")},
		{FloatValue(0.3), {}}, {FloatValue(0.30000000000000004), {}}, {jsonText(`["a","b"]`), {}}, {jsonText(`["a\",\"b"]`), {}},
	} {
		form := canonicalOf(Type{}, row...)
		if j, repeated := seen[form]; repeated {
			t.Errorf("rows %d and %d have one form", j, i)
		}
		seen[form] = i
	}
}
