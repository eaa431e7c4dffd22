package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Label names a constraint within its table, by its columns if it has no name.
func (c *Constraint) Label() string {
	if c.Name != "" {
		return c.Name
	}
	var words []string
	for _, part := range c.Parts {
		words = append(words, cmp.Or(part.Column, "expr"))
	}
	suffixes := map[Kind]string{PrimaryKey: "pkey", UniqueKey: "key", ForeignKey: "fkey", Check: "check"}
	return strings.Join(append(words, cmp.Or(suffixes[c.Kind], "idx")), "_")
}

// Plain reports whether it covers whole columns of every row.
func (c *Constraint) Plain() bool {
	return c.Condition == nil && c.Method == "" &&
		!slices.ContainsFunc(c.Parts, func(p Part) bool { return p.Column == "" || p.Prefix > 0 })
}

// RowKey returns the key that the table has from the start, by which its rows are found, or nil.
func (d *Draft) RowKey() (key *Constraint) {
	isLeftOut := func(part Part) bool { return d.ColumnName(part.Column) == "" }
	for i := range d.Source.Constraints {
		c := &d.Source.Constraints[i]
		switch {
		case c.Kind == PrimaryKey && !slices.ContainsFunc(c.Parts, isLeftOut):
			return c
		case c.Kind == UniqueKey && key == nil && c.Plain() && !slices.ContainsFunc(c.Parts, isLeftOut):
			key = c
		}
	}
	return key
}

// OwnName returns the name that an index, a key or a sequence would have if it were free. One that starts with the
// name of the source's table starts with that of the target's.
func (d *Draft) OwnName(name string) string {
	if rest, ok := strings.CutPrefix(name, d.Source.Name.Name+"_"); ok && d.Source.Name.Name != "" {
		return d.Name.Name + "_" + rest
	}
	return name
}

// ReserveFor returns a name for a constraint that nothing else in the table's schema has.
func (d *Draft) ReserveFor(c *Constraint) string {
	wanted := d.OwnName(c.Name)
	if wanted == "" {
		wanted = d.Name.Name + "_" + c.Label()
	}
	return d.Reserve(Name{d.Name.Schema, wanted}, d.Name.Name).Name
}

// Parts spells the parts of a key for another system, within parentheses. It returns "" and notes why if that
// cannot be done. spell is given each part that is a column, with the quoted name.
func (d *Draft) Parts(c *Constraint, spell func(part Part, column string) string) string {
	kind := string(c.Kind)
	if c.Method != "" {
		d.OmitForeign(kind, c.Label(), "a "+c.Method+" index")
		return ""
	}
	var parts []string
	for _, part := range c.Parts {
		sql := d.ColumnName(part.Column)
		switch {
		case part.Column == "":
			sql = d.Translate(kind, c.Label(), part.Expression)
			if sql == "" {
				return ""
			}
			sql = "(" + sql + ")"
		case sql == "":
			d.Omit(kind, c.Label(), fmt.Sprintf(reasonLeftOut, part.Column))
			return ""
		default:
			sql = spell(part, sql)
		}
		if part.Descending && c.Kind != PrimaryKey {
			sql += " DESC"
		}
		if part.Collated {
			d.Omit("collation", c.Label(), "the index compares text by the rules of its column in the target")
		}
		parts = append(parts, sql)
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// WholeColumn spells a part of a primary key or a foreign key.
func WholeColumn(_ Part, column string) string { return column }

// IndexBody spells what follows the table in CREATE INDEX, for PostgreSQL or SQLite. It returns "" and notes why if
// that cannot be done.
func (d *Draft) IndexBody(c *Constraint) string {
	if d.Like() && c.Standalone {
		return d.Native(string(c.Kind), c.Label(), c.Body)
	}
	parts := d.Parts(c, func(part Part, column string) string {
		if part.Prefix > 0 {
			return fmt.Sprintf("substr(%s, 1, %d)", column, part.Prefix)
		}
		return column
	})
	if parts == "" || c.Condition == nil {
		return parts
	}
	condition := d.Translate(string(c.Kind), c.Label(), c.Condition)
	if condition == "" {
		return ""
	}
	return parts + " WHERE " + condition
}

// CreateIndex returns that statement, for PostgreSQL or SQLite.
func (d *Draft) CreateIndex(c *Constraint, name, body string) string {
	verb := "CREATE INDEX "
	if c.Kind == UniqueKey {
		verb = "CREATE UNIQUE INDEX "
	}
	return verb + d.QuoteName(name) + " ON " + d.Quote(d.Name) + " " + body
}

// Check spells a check without its name. It returns "" and notes why if that cannot be done.
func (d *Draft) Check(c *Constraint) string {
	switch {
	case d.Like() && c.Body == nil: // it is one of its column's attributes
		return ""
	case d.Like():
		return d.Native(string(Check), c.Label(), c.Body)
	case c.Condition.Starts("json_valid") && len(c.Condition) == 2 && d.System != SQLite: // the type sees to that
		return ""
	case c.Unproven:
		d.Omit(string(Check), c.Label(), "the source may have rows that would break it in "+string(d.System))
		return ""
	}
	if condition := d.Translate(string(Check), c.Label(), c.Condition); condition != "" {
		return "CHECK (" + condition + ")"
	}
	return ""
}

// Named puts a constraint's name before its SQL, unless either is empty.
func (d *Draft) Named(name, sql string) string {
	if name == "" || sql == "" {
		return sql
	}
	return "CONSTRAINT " + d.QuoteName(name) + " " + sql
}

// AddLine adds a constraint to CREATE TABLE, unless its SQL is empty.
func (d *Draft) AddLine(c *Constraint, sql string) {
	d.Lines = append(d.Lines, []*Clause{d.Clause(string(c.Kind), c.Label(), sql)})
}

// AddStep has a constraint built once the table has its rows, and returns that step.
func (d *Draft) AddStep(c *Constraint, object, sql string) *connector.Step {
	d.Steps = append(d.Steps, connector.Step{Kind: string(c.Kind), Name: d.label(c.Label()), Object: object, SQL: sql})
	return &d.Steps[len(d.Steps)-1]
}

// A Link is a foreign key with the quoted names that it has in the target.
type Link struct {
	Child, Parent          string
	Columns, ParentColumns []string
	// To names the parent, or the table of which that is a partition.
	To Name
}

// Orphans returns a query that gives a row if the child has one whose parent is missing.
func (l *Link) Orphans() string {
	var given, equal []string
	for i, column := range l.Columns {
		given = append(given, "child."+column+" IS NOT NULL")
		equal = append(equal, "parent."+l.ParentColumns[i]+" = child."+column)
	}
	return fmt.Sprintf("SELECT 1 FROM %s child WHERE %s AND NOT EXISTS (SELECT 1 FROM %s parent WHERE %s) LIMIT 1",
		l.Child, strings.Join(given, " AND "), l.Parent, strings.Join(equal, " AND "))
}

// ForeignKey spells one without its name. It returns "" and notes why if that cannot be done.
func (d *Draft) ForeignKey(c *Constraint) (sql string, link Link) {
	parent := d.Chosen[c.Parent]
	if parent == nil {
		d.Omit(string(ForeignKey), c.Label(), "it refers to "+c.Parent.Name+", which is not among the chosen tables")
		return "", link
	}
	link = Link{Child: d.Quote(d.Name), Parent: d.Quote(parent.Name), To: cmp.Or(parent.Root, parent.Name)}
	for _, part := range c.Parts {
		link.Columns = append(link.Columns, d.ColumnName(part.Column))
	}
	for _, column := range c.ParentColumns {
		link.ParentColumns = append(link.ParentColumns, parent.ColumnName(column))
	}
	if len(link.Columns) != len(link.ParentColumns) || slices.Contains(slices.Concat(link.Columns, link.ParentColumns), "") {
		d.Omit(string(ForeignKey), c.Label(), "it needs a column that is not copied")
		return "", link
	}
	sql = fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)",
		strings.Join(link.Columns, ", "), link.Parent, strings.Join(link.ParentColumns, ", "))
	return strings.TrimSpace(sql + " " + d.actions(c)), link
}

func (d *Draft) actions(c *Constraint) string {
	if d.Like() {
		return c.Body.String()
	}
	isNotNull := func(part Part) bool { return d.Source.Column(part.Column).NotNull }
	var clauses []string
	for i, action := range []string{c.OnDelete, c.OnUpdate} {
		clause := []string{"ON DELETE ", "ON UPDATE "}[i] + action
		switch {
		case action == "":
		case d.System == MySQL && (action == "SET DEFAULT" || action == "SET NULL" && slices.ContainsFunc(c.Parts, isNotNull)):
			d.OmitForeign("foreign key action", c.Label(), clause)
		default:
			clauses = append(clauses, clause)
		}
	}
	if c.Deferral != "" && d.System == MySQL {
		d.OmitForeign("foreign key action", c.Label(), c.Deferral)
	} else {
		clauses = append(clauses, c.Deferral)
	}
	return strings.Join(clauses, " ")
}

// RequireKey gives the table a unique key on some of the target's columns, by which its rows are found.
func (d *Draft) RequireKey(names []string) {
	key := Constraint{Kind: UniqueKey, Requested: true}
	for _, name := range names {
		i := slices.IndexFunc(d.Order, func(origin string) bool { return strings.EqualFold(d.Names[origin], name) })
		key.Parts = append(key.Parts, Part{Column: d.Order[max(i, 0)]})
	}
	if have := d.RowKey(); have == nil || !slices.EqualFunc(have.Parts, key.Parts, func(a, b Part) bool { return a.Column == b.Column }) {
		d.Source.Constraints = append(d.Source.Constraints, key)
		d.Source.Statement = ""
	}
}

// Key spells a primary or unique key for CREATE TABLE, without its name.
func (d *Draft) Key(c *Constraint) string {
	if d.Like() && c.Body != nil && !c.Standalone {
		return d.Native(string(c.Kind), c.Label(), c.Body)
	}
	parts := d.Parts(c, WholeColumn)
	switch {
	case parts == "":
		return ""
	case c.Kind == PrimaryKey:
		return "PRIMARY KEY " + parts
	}
	return "UNIQUE " + parts
}

// RangeCheck returns the check of an unsigned column, for a system that has no such types.
func (d *Draft) RangeCheck(column *Column) *Clause {
	name, t := d.ColumnName(column.Name), &column.Type
	switch {
	case !t.Has(record.Unsigned) || d.Source.System != MySQL:
		return Required("")
	case t.Kind == record.Int:
		return d.Clause("check", column.Name, fmt.Sprintf("CHECK (%s BETWEEN 0 AND %d)", name, t.Max))
	}
	return d.Clause("check", column.Name, "CHECK ("+name+" >= 0)")
}

// QuotedLabels lists those of an enumeration.
func (d *Design) QuotedLabels(labels []string) string {
	quoted := make([]string, len(labels))
	for i, label := range labels {
		quoted[i] = d.QuoteText(label)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

// AddForeignKey has a foreign key built once the tables have their rows. It returns nil if it is left out.
func (d *Draft) AddForeignKey(c *Constraint, name string) (*connector.Step, Link) {
	sql, link := d.ForeignKey(c)
	if sql == "" {
		return nil, link
	}
	step := d.AddStep(c, name, "ALTER TABLE "+link.Child+" ADD "+d.Named(name, sql))
	step.Parent = d.QuoteName(link.To.Schema) + "." + d.QuoteName(link.To.Name)
	return step, link
}

// FromStart reports whether a key is part of CREATE TABLE.
func (d *Draft) FromStart(c *Constraint) bool { return c.Requested || c == d.RowKey() }
