package schema

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Spelling is how a system writes the little SQL that is translated.
type Spelling struct {
	System               System
	QuoteName, QuoteText func(string) string
	// Length is the function that counts characters.
	Length string
	// Concat joins texts, and gives NULL if any is NULL.
	Concat func(parts []string) string
	// Now is the present time as a column of some type takes it, and RandomUUID a new UUID. Either may be empty.
	Now        func(t *record.Type) string
	RandomUUID string
}

// A class is a family of values that compare with each other.
type class uint8

const (
	unknown class = iota
	null
	truth
	integer
	decimal
	float
	text
	day
	moment
)

func (c class) numeric() bool { return c == integer || c == decimal || c == float }

func classOf(t *record.Type) class {
	switch t.Kind {
	case record.Bool:
		return truth
	case record.Int:
		return integer
	case record.Decimal:
		return decimal
	case record.Float, record.Float32:
		return float
	case record.Date:
		return day
	case record.DateTime, record.Instant, record.Time:
		return moment
	case record.Text:
		if !t.Has(record.Rewritten) {
			return text
		}
	}
	return unknown
}

// A term is a piece of an expression that has been translated.
type term struct {
	sql   string
	class class
	// literal is set on a string, and has its text.
	literal *string
}

// A translator rewrites an expression of one system for another. It knows only what means the same in both.
type translator struct {
	from *Table
	to   *Spelling
	// column spells one of the table's, or returns "" if it cannot be used.
	column func(*Column) string
	// failed is set once something has no equivalent, and comparesText once a collation would matter.
	failed, comparesText bool
}

// loose reports whether SQLite is involved, which has floats for decimals, text for times, and cases only in ASCII.
func (t *translator) loose() bool { return t.from.System == SQLite || t.to.System == SQLite }

func (t *translator) require(ok bool) { t.failed = t.failed || !ok }

func (t *translator) whole(s SQL) term {
	result := t.logical(&s, "OR")
	t.require(len(s) == 0)
	return result
}

func (t *translator) logical(s *SQL, operator string) term {
	operand := func() term {
		if operator == "OR" {
			return t.logical(s, "AND")
		}
		return t.comparison(s)
	}
	left := operand()
	for s.skip(operator) {
		left = term{sql: left.sql + " " + operator + " " + operand().sql, class: truth}
	}
	return left
}

func (t *translator) comparison(s *SQL) term {
	if s.skip("not") {
		return term{sql: "NOT (" + t.comparison(s).sql + ")", class: truth}
	}
	left := t.sum(s)
	var not string
	if s.Starts("not") || s.Starts("!~~") {
		not = "NOT "
		s.skip("not")
	}
	var rest string
	switch next := s.At(0); {
	case s.skip("is null"):
		rest = "IS NULL"
	case s.skip("is not null"):
		rest = "IS NOT NULL"
	case s.skip("in"):
		rest = not + "IN " + t.members(left, s.pop().Items)
	case s.skip("= any"):
		rest = "IN " + t.members(left, t.arrayItems(s.pop()))
	case s.skip("<> all"):
		rest = "NOT IN " + t.members(left, t.arrayItems(s.pop()))
	case s.skip("between"):
		low := t.operand(left, t.sum(s), true)
		t.require(s.skip("and"))
		rest = not + "BETWEEN " + low + " AND " + t.operand(left, t.sum(s), true)
	case next.Is("like", "~~", "!~~"):
		s.pop()
		pattern := t.sum(s)
		t.require(left.class == text && pattern.literal != nil && !casedOrEscaped.MatchString(*pattern.literal))
		rest = not + "LIKE " + pattern.sql
	case next.Is("=", "==", "<>", "!=", "<", "<=", ">", ">="):
		operator := strings.NewReplacer("==", "=", "!=", "<>").Replace(s.pop().Text)
		rest = operator + " " + t.operand(left, t.sum(s), operator != "=" && operator != "<>")
	default:
		t.require(not == "")
		return left
	}
	return term{sql: left.sql + " " + rest, class: truth}
}

// casedOrEscaped finds a pattern of LIKE that the systems read differently.
var casedOrEscaped = regexp.MustCompile(`[\pL\\]`)

// operand spells the right side of a comparison.
func (t *translator) operand(left, right term, ordered bool) string {
	switch {
	case left.class.numeric() && right.class.numeric():
		t.require(max(left.class, right.class) != float || fitsAnyFloat(left) && fitsAnyFloat(right))
	case left.class == truth && right.class == integer && (right.sql == "0" || right.sql == "1"):
		return booleanOf(right.sql)
	case left.class == text && right.class == text:
		t.comparesText = true
		t.require(!ordered)
	case left.class == day && right.literal != nil:
		t.require(len(*right.literal) == len("2006-01-02"))
	case left.class == moment && right.literal != nil: // its zone, or its spelling in SQLite, may differ
		t.failed = true
	default:
		t.require(left.class == right.class && left.class != unknown)
	}
	return right.sql
}

// fitsAnyFloat is false for a number such as 0.1, which the systems round differently.
func fitsAnyFloat(value term) bool {
	number, isLiteral := new(big.Rat).SetString(value.sql)
	if !isLiteral {
		return value.class != decimal
	}
	_, exact := number.Float32()
	return exact
}

func booleanOf(word string) string {
	switch on, ok := record.ParseBool([]byte(word)); {
	case !ok:
		return ""
	case on:
		return "TRUE"
	}
	return "FALSE"
}

func (t *translator) members(left term, items SQL) string {
	var members []string
	for _, item := range items.List() {
		members = append(members, t.operand(left, t.whole(item), false))
	}
	t.require(members != nil)
	return "(" + strings.Join(members, ", ") + ")"
}

// arrayItems reads PostgreSQL's spelling of a list, which is ARRAY[…] within parentheses and casts.
func (t *translator) arrayItems(group Token) SQL {
	for group.Kind == Group {
		if group.Items.Starts("array") {
			return group.Items.At(1).Items
		}
		group = group.Items.At(0)
	}
	return nil
}

func (t *translator) sum(s *SQL) term {
	left := t.cast(s)
	for s.At(0).Is("+", "-", "*", "||") { // all systems rank these alike, as long as the kinds are not mixed
		operator := s.pop().Text
		right := t.cast(s)
		if operator == "||" {
			left = t.concat([]term{left, right})
			continue
		}
		widest := max(left.class, right.class)
		t.require(left.class.numeric() && (widest == integer || widest == decimal && !t.loose()) && right.class.numeric())
		left = term{sql: left.sql + " " + operator + " " + right.sql, class: widest}
	}
	return left
}

func (t *translator) concat(parts []term) term {
	spelled := make([]string, len(parts))
	for i, part := range parts {
		t.require(part.class == text)
		spelled[i] = part.sql
	}
	return term{sql: t.to.Concat(spelled), class: text}
}

var (
	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d+)?$`)
	numberTypes = []string{"smallint", "integer", "bigint", "numeric", "real", "double precision"}
	textTypes   = []string{"text", "character varying", "bpchar"}
)

// cast drops those of PostgreSQL's casts that change no value.
func (t *translator) cast(s *SQL) term {
	value := t.atom(s)
	for s.skip("::") {
		name := s.popUntil(func(next Token) bool {
			return next.Kind == Symbol && !next.Is(".") || next.Is("and", "or", "is", "not", "when", "then", "else", "end")
		}).String()
		switch isNumber := slices.Contains(numberTypes, name); {
		case value.literal != nil && isNumber:
			value = t.number(*value.literal)
		case value.literal != nil, value.class == null:
		case value.class == text:
			t.require(slices.Contains(textTypes, name))
		default:
			t.require(isNumber && (value.class == integer || value.class.numeric() && !strings.Contains(name, "int")))
		}
	}
	return value
}

func (t *translator) number(digits string) term {
	t.require(plainNumber.MatchString(digits))
	if strings.ContainsAny(digits, ".eE") {
		return term{sql: digits, class: decimal}
	}
	return term{sql: digits, class: integer}
}

func (t *translator) atom(s *SQL) term {
	switch token := s.pop(); {
	case token.Is("-") && s.At(0).Kind == Number:
		return t.number("-" + s.pop().Text)
	case token.Kind == Number:
		return t.number(token.Text)
	case token.Kind == Word && token.Text[0] == '_' && s.At(0).Kind == String: // MySQL's name of a character set
		return t.atom(s)
	case token.Kind == String:
		t.require(!strings.ContainsRune(token.Value, 0))
		return term{sql: t.to.QuoteText(token.Value), class: text, literal: &token.Value}
	case token.Kind == Group && token.Text == "(":
		inner := t.whole(token.Items)
		if len(token.Items) > 1 && inner.literal == nil {
			inner.sql = "(" + inner.sql + ")"
		}
		return inner
	case token.Is("null"):
		return term{sql: "NULL", class: null}
	case token.Is("true", "false"):
		return term{sql: strings.ToUpper(token.Text), class: truth}
	case token.Is("case"):
		return t.cases(s)
	case token.isName() && s.At(0).Kind == Group:
		return t.call(strings.ToLower(token.Value), s.pop().Items)
	case token.isName() && t.from.Column(token.Value) != nil:
		column := t.from.Column(token.Value)
		spelled := t.column(column)
		t.require(spelled != "" && (!t.loose() || !column.Type.Has(record.Padded))) // SQLite counts the padding
		return term{sql: spelled, class: classOf(&column.Type)}
	}
	t.failed = true
	return term{}
}

func (t *translator) cases(s *SQL) term {
	words := []string{"CASE"}
	var results []term
	result := func() string {
		results = append(results, t.logical(s, "OR"))
		return results[len(results)-1].sql
	}
	for s.skip("when") {
		words = append(words, "WHEN", t.logical(s, "OR").sql)
		t.require(s.skip("then"))
		words = append(words, "THEN", result())
	}
	if s.skip("else") {
		words = append(words, "ELSE", result())
	}
	t.require(s.skip("end"))
	return term{sql: strings.Join(words, " ") + " END", class: t.commonClass(results)}
}

func (t *translator) commonClass(terms []term) (common class) {
	for _, each := range terms {
		t.require(common <= null || each.class == null || each.class == common || each.class.numeric() && common.numeric())
		common = max(common, each.class)
	}
	t.require(common > null)
	return common
}

func (t *translator) call(function string, items SQL) term {
	var arguments []term
	var spelled []string
	for _, item := range items.List() {
		item.skip("both from")
		arguments = append(arguments, t.whole(item))
		spelled = append(spelled, arguments[len(arguments)-1].sql)
	}
	result := t.commonClass(arguments)
	oneText := len(arguments) == 1 && result == text
	switch {
	case function == "concat" && t.from.System == MySQL: // the others' takes NULL for empty text
		return t.concat(arguments)
	case function == "coalesce", function == "ifnull":
		function = "coalesce"
	case function == "abs":
		t.require(result.numeric())
	case function == "char_length", function == "character_length", function == "length" && t.from.System != MySQL:
		t.require(oneText)
		function, result = t.to.Length, integer
	case function == "trim", function == "btrim":
		t.require(oneText)
		function = "trim"
	case function == "lower", function == "lcase":
		t.require(oneText && !t.loose())
		function = "lower"
	case function == "upper", function == "ucase":
		t.require(oneText && !t.loose())
		function = "upper"
	default:
		t.failed = true
	}
	return term{sql: function + "(" + strings.Join(spelled, ", ") + ")", class: result}
}
