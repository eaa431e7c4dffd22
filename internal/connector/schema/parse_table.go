package schema

import (
	"errors"
	"slices"
	"strings"
)

// ParseTable reads a CREATE TABLE as MySQL shows it, or as SQLite keeps it. The columns lack their record types.
func ParseTable(system System, name Name, statement string) (*Table, error) {
	rest := Lex(system, statement)
	rest.popUntil(isGroup)
	lines := rest.pop().Items.List()
	if len(lines) == 0 {
		return nil, errors.New("its CREATE TABLE has no list of columns")
	}
	t := &Table{System: system, Name: name}
	for _, line := range lines {
		first := line.At(0)
		if first.Is("constraint", "primary", "unique", "check", "foreign") || system == MySQL && first.Kind == Word {
			t.Constraints = append(t.Constraints, ParseConstraint(name.Schema, line))
		} else {
			t.parseColumn(line)
		}
	}
	t.parseOptions(rest)
	return t, nil
}

// startsClause reports whether a token starts one of the clauses that follow a column's type.
func startsClause(t Token) bool {
	return t.Kind == Hint || t.Is("not", "null", "default", "primary", "unique", "check", "references", "collate",
		"generated", "as", "constraint", "auto_increment", "comment", "on", "invisible")
}

func (t *Table) parseColumn(line SQL) {
	var column Column
	column.Name = line.pop().Value
	declared := line.popUntil(startsClause)
	if at := declared.Find("character set"); at > 0 {
		declared, column.Collation = declared[:at], declared[at:].String()
	}
	column.Declared = declared.String()
	for len(line) > 0 {
		var name string
		if line.skip("constraint") {
			name = line.pop().Value
		}
		if !t.parseColumnConstraint(&column, name, &line) {
			column.parseClause(&line)
		}
	}
	t.Columns = append(t.Columns, column)
}

func (c *Column) parseClause(line *SQL) {
	switch {
	case line.skip("not null"):
		c.NotNull = true
	case line.skip("null"), line.skip("generated always"), len(*line) == 0:
	case line.skip("default"):
		c.Default = popValue(line)
		if c.Default.Unwrapped().String() == "NULL" {
			c.Default = nil
		}
	case line.skip("on update"):
		c.OnUpdate = popValue(line)
	case line.skip("collate"):
		c.Collation = strings.TrimSpace(c.Collation + " COLLATE " + line.pop().Text)
	case line.Starts("as") && line.At(1).Kind == Group:
		line.pop()
		c.Formula = line.pop().Items
		c.Stored = line.skip("stored") || line.skip("persistent")
		line.skip("virtual")
	case line.skip("auto_increment"):
		c.Counter = new(Counter)
	case line.skip("comment"):
		c.Comment = line.pop().Value
	default:
		c.Attributes = append(c.Attributes, popValue(line))
	}
}

// popValue takes at least one token, and the rest up to the next clause.
func popValue(line *SQL) SQL {
	first := line.pop()
	return append(SQL{first}, line.popUntil(startsClause)...)
}

// parseColumnConstraint reports whether a constraint came next. It spells that as one of the table's.
func (t *Table) parseColumnConstraint(column *Column, name string, line *SQL) bool {
	own := Token{Kind: Group, Text: "(", Spaced: true, Items: SQL{{Kind: QuotedName, Text: quoteName(column.Name), Value: column.Name}}}
	var body SQL
	switch {
	case line.skip("primary key"):
		body = append(Lex(t.System, "PRIMARY KEY"), own)
		if rest := line.popUntil(func(t Token) bool { return startsClause(t) && !t.Is("on") }); rest.Find("autoincrement") >= 0 {
			column.Counter = &Counter{Strict: true}
		}
	case line.skip("unique"):
		body = append(Lex(t.System, "UNIQUE"), own)
	case line.Starts("check") && t.System == MySQL: // MariaDB's stays with its column, and has its name
		check := SQL{line.pop(), line.pop()}
		column.Attributes = append(column.Attributes, check)
		t.Constraints = append(t.Constraints, Constraint{Kind: Check, Name: column.Name, Condition: check[1].Items})
		return true
	case line.Starts("check"):
		body = SQL{line.pop(), line.pop()}
	case line.Starts("references"):
		body = slices.Concat(Lex(t.System, "FOREIGN KEY"), SQL{own}, popReference(line))
	default:
		return false
	}
	constraint := ParseConstraint(t.Name.Schema, body)
	constraint.Name = name
	t.Constraints = append(t.Constraints, constraint)
	return true
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// popReference takes a REFERENCES clause, some of whose words would otherwise start another.
func popReference(line *SQL) (clause SQL) {
	clause = SQL{line.pop(), line.pop()}
	for len(*line) > 0 {
		next := line.At(0)
		if startsClause(next) && !next.Is("on") && !clause[len(clause)-1].Is("set") && !line.Starts("not deferrable") {
			break
		}
		clause = append(clause, line.pop())
	}
	return clause
}

// parseOptions splits what follows the columns. MySQL's options each end in = and a value.
func (t *Table) parseOptions(rest SQL) {
	for len(rest) > 0 {
		n := rest.Find("=") + 2
		partitioning := rest.Find("partition by")
		switch {
		case partitioning > 0 && (n < 2 || partitioning < n):
			n = partitioning
		case n < 2 || partitioning == 0 || n > len(rest):
			n = len(rest)
		}
		if option := rest[:n]; option.Starts("comment =") {
			t.Comment = option[n-1].Value
		} else {
			t.Options = append(t.Options, option)
		}
		rest = rest[n:]
	}
}
