package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Draft is a table of the target. A dialect fills it in, with the help of its methods, if it is to be created.
type Draft struct {
	*Design
	Name Name
	// Source is nil if the table is there already, with all of its columns. New is set if this run creates it.
	Source *Table
	New    bool
	// Names has the name in the target of each column that is copied, by its name in the source. Order lists those.
	Names map[string]string
	Order []string

	// Modifier comes before the word TABLE. Lines are those within the parentheses, and Options follow them.
	Modifier string
	Lines    [][]*Clause
	Options  []*Clause
	// Verbatim, if set, stands for all that.
	Verbatim   string
	Partitions []*Draft
	// Root is set on a partition, and names the table that it is part of.
	Root Name
	// After has further statements, which are run with CREATE TABLE. Steps are run once the table has its rows.
	After     []*Clause
	Steps     []connector.Step
	Omissions []connector.Omission
	// Needs has the drafts of the tables that must be created first.
	Needs []*Draft
}

// Like reports whether the source is of the target's system, so that its own SQL can be used.
func (d *Draft) Like() bool { return d.Source.System == d.System }

// Columns returns those of the source that are copied.
func (d *Draft) Columns() (columns []*Column) {
	for _, name := range d.Order {
		columns = append(columns, d.Source.Column(name))
	}
	return columns
}

// Whole reports whether every column is copied, in its place and under its name.
func (d *Draft) Whole() bool {
	return slices.EqualFunc(d.Source.Columns, d.Order, func(c Column, name string) bool {
		return c.Name == name && d.Names[name] == name
	})
}

// ColumnName returns the quoted name that a source's column has in the target, or "" if it is not copied.
func (d *Draft) ColumnName(name string) string {
	to, copied := d.Names[name]
	for from, other := range d.Names {
		if !copied && d.System != PostgreSQL && strings.EqualFold(from, name) {
			to = other
		}
	}
	if d.Source != nil && d.Source.Column(name) != nil {
		to = d.Names[d.Source.Column(name).Name]
	}
	if to == "" {
		return ""
	}
	return d.QuoteName(to)
}

// Omit notes something of the source's table that is not carried over.
func (d *Draft) Omit(kind, name, reason string) {
	d.Omissions = append(d.Omissions, connector.Omission{Kind: kind, Name: d.label(name), Reason: reason})
}

// OmitForeign notes something that the target's system does not have.
func (d *Draft) OmitForeign(kind, name, sql string) {
	d.Omit(kind, name, fmt.Sprintf("%s has no equivalent of %s", d.System, sql))
}

func (d *Draft) label(name string) string {
	table := d.Source.Name
	switch {
	case table.Name == "":
		return within(d.Name.Name, name)
	case table.Schema != d.SourceCurrent:
		return within(table.Schema+"."+table.Name, name)
	}
	return within(table.Name, name)
}

// Clause returns one that the target may refuse. If its SQL is empty, it is nothing.
func (d *Draft) Clause(kind, name, sql string) *Clause {
	if sql == "" {
		return Required("")
	}
	return &Clause{SQL: sql, Kind: kind, Name: d.label(name)}
}

// TypeClause returns a column's type. widest takes its place if it is empty or is refused.
func (d *Draft) TypeClause(column *Column, faithful, widest string) *Clause {
	if faithful == "" || faithful == widest {
		return Required(widest)
	}
	clause := d.Clause("type", column.Name, faithful)
	clause.Else = widest
	return clause
}

const reasonLeftOut = "it needs the column %s, which is not copied"

// Native spells the source's own SQL with the target's column names. It returns "" and notes why if that cannot be done.
func (d *Draft) Native(kind, name string, sql SQL) string {
	if function := d.lackingIn(sql); function != "" {
		d.Omit(kind, name, "it calls the function "+function+", which the target does not have")
		return ""
	}
	var leftOut string
	sql = sql.Rewritten(func(before Token, token *Token, after Token) {
		column := d.Source.Column(token.Value)
		isCall := token.Kind == Word && isGroup(after) && after.Text == "("
		if column == nil || !token.isName() || isCall || before.Is("::", "key", "collate") {
			return
		}
		switch to := d.Names[column.Name]; to {
		case "":
			leftOut = column.Name
		case column.Name:
		default:
			token.Text = d.QuoteName(to)
		}
	})
	if leftOut != "" {
		d.Omit(kind, name, fmt.Sprintf(reasonLeftOut, leftOut))
		return ""
	}
	return sql.String()
}

// Translate spells an expression for the target. It returns "" and notes why if that cannot be done.
func (d *Draft) Translate(kind, name string, sql SQL) string {
	if d.Like() {
		return d.Native(kind, name, sql)
	}
	t := d.translator()
	result := t.whole(sql.Unwrapped())
	if t.failed {
		d.OmitForeign(kind, name, sql.Unwrapped().String())
		return ""
	}
	return result.sql
}

func (d *Draft) translator() *translator {
	return &translator{from: d.Source, to: d.Spelling, column: func(c *Column) string {
		const digitsOfADouble = 15
		wide := c.Type.Kind == record.Decimal && (c.Type.Precision == 0 || c.Type.Precision > digitsOfADouble)
		if wide && d.System == SQLite { // which keeps it as text
			return ""
		}
		return d.ColumnName(c.Name)
	}}
}

// Default returns the clause of a column's default. wrap is given it if it was translated.
func (d *Draft) Default(column *Column, wrap func(sql string, literal bool) string) *Clause {
	var sql string
	switch {
	case column.Default == nil, column.Default.Unwrapped().At(0).Is("null") && !d.Like():
	case d.Like() && d.System == MySQL && strings.Contains(column.Default.String(), "nextval(`"):
		d.Omit("default", column.Name, "it draws on a sequence of the source's database")
	case d.Like():
		sql = d.Native("default", column.Name, column.Default)
	case column.Counter != nil:
	default:
		translated, literal := translateDefault(d.Source, d.Spelling, column)
		if translated == "" {
			d.OmitForeign("default", column.Name, column.Default.String())
		} else {
			sql = wrap(translated, literal)
		}
	}
	if sql == "" {
		return Required("")
	}
	return d.Clause("default", column.Name, "DEFAULT "+sql)
}

// Generated returns the clause of a generated column, or nil if the column is to hold the source's values.
func (d *Draft) Generated(column *Column, canBeVirtual bool) *Clause {
	const kind = "generated column"
	if column.Formula == nil {
		return nil
	}
	// The rows are read back, so the target must compute the very same values.
	t := d.translator()
	result := t.whole(column.Formula.Unwrapped())
	inexact := t.comparesText && d.Source.System == MySQL || result.class == float || classOf(&column.Type) == float ||
		t.loose() && classOf(&column.Type) == decimal
	if !d.Like() && inexact {
		d.OmitForeign(kind, column.Name, column.Formula.Unwrapped().String())
		return nil
	}
	sql := d.Translate(kind, column.Name, column.Formula)
	switch {
	case sql == "":
		return nil
	case column.Stored || !canBeVirtual:
		return d.Clause(kind, column.Name, "GENERATED ALWAYS AS ("+sql+") STORED")
	}
	return d.Clause(kind, column.Name, "GENERATED ALWAYS AS ("+sql+") VIRTUAL")
}

// NotNull returns that clause of a column.
func (d *Draft) NotNull(column *Column) *Clause {
	if !column.NotNull {
		return Required("")
	}
	return d.Clause("not null", column.Name, "NOT NULL")
}

// OmitUnlike notes what only the source's own system has, if the target is of another.
func (d *Draft) OmitUnlike() {
	if d.Like() {
		return
	}
	var collated []string
	for _, column := range d.Columns() {
		if column.OnUpdate != nil {
			d.OmitForeign("on update", column.Name, "ON UPDATE "+column.OnUpdate.String())
		}
		if n := len(column.Types); n > 0 && column.Types[n-1].Labels == nil {
			d.Omit("domain", column.Name, "it gets the base type of "+column.Declared+", without its checks and its default")
		}
		if column.Counter != nil && column.Counter.Options != "" && !strings.Contains(column.Counter.Options, "INCREMENT BY 1 ") {
			d.Omit("auto-increment", column.Name, "it counts in steps of 1, unlike the source's sequence")
		}
		if column.Type.OrderedAsText() && column.collates() {
			collated = append(collated, column.Name)
		}
		if declared := column.unenforcedLength(); declared > 0 && column.Longest > declared {
			d.Omit("length", column.Name, fmt.Sprintf("the source may have values of more than %d characters", declared))
		}
	}
	if collated != nil {
		d.Omit("collation", "", "the target compares and sorts text by its own rules in "+strings.Join(collated, ", "))
	}
	if d.Source.PartitionBy != nil || slices.ContainsFunc(d.Source.Options, isPartitioning) {
		d.Omit("partitioning", "", "the rows of all partitions go into one table, without the partitions' own indexes and keys")
	}
	for _, c := range d.Source.Constraints {
		if c.Kind == UniqueKey && c.Body.Find("nulls not distinct") >= 0 {
			d.OmitForeign("key option", c.Label(), "NULLS NOT DISTINCT")
		}
	}
	if d.Source.Parents != nil {
		d.OmitForeign("inheritance", "", "INHERITS")
	}
}

func isPartitioning(option SQL) bool { return strings.Contains(option.String(), "PARTITION BY") }

// collates reports whether a column has rules of its own for text, such as that case does not matter.
func (c *Column) collates() bool {
	return c.Collation != "" && !strings.HasSuffix(c.Collation, "_bin") ||
		strings.HasSuffix(c.Type.Native, "_ci") || strings.HasSuffix(c.Type.Name, "citext")
}

// Depth counts the tables that must be created before it, one after the other.
func (d *Draft) Depth() (depth int) {
	for _, needed := range d.Needs {
		depth = max(depth, needed.Depth()+1)
	}
	return depth
}

// AsAdded returns a column as it can be added to a table that has rows, and notes what that leaves out.
func (d *Draft) AsAdded(column *Column) *Column {
	added := *column
	if added.Counter != nil {
		d.Omit("auto-increment", column.Name, "the column is added to a table that has rows")
		added.Counter, added.Default = nil, nil
	}
	if added.NotNull && added.Default == nil {
		d.Omit("not null", column.Name, "the column is added to a table that has rows, and has no default for them")
		added.NotNull = false
	}
	if d.Source.InKey(column, PrimaryKey, UniqueKey, Index, ForeignKey) {
		d.Omit("index", column.Name, "a column is added without its keys and indexes")
	}
	return &added
}

// AddPartition takes one whose lines start with the same columns. Where the two have the same clause, they keep it
// or lose it together, and an omission that they share is listed once.
func (d *Draft) AddPartition(partition *Draft) {
	for i := range d.Order {
		for j, clause := range d.Lines[i] {
			partition.share(i, j, clause)
		}
	}
	d.Partitions = append(d.Partitions, partition)
	d.Steps = append(d.Steps, partition.Steps...)
	for _, o := range slices.Concat(partition.Source.Omissions, partition.Omissions) {
		shared := o
		shared.Name = d.label("") + strings.TrimPrefix(o.Name, partition.label(""))
		if !slices.Contains(d.Omissions, shared) && !slices.Contains(d.Source.Omissions, shared) {
			d.Omissions = append(d.Omissions, o)
		}
	}
}

func (d *Draft) share(line, place int, clause *Clause) {
	if own := d.Lines[line]; place < len(own) && own[place].SQL == clause.SQL {
		own[place] = clause
	}
	for _, partition := range d.Partitions {
		partition.share(line, place, clause)
	}
}
