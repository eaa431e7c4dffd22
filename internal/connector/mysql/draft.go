package mysql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var spelling = &schema.Spelling{
	System:     schema.MySQL,
	QuoteName:  Dialect{}.QuoteName,
	QuoteText:  func(text string) string { return string(appendQuoted(nil, []byte(text))) },
	Length:     "char_length",
	Concat:     func(parts []string) string { return "concat(" + strings.Join(parts, ", ") + ")" },
	Now:        presentTime,
	RandomUUID: "uuid()",
}

// Spelling implements [sqldb.Dialect].
func (Dialect) Spelling() *schema.Spelling { return spelling }

func presentTime(t *record.Type) string {
	return cmp.Or(map[record.Kind]string{record.Date: "curdate()", record.Time: "curtime()"}[t.Kind],
		fmt.Sprintf("CURRENT_TIMESTAMP(%d)", t.Scale))
}

// outOfRoom has the error numbers of a full disk or memory, a failure of the storage engine, and a statement that was stopped.
var outOfRoom = []uint16{3, 1021, 1030, 1034, 1037, 1038, 1041, 1114, 1290, 1317, 1878, 1969, 3024}

// Unfit implements [sqldb.Dialect].
func (Dialect) Unfit(err error) bool {
	return errorNumber(err) != 0 && !slices.Contains(outOfRoom, errorNumber(err))
}

// A drafter fills in the draft of one table.
type drafter struct {
	*schema.Draft
	version version
}

func (c *conn) DraftColumn(d *schema.Draft, column *schema.Column) []*schema.Clause {
	line := (&drafter{d, c.version}).column(column)
	if !d.Like() && column.Type.Kind == record.Text { // the table's own character set may hold less
		line = slices.Insert(line, 2, d.Clause("collation", column.Name, strings.TrimSpace(binaryCollation("utf8mb4"))))
	}
	return line
}

func (c *conn) DraftTable(draft *schema.Draft) {
	d := &drafter{draft, c.version}
	d.OmitUnlike()
	for _, column := range d.Columns() {
		d.Lines = append(d.Lines, d.column(column))
	}
	for i := range d.Source.Constraints {
		d.constraint(&d.Source.Constraints[i])
	}
	if d.Source.Comment != "" {
		d.Options = append(d.Options, d.Clause("comment", "", "COMMENT="+d.QuoteText(d.Source.Comment)))
	}
	d.Options = append(d.Options, schema.Required("ENGINE=InnoDB"))
	if d.Like() {
		d.keepOptions()
	} else {
		d.chooseOptions()
	}
}

func (d *drafter) keepOptions() {
	for _, option := range d.Source.Options {
		switch value := option.At(len(option) - 1).Text; {
		case option.Starts("engine") && !strings.EqualFold(value, "InnoDB"):
			d.Omit("table option", "", "it has ENGINE=InnoDB in place of "+value+", so that its writes can be rolled back")
		case option.Starts("engine"):
		case option.Starts("collate"):
			d.Options = append(d.Options, d.collation("", option.String()))
		default:
			d.Options = append(d.Options, d.Clause("table option", "", d.Native("table option", "", option)))
		}
	}
}

var collationName = regexp.MustCompile(`(COLLATE[ =][[:alnum:]]+)_\w+`)

// collation falls back on one that keeps distinct keys apart.
func (d *drafter) collation(column, sql string) *schema.Clause {
	clause := d.Clause("collation", column, sql)
	clause.Else = collationName.ReplaceAllString(sql, "${1}_bin")
	return clause
}

// chooseOptions has text compared byte by byte, as the other systems do, and with its last spaces if the server can.
func (d *drafter) chooseOptions() {
	exact := "utf8mb4_bin"
	switch {
	case d.version.mariaDB && d.version.atLeast(10, 2):
		exact = "utf8mb4_nopad_bin"
	case d.version.atLeast(8, 0) && !d.version.mariaDB:
		exact = "utf8mb4_0900_bin"
	}
	d.Options = append(d.Options, schema.Required("DEFAULT CHARSET=utf8mb4"), d.collation("", "COLLATE="+exact))
	for _, column := range d.Columns() {
		if column.Counter == nil || !d.canCount(column) {
			continue
		}
		if last, err := strconv.ParseUint(column.Counter.Last, 10, 63); err == nil {
			d.Options = append(d.Options, d.Clause("sequence value", column.Name, fmt.Sprint("AUTO_INCREMENT=", last+1)))
		}
	}
}

func (d *drafter) constraint(c *schema.Constraint) {
	switch {
	case c.Kind == schema.ForeignKey:
		if step, link := d.AddForeignKey(c, d.ReserveFor(c)); step != nil {
			step.Probe = link.Orphans()
		}
	case c.Kind == schema.Check && !d.Like() && d.Source.ChangesByAction(c.Condition):
		d.Omit(string(c.Kind), c.Label(), "MySQL allows no check on a column that the action of a foreign key changes")
	case c.Kind == schema.Check && (d.version.mariaDB || c.Name == ""):
		d.AddLine(c, d.Named(c.Name, d.Check(c)))
	case c.Kind == schema.Check && !d.version.atLeast(8, 0):
		d.Omit(string(c.Kind), c.Label(), "MySQL before 8.0 ignores checks")
	case c.Kind == schema.Check:
		d.AddLine(c, d.Named(d.ReserveFor(c), d.Check(c)))
	case c.Kind == schema.Other && !d.Like():
		d.OmitForeign(string(c.Kind), c.Label(), c.Body.String())
	case d.FromStart(c) || c.Kind == schema.Other || d.keysCounter(c):
		d.AddLine(c, d.index(c))
	default:
		if sql := d.index(c); sql != "" {
			d.AddStep(c, cmp.Or(c.Name, c.Label()), "ALTER TABLE "+d.Quote(d.Name)+" ADD "+sql)
		}
	}
}

// keysCounter reports whether an index is needed from the start, as an auto-increment column must lead one.
func (d *drafter) keysCounter(c *schema.Constraint) bool {
	leads := func(c *schema.Constraint) bool {
		column := d.Source.Column(c.Parts[0].Column)
		return column != nil && column.Counter != nil
	}
	key := d.RowKey()
	return d.Like() && leads(c) && (key == nil || !leads(key))
}

// prefixLength is the most characters that every row format can index.
const prefixLength = 191

// index spells a key or an index as CREATE TABLE has it.
func (d *drafter) index(c *schema.Constraint) string {
	switch {
	case d.Like() && c.Body != nil:
		return d.Native(string(c.Kind), c.Label(), c.Body)
	case c.Condition != nil:
		d.OmitForeign(string(c.Kind), c.Label(), "an index with WHERE "+c.Condition.String())
		return ""
	}
	parts := d.Parts(c, func(part schema.Part, name string) string {
		column := d.Source.Column(part.Column)
		isString := column.Type.Kind == record.Text && column.Labels == nil || column.Type.Kind == record.Bytes
		if length := d.lengthOf(column); c.Kind == schema.Index && isString && (length == 0 || length > longestKey) {
			return fmt.Sprintf("%s(%d)", name, prefixLength)
		}
		return name
	})
	switch {
	case parts == "":
		return ""
	case c.Kind == schema.PrimaryKey:
		return "PRIMARY KEY " + parts
	case c.Kind == schema.UniqueKey:
		return "UNIQUE KEY " + d.QuoteName(c.Label()) + " " + parts
	}
	return "KEY " + d.QuoteName(c.Label()) + " " + parts
}
