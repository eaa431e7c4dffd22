package record

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

func (c *Cast) toJSON(v Value) (Value, bool, error) {
	text, altered := v.B, false
	switch v.Kind {
	case JSON, Text, Bytes:
	case Array:
		var ok bool
		text, ok = c.arrayAsJSON(v)
		if !ok {
			return c.unfit(v)
		}
		altered = len(c.array.bounds) > 0
	case Bool, Int, Float, Float32, Decimal:
		c.buf = v.AppendText(c.buf[:0], nil)
		text = c.buf
	default:
		c.tmp = v.AppendText(c.tmp[:0], firstZone(c.options.Zone))
		c.buf = appendJSONString(c.buf[:0], c.tmp)
		text = c.buf
	}
	if !utf8.Valid(text) || !json.Valid(text) {
		return dirty(v, "is not valid JSON")
	}
	if !c.to.Has(ParsedJSON) {
		return Value{Kind: JSON, B: text}, altered, nil
	}
	c.tmp = c.json.append(c.tmp[:0], text)
	if c.json.inexact && c.to.Has(ViaFloat) {
		return dirty(v, "has a number that would lose digits, since %s stores it as a float", c.typeName())
	}
	c.unforeseen = c.json.delicate && c.to.Has(ViaFloat) || c.json.huge
	return Value{Kind: JSON, B: text}, altered || c.json.repeatedKey, nil
}

// jsonCanon writes valid JSON in a form that is the same for all spellings of
// one value: no spaces, keys in order, the last of repeated keys, strings with
// the fewest escapes, numbers as trimmed decimals.
type jsonCanon struct {
	// These describe the last text.
	repeatedKey bool
	inexact     bool // a number fits neither 64 bits nor a double
	huge        bool // a number is past maxExponent
	delicate    bool // a fast parser such as MySQL's may get a number's last bit wrong

	text    []byte
	members []jsonMember
	scratch []byte
}

// jsonMember locates "key":value in the output.
type jsonMember struct{ start, colon, end int }

func (j *jsonCanon) append(dst, text []byte) []byte {
	j.repeatedKey, j.inexact, j.delicate, j.huge, j.text = false, false, false, false, text
	return j.value(dst)
}

// peek returns the first byte of the next token.
func (j *jsonCanon) peek() byte {
	j.text = bytes.TrimLeft(j.text, " \t\r\n,:")
	return j.text[0]
}

func (j *jsonCanon) value(dst []byte) []byte {
	switch j.peek() {
	case '{':
		return j.object(dst)
	case '[':
		j.text, dst = j.text[1:], append(dst, '[')
		for first := true; j.peek() != ']'; first = false {
			if !first {
				dst = append(dst, ',')
			}
			dst = j.value(dst)
		}
		j.text = j.text[1:]
		return append(dst, ']')
	case '"':
		j.scratch, j.text = appendUnquotedJSON(j.scratch[:0], j.text)
		return appendJSONString(dst, j.scratch)
	}
	var word []byte
	word, j.text = cutJSONWord(j.text)
	start := len(dst)
	dst, isNumber := AppendDecimal(dst, word)
	if !isNumber {
		j.huge = j.huge || word[0] == '-' || isDigit(word[0])
		j.inexact = j.inexact || j.huge
		return append(dst, word...)
	}
	decimal := TrimDecimal(dst[start:])
	if !is64Bit(word) {
		const safeDigits = 15
		_, exact := StoredNumber(decimal)
		j.inexact, j.delicate = j.inexact || !exact, j.delicate || max(len(decimal), len(word)) > safeDigits
	}
	return dst[:start+len(decimal)]
}

// is64Bit reports whether text is an integer that fits 64 bits, signed or not.
func is64Bit(text []byte) bool {
	const largest = "18446744073709551615"
	digits, rest := leadingDigits(text)
	_, signed := ParseInt(text)
	return signed || len(rest) == 0 && (len(digits) < len(largest) || len(digits) == len(largest) && string(digits) <= largest)
}

func (j *jsonCanon) object(dst []byte) []byte {
	j.text = j.text[1:]
	start, base := len(dst), len(j.members)
	for j.peek() != '}' {
		member := jsonMember{start: len(dst)}
		dst = j.value(dst)
		member.colon = len(dst)
		dst = j.value(append(dst, ':'))
		member.end = len(dst)
		j.members = append(j.members, member)
	}
	j.text = j.text[1:]

	members, written := j.members[base:], dst
	compare := func(a, b jsonMember) int {
		return bytes.Compare(written[a.start:a.colon], written[b.start:b.colon])
	}
	slices.SortStableFunc(members, compare)
	j.scratch = append(j.scratch[:0], '{')
	for i, member := range members {
		if i+1 < len(members) && compare(member, members[i+1]) == 0 {
			j.repeatedKey = true
			continue
		}
		if len(j.scratch) > 1 {
			j.scratch = append(j.scratch, ',')
		}
		j.scratch = append(j.scratch, written[member.start:member.end]...)
	}
	j.members = j.members[:base]
	return append(append(dst[:start], j.scratch...), '}')
}

// cutJSONWord splits valid JSON after the number, true, false or null it starts with.
func cutJSONWord(text []byte) (word, rest []byte) {
	if end := bytes.IndexAny(text, " \t\r\n,]}"); end >= 0 {
		return text[:end], text[end:]
	}
	return text, nil
}

// appendUnquotedJSON decodes the string that valid JSON starts with.
func appendUnquotedJSON(dst, text []byte) (_, rest []byte) {
	for text = text[1:]; ; {
		plain := bytes.IndexAny(text, `"\`)
		dst, text = append(dst, text[:plain]...), text[plain:]
		if text[0] == '"' {
			return dst, text[1:]
		}
		if i := bytes.IndexByte([]byte(`"\/bfnrt`), text[1]); i >= 0 {
			dst, text = append(dst, "\"\\/\b\f\n\r\t"[i]), text[2:]
			continue
		}
		r := hexRune(text[2:6])
		text = text[6:]
		if utf16.IsSurrogate(r) && bytes.HasPrefix(text, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, hexRune(text[2:6])); pair != utf8.RuneError {
				r, text = pair, text[6:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

func hexRune(digits []byte) rune {
	n, _ := strconv.ParseUint(UnsafeString(digits), 16, 16)
	return rune(n)
}

func appendJSONString(dst, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	for _, b := range text {
		switch {
		case b == '"' || b == '\\':
			dst = append(dst, '\\', b)
		case b < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[b>>4], hexDigits[b&0xf])
		default:
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}
