package expression

import (
	"bytes"
	"cmp"
	"regexp"

	"github.com/expr-lang/expr/ast"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func (c *compiler) unary(operator string, t Term) Term {
	if operator == "-" || operator == "+" {
		return c.arithmetic(operator, literal(record.IntValue(0)), t)
	}
	return c.strict(record.Bool, func(v []record.Value) (record.Value, error) {
		return record.BoolValue(v[0].N == 0), nil
	}, c.condition(t))
}

var (
	orderings = map[string][3]bool{
		"<":  {true, false, false},
		"<=": {true, true, false},
		">":  {false, false, true},
		">=": {false, true, true},
	}
	searches = map[string]func(text, part []byte) bool{
		"contains":   bytes.Contains,
		"startsWith": bytes.HasPrefix,
		"endsWith":   bytes.HasSuffix,
	}
)

func (c *compiler) binary(operator string, a, b Term) Term {
	switch operator {
	case "+":
		if a.Type.Kind == record.Text || b.Type.Kind == record.Text {
			return c.concatenation(c.text(a), c.text(b))
		}
		return c.arithmetic(operator, a, b)
	case "-", "*", "/", "%":
		return c.arithmetic(operator, a, b)
	case "and", "&&":
		return logical(false, c.condition(a), c.condition(b))
	case "or", "||":
		return logical(true, c.condition(a), c.condition(b))
	case "??":
		return c.fallback(a, b)
	case "==":
		return c.equality(a, b)
	case "!=":
		return c.unary("not", c.equality(a, b))
	case "<", "<=", ">", ">=":
		a, b = c.alike(c.ordered(a), c.ordered(b))
		holds := orderings[operator]
		return c.predicate(func(x, y record.Value) bool { return holds[Compare(x, y)+1] }, a, b)
	case "contains", "startsWith", "endsWith":
		search := searches[operator]
		return c.predicate(func(x, y record.Value) bool { return search(x.B, y.B) }, c.text(a), c.text(b))
	case "matches":
		pattern, err := regexp.Compile(c.constantText(c.text(b), "a pattern"))
		if err != nil {
			return c.fail("%w", err)
		}
		return c.predicate(func(x, _ record.Value) bool { return pattern.Match(x.B) }, c.text(a), b)
	case "in":
		return c.fail("in takes a list, such as ['a', 'b']")
	}
	return c.fail("the operator %s is not supported", operator)
}

func (c *compiler) ordered(t Term) Term {
	if t.Type.Kind == record.Text && !t.Type.OrderedAsText() || t.Type.Kind == record.JSON || t.Type.Kind == record.Array {
		return c.fail("the order of %s is known only to the database; compare it in the reader's where", t.Type.Name)
	}
	return t
}

func (c *compiler) predicate(holds func(x, y record.Value) bool, a, b Term) Term {
	return c.strict(record.Bool, func(v []record.Value) (record.Value, error) {
		return record.BoolValue(holds(v[0], v[1])), nil
	}, a, b)
}

// alike converts two terms to one kind, in which they can be compared or stand for each other.
func (c *compiler) alike(a, b Term) (Term, Term) {
	kind, ok := commonKind(a, b)
	if !ok {
		kind, ok = commonKind(b, a)
	}
	if !ok {
		return c.fail("%s and %s do not go together; number(x) and string(x) convert", a.Type.Kind, b.Type.Kind), b
	}
	return c.as(a, kind), c.as(b, kind)
}

func commonKind(a, b Term) (record.Kind, bool) {
	switch x, y := a.Type.Kind, b.Type.Kind; {
	case x == y, y == record.Null:
		return x, true
	case x.Numeric() && y == record.Any, x == record.Decimal && y == record.Int:
		return record.Decimal, true
	case x == record.Float && y.Numeric(), x == record.Float32 && y.Numeric() && y != record.Float:
		return x, true
	case y == record.Any, x == record.Int && y == record.Bool:
		return x, true
	case x == record.Instant && (y == record.DateTime || y == record.Date), x == record.DateTime && y == record.Date:
		return x, true
	case x == record.Date && y == record.Text: // which may have a time of day
		return record.DateTime, true
	case (x.Temporal() || x == record.UUID) && y == record.Text:
		return x, true
	}
	return 0, false
}

// Compare orders two numbers, or two values of one other kind. Neither is NULL.
func Compare(x, y record.Value) int {
	switch {
	case x.Kind == y.Kind && (x.Kind == record.Int || x.Kind == record.Bool || x.Kind.Temporal()):
		return cmp.Compare(x.N, y.N)
	case x.Kind == y.Kind && x.Kind.Inexact():
		return cmp.Compare(-y.Float(), -x.Float()) // with NaN last, as in SQL
	case x.Kind.Numeric():
		var a, b [32]byte
		return numeral(x.NumberText(a[:])).Compare(numeral(y.NumberText(b[:])))
	}
	return bytes.Compare(x.B, y.B)
}

func numeral(text []byte) accumulator.Numeral { return accumulator.Numeral(record.UnsafeString(text)) }

// equality is never NULL, so that x == nil tests for it.
func (c *compiler) equality(a, b Term) Term {
	a, b = c.alike(a, b)
	return Term{Type: record.Type{Kind: record.Bool}, Eval: func(row []record.Value) (record.Value, error) {
		x, err := a.Eval(row)
		if err != nil {
			return x, err
		}
		y, err := b.Eval(row)
		if x.Kind == record.Null || y.Kind == record.Null {
			return record.BoolValue(x.Kind == y.Kind), err
		}
		return record.BoolValue(x.Kind.Numeric() == y.Kind.Numeric() && Compare(x, y) == 0), err
	}}
}

func (c *compiler) in(subject ast.Node, list []ast.Node) Term {
	left, result := c.compile(subject), literal(record.BoolValue(false))
	var current record.Value // so that the subject is computed once
	held := Term{Type: left.Type, Eval: func([]record.Value) (record.Value, error) { return current, nil }}
	for _, item := range list {
		result = logical(true, result, c.equality(held, c.compile(item)))
	}
	return Term{Type: result.Type, Eval: func(row []record.Value) (_ record.Value, err error) {
		current, err = left.Eval(row)
		if err != nil {
			return current, err
		}
		return result.Eval(row)
	}}
}

// logical is SQL's OR if true decides it, and AND if false does.
func logical(decisive bool, a, b Term) Term {
	decides := func(v record.Value) bool { return v.Kind != record.Null && (v.N != 0) == decisive }
	return Term{Type: record.Type{Kind: record.Bool}, Eval: func(row []record.Value) (record.Value, error) {
		x, err := a.Eval(row)
		if err != nil || decides(x) {
			return x, err
		}
		y, err := b.Eval(row)
		if err != nil || decides(y) || x.Kind != record.Null {
			return y, err
		}
		return x, nil
	}}
}

// either converts two terms that stand for each other, and returns the type of both.
func (c *compiler) either(a, b Term) (_, _ Term, _ record.Type) {
	for _, pair := range [][2]*Term{{&a, &b}, {&b, &a}} {
		if pair[0].Type.Kind == record.Date && pair[1].Type.Kind == record.Text {
			*pair[1] = c.as(*pair[1], record.Date)
		}
	}
	a, b = c.alike(a, b)
	if a.Type.Kind == record.Null {
		return a, b, b.Type
	}
	return a, b, a.Type
}

func (c *compiler) fallback(a, b Term) Term {
	a, b, both := c.either(a, b)
	return Term{Type: both, Eval: func(row []record.Value) (record.Value, error) {
		if v, err := a.Eval(row); err != nil || v.Kind != record.Null {
			return v, err
		}
		return b.Eval(row)
	}}
}

func (c *compiler) choice(condition, a, b Term) Term {
	a, b, both := c.either(a, b)
	return Term{Type: both, Eval: func(row []record.Value) (record.Value, error) {
		switch v, err := condition.Eval(row); {
		case err != nil:
			return v, err
		case v.N != 0:
			return a.Eval(row)
		}
		return b.Eval(row)
	}}
}
