package postgres

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func (d *drafter) column(column *schema.Column) []*schema.Clause {
	line := []*schema.Clause{
		schema.Required(d.ColumnName(column.Name)),
		d.TypeClause(column, d.typeOf(column), Dialect{}.ColumnType(&column.Type)),
	}
	if d.Like() {
		line = append(line, d.Clause("collation", column.Name, column.Collation))
	}
	value := d.Generated(column, d.version >= version18)
	if value == nil {
		value = d.defaultOf(column)
	}
	notNull := d.NotNull(column)
	if name := column.NotNullName; d.version >= version18 && name != schema.NotOwn && d.Names[column.Name] == column.Name {
		notNull.SQL = d.Named(d.OwnName(name), notNull.SQL)
	}
	return append(line, value, notNull, d.RangeCheck(column))
}

// typeOf returns the type that allows just what the source's does, or "" if that is the widest.
func (d *drafter) typeOf(column *schema.Column) string {
	t := &column.Type
	switch {
	case d.Like():
		return d.withTypes(column.Declared, column.Types)
	case d.Source.System == "":
		return ""
	case column.Labels != nil:
		name := schema.Name{Schema: d.Name.Schema, Name: d.Name.Name + "_" + d.Names[column.Name]}
		return d.Quote(d.needType(name, &schema.Type{Name: name, Labels: column.Labels}, ""))
	case column.Length() > 0 && t.Has(record.Padded):
		return fmt.Sprintf("char(%d)", column.Length())
	case column.Length() > 0:
		return fmt.Sprintf("varchar(%d)", column.Length())
	case t.Kind == record.Int && t.Max != 0 && t.Max <= math.MaxInt16:
		return "smallint"
	case (t.Kind == record.DateTime || t.Kind == record.Instant) && t.Scale < 6:
		return fmt.Sprintf("%s(%d)", Dialect{}.ColumnType(t), t.Scale)
	}
	return ""
}

// withTypes makes the enumerations and domains that a type needs, and returns that type as the target spells it.
func (d *drafter) withTypes(declared string, types []*schema.Type) string {
	if len(types) == 0 {
		return declared
	}
	last := types[len(types)-1]
	name, made := d.Made[last.Name]
	if !made {
		name = d.needType(d.Mapped(last.Name), last, d.withTypes(last.Base, types[:len(types)-1]))
		d.Made[last.Name] = name
	}
	if strings.HasSuffix(declared, "[]") {
		return d.Quote(name) + "[]"
	}
	return d.Quote(name)
}

// typeSignature is the same for two types of which either can stand for the other.
func typeSignature(t *schema.Type) string {
	if t.Labels == nil {
		return "domain " + t.Base
	}
	return "enum " + strings.Join(t.Labels, "\n")
}

// needType takes the target's type of that name if it is the same, and otherwise makes one.
func (d *drafter) needType(wanted schema.Name, t *schema.Type, base string) schema.Name {
	if d.Taken[wanted.Folded()] == typeSignature(t) && wanted == wanted.Folded() {
		return wanted
	}
	d.needSchema(wanted.Schema)
	name := d.Reserve(wanted, d.Name.Name)
	quoted, label := d.Quote(name), t.Name.Name
	if t.Labels != nil {
		d.AddObject("type", label, "CREATE TYPE "+quoted+" AS ENUM "+d.QuotedLabels(t.Labels))
	} else {
		d.addDomain(quoted, t, base)
	}
	if t.Comment != "" {
		d.AddObject("comment", label, commentOn("TYPE "+quoted, t.Comment))
	}
	return name
}

func (d *drafter) addDomain(quoted string, t *schema.Type, base string) {
	label := t.Name.Name
	if t.NotNull {
		base += " NOT NULL"
	}
	d.AddObject("domain", label, "CREATE DOMAIN "+quoted+" AS "+base)
	if t.Default != nil {
		d.AddObject("default", label, "ALTER DOMAIN "+quoted+" SET DEFAULT "+t.Default.String())
	}
	for _, check := range t.Checks {
		if check.Unproven {
			d.Omit("check", label+"."+check.Name, "the source's rows need not meet this check of a domain")
			continue
		}
		d.AddObject("check", label+"."+check.Name, "ALTER DOMAIN "+quoted+" ADD "+d.Named(check.Name, check.Body.String()))
	}
}

func (d *drafter) needSchema(name string) {
	if key := (schema.Name{Schema: name}); !d.IsTaken(key) {
		d.Taken[key] = ""
		d.AddObject("schema", name, "CREATE SCHEMA "+d.QuoteName(name))
	}
}

// defaultOf returns the clause that gives a column a value if a row has none.
func (d *drafter) defaultOf(column *schema.Column) *schema.Clause {
	counter := column.Counter
	switch {
	case counter == nil || counter.Identity != "" && (d.isPartition() || counter.Sequence.Name == ""):
		return d.Default(column, func(sql string, _ bool) string { return sql })
	case d.Like() && counter.Identity != "":
		name := d.reserveSequence(column)
		d.setLast(column, name)
		return d.identity(column, counter.Identity, " (SEQUENCE NAME "+d.Quote(name)+" "+counter.Options+")")
	case d.Like():
		return d.Clause("default", column.Name, "DEFAULT "+withSequence(column.Default, d.Quote(d.needSequence(column))).String())
	case column.Type.Kind == record.Int:
		name := d.reserveSequence(column)
		d.setLast(column, name)
		return d.identity(column, "BY DEFAULT", " (SEQUENCE NAME "+d.Quote(name)+")")
	}
	counter.Owned = true
	return d.Clause("auto-increment", column.Name, "DEFAULT nextval("+d.QuoteText(d.Quote(d.needSequence(column)))+")")
}

func (d *drafter) identity(column *schema.Column, when, options string) *schema.Clause {
	return d.Clause("auto-increment", column.Name, "GENERATED "+when+" AS IDENTITY"+options)
}

// withSequence has a default draw on another sequence.
func withSequence(sql schema.SQL, quoted string) schema.SQL {
	return sql.Rewritten(func(before schema.Token, token *schema.Token, _ schema.Token) {
		if before.Is("nextval") && token.Kind == schema.Group {
			token.Items = lex(quoteReadably(quoted) + "::regclass")
		}
	})
}

// reserveSequence names the one that belongs to a column.
func (d *drafter) reserveSequence(column *schema.Column) schema.Name {
	wanted := cmp.Or(d.OwnName(column.Counter.Sequence.Name), d.Name.Name+"_"+d.Names[column.Name]+"_seq")
	return d.Reserve(schema.Name{Schema: d.Name.Schema, Name: wanted}, d.Name.Name)
}

func setValue(d *schema.Design, name schema.Name, counter *schema.Counter) string {
	if counter.Last == "" {
		return ""
	}
	return "SELECT setval(" + d.QuoteText(d.Quote(name)) + ", " + counter.Last + ")"
}

// setLast keeps the target from giving out a value that the source has given to a row since deleted.
func (d *drafter) setLast(column *schema.Column, name schema.Name) {
	d.addAfter("sequence value", column.Name, setValue(d.Design, name, column.Counter))
	d.addAfter("comment", column.Name, commentOn("SEQUENCE "+d.Quote(name), column.Counter.Comment))
}

// needSequence makes the sequence that a default draws on. Several tables may share one, and so it comes before them all.
func (d *drafter) needSequence(column *schema.Column) schema.Name {
	counter := column.Counter
	name, made := d.Made[counter.Sequence]
	if !made {
		name = d.makeSequence(column)
	}
	if d.Like() {
		d.Made[counter.Sequence] = name
	}
	if counter.Owned {
		d.addAfter("sequence", column.Name, "ALTER SEQUENCE "+d.Quote(name)+" OWNED BY "+d.quoted()+"."+d.ColumnName(column.Name))
	}
	return name
}

// makeSequence takes the target's sequence of the same name if no column owns that, as after an earlier try.
func (d *drafter) makeSequence(column *schema.Column) schema.Name {
	counter := column.Counter
	wanted := d.Mapped(counter.Sequence)
	if counter.Owned {
		wanted.Schema = d.Name.Schema
		wanted.Name = cmp.Or(d.OwnName(wanted.Name), d.Name.Name+"_"+d.Names[column.Name]+"_seq")
	}
	if d.Taken[wanted.Folded()] == "sequence" && wanted == wanted.Folded() {
		return wanted
	}
	d.needSchema(wanted.Schema)
	name := d.Reserve(wanted, d.Name.Name)
	create := "CREATE SEQUENCE " + d.Quote(name)
	if d.Like() {
		create += " AS " + counter.Type + " " + counter.Options
	}
	if last := setValue(d.Design, name, counter); last != "" {
		create += "; " + last
	}
	d.AddObject("sequence", name.Name, withComment(create, "SEQUENCE "+d.Quote(name), counter.Comment))
	return name
}
