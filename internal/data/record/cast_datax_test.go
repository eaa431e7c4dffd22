package record

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"
)

var dataX = CastOptions{DataX: true, Zone: time.FixedZone("GMT+8", 8*3600)}

// matches compares the start of an error, and the whole of a value.
func matches(got, want string) bool {
	return got == want || strings.HasPrefix(want, "!") && strings.HasPrefix(got, want)
}

func TestDataXConversions(t *testing.T) {
	var (
		date, clock        = Type{Kind: Date}, Type{Kind: Time, Scale: 6}
		dateTime, instant  = Type{Kind: DateTime, Scale: 6}, Type{Kind: Instant, Scale: 6}
		integer, words     = Type{Kind: Int}, Type{Kind: Text}
		oneBit             = Type{Kind: Bits, Length: 1, Traits: Fixed | NonZeroIsTrue}
		csv, unquotedLines = Type{Kind: Text, Traits: Spelled}, Type{Kind: Text, Traits: Spelled, NullText: new("")}
		dayOnly            = Type{Kind: Text, Format: mustParseTimeFormat("dd/MM/yyyy")}
	)
	bits := func(s string) Value { return Value{Kind: Bits, B: []byte(s)} }
	binary := func(s string) Value { return Value{Kind: Bytes, B: []byte(s)} }
	for _, c := range []struct {
		from         Type
		value        Value
		to           Type
		want, others string
	}{
		{integer, IntValue(1709258400123), dateTime, "2024-03-01 10:00:00.123", "!"},
		{integer, IntValue(1709258400123), instant, "2024-03-01 02:00:00.123+00:00", "!"},
		{integer, IntValue(1709258400000), date, "~2024-03-01", "!"},
		{integer, IntValue(1709222400000), date, "2024-03-01", "!"},
		{integer, IntValue(-1), Type{Kind: DateTime}, "~1970-01-01 08:00:00", "!"},
		{integer, IntValue(1 << 62), dateTime, "!4611686018427387904 is out of range", "!"},
		{Type{Kind: Decimal, Traits: Unsigned}, decimal("1000"), dateTime, "1970-01-01 08:00:01", "!"},
		{Type{Kind: Decimal}, decimal("1000"), dateTime, "!", "!"},
		{Type{Kind: Int, Traits: Numeral}, IntValue(20240301), date, "2024-03-01", "2024-03-01"},
		{words, text("1701011200000"), dateTime, "!", "!"},

		{dateTime, at("2024-03-01 10:00:00.123"), integer, "1709258400123", "!"},
		{dateTime, at("1970-01-01 07:59:59.9995"), integer, "~-1", "!"},
		{instant, at("2024-03-01 02:00:00Z"), integer, "1709258400000", "!"},
		{date, at("2024-03-01"), integer, "1709222400000", "!"},
		{date, at("2024-03-01"), Type{Kind: Int, Max: 1 << 31}, "!2024-03-01 is out of range", "!"},
		{dateTime, at("infinity"), integer, "!infinity is out of range", "!"},
		{clock, at("10:00:00"), dateTime, "1970-01-01 10:00:00", "!"},
		{date, at("2024-03-01"), clock, "~00:00:00", "!"},

		{dayOnly, text("01/03/2024 10:00:00"), dateTime, "~2024-03-01 00:00:00", "!"},
		{dayOnly, text("01/03/2024 00:00:00.0"), date, "2024-03-01", "!"},
		{dayOnly, text("01/03/20245"), date, "!", "!"},
		{words, text("2024-03-01 10:00:00 CST"), dateTime, "~2024-03-01 10:00:00", "!"},
		{words, text("2024-03-01 (Friday)"), date, "~2024-03-01", "!"},
		{words, text("20240301_a"), date, "~2024-03-01", "!"},
		{words, text("2024-03-01 10:61:00"), dateTime, "!", "!"},
		{words, text("2024-02-30"), date, "!", "!"},

		{oneBit, bits("1"), words, "true", "1"},
		{oneBit, bits("0"), csv, "false", "0"},
		{oneBit, bits("1"), Type{Kind: Text, Length: 1}, "1", "1"},
		{Type{Kind: Bits, Traits: Boolean}, bits("00000001"), words, "true", "00000001"},
		{Type{Kind: Bits, Length: 3}, bits("001"), words, "001", "001"},
		{integer, IntValue(2), oneBit, "~1", "!"},
		{integer, IntValue(-1), Type{Kind: Bool, Traits: NonZeroIsTrue}, "~true", "!"},
		{integer, IntValue(2), Type{Kind: Bool}, "!", "!"},
		{Type{Kind: Decimal}, decimal("12.7"), integer, "~13", "~13"},

		{Type{Kind: Bytes}, binary("a\\\n"), csv, "a\\\n", `\x615c0a`},
		{Type{Kind: Bytes}, binary("a\n"), unquotedLines, `\x610a`, `\x610a`},
		{Type{Kind: Bytes}, binary(`\x`), csv, `\x5c78`, `\x5c78`},
	} {
		column := Column{Type: c.to}
		if got := outcome(NewCast(c.from, column, dataX).Apply(c.value)); !matches(got, c.want) {
			t.Errorf("%s into %s: got %q, want %q", Excerpt(c.value), c.to.Kind, got, c.want)
		}
		if got := outcome(NewCast(c.from, column, CastOptions{}).Apply(c.value)); !matches(got, c.others) {
			t.Errorf("%s into %s in another dialect: got %q, want %q", Excerpt(c.value), c.to.Kind, got, c.others)
		}
	}
}

func TestDataXDropsTheFractionOfALong(t *testing.T) {
	parser := NewParser(Int, nil, dataX)
	for field, want := range map[string]string{
		"12.7": "~12", "-12.7": "~-12", "-0.5": "~0", "12.00": "12", "1.27e1": "~12", "x": "!",
		"99999999999999999999.9": "~99999999999999999999",
	} {
		if got := outcome(parser.Parse([]byte(field))); !matches(got, want) {
			t.Errorf("%s: got %s, want %s", field, got, want)
		}
	}
}

func TestDataXSpellsBinaryDataInTheJobsEncoding(t *testing.T) {
	options := CastOptions{DataX: true, Charset: simplifiedchinese.GBK}
	for _, c := range []struct {
		value Value
		to    Kind
		want  string
	}{
		{Value{Kind: Bytes, B: []byte("\xd6\xd0")}, Text, "中"},
		{Value{Kind: Bytes, B: []byte("\xd6")}, Text, "!"},
		{text("中"), Bytes, `\xd6d0`},
		{text("📦"), Bytes, "!"},
	} {
		if got := outcome(NewConversion(Type{}, c.to, options).Apply(c.value)); !matches(got, c.want) {
			t.Errorf("%s: got %s, want %s", Excerpt(c.value), got, c.want)
		}
	}
}
