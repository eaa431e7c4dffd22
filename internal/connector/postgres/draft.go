package postgres

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var spelling = &schema.Spelling{
	System:     schema.PostgreSQL,
	QuoteName:  Dialect{}.QuoteName,
	QuoteText:  quoteReadably,
	Length:     "char_length",
	Concat:     func(parts []string) string { return "(" + strings.Join(parts, " || ") + ")" },
	Now:        presentTime,
	RandomUUID: "gen_random_uuid()",
}

// Spelling implements [sqldb.Dialect].
func (Dialect) Spelling() *schema.Spelling { return spelling }

func quoteReadably(text string) string {
	if strings.Contains(text, `\`) {
		return Dialect{}.QuoteText(text)
	}
	return sqldb.Quote(text, "'")
}

func presentTime(t *record.Type) string {
	return cmp.Or(map[record.Kind]string{record.Date: "CURRENT_DATE", record.Time: "LOCALTIME"}[t.Kind], "CURRENT_TIMESTAMP")
}

// Unfit implements [sqldb.Dialect]. The classes are those of what is not supported, of data, of constraints, of
// definitions and rights, and of limits.
func (Dialect) Unfit(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{"0A", "22", "23", "42", "54", "55"}, refusal.Code[:2])
}

func commentOn(object, comment string) string {
	if comment == "" {
		return ""
	}
	return "COMMENT ON " + object + " IS " + quoteReadably(comment)
}

func withComment(statement, object, comment string) string {
	if comment == "" {
		return statement
	}
	return statement + "; " + commentOn(object, comment)
}

// A drafter fills in the draft of one table or partition.
type drafter struct {
	*schema.Draft
	version int
	// inherits is set if the table gets some of its columns and checks from its parents.
	inherits bool
}

func (c *conn) DraftTable(d *schema.Draft) { (&drafter{Draft: d, version: c.version}).table() }

func (c *conn) DraftColumn(d *schema.Draft, column *schema.Column) []*schema.Clause {
	return (&drafter{Draft: d, version: c.version}).column(column)
}

func (d *drafter) quoted() string { return d.Quote(d.Name) }

func (d *drafter) addAfter(kind, name, sql string) {
	d.After = append(d.After, d.Clause(kind, name, sql))
}

func (d *drafter) table() {
	d.needSchema(d.Name.Schema)
	d.OmitUnlike()
	if d.Like() {
		d.inherit()
	}
	for _, column := range d.Columns() {
		if column.Inherited && d.inherits {
			d.override(column)
		} else {
			d.Lines = append(d.Lines, d.column(column))
		}
		d.addAfter("comment", column.Name, commentOn("COLUMN "+d.quoted()+"."+d.ColumnName(column.Name), column.Comment))
	}
	if d.Like() {
		d.partition()
		d.keepOptions()
	}
	for i := range d.Source.Constraints {
		d.constraint(&d.Source.Constraints[i])
	}
	d.addAfter("comment", "", commentOn("TABLE "+d.quoted(), d.Source.Comment))
}

func (d *drafter) keepOptions() {
	if d.Source.Unlogged { // a crash of the server would empty it, and leave the receipts
		d.Steps = append(d.Steps, connector.Step{
			Kind: "table option",
			Name: d.Source.Name.Name,
			SQL:  "ALTER TABLE " + d.quoted() + " SET UNLOGGED",
		})
	}
	for _, option := range d.Source.Options {
		d.Options = append(d.Options, d.Clause("table option", "", option.String()))
	}
}

// inherit needs each parent to be created too, and all to have their sources' very columns.
func (d *drafter) inherit() {
	var parents []string
	for _, name := range d.Source.Parents {
		parent := d.Chosen[name]
		if parent == nil || !parent.New || !parent.Whole() || !d.Whole() {
			d.Omit("inheritance", "", "its parent "+name.Name+" is not created by this copy with the same columns")
			d.Needs = nil
			return
		}
		d.Needs = append(d.Needs, parent)
		parents = append(parents, d.Quote(parent.Name))
	}
	if parents != nil {
		d.inherits = true
		d.Options = append(d.Options, schema.Required("INHERITS ("+strings.Join(parents, ", ")+")"))
	}
}

// override gives an inherited column its own default and NOT NULL.
func (d *drafter) override(column *schema.Column) {
	alter := "ALTER TABLE ONLY " + d.quoted() + " ALTER " + d.ColumnName(column.Name) + " SET "
	for _, clause := range []*schema.Clause{d.defaultOf(column), d.NotNull(column)} {
		if clause.SQL != "" && (clause.Kind != "not null" || column.NotNullName != schema.NotOwn) {
			clause.SQL = alter + clause.SQL
			d.After = append(d.After, clause)
		}
	}
}

// partition makes each partition a table of its own, and attaches it. The table's indexes then adopt those of its partitions.
func (d *drafter) partition() {
	if d.Source.PartitionBy == nil {
		return
	}
	key := d.Native("partitioning", "", d.Source.PartitionBy)
	if key == "" {
		return
	}
	d.Options = append(d.Options, schema.Required("PARTITION BY "+key))
	for _, part := range d.Source.Partitions {
		wanted := schema.Name{Schema: d.Name.Schema, Name: d.OwnName(part.Name.Name)}
		if part.Name.Schema != d.Source.Name.Schema {
			wanted.Schema = d.Mapped(part.Name).Schema
		}
		draft := &schema.Draft{
			Design: d.Design,
			Name:   d.Reserve(wanted, d.Name.Name),
			Source: part,
			Names:  d.Names,
			Order:  slices.Clone(d.Order),
			Root:   cmp.Or(d.Root, d.Name),
		}
		d.Chosen[part.Name] = cmp.Or(d.Chosen[part.Name], draft)
		(&drafter{Draft: draft, version: d.version}).table()
		d.AddPartition(draft)
		d.After = append(d.After, schema.Required("ALTER TABLE "+d.quoted()+" ATTACH PARTITION "+d.Quote(draft.Name)+" "+part.Bound))
	}
}

func (d *drafter) isPartition() bool { return d.Root != schema.Name{} }

func (d *drafter) constraint(c *schema.Constraint) {
	kind := string(c.Kind)
	switch {
	case c.Inherited && (d.inherits || c.Kind == schema.ForeignKey && d.isPartition()):
	case c.Kind == schema.ForeignKey:
		name := cmp.Or(c.Name, d.Name.Name+"_"+c.Label())
		if step, _ := d.AddForeignKey(c, name); step != nil {
			step.SQL = d.commented(step.SQL, name, c)
		}
	case c.Kind == schema.Check && c.Unproven && d.Like():
		d.addConstraintStep(c, c.Name, d.Native(kind, c.Name, c.Body))
	case c.Kind == schema.Check:
		d.addConstraintLine(c, c.Name, d.Check(c))
	case c.Kind == schema.Other && !d.Like():
		d.OmitForeign(kind, c.Label(), c.Body.String())
	case d.FromStart(c) && (!c.Standalone || !d.Like()):
		d.addConstraintLine(c, d.ReserveFor(c), d.Key(c))
	case d.Like() && !c.Standalone:
		d.addConstraintStep(c, d.ReserveFor(c), d.Native(kind, c.Label(), c.Body))
	default:
		d.index(c)
	}
}

func (d *drafter) commented(statement, name string, c *schema.Constraint) string {
	return withComment(statement, "CONSTRAINT "+d.QuoteName(name)+" ON "+d.quoted(), c.Comment)
}

func (d *drafter) addConstraintLine(c *schema.Constraint, name, sql string) {
	d.AddLine(c, d.Named(name, sql))
	if sql != "" {
		d.addAfter("comment", c.Label(), commentOn("CONSTRAINT "+d.QuoteName(name)+" ON "+d.quoted(), c.Comment))
	}
}

func (d *drafter) addConstraintStep(c *schema.Constraint, name, sql string) {
	if sql != "" {
		d.AddStep(c, name, d.commented("ALTER TABLE "+d.quoted()+" ADD "+d.Named(name, sql), name, c))
	}
}

func (d *drafter) index(c *schema.Constraint) {
	body := d.IndexBody(c)
	if body == "" {
		return
	}
	name := d.ReserveFor(c)
	object := "INDEX " + d.Quote(schema.Name{Schema: d.Name.Schema, Name: name})
	sql := withComment(d.CreateIndex(c, name, body), object, c.Comment)
	if d.FromStart(c) {
		d.After = slices.Insert(d.After, 0, d.Clause(string(c.Kind), c.Label(), sql))
		return
	}
	d.AddStep(c, name, sql).Shared = d.Partitions == nil && !d.isPartition()
}
