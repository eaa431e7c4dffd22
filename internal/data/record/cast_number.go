package record

import (
	"bytes"
	"math"
	"math/big"
	"regexp"
	"strconv"
)

var (
	trueWords  = [...]string{"true", "t", "1", "yes", "y", "on"}
	falseWords = [...]string{"false", "f", "0", "no", "n", "off"}
)

// ParseBool reads true, t, 1, yes, y, on and their opposites, in any case.
func ParseBool(text []byte) (b, ok bool) {
	for i := range trueWords {
		if bytes.EqualFold(text, []byte(trueWords[i])) {
			return true, true
		}
		if bytes.EqualFold(text, []byte(falseWords[i])) {
			return false, true
		}
	}
	return false, false
}

// parseNonFinite reads NaN, Infinity or Inf, the last two with an optional sign.
func parseNonFinite(text []byte) (f float64, ok bool) {
	c := cursor{text: text}
	if c.skipWord("nan") {
		return math.NaN(), c.done()
	}
	sign := 1
	if c.skip('-') {
		sign = -1
	} else {
		c.skip('+')
	}
	return math.Inf(sign), (c.skipWord("infinity") || c.skipWord("inf")) && c.done()
}

func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// nonFinite returns the NaN or infinity that v is or spells.
func nonFinite(v Value) (f float64, ok bool) {
	if v.Kind.Inexact() {
		return v.Float(), !finite(v.Float())
	}
	text, _ := spelling(v)
	return parseNonFinite(text)
}

// decimalOf returns the finite number that v stands for, in c.tmp if need be.
func (c *Cast) decimalOf(v Value) (decimal []byte, ok bool) {
	switch v.Kind {
	case Decimal:
		return v.B, true
	case Int, Bool:
		c.tmp = strconv.AppendInt(c.tmp[:0], v.N, 10)
		return c.tmp, true
	case Float, Float32:
		f := v.Float()
		if f == 0 {
			f = 0 // not minus zero
		}
		places := -1
		if f == math.Trunc(f) && (v.Kind == Float32 || math.Abs(f) < 1<<64) {
			places = 0 // every digit of a whole number, not the shortest that round to it
		}
		c.tmp = strconv.AppendFloat(c.tmp[:0], f, 'f', places, floatBits(v.Kind))
		return c.tmp, finite(f)
	case Bits:
		c.tmp = appendBitsAsNumber(c.tmp[:0], v.B)
		return c.tmp, len(v.B) > 0
	}
	text, ok := spelling(v)
	if ok {
		c.tmp, ok = AppendDecimal(c.tmp[:0], text)
	}
	return c.tmp, ok
}

func appendBitsAsNumber(dst, bits []byte) []byte {
	if len(bits) > 64 {
		n, _ := new(big.Int).SetString(string(bits), 2)
		return n.Append(dst, 10)
	}
	var n uint64
	for _, bit := range bits {
		n = n<<1 | uint64(bit&1)
	}
	return strconv.AppendUint(dst, n, 10)
}

func (c *Cast) toBool(v Value) (Value, bool, error) {
	if v.Kind == Bool {
		return v, false, nil
	}
	if c.isNonZero(v) {
		return BoolValue(true), v.N != 1, nil
	}
	if text, ok := spelling(v); ok {
		if b, ok := ParseBool(text); ok {
			return BoolValue(b), false, nil
		}
	}
	if decimal, ok := c.decimalOf(v); ok {
		if n, ok := ParseInt(TrimDecimal(decimal)); ok && (n == 0 || n == 1) {
			return BoolValue(n == 1), false, nil
		}
		return dirty(v, "is neither 0 nor 1, so it cannot become %s", c.typeName())
	}
	return c.unfit(v)
}

func (c *Cast) toInt(v Value) (Value, bool, error) {
	if c.options.DataX && v.Kind.Temporal() {
		return c.toEpochMillis(v)
	}
	n, ok, rounded := v.N, v.Kind == Int || v.Kind == Bool, false
	if v.Kind == Text {
		n, ok = ParseInt(v.B)
	}
	if !ok {
		decimal, ok := c.decimalOf(v)
		if !ok {
			if b, ok := ParseBool(bytes.TrimSpace(v.B)); ok && c.to.Has(Boolean) {
				return IntValue(BoolValue(b).N), false, nil
			}
			return c.unfit(v)
		}
		c.buf, rounded = AppendScaled(c.buf[:0], decimal, 0)
		n, ok = ParseInt(c.buf)
		if !ok {
			return c.outOfRange(v)
		}
	}
	if !c.inRange(n) {
		return c.outOfRange(v)
	}
	return IntValue(n), rounded, nil
}

// toNonFinite casts a value that is no finite number.
func (c *Cast) toNonFinite(v Value) (Value, bool, error) {
	f, ok := nonFinite(v)
	switch {
	case !ok:
		return c.unfit(v)
	case math.IsNaN(f) && c.to.Has(NoNaN), math.IsInf(f, 0) && c.to.Has(NoInfinity):
		return dirty(v, "cannot be stored in %s", c.typeName())
	}
	return FloatValue(f), false, nil
}

func (c *Cast) toDecimal(v Value) (Value, bool, error) {
	decimal, ok := c.decimalOf(v)
	if !ok {
		return c.toNonFinite(v)
	}
	rounded := false
	if c.to.Precision > 0 && !c.to.Has(Dynamic) {
		if _, _, frac := SplitDecimal(decimal); len(frac) != c.to.Scale {
			c.buf, rounded = AppendScaled(c.buf[:0], decimal, c.to.Scale)
			decimal = c.buf
		}
		_, whole, _ := SplitDecimal(decimal)
		if whole[0] != '0' && len(whole) > c.to.Precision-c.to.Scale {
			return c.outOfRange(v)
		}
	}
	if c.to.Has(Unsigned) && decimal[0] == '-' {
		return c.outOfRange(v)
	}
	if c.to.Has(ViaFloat) {
		if _, exact := StoredNumber(decimal); !exact {
			return dirty(v, "would lose digits, since %s stores it as a float; use a text column", c.typeName())
		}
	}
	return Value{Kind: Decimal, B: decimal}, rounded, nil
}

// StoredNumber returns the Int or Float that a [ViaFloat] column keeps for a
// Decimal, and whether the Decimal can be had back from it.
func StoredNumber(decimal []byte) (v Value, exact bool) {
	decimal = TrimDecimal(decimal)
	if n, ok := ParseInt(decimal); ok {
		return IntValue(n), true
	}
	f, err := strconv.ParseFloat(UnsafeString(decimal), 64)
	return FloatValue(f), err == nil && (len(decimal) <= 15 || shortestSpells(f, 64, decimal))
}

func (c *Cast) toFloat(v Value) (Value, bool, error) {
	bits := floatBits(c.to.Kind)
	var f float64
	var exact bool
	if v.Kind.Inexact() && finite(v.Float()) {
		f = v.Float()
		if bits == 32 {
			f = float64(float32(f))
		}
		exact = f == v.Float()
	} else if decimal, ok := c.decimalOf(v); ok {
		f, exact = nearestFloat(decimal, bits)
		if f == 0 && bytes.HasPrefix(v.B, []byte("-")) {
			f = math.Copysign(0, -1) // which a Decimal cannot say
		}
	} else {
		return c.toNonFinite(v)
	}
	if !finite(f) || f == 0 && !exact || f < 0 && c.to.Has(Unsigned) {
		return c.outOfRange(v)
	}
	out := Value{Kind: c.to.Kind, N: FloatValue(f).N}
	if c.to.Precision > 0 {
		// The server rounds a float that has a scale; this only counts it.
		decimal, _ := c.decimalOf(out)
		_, _, frac := SplitDecimal(decimal)
		exact = exact && len(frac) <= c.to.Scale
	}
	return out, !exact, nil
}

var hugeNumber = regexp.MustCompile(`^\s*[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+\s*$`)

// toAny keeps integers, floats, text and bytes, and spells the other kinds.
func (c *Cast) toAny(v Value) (Value, bool, error) {
	switch v.Kind {
	case Bool, Int:
		return IntValue(v.N), false, nil
	case Bytes:
		return v, false, nil
	case Float, Float32:
		f := v.Float()
		if !finite(f) {
			return c.toNonFinite(v)
		}
		if c.to.Has(ViaFloat) && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
			return IntValue(int64(f)), false, nil
		}
		return FloatValue(f), false, nil
	case Decimal:
		if stored, exact := StoredNumber(v.B); exact {
			return stored, false, nil
		}
	}
	text, altered, err := c.toText(v)
	if err != nil || !c.to.Has(ViaFloat) {
		return text, altered, err
	}
	// Such a column turns text that looks like a number into one.
	decimal, ok := c.decimalOf(text)
	if !ok && !hugeNumber.Match(text.B) {
		return text, altered, nil
	}
	if ok && bytes.Equal(TrimDecimal(decimal), text.B) {
		if stored, exact := StoredNumber(decimal); exact {
			return stored, altered, nil
		}
	}
	return dirty(v, "would change, since %s stores it as a number; use a text column", c.typeName())
}
