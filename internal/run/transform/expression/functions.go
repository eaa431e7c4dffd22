package expression

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
	"github.com/expr-lang/expr/ast"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A function takes from least to most arguments.
type function struct {
	least, most int
	compile     func(c *compiler, args []Term) Term
}

var noPlaces = literal(record.IntValue(0))

var functions = map[string]function{
	"column": {1, 1, func(c *compiler, args []Term) Term { return c.column(c.constantText(args[0], "a column")) }},
	"string": conversion(record.Text),
	"number": conversion(record.Decimal),
	"int": {1, 1, func(c *compiler, args []Term) Term {
		return c.as(c.rounded(apd.RoundDown, c.conversion(args[0], record.Decimal), noPlaces), record.Int)
	}},
	"float": conversion(record.Float),
	"date":  conversion(record.Date),
	"upper": rewriting(bytes.ToUpper),
	"lower": rewriting(bytes.ToLower),
	"trim":  rewriting(bytes.TrimSpace),
	"len": {1, 1, func(c *compiler, args []Term) Term {
		return c.strict(record.Int, func(v []record.Value) (record.Value, error) {
			return record.IntValue(int64(utf8.RuneCount(v[0].B))), nil
		}, c.text(args[0]))
	}},
	"replace": {3, 3, func(c *compiler, args []Term) Term {
		return c.strict(record.Text, replace, c.text(args[0]), c.text(args[1]), c.text(args[2]))
	}},
	"abs":   {1, 1, func(c *compiler, args []Term) Term { return c.absolute(args[0]) }},
	"floor": {1, 1, func(c *compiler, args []Term) Term { return c.rounded(apd.RoundFloor, args[0], noPlaces) }},
	"ceil":  {1, 1, func(c *compiler, args []Term) Term { return c.rounded(apd.RoundCeiling, args[0], noPlaces) }},
	"round": {1, 2, func(c *compiler, args []Term) Term {
		return c.rounded(apd.RoundHalfUp, args[0], append(args, noPlaces)[1])
	}},
}

func conversion(kind record.Kind) function {
	return function{1, 1, func(c *compiler, args []Term) Term { return c.conversion(args[0], kind) }}
}

func (c *compiler) conversion(t Term, kind record.Kind) Term {
	if from := t.Type.Kind; from.Temporal() && kind.Numeric() || from.Numeric() && kind.Temporal() {
		return c.fail("%s cannot become %s", from, kind)
	}
	return c.as(t, kind)
}

func rewriting(rewrite func([]byte) []byte) function {
	return function{1, 1, func(c *compiler, args []Term) Term {
		return c.strict(record.Text, func(v []record.Value) (record.Value, error) {
			if !utf8.Valid(v[0].B) {
				return record.Value{}, fmt.Errorf("%s is not valid UTF-8 text", record.Excerpt(v[0]))
			}
			return record.TextValue(rewrite(v[0].B)), nil
		}, c.text(args[0]))
	}}
}

func (c *compiler) call(name string, nodes []ast.Node) Term {
	f, ok := functions[name]
	switch {
	case !ok:
		return c.fail("there is no function %s; there are %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	case len(nodes) < f.least || len(nodes) > f.most:
		return c.fail("%s does not take %d arguments", name, len(nodes))
	}
	args := make([]Term, len(nodes))
	for i, node := range nodes {
		args[i] = c.compile(node)
	}
	return f.compile(c, args)
}

var errTooLong = fmt.Errorf("a text would be longer than the limit of %d MiB", record.MaxRowBytes>>20)

func replace(v []record.Value) (record.Value, error) {
	text, old, with := v[0].B, v[1].B, v[2].B
	if len(old) == 0 {
		return v[0], nil
	}
	if len(text)+bytes.Count(text, old)*(len(with)-len(old)) > record.MaxRowBytes {
		return record.Value{}, errTooLong
	}
	return record.TextValue(bytes.ReplaceAll(text, old, with)), nil
}

func (c *compiler) concatenation(a, b Term) Term {
	var buf []byte
	return c.strict(record.Text, func(v []record.Value) (record.Value, error) {
		if len(v[0].B)+len(v[1].B) > record.MaxRowBytes {
			return record.Value{}, errTooLong
		}
		buf = append(append(buf[:0], v[0].B...), v[1].B...)
		return record.TextValue(buf), nil
	}, a, b)
}

// slice counts characters from 0, or from the end if a bound is negative.
func (c *compiler) slice(n *ast.SliceNode) Term {
	bound := func(node ast.Node, otherwise int64) Term {
		if node == nil {
			return literal(record.IntValue(otherwise))
		}
		return c.integer(c.compile(node))
	}
	return c.strict(record.Text, func(v []record.Value) (record.Value, error) {
		from, to := offsetOf(v[0].B, v[1].N), offsetOf(v[0].B, v[2].N)
		return record.TextValue(v[0].B[from:max(from, to)]), nil
	}, c.text(c.compile(n.Node)), bound(n.From, 0), bound(n.To, math.MaxInt64))
}

func offsetOf(text []byte, character int64) int {
	if character < 0 {
		character += int64(utf8.RuneCount(text))
	}
	for offset := range record.UnsafeString(text) {
		character--
		if character < 0 {
			return offset
		}
	}
	return len(text)
}
