// Package expression evaluates the expressions of the expr transformer. The syntax
// is expr-lang's, whose parser it uses. The evaluator is its own, since that
// library has neither exact decimals nor SQL's NULL.
package expression

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const maxBytes = 4096

// A Term is a compiled expression, or a part of one. It belongs to one goroutine.
type Term struct {
	// Type is that of its values other than NULL. Its kind is Null for nil.
	Type record.Type
	// Eval's result is valid until the next call. An error makes the row dirty.
	Eval func(row []record.Value) (record.Value, error)

	constant bool
}

// A Tree is an expression whose syntax has been checked.
type Tree struct {
	text config.Phrase
	root ast.Node
}

// Parse checks an expression's syntax.
func Parse(text config.Phrase) (Tree, error) {
	if len(text.Text) > maxBytes {
		return Tree{}, text.Place.Errorf("the expression is longer than the limit of %d bytes", maxBytes)
	}
	tree, err := parser.Parse(text.Text)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return Tree{}, text.Place.Errorf("at character %d of the expression: %s", syntax.From+1, explain(syntax.Message))
	} else if err != nil {
		return Tree{}, text.Place.Errorf("%w", err)
	}
	return Tree{text, tree.Node}, nil
}

var sqlHabit = regexp.MustCompile(`"(?i:=|>|and|or|not|is|in|like)"`)

func explain(message string) string {
	switch {
	case strings.Contains(message, "ParseInt"):
		return "the integer is malformed, or passes 64 bits; with .0 it is a decimal"
	case sqlHabit.MatchString(message):
		return message + "; equality is ==, NULL is nil, and words such as and are in lower case"
	}
	return message
}

// Compile checks the expression against a row's columns.
func (t Tree) Compile(columns []record.Column, options record.CastOptions) (Term, error) {
	c := compiler{source: []rune(t.text.Text), columns: columns, options: options}
	term := c.compile(t.root)
	return term, c.fault(t.text.Place)
}

// Condition is [Tree.Compile] for an expression that must be true or false.
func (t Tree) Condition(columns []record.Column, options record.CastOptions) (Term, error) {
	c := compiler{source: []rune(t.text.Text), columns: columns, options: options}
	term := c.condition(c.compile(t.root))
	return term, c.fault(t.text.Place)
}

// A compiler notes the first fault and goes on, so that its methods compose.
type compiler struct {
	source  []rune
	columns []record.Column
	options record.CastOptions
	err     error
}

func (c *compiler) fault(place config.Place) error {
	if c.err == nil {
		return nil
	}
	return place.Errorf("%w", c.err)
}

func (c *compiler) fail(format string, args ...any) Term {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
	return literal(record.Value{})
}

func literal(v record.Value) Term {
	return Term{
		Type:     record.Type{Kind: v.Kind},
		constant: true,
		Eval:     func([]record.Value) (record.Value, error) { return v, nil },
	}
}

func (c *compiler) compile(node ast.Node) Term {
	switch n := node.(type) {
	case *ast.NilNode:
		return literal(record.Value{})
	case *ast.BoolNode:
		return literal(record.BoolValue(n.Value))
	case *ast.IntegerNode:
		return literal(record.IntValue(int64(n.Value)))
	case *ast.FloatNode:
		digits, ok := record.AppendDecimal(nil, []byte(string(c.source[n.Location().From:n.Location().To])))
		if !ok { // it has underscores
			digits = record.FloatValue(n.Value).NumberText(nil)
		}
		return literal(record.Value{Kind: record.Decimal, B: digits})
	case *ast.StringNode:
		return literal(record.TextValue([]byte(n.Value)))
	case *ast.IdentifierNode:
		return c.column(n.Value)
	case *ast.UnaryNode:
		return c.unary(n.Operator, c.compile(n.Node))
	case *ast.BinaryNode:
		if list, ok := n.Right.(*ast.ArrayNode); ok && n.Operator == "in" {
			return c.in(n.Left, list.Nodes)
		}
		return c.binary(n.Operator, c.compile(n.Left), c.compile(n.Right))
	case *ast.ConditionalNode:
		return c.choice(c.condition(c.compile(n.Cond)), c.compile(n.Exp1), c.compile(n.Exp2))
	case *ast.SliceNode:
		return c.slice(n)
	case *ast.BuiltinNode:
		return c.call(n.Name, n.Arguments)
	case *ast.CallNode:
		return c.call(n.Callee.String(), n.Arguments)
	}
	return c.fail("%s is not supported in an expression", node)
}

func (c *compiler) column(name string) Term {
	i, err := config.FindColumn(record.Names(c.columns), config.Phrase{Text: name})
	if err != nil {
		return c.fail("%s", err.Error())
	}
	column := Term{Type: c.columns[i].Type, Eval: func(row []record.Value) (record.Value, error) { return row[i], nil }}
	column.Type.Zone = c.options.Zone // and not the server's: an expression has one clock
	if column.Type.Kind == record.Text && column.Type.Has(record.Padded) {
		column.Eval = func(row []record.Value) (record.Value, error) {
			v := row[i]
			v.B = bytes.TrimRight(v.B, " ")
			return v, nil
		}
	}
	if kind := column.Type.Kind; kind.Numeric() || kind.Temporal() || kind == record.Text || kind == record.Bool {
		return c.convert(column, kind) // in SQLite, and after a row function, a value may be of any kind
	}
	return column
}

// as converts a term, unless it is of the kind already.
func (c *compiler) as(t Term, kind record.Kind) Term {
	if t.Type.Kind == kind || t.Type.Kind == record.Null {
		return t
	}
	return c.convert(t, kind)
}

func (c *compiler) convert(t Term, kind record.Kind) Term {
	cast := record.NewConversion(t.Type, kind, c.options)
	converted := c.strict(kind, func(v []record.Value) (record.Value, error) {
		if v[0].Kind == kind {
			return v[0], nil
		}
		out, _, err := cast.Apply(v[0])
		return out, err
	}, t)
	if kind == t.Type.Kind {
		converted.Type = t.Type
	}
	converted.Type.Zone = c.options.Zone
	return converted
}

// strict returns a term that is NULL if an operand is, and otherwise compute's
// result. One of constants is computed at once, so that its fault is the job's.
func (c *compiler) strict(kind record.Kind, compute func([]record.Value) (record.Value, error), operands ...Term) Term {
	values := make([]record.Value, len(operands))
	t := Term{Type: record.Type{Kind: kind}, constant: true, Eval: func(row []record.Value) (_ record.Value, err error) {
		for i := range operands {
			values[i], err = operands[i].Eval(row)
			if err != nil || values[i].Kind == record.Null {
				return record.Value{}, err
			}
		}
		return compute(values)
	}}
	for _, operand := range operands {
		t.constant = t.constant && operand.constant
	}
	if t.constant {
		v, err := t.Eval(nil)
		if err != nil {
			return c.fail("%w", err)
		}
		t.Eval = literal(v).Eval
	}
	return t
}

func (c *compiler) condition(t Term) Term {
	switch t.Type.Kind {
	case record.Bool, record.Int, record.Bits, record.Any, record.Null:
		return c.as(t, record.Bool)
	}
	return c.fail("expected a condition, but got %s", t.Type.Kind)
}

func (c *compiler) number(t Term) Term {
	switch kind := t.Type.Kind; {
	case kind == record.Any:
		return c.as(t, record.Decimal)
	case kind.Numeric() || kind == record.Null:
		return t
	}
	return c.fail("expected a number, but got %s; number(x) converts text", t.Type.Kind)
}

func (c *compiler) text(t Term) Term {
	switch t.Type.Kind {
	case record.Text, record.Any, record.UUID, record.JSON, record.Null:
		return c.as(t, record.Text)
	}
	return c.fail("expected text, but got %s; string(x) converts it", t.Type.Kind)
}

func (c *compiler) integer(t Term) Term {
	if t.Type.Kind != record.Int {
		return c.fail("expected a whole number, but got %s", t.Type.Kind)
	}
	return t
}

// constantText returns the text of a literal.
func (c *compiler) constantText(t Term, what string) string {
	if !t.constant {
		c.fail("%s must be a constant", what)
		return ""
	}
	v, _ := t.Eval(nil) // a constant has been computed already
	return v.String()
}
