package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

// A fieldList is a JSON object or array as named texts, such as an accumulator's quantiles or the items of a list.
type fieldList struct {
	Fields []field
	// More is set if the value goes on past them.
	More bool
}

// A field's Name is its path, in which the items of an array count from 1.
type field struct{ Name, Value excerpt }

// newFieldList returns nil unless the value is an object or an array.
func newFieldList(value json.RawMessage) *fieldList {
	if !isStructured(value) {
		return nil
	}
	list := new(fieldList)
	list.addParts(nil, value)
	return list
}

func isStructured(value json.RawMessage) bool {
	return bytes.HasPrefix(value, []byte("{")) || bytes.HasPrefix(value, []byte("["))
}

// addParts adds what an object or an array has, in its own order.
func (l *fieldList) addParts(path []string, value json.RawMessage) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	_, _ = decoder.Token() // a stored value is valid JSON
	if !decoder.More() && len(path) > 0 {
		l.addField(path, "none")
	}
	for n := 1; decoder.More() && !l.More; n++ {
		name := strconv.Itoa(n)
		if value[0] == '{' {
			key, _ := decoder.Token()
			name, _ = key.(string)
		}
		var part json.RawMessage
		if decoder.Decode(&part) != nil {
			return
		}
		l.addPart(append(path, name), part)
	}
}

func (l *fieldList) addPart(path []string, value json.RawMessage) {
	const deepest = 5
	var text string
	switch {
	case isStructured(value) && len(path) < deepest:
		l.addParts(path, value)
	case isStructured(value):
		l.addField(path, "(nested too deeply to show)")
	case string(value) == "null":
		l.addField(path, "none")
	case json.Unmarshal(value, &text) == nil:
		l.addField(path, cmp.Or(text, `""`))
	default: // a number keeps its digits
		l.addField(path, string(value))
	}
}

func (l *fieldList) addField(path []string, text string) {
	if len(l.Fields) == shownParts {
		l.More = true
		return
	}
	name := strings.Join(path, ".")
	l.Fields = append(l.Fields, field{newExcerpt(name, shownPartLength), newExcerpt(text, shownPartLength)})
}
