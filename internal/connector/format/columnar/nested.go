package columnar

import (
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Builder spells one nested value, as JSON or, if it is a list of plain values, as an array literal.
type Builder struct {
	// Kind is JSON or Array.
	Kind    record.Kind
	text    []byte
	rounded bool
}

var errTooLarge = fmt.Errorf("a nested value is larger than the limit of %d MiB", record.MaxRowBytes>>20)

// Begin forgets the last value.
func (b *Builder) Begin() { b.text, b.rounded = b.text[:0], false }

// End returns the value as a [Cursor] does.
func (b *Builder) End() (record.Value, error) {
	switch v := (record.Value{Kind: b.Kind, B: b.text}); {
	case string(b.text) == "null", string(b.text) == "NULL":
		return record.Value{}, nil
	case b.rounded:
		return v, ErrRounded
	default:
		return v, nil
	}
}

// Add adds what a [Cursor] gave, and returns any error but [ErrRounded].
func (b *Builder) Add(v record.Value, err error) error {
	if err != nil && !errors.Is(err, ErrRounded) {
		return err
	}
	b.rounded = b.rounded || err != nil
	if b.Kind == record.Array {
		b.text = record.AppendElement(b.text, v)
	} else {
		b.separate()
		b.text = record.AppendJSON(b.text, v)
	}
	return b.checkSize()
}

func (b *Builder) checkSize() error {
	if len(b.text) > record.MaxRowBytes {
		return errTooLarge
	}
	return nil
}

func (b *Builder) separate() {
	if n := len(b.text); n > 0 && b.text[n-1] != '[' && b.text[n-1] != '{' && b.text[n-1] != ':' {
		b.text = append(b.text, ',')
	}
}

// List adds a list, whose elements fill adds.
func (b *Builder) List(fill func() error) error {
	if b.Kind == record.Array {
		return b.enclose('{', '}', fill)
	}
	return b.enclose('[', ']', fill)
}

// Object adds a map or a struct. fill adds a name or a key before each value.
func (b *Builder) Object(fill func() error) error { return b.enclose('{', '}', fill) }

func (b *Builder) enclose(opening, closing byte, fill func() error) error {
	b.separate()
	b.text = append(b.text, opening)
	if err := fill(); err != nil {
		return err
	}
	b.text = append(b.text, closing)
	return b.checkSize()
}

// Name adds that of a struct's field.
func (b *Builder) Name(name string) {
	b.separate()
	b.text = append(record.AppendJSON(b.text, record.TextValue([]byte(name))), ':')
}

// Key makes a map's key of the value that add adds. JSON's keys are strings, so any other value is quoted.
func (b *Builder) Key(add func() error) error {
	b.separate()
	b.text = append(b.text, ':') // which keeps the value from adding a comma
	start := len(b.text)
	if err := add(); err != nil {
		return err
	}
	key := string(b.text[start:])
	b.text = b.text[:start-1]
	if key[0] == '"' {
		b.text = append(b.text, key...)
	} else {
		b.text = record.AppendJSON(b.text, record.TextValue([]byte(key)))
	}
	b.text = append(b.text, ':')
	return nil
}
