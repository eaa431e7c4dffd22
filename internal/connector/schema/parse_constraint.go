package schema

import (
	"strconv"
	"strings"
)

// ParseConstraint reads one as it stands in CREATE TABLE. A parent that names no schema is in the one given.
func ParseConstraint(schema string, line SQL) (c Constraint) {
	if line.skip("constraint") {
		c.Name = line.pop().Value
	}
	c.Body = line
	head := line.popUntil(isGroup)
	items := line.pop().Items
	if last := head.At(len(head) - 1); last.Kind == QuotedName && c.Name == "" {
		c.Name = last.Value
	}

	switch {
	case head.Starts("primary"):
		c.Kind = PrimaryKey
	case head.Starts("unique"):
		c.Kind = UniqueKey
	case head.Starts("key"):
		c.Kind = Index
	case head.Starts("fulltext"), head.Starts("spatial"), head.Starts("vector"):
		c.Kind, c.Method = Index, strings.ToLower(head[0].Text)
	case head.Starts("foreign"):
		c.Kind = ForeignKey
		c.parseReference(schema, line)
	case head.Starts("check"):
		c.Kind, c.Condition = Check, items
		c.Unproven = line.Find("not valid") >= 0 || strings.Contains(line.String(), "NOT ENFORCED")
		return c
	default:
		c.Kind = Other
		return c
	}
	c.Parts = parseParts(items)
	return c
}

func (c *Constraint) parseReference(schema string, rest SQL) {
	rest.skip("references")
	c.Parent = Name{schema, rest.pop().Value}
	if rest.skip(".") {
		c.Parent = Name{c.Parent.Name, rest.pop().Value}
	}
	if rest.At(0).Kind == Group {
		for _, column := range rest.pop().Items.List() {
			c.ParentColumns = append(c.ParentColumns, column.At(0).Value)
		}
	}
	c.Body = rest
	c.OnDelete, c.OnUpdate = actionOn(rest, "on delete"), actionOn(rest, "on update")
	c.Unproven = rest.Find("not valid") >= 0
	switch {
	case rest.Find("deferrable") < 0, rest.Find("not deferrable") >= 0:
	case rest.Find("initially deferred") >= 0:
		c.Deferral = "DEFERRABLE INITIALLY DEFERRED"
	default:
		c.Deferral = "DEFERRABLE"
	}
}

// actionOn returns "" for NO ACTION, which is every system's default.
func actionOn(clauses SQL, event string) string {
	for _, action := range []string{"CASCADE", "RESTRICT", "SET NULL", "SET DEFAULT"} {
		if clauses.Find(event+" "+action) >= 0 {
			return action
		}
	}
	return ""
}

// ParseIndex reads a CREATE INDEX.
func ParseIndex(system System, name, statement string) Constraint {
	rest := Lex(system, statement)
	c := Constraint{Kind: Index, Name: name, Standalone: true, Statement: statement}
	if rest.Starts("create unique") {
		c.Kind = UniqueKey
	}
	rest.popUntil(func(t Token) bool { return t.Is("on") })
	rest.popUntil(func(t Token) bool { return t.Is("using") || isGroup(t) })
	c.Body = rest
	if rest.skip("using") {
		c.Method = rest.pop().Value
	}
	if c.Method == "btree" || c.Method == "hash" || c.Method == "brin" { // a tree serves their queries too
		c.Method = ""
	}
	c.Parts = parseParts(rest.pop().Items)
	if at := rest.Find("where"); at >= 0 {
		c.Condition = rest.From(at + 1)
	}
	return c
}

func parseParts(items SQL) (parts []Part) {
	for _, item := range items.List() {
		part := Part{Descending: item.Find("desc") > 0, Collated: item.Find("collate") > 0}
		value := item.popUntil(func(t Token) bool { return t.Is("collate", "nulls") })
		if last := value.At(len(value) - 1); len(value) > 1 && last.Is("asc", "desc", "autoincrement") {
			value = value[:len(value)-1]
		}
		first, second := value.At(0), value.At(1)
		prefix, notNumber := strconv.Atoi(second.Items.String())
		switch {
		case first.Kind == QuotedName && notNumber == nil:
			part.Column, part.Prefix = first.Value, prefix
		case len(value) == 1 && (first.isName() || first.Kind == String), // SQLite takes a string for a name
			len(value) == 2 && first.isName() && second.isName(): // with an operator class
			part.Column = first.Value
		default:
			part.Expression = value
		}
		parts = append(parts, part)
	}
	return parts
}
