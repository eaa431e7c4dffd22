package schema

import (
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Question is one that only a table's rows can answer, and on which it depends whether its copy can be as strict.
type Question struct {
	// SQL is an aggregate that gives a whole number, or NULL for 0.
	SQL string
	// Answer changes the table. It is given [Unknown] if the rows could not be asked.
	Answer func(n int)
}

// Unknown is the answer that assumes the worst.
const Unknown = math.MaxInt32

// Questions returns those for a copy into a system. own is the table's own spelling.
func (t *Table) Questions(own *Spelling, target System) (questions []Question) {
	whether := func(condition string, then func()) {
		questions = append(questions, Question{"MAX(" + condition + ")", func(n int) {
			if n != 0 {
				then()
			}
		}})
	}
	foreign := target != t.System
	for i := range t.Columns {
		column := &t.Columns[i]
		name, kind := own.QuoteName(column.Name), column.Type.Kind
		primary := t.InKey(column, PrimaryKey)
		switch {
		case t.System == MySQL && column.NotNull && kind.Temporal() && kind != record.Time && !primary:
			whether(name+" = 0", func() {
				column.NotNull = false
				t.Omit("not null", column.Name, "the column may have zero dates, which arrive as NULL")
			})
		case t.System == MySQL && column.Labels != nil && foreign:
			whether(name+" = 0", func() {
				column.Labels = nil
				t.Omit("enum", column.Name, "the column may have values that are none of its labels, so it becomes text")
			})
		case t.System == SQLite && kind == record.Decimal && column.Type.Precision > column.Type.Scale && foreign:
			declared := &column.Type
			declared.Traits &^= record.Dynamic
			whether(fmt.Sprintf("abs(%[1]s) >= 1e%[2]d OR round(%[1]s, %[3]d) <> %[1]s",
				name, declared.Precision-declared.Scale, declared.Scale), func() {
				declared.Traits |= record.Dynamic
				t.Omit("precision", column.Name, "the source may have values that do not fit "+column.Declared)
			})
		case t.System == SQLite && primary && !column.NotNull && foreign:
			whether(name+" IS NULL", func() { t.dropPrimaryKey("it may hold NULL, which only SQLite allows") })
		}

		unbounded := kind == record.Text && column.Type.Length == 0 || kind == record.Bytes
		keyInMySQL := target == MySQL && unbounded && t.InKey(column, PrimaryKey, UniqueKey, ForeignKey)
		if foreign && column.Labels == nil && !column.Type.Has(record.Rewritten) && (keyInMySQL || column.unenforcedLength() > 0) {
			questions = append(questions, Question{"MAX(length(" + name + "))", func(n int) { column.Longest = n }})
		}
	}

	for i := range t.Constraints {
		check := &t.Constraints[i]
		if check.Kind != Check || t.System != MySQL || !foreign {
			continue
		}
		exact := &translator{from: t, to: own, column: func(c *Column) string {
			if c.Type.Kind == record.Text {
				return "(CONVERT(" + own.QuoteName(c.Name) + " USING utf8mb4) COLLATE utf8mb4_bin)"
			}
			return own.QuoteName(c.Name)
		}}
		if condition := exact.whole(check.Condition); exact.comparesText && !exact.failed {
			whether("NOT ("+condition.sql+")", func() { check.Unproven = true })
		}
	}
	return questions
}

func (t *Table) dropPrimaryKey(reason string) {
	for i := range t.Constraints {
		if key := &t.Constraints[i]; key.Kind == PrimaryKey {
			key.Kind = UniqueKey
			t.Omit(string(PrimaryKey), key.Name, reason+", so it becomes a unique key")
		}
	}
}

var declaredLength = regexp.MustCompile(`(?i)char\w*(?: varying)?\s*\(\s*(\d{1,7})\s*\)`)

// unenforcedLength returns the length that a column of SQLite declares, or 0.
func (c *Column) unenforcedLength() int {
	match := declaredLength.FindStringSubmatch(c.Declared)
	if match == nil || !c.Type.Has(record.Dynamic) {
		return 0
	}
	length, _ := strconv.Atoi(match[1]) // it has few enough digits
	return length
}

// Length returns the most characters that a column of text is declared to hold and does hold, or 0.
func (c *Column) Length() int {
	switch declared := c.unenforcedLength(); {
	case c.Type.Kind != record.Text:
		return 0
	case declared >= c.Longest && declared > 0:
		return declared
	case declaredLength.MatchString(c.Type.Name):
		return c.Type.Length
	}
	return 0
}
