// Package schema describes the tables of any SQL system alike, and drafts the statements that make them in another.
//
// A source's catalog gives a [Table]. The target's dialect turns that into a [Draft]. Between like systems it
// repeats the source's own SQL. Between others it takes only what [Draft.Translate] knows to mean the same.
package schema

import (
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A System is a family of databases, by the name that its dialect has.
type System string

// The systems whose SQL this package reads.
const (
	PostgreSQL System = "PostgreSQL"
	MySQL      System = "MySQL"
	SQLite     System = "SQLite"
)

// A Name is that of a table, or of another object in a schema. Neither part is quoted or empty.
type Name struct{ Schema, Name string }

// A Table is the definition of a source's table.
type Table struct {
	// System is empty if only the columns are known, as for a file or a view.
	System      System
	Name        Name
	Columns     []Column
	Constraints []Constraint
	Comment     string
	// Options follow the list of columns, and only its own system knows them.
	Options []SQL
	// Statement, if set, creates it in its own system.
	Statement string
	// Omissions are what it has that no copy carries over.
	Omissions []connector.Omission

	// The rest is PostgreSQL's.
	Unlogged bool
	// PartitionBy is set if it has partitions, and Bound if it is one.
	PartitionBy SQL
	Partitions  []*Table
	Bound       string
	Parents     []Name
}

// A Column is one of a Table's.
type Column struct {
	// Column is as the source is read, and NotNull as it is declared.
	record.Column
	// Declared is its type in its own system, and Collation any clause that follows that.
	Declared, Collation string
	// Labels are set if it is an enumeration.
	Labels []string
	// Longest is the most characters that a row has in it. It is 0 unless that has been asked.
	Longest int

	// Formula is that of a generated column.
	Default, Formula, OnUpdate SQL
	// Stored is set if a generated value is kept, rather than computed at each reading.
	Stored bool
	// Counter is set if a row that lacks a value gets the next of a series.
	Counter *Counter
	Comment string
	// Attributes are the clauses that only its own system knows.
	Attributes []SQL
	// Inherited is set if it comes from a parent table.
	Inherited bool
	// NotNullName is that of its constraint, from PostgreSQL 18 on. It is [NotOwn] if only a parent table declares that.
	NotNullName string
	// Types are the enumeration and the domains that it needs, each after those that it needs itself.
	Types []*Type
}

// NotOwn stands for the name of an inherited NOT NULL.
const NotOwn = "-"

// A Counter is a sequence, an identity or an auto-increment.
type Counter struct {
	// Last is the last value that was given out, or "" if none is known to have been.
	Last string
	// Strict is set on SQLite's AUTOINCREMENT, which never gives a value twice.
	Strict bool

	// Sequence and Options are PostgreSQL's. Identity is ALWAYS, BY DEFAULT, or empty if a default draws on it.
	Sequence          Name
	Type, Options     string
	Identity, Comment string
	// Owned is set if it is dropped with this column.
	Owned bool
}

// A Type is an enumeration or a domain of PostgreSQL.
type Type struct {
	Name Name
	// Labels are nil for a domain, which has a Base type with its clauses, and may have a Default and Checks.
	Labels  []string
	Base    string
	NotNull bool
	Default SQL
	Checks  []Constraint
	Comment string
}

// A Kind is that of a Constraint, in the words of an omission.
type Kind string

// The kinds.
const (
	PrimaryKey Kind = "primary key"
	UniqueKey  Kind = "unique key"
	Index      Kind = "index"
	Check      Kind = "check"
	ForeignKey Kind = "foreign key"
	Other      Kind = "constraint"
)

// A Constraint is a key, an index, a check or a foreign key.
type Constraint struct {
	Kind Kind
	// Name may be empty.
	Name  string
	Parts []Part
	// Condition is that of a check, or of the rows in a partial index.
	Condition SQL
	// Method is set on an index that is not an ordered tree, such as a full-text one.
	Method string
	// Body is all that follows its name in its own system, or all that follows the table in CREATE INDEX.
	Body SQL
	// Standalone is set if CREATE INDEX made it, and Statement may then be that very statement.
	Standalone bool
	Statement  string
	// Requested is set on a key that the copy asks for, and that the table must have from the start.
	Requested bool
	// Unproven is set if the source's rows need not meet it.
	Unproven bool
	// Inherited is set if it comes from a parent table.
	Inherited bool
	Comment   string

	// The rest is a foreign key's. Its Body is what follows the parent's columns.
	Parent             Name
	ParentColumns      []string
	OnDelete, OnUpdate string
	Deferral           string
}

// A Part is a column of a key, or else an expression.
type Part struct {
	Column     string
	Expression SQL
	// Prefix, if not 0, is how many of the column's characters count.
	Prefix     int
	Descending bool
	// Collated is set if it has a collation of its own.
	Collated bool
}

// Column returns nil if the table has none of that name.
func (t *Table) Column(name string) *Column {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 && t.System != PostgreSQL {
		i = slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	}
	if i < 0 {
		return nil
	}
	return &t.Columns[i]
}

// InKey reports whether a column is part of a constraint of any of some kinds.
func (t *Table) InKey(column *Column, kinds ...Kind) bool {
	isColumn := func(part Part) bool { return t.Column(part.Column) == column }
	return slices.ContainsFunc(t.Constraints, func(c Constraint) bool {
		return slices.Contains(kinds, c.Kind) && slices.ContainsFunc(c.Parts, isColumn)
	})
}

// Has reports whether the table, or one of its partitions, has a constraint or an index of that name.
func (t *Table) Has(name string) bool {
	return slices.ContainsFunc(t.Constraints, func(c Constraint) bool { return c.Name == name }) ||
		slices.ContainsFunc(t.Partitions, func(partition *Table) bool { return partition.Has(name) })
}

// ReasonNotTable is why a view, a trigger or the like is left out.
const ReasonNotTable = "a copy carries over only tables, with their columns, keys, checks and indexes"

// Omit notes something of the table's that no copy carries over.
func (t *Table) Omit(kind, name, reason string) {
	t.Omissions = append(t.Omissions, connector.Omission{Kind: kind, Name: within(t.Name.Name, name), Reason: reason})
}

// DropKeys leaves out the primary and unique keys.
func (t *Table) DropKeys(reason string) {
	t.Constraints = slices.DeleteFunc(t.Constraints, func(c Constraint) bool {
		isKey := c.Kind == PrimaryKey || c.Kind == UniqueKey
		if isKey {
			t.Omit(string(c.Kind), c.Label(), reason)
		}
		return isKey
	})
}

func within(table, name string) string {
	if name == "" {
		return table
	}
	return table + "." + name
}

// Plain returns the definition of rows that only have columns.
func Plain(columns []record.Column) *Table {
	t := new(Table)
	key := Constraint{Kind: PrimaryKey}
	nullInKey := false
	for _, column := range columns {
		if column.Key {
			key.Parts = append(key.Parts, Part{Column: column.Name})
			nullInKey = nullInKey || !column.NotNull
		}
		// A zero date is not NULL at the source, but arrives as NULL.
		column.NotNull = column.NotNull && !column.Type.Kind.Temporal()
		t.Columns = append(t.Columns, Column{Column: column})
	}
	if key.Parts != nil && !nullInKey {
		t.Constraints = []Constraint{key}
	}
	return t
}

// ChangesByAction reports whether an expression has a column that one of the table's foreign keys may change.
func (t *Table) ChangesByAction(sql SQL) (changes bool) {
	sql.Rewritten(func(_ Token, token *Token, _ Token) {
		isNamed := func(part Part) bool { return token.isName() && part.Column == token.Value }
		changes = changes || slices.ContainsFunc(t.Constraints, func(c Constraint) bool {
			acts := c.OnUpdate == "CASCADE" || c.OnUpdate == "SET NULL" || c.OnDelete == "SET NULL"
			return acts && slices.ContainsFunc(c.Parts, isNamed)
		})
	})
	return changes
}
