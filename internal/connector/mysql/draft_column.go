package mysql

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const (
	// usualKey and longestKey are lengths for text in a key. The second fills the 3,072 bytes that one may have.
	usualKey, longestKey = 255, 768
	// longestVarchar fills the 65,535 bytes of a row, and longestChar is the limit of its type.
	longestVarchar, longestChar = 16383, 255
)

func (d *drafter) column(column *schema.Column) []*schema.Clause {
	line := []*schema.Clause{schema.Required(d.ColumnName(column.Name))}
	if d.Like() {
		line = append(line, d.TypeClause(column, column.Declared, portableType(column)), d.collation(column.Name, column.Collation))
	} else {
		line = append(line, d.TypeClause(column, d.typeOf(column), d.widestType(column)))
	}
	if generated := d.Generated(column, true); generated != nil {
		line = append(line, generated)
	} else {
		line = append(line, d.nullability(column), d.Default(column, wrapDefault(column)))
	}
	if d.Like() && column.OnUpdate != nil {
		line = append(line, d.Clause("on update", column.Name, "ON UPDATE "+column.OnUpdate.String()))
	}
	line = append(line, d.counter(column))
	if column.Comment != "" {
		line = append(line, d.Clause("comment", column.Name, "COMMENT "+d.QuoteText(column.Comment)))
	}
	for i := 0; i < len(column.Attributes) && d.Like(); i++ {
		line = append(line, d.Clause("column option", column.Name, d.Native("column option", column.Name, column.Attributes[i])))
	}
	return line
}

// portableType is for a type that only one of MySQL and MariaDB has.
func portableType(column *schema.Column) string {
	t := column.Type
	t.Native = ""
	return strings.TrimSuffix(Dialect{}.ColumnType(&t), binaryCollation("utf8mb4"))
}

// widestType leaves the collation to the table, unless the source is of MySQL.
func (d *drafter) widestType(column *schema.Column) string {
	if strings.HasPrefix(column.Type.Native, nativePrefix) {
		return Dialect{}.ColumnType(&column.Type)
	}
	return portableType(column)
}

// nullability says NULL of a TIMESTAMP, which some servers would otherwise fill by themselves.
func (d *drafter) nullability(column *schema.Column) *schema.Clause {
	clause := d.NotNull(column)
	if column.Type.Kind == record.Instant && d.Like() {
		clause.SQL, clause.Else = cmp.Or(clause.SQL, "NULL"), "NULL"
	}
	return clause
}

// wrapDefault makes an expression of all but the few defaults that need not be one.
func wrapDefault(column *schema.Column) func(sql string, literal bool) string {
	return func(sql string, literal bool) string {
		kind := column.Type.Kind
		unbounded := kind == record.JSON || kind == record.Text && column.Length() == 0 && column.Labels == nil
		if literal && !unbounded || strings.HasPrefix(sql, "CURRENT_TIMESTAMP") {
			return sql
		}
		return "(" + sql + ")"
	}
}

// canCount reports whether a column is the first of the table's key, and so can be its one auto-increment column.
func (d *drafter) canCount(column *schema.Column) bool {
	key := d.RowKey()
	return column.Type.Kind == record.Int && key != nil && key.Parts[0].Column == column.Name
}

func (d *drafter) counter(column *schema.Column) *schema.Clause {
	switch {
	case column.Counter == nil:
	case d.Like() || d.canCount(column):
		return d.Clause("auto-increment", column.Name, "AUTO_INCREMENT")
	default:
		d.Omit("auto-increment", column.Name, "in MySQL only an integer that is the first column of the key can be one")
	}
	return schema.Required("")
}

// lengthOf returns that of a column of text or bytes in the target, or 0 if it has none. A key must have one.
func (d *drafter) lengthOf(column *schema.Column) int {
	switch length := column.Length(); {
	case length > 0:
		return length
	case !d.Source.InKey(column, schema.PrimaryKey, schema.UniqueKey, schema.ForeignKey), column.Longest > longestKey:
		return 0
	case column.Longest > usualKey:
		return longestKey
	}
	return usualKey
}

// typeOf returns the type that allows just what the source's does, or "" if that is the widest.
func (d *drafter) typeOf(column *schema.Column) string {
	t, length := &column.Type, d.lengthOf(column)
	isPadded := func(label string) bool { return strings.HasSuffix(label, " ") }
	switch {
	case strings.HasPrefix(t.Native, nativePrefix):
		return ""
	case column.Labels != nil && !slices.ContainsFunc(column.Labels, isPadded):
		return "enum" + d.QuotedLabels(column.Labels)
	case t.Kind == record.Text || t.Kind == record.Bytes:
		return d.stringType(column, length)
	case t.Kind == record.Instant:
		d.Omit("time zone", column.Name, fmt.Sprintf("it becomes a datetime, which has the times on the clock of %s", cmp.Or(t.Zone, time.UTC)))
	}
	switch {
	case d.Source.System == "":
	case t.Kind == record.Int && t.Max != 0 && t.Max <= math.MaxInt16:
		return "smallint"
	case t.Kind == record.Int && t.Max != 0 && t.Max <= math.MaxInt32:
		return "int"
	case t.Kind == record.DateTime, t.Kind == record.Instant:
		return fmt.Sprintf("datetime(%d)", t.Scale)
	case t.Kind == record.Time:
		return fmt.Sprintf("time(%d)", t.Scale)
	}
	return ""
}

func (d *drafter) stringType(column *schema.Column, length int) string {
	if length > 0 && column.Length() == 0 {
		d.Omit("length", column.Name, fmt.Sprintf("it is part of a key, and so gets the length %d", length))
	}
	switch {
	case length == 0:
		return ""
	case length > longestVarchar:
		d.Omit("length", column.Name, fmt.Sprintf("a varchar has at most %d characters, so it becomes a longtext", longestVarchar))
		return ""
	case column.Type.Kind == record.Bytes:
		return fmt.Sprintf("varbinary(%d)", length)
	case column.Type.Has(record.Padded) && length <= longestChar:
		return fmt.Sprintf("char(%d)", length)
	}
	return fmt.Sprintf("varchar(%d)", length)
}
