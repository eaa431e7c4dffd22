package record

import (
	"encoding/json"
	"time"
)

// AppendElement appends a value to an array literal that has been begun, and has not been closed.
func AppendElement(literal []byte, v Value) []byte {
	literal = appendComma(literal)
	if v.Kind == Null {
		return append(literal, "NULL"...)
	}
	literal = append(literal, '"')
	text := v.B
	if v.Kind != Text {
		var spelled [64]byte
		text = v.AppendText(spelled[:0], time.UTC)
	}
	for _, b := range text {
		if b == '"' || b == '\\' {
			literal = append(literal, '\\')
		}
		literal = append(literal, b)
	}
	return append(literal, '"')
}

// AppendJSON appends a value as JSON. All but booleans, finite numbers and JSON itself become strings.
func AppendJSON(dst []byte, v Value) []byte {
	switch {
	case v.Kind == Null:
		return append(dst, "null"...)
	case v.Kind == Bool, v.Kind == Int, v.Kind == Decimal, v.Kind.Inexact() && finite(v.Float()), v.Kind == JSON && json.Valid(v.B):
		return v.AppendText(dst, time.UTC)
	case v.Kind == Text:
		return appendJSONString(dst, v.B)
	}
	var spelled [64]byte
	return appendJSONString(dst, v.AppendText(spelled[:0], time.UTC))
}

// A ListReader takes apart the values of a [Flat] array column. It belongs to one goroutine.
type ListReader struct {
	scanner  arrayScanner
	cast     *Cast
	elements *Batch
}

// NewListReader returns one for a type of element.
func NewListReader(element Type) *ListReader {
	return &ListReader{cast: newElementCast(element, CastOptions{}), elements: NewBatch(1)}
}

// Elements returns a row for each element of a value that has been cast to its column. They are valid until the next call.
func (r *ListReader) Elements(literal []byte) Rows {
	r.elements.Truncate(0)
	r.scanner.reset(literal)
	r.scanner.next()
	for r.scanner.next() == arrayElement {
		v, _, _ := r.cast.Apply(r.scanner.element) // the column's cast has taken it
		r.elements.Append(v)
	}
	return r.elements.Rows(0, r.elements.Len())
}
