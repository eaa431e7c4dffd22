package record

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"strconv"
)

const uuidBytes = 16

func (c *Cast) toBytes(v Value) (Value, bool, error) {
	data := v.B
	switch {
	case v.Kind == Text && c.from.Has(Spelled) && bytes.HasPrefix(data, []byte(`\x`)):
		var err error
		c.buf, err = hex.AppendDecode(c.buf[:0], data[2:])
		if err != nil {
			return dirty(v, `starts with \x but is not hexadecimal`)
		}
		data = c.buf
	case v.Kind == Text && c.options.Charset != nil:
		var err error
		data, err = c.options.Charset.NewEncoder().Bytes(data)
		if err != nil {
			return dirty(v, "has a character that common.column.encoding lacks")
		}
	case v.Kind == Bits:
		c.buf = AppendPackedBits(c.buf[:0], data)
		data = c.buf
	case v.Kind.Temporal():
		c.buf = v.AppendText(c.buf[:0], firstZone(c.options.Zone))
		data = c.buf
	case !v.Kind.inArena():
		c.buf = v.AppendText(c.buf[:0], nil)
		data = c.buf
	}
	if c.to.Length > 0 && len(data) > c.to.Length {
		return dirty(v, "has %d bytes, too long for %s", len(data), c.typeName())
	}
	if c.to.Has(Padded) && len(data) < c.to.Length {
		c.tmp = append(append(c.tmp[:0], data...), make([]byte, c.to.Length-len(data))...)
		return Value{Kind: Bytes, B: c.tmp}, true, nil
	}
	return Value{Kind: Bytes, B: data}, false, nil
}

// AppendPackedBits appends a bit string as a big-endian number of whole bytes.
func AppendPackedBits(dst, bits []byte) []byte {
	var b byte
	for i, bit := range bits {
		b = b<<1 | bit&1
		if (len(bits)-1-i)%8 == 0 {
			dst, b = append(dst, b), 0
		}
	}
	return dst
}

// AppendUnpackedBits appends every bit of data as the character 0 or 1.
func AppendUnpackedBits(dst, data []byte) []byte {
	for _, b := range data {
		for shift := 7; shift >= 0; shift-- {
			dst = append(dst, '0'+b>>shift&1)
		}
	}
	return dst
}

func (c *Cast) toBits(v Value) (Value, bool, error) {
	if c.isNonZero(v) {
		c.buf = append(c.buf[:0], '1')
		return Value{Kind: Bits, B: c.buf}, v.N != 1, nil
	}
	bits, isNumber, ok := c.bitsOf(v)
	if !ok {
		return c.unfit(v)
	}
	// The zeros in front of a number can come and go; those of a string cannot.
	resizable := isNumber || c.from.Kind == Bits && c.from.Has(Padded) || c.to.Has(Padded)
	for resizable && c.to.Length > 0 && len(bits) > c.to.Length && bits[0] == '0' {
		bits = bits[1:]
	}
	if resizable && c.to.Has(Fixed) && len(bits) < c.to.Length {
		c.tmp = c.tmp[:0]
		for range c.to.Length - len(bits) {
			c.tmp = append(c.tmp, '0')
		}
		c.tmp = append(c.tmp, bits...)
		bits = c.tmp
	}
	if c.to.Length > 0 && (len(bits) > c.to.Length || c.to.Has(Fixed) && len(bits) < c.to.Length) {
		return dirty(v, "has %d bits, which does not fit %s", len(bits), c.typeName())
	}
	return Value{Kind: Bits, B: bits}, false, nil
}

func (c *Cast) bitsOf(v Value) (bits []byte, isNumber, ok bool) {
	switch v.Kind {
	case Bits:
		return v.B, false, true
	case Bytes:
		c.buf = AppendUnpackedBits(c.buf[:0], v.B)
		return c.buf, true, true
	case Bool, Int:
		c.buf = strconv.AppendInt(c.buf[:0], v.N, 2)
		return c.buf, true, v.N >= 0
	case Decimal:
		n, ok := new(big.Int).SetString(string(TrimDecimal(v.B)), 10)
		if !ok || n.Sign() < 0 {
			return nil, false, false
		}
		c.buf = n.Append(c.buf[:0], 2)
		return c.buf, true, true
	case Text:
		text := bytes.TrimSpace(v.B)
		if len(bytes.Trim(text, "01")) == 0 {
			return text, false, true
		}
		if b, ok := ParseBool(text); ok {
			return c.bitsOf(BoolValue(b))
		}
	}
	return nil, false, false
}

func (c *Cast) toUUID(v Value) (Value, bool, error) {
	if v.Kind == UUID || v.Kind == Bytes && len(v.B) == uuidBytes {
		return Value{Kind: UUID, B: v.B}, false, nil
	}
	text, _ := spelling(v)
	var ok bool
	c.buf, ok = AppendParsedUUID(c.buf[:0], text)
	if !ok {
		return c.unfit(v)
	}
	return Value{Kind: UUID, B: c.buf}, false, nil
}

// AppendParsedUUID appends the 16 bytes that text spells in hex, with or
// without hyphens and braces.
func AppendParsedUUID(dst, text []byte) (_ []byte, ok bool) {
	if len(text) > 2 && text[0] == '{' && text[len(text)-1] == '}' {
		text = text[1 : len(text)-1]
	}
	start := len(dst)
	for group := range bytes.SplitSeq(text, []byte("-")) {
		var err error
		dst, err = hex.AppendDecode(dst, group)
		if err != nil || len(group) == 0 {
			return dst, false
		}
	}
	return dst, len(dst)-start == uuidBytes
}
