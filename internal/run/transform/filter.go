package transform

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/transform/expression"
)

// comparisons say, for a value below, equal to and above the operand, whether it matches.
var comparisons = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
	"=": {false, true, false}, "==": {false, true, false}, "!=": {true, false, true},
}

// A criterion is what dx_filter drops rows by.
type criterion struct {
	operator string
	operand  []byte
	// number is the operand, or NULL if that is no number.
	number  record.Value
	null    bool // the operand is the word null
	pattern *javaPattern
}

func filter(t *job.Transformer) (recipe, error) {
	p := readParas(t, "operator", "value")
	c := criterion{operator: strings.ToLower(p.text(0)), operand: []byte(p.text(1)), null: strings.EqualFold(p.text(1), "null")}
	if digits, ok := record.AppendDecimal(nil, []byte(strings.TrimSpace(p.text(1)))); ok {
		c.number = record.Value{Kind: record.Decimal, B: digits}
	}
	switch _, compares := comparisons[c.operator]; {
	case len(c.operand) == 0:
		p.fail("needs a value that is not empty")
	case c.operator == "like" || c.operator == "not like":
		var err error
		c.pattern, err = compileJava(p.text(1))
		if err != nil {
			p.fail("takes a regular expression after like: %v", err)
		}
	case !compares:
		p.fail("has no operator %q; use like, not like, >, <, >=, <=, =, == or !=", p.text(0))
	}
	return func(columns *[]record.Column, options record.CastOptions) (func() Stage, error) {
		column, err := p.column(*columns)
		if err != nil {
			return nil, err
		}
		from := (*columns)[column].Type
		return func() Stage {
			f := &filtering{criterion: c, column: column, spell: dataXText(from, options)}
			from := from
			from.Zone = options.Zone // on whose clock DataX reads a time without a zone
			f.toInstant = record.NewConversion(from, record.Instant, options)
			return rowFunc(f.process)
		}, nil
	}, p.err
}

type filtering struct {
	criterion
	column           int
	spell, toInstant *record.Cast
}

func (f *filtering) process(row *Row) (err error) {
	var drop bool
	switch v := row.values[f.column]; {
	case v.Kind == record.Null:
		drop = f.operator == "not like" || f.operator == "!=" && !f.null || f.operator[0] == '=' && f.null
	case f.pattern != nil:
		v, _, err = f.spell.Apply(v)
		if err != nil {
			break
		}
		matches, err := f.pattern.matches(v.B)
		if err != nil {
			return err
		}
		drop = matches == (f.operator == "like")
	default:
		drop, err = f.holds(v)
	}
	switch {
	case err != nil:
		return row.Reject(f.column, err)
	case drop:
		return ErrDrop
	}
	return nil
}

func (f *filtering) holds(v record.Value) (bool, error) {
	matches := comparisons[f.operator]
	if !v.Kind.Numeric() && !v.Kind.Temporal() {
		text, _, err := f.spell.Apply(v)
		return matches[compareUnits(text.B, f.operand)+1], err
	}
	switch equality := matches[0] == matches[2]; {
	case f.null && equality, v.Kind.Inexact() && math.IsNaN(v.Float()):
		return f.operator == "!=", nil
	case f.number.Kind == record.Null && v.Kind.Temporal():
		return false, fmt.Errorf("a %s is compared as milliseconds since 1970, and %q is no number", v.Kind, f.operand)
	case f.number.Kind == record.Null:
		return false, fmt.Errorf("%s is compared as a number, and %q is none", v, f.operand)
	case v.Kind.Temporal():
		if v.Kind == record.Time { // of 1970-01-01
			v.Kind = record.DateTime
		}
		at, _, err := f.toInstant.Apply(v)
		if err != nil {
			return false, err
		}
		v = record.IntValue(at.N / 1000)
		if at.N%1000 < 0 {
			v.N--
		}
	}
	return matches[expression.Compare(v, f.number)+1], nil
}

// compareUnits orders text as Java does, by UTF-16 units.
func compareUnits(a, b []byte) int {
	firstUnit := func(r rune) rune {
		if high, _ := utf16.EncodeRune(r); utf16.IsSurrogate(high) {
			return high
		}
		return r
	}
	for len(a) > 0 && len(b) > 0 {
		x, size := utf8.DecodeRune(a)
		y, otherSize := utf8.DecodeRune(b)
		if x != y {
			return cmp.Or(cmp.Compare(firstUnit(x), firstUnit(y)), cmp.Compare(x, y))
		}
		a, b = a[size:], b[otherSize:]
	}
	return cmp.Compare(len(a), len(b))
}
