package record

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unicode/utf8"
)

// This file has the casts that only a DataX job makes. They follow its Column classes and ColumnCast.

const microsPerMilli = 1000

// epochMillis returns the integer that DataX would take for milliseconds since 1970.
func (c *Cast) epochMillis(v Value) (millis int64, ok bool) {
	switch {
	case !c.options.DataX:
		return 0, false
	case v.Kind == Decimal && c.from.Has(Unsigned) && c.from.Scale == 0: // MySQL's bigint unsigned
		return ParseInt(v.B)
	}
	return v.N, v.Kind == Int
}

// instantAtMillis fails for a time that is too far off to count in microseconds.
func instantAtMillis(millis int64) (v Value, ok bool) {
	const most = maxDays * (MicrosPerDay / microsPerMilli)
	return Value{Kind: Instant, N: millis * microsPerMilli}, -most <= millis && millis <= most
}

// toEpochMillis reads a time without a zone on the job's clock.
func (c *Cast) toEpochMillis(v Value) (Value, bool, error) {
	if v.Infinite() || v.Kind == Date && (v.N > maxDays || v.N < -maxDays) {
		return c.outOfRange(v)
	}
	zone := firstZone(c.options.Zone)
	at, _, ok := convertTemporal(v, Instant, zone)
	if !ok {
		return skippedTime(v, zone)
	}
	millis, rest := floorDiv(at.N, microsPerMilli)
	if !c.inRange(millis) {
		return c.outOfRange(v)
	}
	return IntValue(millis), rest != 0, nil
}

// asJavaDate gives a time of day the date 1970-01-01, and a date the time of midnight, if the column needs that.
func (c *Cast) asJavaDate(v Value) Value {
	switch {
	case v.Kind == Time && c.to.Kind != Time && v.N >= 0 && v.N < MicrosPerDay:
		return Value{Kind: DateTime, N: v.N}
	case v.Kind == Date && c.to.Kind == Time && v.N >= -maxDays && v.N <= maxDays:
		return Value{Kind: DateTime, N: v.N * MicrosPerDay}
	}
	return v
}

// dataXFormats are those of its core.json.
var dataXFormats = TimeFormats{
	DateTime: mustParseTimeFormat("yyyy-MM-dd HH:mm:ss"),
	Date:     mustParseTimeFormat("yyyy-MM-dd"),
	Time:     mustParseTimeFormat("HH:mm:ss"),
	Extra:    []*TimeFormat{mustParseTimeFormat("yyyyMMdd")},
}

func mustParseTimeFormat(pattern string) *TimeFormat {
	format, err := ParseTimeFormat(pattern)
	if err != nil {
		panic(err)
	}
	return format
}

// formatsAsDataX lists the patterns in the order in which DataX tries them.
func (c *Cast) formatsAsDataX() []*TimeFormat {
	if c.from.Format != nil {
		return []*TimeFormat{c.from.Format}
	}
	own := &c.options.Formats
	extra := own.Extra
	if extra == nil {
		extra = dataXFormats.Extra
	}
	return append([]*TimeFormat{
		cmp.Or(own.DateTime, dataXFormats.DateTime),
		cmp.Or(own.Date, dataXFormats.Date),
		cmp.Or(own.Time, dataXFormats.Time),
	}, extra...)
}

// parseTimeAtStart reads text that only begins with a time, as Java's date formats do. The first
// pattern that fits decides, so that a day or an hour that does not exist is never passed over.
func (c *Cast) parseTimeAtStart(text []byte) (v Value, altered, ok bool) {
	for _, format := range c.formatsAsDataX() {
		m, rest := format.scan(text)
		if rest.failed {
			continue
		}
		v, ok = m.value()
		lost := len(bytes.Trim(rest.text, " T0:.")) > 0 // anything but a time of midnight
		return v, m.rounded || lost, ok && !rest.digitNext()
	}
	return Value{}, false, false
}

// spellAsDataX returns the text that DataX makes of a bit or of binary data, if that is not the usual one.
func (c *Cast) spellAsDataX(v Value) (_ Value, ok bool) {
	switch {
	case v.Kind == Bits && (c.from.Length == 1 || c.from.Has(Boolean)):
		wordsFit := c.to.Length == 0 || c.to.Length >= len("false")
		return BoolValue(bytes.HasSuffix(v.B, []byte("1"))), wordsFit
	case v.Kind != Bytes:
		return v, false
	case c.options.Charset != nil:
		text, err := c.options.Charset.NewDecoder().Bytes(v.B)
		if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
			return v, false
		}
		return TextValue(text), true
	}
	return TextValue(v.B), c.to.Has(Spelled) && c.readsBackAsText(v.B)
}

// readsBackAsText reports whether binary data needs no hex to come back from a text file as it was.
func (c *Cast) readsBackAsText(data []byte) bool {
	quotes := c.to.NullText == nil
	unfit := func(b byte) bool { return b < ' ' && (!quotes || b != '\t' && b != '\r' && b != '\n') }
	return utf8.Valid(data) && !bytes.HasPrefix(data, []byte(`\x`)) && !slices.ContainsFunc(data, unfit)
}

// isNonZero reports whether v is an integer that DataX would store in the column as true.
func (c *Cast) isNonZero(v Value) bool {
	return c.options.DataX && c.to.Has(NonZeroIsTrue) && v.Kind == Int && v.N != 0
}

// Truncate drops the fraction of a number, as DataX does in a file's column that is declared long.
// The result borrows from v.
func Truncate(v Value) (_ Value, altered bool) {
	switch {
	case v.Kind.Inexact() && finite(v.Float()):
		whole := math.Trunc(v.Float())
		if whole == 0 {
			whole = 0 // not minus zero
		}
		return Value{Kind: v.Kind, N: FloatValue(whole).N}, whole != v.Float()
	case v.Kind == Decimal:
		whole, fraction, _ := bytes.Cut(v.B, []byte("."))
		if string(whole) == "-0" {
			whole = whole[1:]
		}
		return Value{Kind: Decimal, B: whole}, !allZeros(fraction)
	}
	return v, false
}
