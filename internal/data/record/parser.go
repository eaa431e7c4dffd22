package record

import "bytes"

// A Parser reads text as the kind that a job declares for it, with no limits of
// size or scale. It belongs to one goroutine.
type Parser struct{ cast *Cast }

// NewParser returns a parser. For any temporal kind, the text decides whether
// the value is a date, a time or both; format, if set, is its only spelling.
func NewParser(kind Kind, format *TimeFormat, options CastOptions) Parser {
	options.KeepEmpty = false
	options.Charset = nil // a file has an encoding of its own
	from := Type{Kind: Text, Traits: Spelled, Format: format}
	to := Type{Kind: kind}
	if kind == Decimal {
		to.Name = "number"
	}
	if kind == Array {
		to.Elem = &Type{Kind: Text}
	}
	cast := NewCast(from, Column{Type: to}, options)
	switch {
	case kind.Temporal():
		cast.convert = (*Cast).toAnyTemporal
	case kind == Int:
		cast.convert = (*Cast).toWholeNumber
	case kind == Text:
		cast.convert = nil
	}
	return Parser{cast}
}

// Parse has the outcomes of [Cast.Apply]. Empty text is NULL in any kind but
// Text and Bytes.
func (p Parser) Parse(text []byte) (v Value, altered bool, err error) {
	return p.cast.Apply(TextValue(text))
}

// ParsePlain is a quicker Parse for the usual spellings of the kinds that are held in N.
// If it fails, Parse decides.
func (p Parser) ParsePlain(text []byte) (kind Kind, n int64, ok bool) {
	kind = p.cast.to.Kind
	switch {
	case kind == Int:
		n, ok = ParseInt(text)
	case kind == Bool:
		n, ok = parsePlainBool(text)
	case kind == Float:
		n, ok = parsePlainFloat(text)
	case kind.Temporal() && p.cast.readsISO():
		return ParsePlainTime(text)
	}
	return kind, n, ok
}

func (c *Cast) toAnyTemporal(v Value) (Value, bool, error) {
	at, rounded, ok := c.parseTime(bytes.TrimSpace(v.B))
	if !ok {
		return c.notATime(v)
	}
	return at, rounded, nil
}

// toWholeNumber gives a Decimal for an integer that passes 64 bits.
func (c *Cast) toWholeNumber(v Value) (Value, bool, error) {
	if n, ok := ParseInt(v.B); ok {
		return IntValue(n), false, nil
	}
	decimal, ok := c.decimalOf(v)
	if !ok {
		return c.unfit(v)
	}
	var rounded bool
	if c.options.DataX {
		v, rounded = Truncate(Value{Kind: Decimal, B: decimal})
		c.buf = append(c.buf[:0], v.B...)
	} else {
		c.buf, rounded = AppendScaled(c.buf[:0], decimal, 0)
	}
	if n, ok := ParseInt(c.buf); ok {
		return IntValue(n), rounded, nil
	}
	return Value{Kind: Decimal, B: c.buf}, rounded, nil
}
