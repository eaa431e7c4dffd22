package record

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// maxDimensions is PostgreSQL's limit.
const maxDimensions = 6

type arrayToken uint8

const (
	arrayInvalid arrayToken = iota
	arrayOpen
	arrayClose
	arrayElement
	arrayEnd
)

// arrayScanner reads a PostgreSQL array literal or a JSON array.
type arrayScanner struct {
	// bounds is the literal's prefix, such as [0:2]=, if it has one.
	bounds []byte
	// element is the Text or NULL of the last arrayElement.
	element Value

	text   []byte
	isJSON bool
	depth  int
	last   arrayToken
	buf    []byte
	object jsonCanon
}

func (s *arrayScanner) reset(text []byte) {
	s.text = bytes.TrimSpace(text)
	s.bounds, s.depth, s.last, s.isJSON = nil, 0, arrayInvalid, false
	if !bytes.HasPrefix(s.text, []byte("[")) {
		return
	}
	s.isJSON = json.Valid(s.text)
	if !s.isJSON {
		end := bytes.IndexByte(s.text, '=') + 1
		s.bounds, s.text = s.text[:end], s.text[end:]
	}
}

func (s *arrayScanner) next() arrayToken {
	s.last = s.scan()
	return s.last
}

func (s *arrayScanner) scan() arrayToken {
	opening, closing := byte('{'), byte('}')
	if s.isJSON {
		opening, closing = '[', ']'
	}
	afterItem := s.last == arrayElement || s.last == arrayClose
	s.text = bytes.TrimSpace(s.text)
	switch {
	case s.depth == 0 && afterItem && len(s.text) == 0:
		return arrayEnd
	case s.depth == 0 && afterItem, len(s.text) == 0:
		return arrayInvalid
	case s.text[0] == closing && s.depth > 0:
		s.text, s.depth = s.text[1:], s.depth-1
		return arrayClose
	case afterItem:
		rest, ok := bytes.CutPrefix(s.text, []byte(","))
		s.text = bytes.TrimSpace(rest)
		if !ok || len(s.text) == 0 {
			return arrayInvalid
		}
	}
	switch {
	case s.text[0] == opening && s.depth < maxDimensions:
		s.text, s.depth = s.text[1:], s.depth+1
		return arrayOpen
	case s.text[0] == opening, s.depth == 0:
		return arrayInvalid
	case s.isJSON:
		return s.scanJSONElement()
	}
	return s.scanElement()
}

func (s *arrayScanner) scanJSONElement() arrayToken {
	switch s.text[0] {
	case '"':
		s.buf, s.text = appendUnquotedJSON(s.buf[:0], s.text)
	case '{':
		s.buf = s.object.append(s.buf[:0], s.text)
		s.text = s.object.text
	default:
		var word []byte
		word, s.text = cutJSONWord(s.text)
		s.buf = append(s.buf[:0], word...)
		if string(word) == "null" {
			s.element = Value{}
			return arrayElement
		}
	}
	s.element = TextValue(s.buf)
	return arrayElement
}

func (s *arrayScanner) scanElement() arrayToken {
	if s.text[0] != '"' {
		end := bytes.IndexAny(s.text, `,{}"\`)
		if end <= 0 {
			return arrayInvalid
		}
		s.element, s.text = TextValue(bytes.TrimSpace(s.text[:end])), s.text[end:]
		if bytes.EqualFold(s.element.B, []byte("NULL")) {
			s.element = Value{}
		}
		return arrayElement
	}
	s.buf = s.buf[:0]
	for i := 1; i < len(s.text); i++ {
		if s.text[i] == '"' {
			s.element, s.text = TextValue(s.buf), s.text[i+1:]
			return arrayElement
		}
		if s.text[i] == '\\' && i+1 < len(s.text) {
			i++
		}
		s.buf = append(s.buf, s.text[i])
	}
	return arrayInvalid
}

// newElementCast returns the cast of an array element's text to its type.
func newElementCast(element Type, options CastOptions) *Cast {
	options.KeepEmpty = true
	return NewCast(Type{Kind: Text, Traits: Spelled}, Column{Type: element}, options)
}

func (c *Cast) toArray(v Value) (Value, bool, error) {
	text, ok := spelling(v)
	if v.Kind == Array {
		text, ok = v.B, true
	}
	if !ok || !utf8.Valid(text) {
		return c.unfit(v)
	}
	c.array.reset(text)
	c.buf = append(c.buf[:0], c.array.bounds...)
	for altered := false; ; {
		switch c.array.next() {
		case arrayInvalid:
			return c.unfit(v)
		case arrayEnd:
			return Value{Kind: Array, B: c.buf}, altered, nil
		case arrayOpen:
			if c.to.Has(Flat) && len(c.buf) > 0 {
				return dirty(v, "has several dimensions or bounds of its own, which a list cannot have; cast the column to text in the source")
			}
			c.buf = append(appendComma(c.buf), '{')
		case arrayClose:
			c.buf = append(c.buf, '}')
		case arrayElement:
			element, changed, err := c.element.Apply(c.array.element)
			if err != nil {
				return dirty(v, "has an unfit element: %v", err)
			}
			altered = altered || changed
			c.buf = AppendElement(c.buf, element)
		}
	}
}

// appendComma appends the comma that an item needs, unless it is the first.
func appendComma(dst []byte) []byte {
	if n := len(dst); n > 0 && dst[n-1] != '{' && dst[n-1] != '[' && dst[n-1] != '=' {
		return append(dst, ',')
	}
	return dst
}

// arrayAsJSON returns an Array as a JSON array, in c.buf.
func (c *Cast) arrayAsJSON(v Value) (text []byte, ok bool) {
	c.array.reset(v.B)
	c.buf = c.buf[:0]
	for {
		switch c.array.next() {
		case arrayInvalid:
			return nil, false
		case arrayEnd:
			return c.buf, true
		case arrayOpen:
			c.buf = append(appendComma(c.buf), '[')
		case arrayClose:
			c.buf = append(c.buf, ']')
		case arrayElement:
			c.buf = appendJSONElement(appendComma(c.buf), c.array.element, c.from.Elem.Kind)
		}
	}
}

func appendJSONElement(dst []byte, element Value, kind Kind) []byte {
	if element.Kind == Null {
		return append(dst, "null"...)
	}
	switch kind {
	case Bool:
		b, _ := ParseBool(element.B)
		return BoolValue(b).AppendText(dst, nil)
	case Int, Float, Float32, Decimal, JSON:
		if json.Valid(element.B) {
			return append(dst, element.B...)
		}
	}
	return appendJSONString(dst, element.B)
}
