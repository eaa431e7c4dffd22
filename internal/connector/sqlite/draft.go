package sqlite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var spelling = &schema.Spelling{
	System:    schema.SQLite,
	QuoteName: Dialect{}.QuoteName,
	QuoteText: Dialect{}.QuoteText,
	Length:    "length",
	Concat:    func(parts []string) string { return "(" + strings.Join(parts, " || ") + ")" },
	Now:       presentTime,
}

// Spelling implements [sqldb.Dialect].
func (Dialect) Spelling() *schema.Spelling { return spelling }

func presentTime(t *record.Type) string {
	return cmp.Or(map[record.Kind]string{record.Date: "CURRENT_DATE", record.Time: "CURRENT_TIME"}[t.Kind], "CURRENT_TIMESTAMP")
}

// Unfit implements [sqldb.Dialect].
func (Dialect) Unfit(err error) bool {
	return errors.Is(err, sqlite3.ERROR) || errors.Is(err, sqlite3.CONSTRAINT)
}

// A drafter fills in the draft of one table.
type drafter struct{ *schema.Draft }

func (*conn) DraftColumn(d *schema.Draft, column *schema.Column) []*schema.Clause {
	return drafter{d}.column(column)
}

func (*conn) DraftTable(draft *schema.Draft) {
	d := drafter{draft}
	d.OmitUnlike()
	for _, column := range d.Columns() {
		d.Lines = append(d.Lines, d.column(column))
	}
	for i := range d.Source.Constraints {
		d.constraint(&d.Source.Constraints[i])
	}
	for i := 0; i < len(d.Source.Options) && d.Like(); i++ {
		d.Options = append(d.Options, d.Clause("table option", "", d.Source.Options[i].String()))
	}
	if d.Source.Comment != "" || slices.ContainsFunc(d.Columns(), func(c *schema.Column) bool { return c.Comment != "" }) {
		d.OmitForeign("comment", "", "comments on tables and columns")
	}
	if d.Like() && d.Whole() && d.Omissions == nil && d.keepsNames() {
		d.Verbatim = d.Source.Statement
	}
}

// keepsNames reports whether the table, and each that it refers to, has the name of its source and of its source's columns.
func (d drafter) keepsNames() bool {
	return d.Name == d.Source.Name && !slices.ContainsFunc(d.Source.Constraints, func(c schema.Constraint) bool {
		if c.Kind != schema.ForeignKey {
			return false
		}
		parent := d.Chosen[c.Parent]
		isRenamed := func(column string) bool { return parent.Names[column] != column }
		return parent.Name != c.Parent || slices.ContainsFunc(c.ParentColumns, isRenamed)
	})
}

func (d drafter) column(column *schema.Column) []*schema.Clause {
	line := []*schema.Clause{schema.Required(d.ColumnName(column.Name)), schema.Required(d.typeOf(column))}
	value := d.Generated(column, true)
	if value == nil {
		value = d.Default(column, func(sql string, _ bool) string { return "(" + sql + ")" })
	}
	line = append(line, d.NotNull(column), value, d.RangeCheck(column))
	switch {
	case d.Like():
		line = append(line, d.Clause("collation", column.Name, column.Collation))
	case column.Labels != nil:
		line = append(line, d.Clause("enum", column.Name, "CHECK ("+d.ColumnName(column.Name)+" IN "+d.QuotedLabels(column.Labels)+")"))
	}
	if column.Counter != nil && !d.Like() && d.rowID() != column {
		d.Omit("auto-increment", column.Name, "in SQLite only an integer that is the whole primary key can be one")
	}
	return line
}

func (d drafter) typeOf(column *schema.Column) string {
	switch {
	case d.Like():
		return column.Declared
	case d.Source.System != "" && column.Length() > 0:
		return fmt.Sprintf("VARCHAR(%d)", column.Length())
	}
	return Dialect{}.ColumnType(&column.Type)
}

// rowID returns the column that numbers new rows, or nil.
func (d drafter) rowID() *schema.Column {
	key := d.RowKey()
	if key == nil || key.Kind != schema.PrimaryKey || len(key.Parts) > 1 {
		return nil
	}
	if column := d.Source.Column(key.Parts[0].Column); column != nil && column.Counter != nil && column.Type.Kind == record.Int {
		return column
	}
	return nil
}

// constraint puts all but indexes in CREATE TABLE, since SQLite cannot add them later.
func (d drafter) constraint(c *schema.Constraint) {
	switch {
	case c.Kind == schema.ForeignKey:
		sql, _ := d.ForeignKey(c)
		d.AddLine(c, d.Named(c.Name, sql))
	case c.Kind == schema.Check:
		d.AddLine(c, d.Named(c.Name, d.Check(c)))
	case c.Kind == schema.Other:
		d.OmitForeign(string(c.Kind), c.Label(), c.Body.String())
	case c.Kind == schema.PrimaryKey && d.rowID() != nil && (!d.Like() || d.rowID().Counter.Strict):
		d.autoIncrement(c, d.rowID())
	case c.Kind == schema.PrimaryKey, d.Like() && !c.Standalone, d.FromStart(c) && !d.Like():
		d.AddLine(c, d.Key(c))
	default:
		d.index(c)
	}
}

// autoIncrement keeps the table from giving out a value that the source has given to a row since deleted.
func (d drafter) autoIncrement(key *schema.Constraint, column *schema.Column) {
	d.AddLine(key, "PRIMARY KEY ("+d.ColumnName(column.Name)+" AUTOINCREMENT)")
	if last := column.Counter.Last; last != "" {
		sql := "INSERT INTO sqlite_sequence VALUES (" + d.QuoteText(d.Name.Name) + ", " + last + ")"
		d.After = append(d.After, d.Clause("sequence value", column.Name, sql))
	}
}

func (d drafter) index(c *schema.Constraint) {
	body := d.IndexBody(c)
	if body == "" {
		return
	}
	name := d.ReserveFor(c)
	sql := d.CreateIndex(c, name, body)
	if d.Like() && d.Whole() && name == c.Name && d.Name == d.Source.Name {
		sql = c.Statement
	}
	if d.FromStart(c) {
		d.After = append(d.After, d.Clause(string(c.Kind), c.Label(), sql))
	} else {
		d.AddStep(c, name, sql)
	}
}
