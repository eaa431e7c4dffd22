package record

import (
	"bytes"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/test/property"
)

// nearlyPlain matches the usual spellings, and those that miss one by a character.
const nearlyPlain = `-?[0159]{0,4}(\.[05]{0,3})?|[-+ ]?[0-9]{15,20}|[1-9]\.[0-9]{13,18}|(t|f|true|FALSE|1e2|NaN|NULL)|[a \x00é📦]{0,18}|` +
	`(0000|0001|1900|2000|2024|9999|20x4)-(00|01|02|04|12|13)-(00|01|28|29|30|31|32)([ T](00|23|24):(00|59|60):(00|59|60)(\.[059]{0,7})?Z?)?`

func drawValue(t *rapid.T) Value {
	n := rapid.OneOf(rapid.Int64Range(-2, 300), rapid.Int64Range(-800_000, 3_000_000), rapid.Int64Range(-1<<58, 1<<58)).Draw(t, "n")
	text := []byte(rapid.StringMatching(nearlyPlain).Draw(t, "text"))
	decimal, _ := AppendDecimal(nil, []byte(rapid.StringMatching(`-?[019]{1,19}(\.[05]{1,3})?`).Draw(t, "decimal")))
	float := rapid.SampledFrom([]float64{0, math.Copysign(0, -1), -1.5, 0.1, 1e300, math.NaN(), math.Inf(1)}).Draw(t, "float")
	return rapid.SampledFrom([]Value{
		{}, TextValue(text), TextValue(text), TextValue(text), TextValue(append(text, 0xff)), {Kind: Bytes, B: text},
		{Kind: Decimal, B: decimal},
		BoolValue(n > 0), IntValue(n), FloatValue(float), Float32Value(float32(float)), {Kind: Date, N: n % maxDays},
		{Kind: Time, N: n % MicrosPerDay},
		{Kind: DateTime, N: n}, {Kind: DateTime, N: n / 1e6 * 1e6}, {Kind: Instant, N: n},
		{Kind: DateTime, N: PlusInfinity},
	}).Draw(t, "value")
}

func shortcutTargets(t *testing.T) []Type {
	t.Helper()
	format, err := ParseTimeFormat("yyyy-dd-MM")
	if err != nil {
		t.Fatal(err)
	}
	return []Type{
		{Kind: Bool}, {Kind: Int}, {Kind: Int, Min: -128, Max: 127, Traits: Boolean}, {Kind: Float},
		{Kind: Float, Traits: Unsigned | NoNaN}, {Kind: Float32},
		{Kind: Decimal}, {Kind: Decimal, Precision: 4, Scale: 2}, {Kind: Decimal, Precision: 2, Scale: 2},
		{Kind: Decimal, Precision: 20}, {Kind: Decimal, Traits: ViaFloat},
		{Kind: Date}, {Kind: Date, Min: 1, Max: 20_000}, {Kind: Time, Scale: 3}, {Kind: DateTime},
		{Kind: DateTime, Scale: 6}, {Kind: Instant, Scale: 1},
		{Kind: Text}, {Kind: Text, Length: 3, Traits: NoNUL}, {Kind: Text, MaxBytes: 9, Traits: BasicPlane},
		{Kind: Text, NullText: new("1"), Traits: Spelled},
		{Kind: Text, Length: 5, Traits: Padded}, {Kind: Text, Traits: Rewritten}, {Kind: Text, Format: format},
		{Kind: Bytes}, {Kind: JSON}, {Kind: Any}, {Kind: Text, Native: "same"},
	}
}

func TestBatchCastsAgreeWithSingleOnes(t *testing.T) {
	targets := shortcutTargets(t)
	formats := []*TimeFormat{nil, nil, targets[len(targets)-5].Format}
	property.Check(t, func(t *rapid.T) {
		in := NewBatch(1)
		for range 40 {
			in.Append(drawValue(t))
		}
		from := Type{Native: "same", Traits: Spelled}
		options := CastOptions{
			KeepEmpty: rapid.Bool().Draw(t, "keepEmpty"),
			Formats:   TimeFormats{Date: rapid.SampledFrom(formats).Draw(t, "format")},
		}
		for _, target := range targets {
			to := Column{Type: target, NotNull: rapid.Bool().Draw(t, "notNull"), FillsNull: rapid.Bool().Draw(t, "fillsNull")}
			out, inexact := NewBatchCast([]*Cast{NewCast(from, to, options)}).Apply(in, NewBatch(1), nil)
			single := NewCast(from, to, options)
			for row := range in.Len() {
				want, altered, err := single.Apply(in.Value(row, 0))
				got, exact := out.Value(row, 0), err == nil && !altered && !single.Unforeseen()
				if inexact[row] == exact || exact && (got.Kind != want.Kind || got.N != want.N || !bytes.Equal(got.B, want.B)) {
					t.Fatalf("%q into %+v: got %s %q (inexact %t), want %s",
						in.Value(row, 0), to, got.Kind, got, inexact[row], outcome(want, altered, err))
				}
			}
		}
	})
}

func TestPlainSpellingsAreReadAsAnyOther(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		for _, spelled := range rapid.SliceOfN(rapid.StringMatching(nearlyPlain), 50, 50).Draw(t, "texts") {
			text := []byte(spelled)
			if kind, n, ok := ParsePlainTime(text); ok {
				if want, rounded, ok := parseAnyTime(text); !ok || rounded || want.Kind != kind || want.N != n {
					t.Fatalf("%q is %s %d, and in general %s %d, %t", text, kind, n, want.Kind, want.N, ok)
				}
			}
			if general, ok := AppendDecimal(nil, text); isPlainDecimal(text) != (ok && bytes.Equal(general, text)) {
				t.Fatalf("%q is the decimal %q, and plain is %t", text, general, isPlainDecimal(text))
			}
			for _, kind := range []Kind{Bool, Int, Float} {
				parser := NewParser(kind, nil, CastOptions{})
				want, altered, err := parser.Parse(text)
				if got, n, ok := parser.ParsePlain(text); ok && (err != nil || altered || got != want.Kind || n != want.N) {
					t.Fatalf("%q is %s %d, and in general %s", text, got, n, outcome(want, altered, err))
				}
			}
		}
	})
}

func isPlainDecimal(text []byte) bool {
	_, _, ok := PlainDecimal(text)
	return ok
}

func TestPlainDatesFollowTheCalendar(t *testing.T) {
	for days := int64(firstPlainDay - 20); days < pastPlainDays+20; days += 1 + days&7 {
		for _, v := range []Value{{Kind: Date, N: days}, {Kind: DateTime, N: days*MicrosPerDay + days*days%MicrosPerDay}} {
			got, want := v.AppendText(nil, time.UTC), appendTemporal(nil, v, time.UTC)
			if back, _, _ := ParseTime(got); !bytes.Equal(got, want) || back.N != v.N {
				t.Fatalf("%s is spelled %s, and read back as %s", want, got, back)
			}
		}
	}
}
