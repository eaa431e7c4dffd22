package record

import (
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/test/property"
)

func text(s string) Value    { return TextValue([]byte(s)) }
func decimal(s string) Value { return Value{Kind: Decimal, B: []byte(s)} }

func at(s string) Value {
	v, _, ok := ParseTime([]byte(s))
	if !ok {
		panic(s)
	}
	return v
}

// outcome spells a cast's result: the value, ~ and the value if it was altered, or ! and the error.
func outcome(v Value, altered bool, err error) string {
	switch {
	case err != nil:
		return "!" + err.Error()
	case v.Kind == Null && !altered:
		return "NULL"
	case altered:
		return "~" + v.String()
	}
	return v.String()
}

func TestCasts(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	type cast struct {
		from Value
		want string
	}
	for _, group := range []struct {
		to    Type
		casts []cast
	}{
		{Type{Kind: Bool}, []cast{
			{text(" T "), "true"}, {text("No"), "false"}, {decimal("1.00"), "true"}, {Value{Kind: Bits, B: []byte("0")}, "false"},
			{IntValue(2), "!2 is neither"}, {text("maybe"), `!"maybe" is not`}, {text(""), "NULL"},
		}},
		{Type{Kind: Int, Min: -128, Max: 127}, []cast{
			{text("+007"), "7"}, {text("1e2"), "100"}, {text("12.0"), "12"}, {decimal("-2.5"), "~-3"},
			{decimal("-0.4"), "~0"}, {BoolValue(true), "1"},
			{decimal("127.5"), "!127.5 is out of range"}, {text("1,2"), "!"}, {text("0x10"), "!"}, {text("１"), "!"},
			{text("true"), "!"},
			{FloatValue(math.NaN()), "!"}, {at("2024-01-01"), "!"}, {text("1e9999"), "!"}, {text(" "), "!"},
			{text("-"), "!"},
		}},
		{Type{Kind: Int}, []cast{
			{text("-9223372036854775808"), "-9223372036854775808"}, {text("9223372036854775808"), "!"}, {text("18446744073709551617"), "!"},
			{FloatValue(1 << 62), "4611686018427387904"}, {FloatValue(1 << 63), "!"},
		}},
		{Type{Kind: Decimal, Precision: 5, Scale: 2, Traits: NoNaN}, []cast{
			{text("1.5"), "1.50"}, {decimal("1.500"), "1.50"}, {text(".005"), "~0.01"}, {text("-0.004"), "~0.00"},
			{FloatValue(0.1), "0.10"},
			{text("999.994"), "~999.99"}, {text("999.995"), "!"}, {text("NaN"), "!"}, {text("12,5"), "!"},
			{text("(3.00)"), "!"},
		}},
		{Type{Kind: Float, Traits: NoInfinity}, []cast{
			{text("0.1"), "0.1"}, {text("0.10000000000000001"), "0.1"}, {IntValue(1<<53 + 1), "~9007199254740992"},
			{Float32Value(0.1), "0.10000000149011612"},
			{text("1e999"), "!"}, {text("1e-999"), "!"}, {text("-inf"), "!"}, {text("nan"), "NaN"},
			{text("1e-30"), "1e-30"},
		}},
		{
			Type{Kind: Float32},
			[]cast{
				{text("0.1"), "0.1"}, {FloatValue(0.1), "~0.1"}, {FloatValue(0.5), "0.5"}, {FloatValue(1e39), "!"},
				{IntValue(1<<24 + 1), "~16777216"},
			},
		},
		{Type{Kind: Date}, []cast{
			{text("2024/2/29"), "2024-02-29"}, {text("20240229"), "2024-02-29"},
			{at("2024-02-29 00:00:00"), "2024-02-29"}, {at("1969-12-31 23:00"), "~1969-12-31"},
			{text("2023-02-29"), "!"}, {text("01/02/2024"), "!"}, {text("24-02-01"), "!"}, {text("45321"), "!"},
			{text("0000-00-00"), "!"}, {at("10:00"), "!"},
		}},
		{Type{Kind: DateTime, Scale: 3}, []cast{
			{text("2024-12-31T23:59:59.9995"), "~2025-01-01 00:00:00"},
			{at("1969-12-31 23:59:59.0004"), "~1969-12-31 23:59:59"},
			{text("2024-01-01 00:00:00.100000000"), "2024-01-01 00:00:00.1"},
			{text("2024-01-01 08:00+08"), "~2024-01-01 00:00:00"}, {text("2024-01-01 25:00"), "!"},
		}},
		{Type{Kind: Instant, Scale: 6, Zone: newYork}, []cast{
			{at("2024-07-01 12:00"), "2024-07-01 16:00:00+00:00"},
			{text("2024-07-01 12:00:00.1234567Z"), "~2024-07-01 12:00:00.123457+00:00"},
			{at("2024-03-10 02:30"), "!2024-03-10 02:30:00 does not exist in America/New_York"},
		}},
		{
			Type{Kind: Time, Max: MicrosPerDay},
			[]cast{{text("9:05"), "09:05:00"}, {text("-01:00"), "!"}, {at("2024-01-01 10:00"), "~10:00:00"}},
		},
		{Type{Kind: Text, Length: 3, Traits: NoNUL | BasicPlane}, []cast{
			{text("中文é"), "中文é"}, {text("ab   "), "~ab "}, {text("abcd"), "!"}, {text("a\x00"), "!"}, {text("😀"), "!"}, {text("\xff"), "!"},
			{Value{Kind: Bytes, B: []byte{0xff}}, "!"}, {IntValue(1000), "!"}, {text(""), ""},
		}},
		{Type{Kind: Text, Labels: []string{"b", "a"}}, []cast{{text("a"), "a"}, {text("A"), "~a"}, {IntValue(1), "!"}, {text(""), "!"}}},
		{
			Type{Kind: Text, Labels: []string{"b", "a"}, Traits: Set},
			[]cast{{text("b,a"), "b,a"}, {text("a,b,a"), "~b,a"}, {text("a,c"), "!"}, {text(""), ""}},
		},
		{Type{Kind: Bytes, Length: 3, Traits: Padded}, []cast{{text("abc"), "abc"}, {text("a"), `~\x610000`}, {text(`\x00`), "!"}}},
		{
			Type{Kind: Bits, Length: 4, Traits: Fixed},
			[]cast{{IntValue(5), "0101"}, {text("0101"), "0101"}, {text("101"), "!"}, {IntValue(16), "!"}, {IntValue(-1), "!"}},
		},
		{
			Type{Kind: UUID},
			[]cast{{text("{123E4567E89B12D3A456426614174000}"), "123e4567-e89b-12d3-a456-426614174000"}, {text("123e4567"), "!"}},
		},
		{Type{Kind: JSON, Traits: ParsedJSON | ViaFloat}, []cast{
			{text(`{"a":1,"\u0061":2}`), `~{"a":1,"\u0061":2}`}, {text("[18446744073709551615]"), "[18446744073709551615]"},
			{text("[0.12345678901234567890]"), "!"}, {text("{a:1}"), "!"}, {at("2024-01-01"), `"2024-01-01"`},
		}},
		{Type{Kind: Array, Elem: &Type{Kind: Int}}, []cast{
			{text("{ 1, null }"), `{"1",NULL}`}, {text("[[1.5],[2]]"), `~{{"2"},{"2"}}`}, {text("{1,x}"), "!"},
			{text("{1,}"), "!"}, {text("{1}}"), "!"}, {text("1"), "!"},
		}},
	} {
		c := NewCast(Type{}, Column{Type: group.to}, CastOptions{})
		for _, cast := range group.casts {
			if got := outcome(c.Apply(cast.from)); got != cast.want &&
				(!strings.HasPrefix(cast.want, "!") || !strings.HasPrefix(got, cast.want)) {
				t.Errorf("%s to %s: got %s, want %s", Excerpt(cast.from), group.to.Kind, got, cast.want)
			}
		}
	}
}

func TestDecimalsAgreeWithExactArithmetic(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		spelled := rapid.StringMatching(`[-+]?([0-9]{1,25}\.?|[0-9]{0,9}\.[059]{1,25})(e-?[0-9]{1,2})?`).Draw(t, "number")
		scale := rapid.IntRange(0, 12).Draw(t, "scale")
		exact, _ := new(big.Rat).SetString(spelled)
		plain, ok := AppendDecimal(nil, []byte(spelled))
		if parsed, _ := new(big.Rat).SetString(string(plain)); !ok || parsed.Cmp(exact) != 0 {
			t.Fatalf("read as %s", plain)
		}
		want := exact.FloatString(scale) // it rounds half away from zero too
		if strings.Trim(want, "-0.") == "" {
			want = strings.TrimPrefix(want, "-")
		}
		kept, _ := new(big.Rat).SetString(want)
		if got, rounded := AppendScaled(nil, plain, scale); string(got) != want || rounded != (kept.Cmp(exact) != 0) {
			t.Fatalf("scaled to %s (rounded %t), want %s", got, rounded, want)
		}
	})
}

func TestEveryValueComesBackFromItsText(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		const millennium = 365_000 * MicrosPerDay
		micros := rapid.Int64Range(-6*millennium, 200*millennium).Draw(t, "micros")
		zone := time.FixedZone("", rapid.IntRange(-50_000, 50_000).Draw(t, "offset"))
		for _, v := range []Value{
			{Kind: DateTime, N: micros}, {Kind: Instant, N: micros}, {Kind: Date, N: micros / MicrosPerDay},
			{Kind: Time, N: micros % (34 * MicrosPerDay)},
			FloatValue(rapid.Float64().Draw(t, "double")), Float32Value(rapid.Float32().Draw(t, "float")),
			{Kind: Bytes, B: rapid.SliceOfN(rapid.SampledFrom([]byte("\\x0a\x00\xff")), 0, 6).Draw(t, "bytes")},
		} {
			spelled := TextValue(v.AppendText(nil, zone))
			back, altered, err := NewCast(Type{Traits: Spelled}, Column{Type: Type{Kind: v.Kind, Scale: 6}}, CastOptions{}).Apply(spelled)
			if err != nil || altered || back.N != v.N || string(back.B) != string(v.B) {
				t.Fatalf("%s came back as %s", spelled, outcome(back, altered, err))
			}
		}
	})
}

func TestJavaPatterns(t *testing.T) {
	for _, c := range []struct{ pattern, text, iso string }{
		{"yyyyMMddHHmmss", "20240301090507", "2024-03-01 09:05:07"},
		{"M/d/yy h:mm a", "3/1/68 12:05 AM", "2068-03-01 00:05:00"},
		{"EEE, dd MMM yyyy", "Fri, 01 Mar 2024", "2024-03-01"},
		{"yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-03-01T09:05:07.120Z", "2024-03-01 09:05:07.12+00:00"},
		{"yyyy年MM月dd日", "2024年03月01日", "2024-03-01"},
		{"HH 'o''clock'", "09 o'clock", "09:00:00"},
	} {
		format, err := ParseTimeFormat(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		v, _, ok := format.Parse([]byte(c.text))
		if back := string(format.Append(nil, v, time.UTC)); !ok || v.String() != c.iso || back != c.text {
			t.Errorf("%s: read %s as %s and wrote %s, want %s", c.pattern, c.text, v, back, c.iso)
		}
		if _, _, ok := format.Parse([]byte(c.text + "x")); ok {
			t.Errorf("%s: took text with more after it", c.pattern)
		}
	}
	for _, pattern := range []string{"yyyy-MM-ddTHH", "yyyy 'open"} {
		if _, err := ParseTimeFormat(pattern); err == nil {
			t.Errorf("%s was accepted", pattern)
		}
	}
}

// Whatever text a cast takes, its result can be hashed, and casts to itself exactly.
func FuzzCast(f *testing.F) {
	for _, seed := range []string{
		"-1.5e3", "2024-02-29 10:00:00.5+08", `{"a":[1,"\ud83d\ude00"]}`, `[0:1]={"a\"",NULL}`, `[{"a":1},null]`,
		`\x00`, "0101",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for kind := Bool; kind <= Any; kind++ {
			to := Column{Type: Type{Kind: kind, Scale: 6, Elem: &Type{Kind: Text}, Traits: ParsedJSON}}
			v, _, err := NewCast(Type{Traits: Spelled}, to, CastOptions{}).Apply(TextValue(data))
			if err != nil {
				continue
			}
			again, altered, err := NewCast(to.Type, to, CastOptions{}).Apply(v)
			if err != nil || altered && kind != JSON || canonicalOf(to.Type, again) != canonicalOf(to.Type, v) {
				t.Errorf("as %s, %q became %s and then %s", kind, data, v, outcome(again, altered, err))
			}
		}
	})
}
