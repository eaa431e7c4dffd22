package record

import (
	"bytes"
	"fmt"
)

// useNotation has the cast respell text before it converts it, if the source's notation bears on the target.
func (c *Cast) useNotation() {
	n, as := c.from.Notation, c.from.Kind
	if n == nil || c.to.Kind == Bytes || c.to.Kind == Text && (!n.Given || !c.to.Has(Spelled)) {
		return
	}
	if as == Text { // some of its values are not in the notation
		as = c.to.Kind
	}
	if as == Any && c.to.Has(ViaFloat) {
		as = Decimal
	}
	if as.Temporal() && n.Date != nil || as.Numeric() && n.DecimalMark != 0 {
		c.respelledAs = as
		c.convertPlain = c.convert
		c.convert = (*Cast).fromNotation
	}
}

func (c *Cast) fromNotation(v Value) (Value, bool, error) {
	plain, err := c.respell(v)
	if err != nil {
		return Value{}, false, err
	}
	return c.convertPlain(c, plain)
}

// Plain returns a value in a spelling that needs no notation, or as it is if it has none.
// The result is valid until the next call.
func (c *Cast) Plain(v Value) Value {
	if c.convertPlain == nil {
		return v
	}
	plain, _ := c.respell(v) // a value in doubt stays as it is
	return plain
}

func (c *Cast) respell(v Value) (Value, error) {
	if v.Kind != Text {
		return v, nil
	}
	n, text := c.from.Notation, bytes.TrimSpace(v.B)
	var ok bool
	c.plain, ok = n.AppendPlain(c.plain[:0], text, c.respelledAs)
	switch same := bytes.Equal(c.plain, text); {
	case !ok && n.Doubt == "":
		return v, fmt.Errorf("%s has a decimal point, in a column of decimal commas", Excerpt(v))
	case same:
		return v, nil
	case n.Doubt != "":
		return v, fmt.Errorf("%s %s", Excerpt(v), n.Doubt)
	}
	return TextValue(c.plain), nil
}
