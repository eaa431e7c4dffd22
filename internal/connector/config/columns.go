package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// declaredKinds are the type names of file and stream columns. Jobs declare
// decimals as double, so a double keeps every digit. A date's text decides
// whether it is a date, a time or both.
var declaredKinds = map[record.Kind]string{
	record.Text:     "string varchar char text",
	record.Int:      "long bigint int integer mediumint smallint short tinyint byte id",
	record.Decimal:  "double float real decimal numeric bigdecimal",
	record.Bool:     "bool boolean",
	record.DateTime: "date datetime timestamp time",
	record.Bytes:    "bytes binary varbinary blob",
}

// TypeName returns the name of a declared type, without its size.
func TypeName(n Node) string {
	name, _, _ := strings.Cut(n.Word(), "(")
	return strings.TrimSpace(name)
}

// Kind returns the kind of a declared type.
func Kind(n Node) record.Kind {
	name := TypeName(n)
	for kind, names := range declaredKinds {
		if slices.Contains(strings.Fields(names), name) {
			return kind
		}
	}
	RefuseType(n, "string, long, double, boolean, date or bytes")
	return record.Text
}

var nestedType = regexp.MustCompile(`^(array|map|struct|union|row)`)

// RefuseType fails for a declared type, and says which to use instead.
func RefuseType(n Node, instead string) {
	if nestedType.MatchString(TypeName(n)) {
		n.Fail("the type %q is nested, which is not supported; waybill has flat columns", n.Text())
	} else {
		n.Refuse("the type %q is not supported; use %s", n.Text(), instead)
	}
}

// Constant parses a column's fixed value.
func Constant(n Node, kind record.Kind, format *record.TimeFormat, casts record.CastOptions) record.Value {
	if kind == record.Int {
		casts.DataX = false // the value is part of the job's key, so it is rounded as it always was
	}
	parser := record.NewParser(kind, format, casts)
	value, _, err := parser.Parse([]byte(n.Filled()))
	if err != nil && !UnsetVariable.MatchString(n.Text()) {
		n.Fail("%v", err)
	}
	return value
}

// AllColumns reports whether a column list is ["*"].
func AllColumns(columns []Node) bool {
	if len(columns) != 1 {
		return false
	}
	if columns[0].IsObject() {
		name := columns[0].json.Member("name")
		return name != nil && name.Text == "*"
	}
	return strings.TrimSpace(columns[0].Text()) == "*"
}

// FindColumn returns the index of the column that a job means by a name, in any
// case and quoted or not, or by a number counted from 0.
func FindColumn(names []string, wanted Phrase) (int, error) {
	bare := func(name string) string { return strings.Trim(name, "`\"[]") }
	for _, same := range []func(string) bool{
		func(name string) bool { return name == wanted.Text },
		func(name string) bool { return strings.EqualFold(bare(name), bare(wanted.Text)) },
	} {
		if i := slices.IndexFunc(names, same); i >= 0 && slices.ContainsFunc(names[i+1:], same) {
			return 0, wanted.Place.Errorf("two columns are named %s; give its index instead", wanted.Text)
		} else if i >= 0 {
			return i, nil
		}
	}
	if i, err := strconv.Atoi(wanted.Text); err == nil && i >= 0 && i < len(names) {
		return i, nil
	} else if err == nil {
		return 0, wanted.Place.Errorf("there is no column %d; there are %d, counted from 0", i, len(names))
	}
	return 0, wanted.Place.Errorf("there is no column %s; there are %s (or give an index from 0)",
		wanted.Text, strings.Join(names, ", "))
}

// WidthError says that the two ends have different numbers of columns.
func WidthError(place Place, read, written int) error {
	return place.Errorf("the reader gives %d columns and the writer takes %d; they pair by position", read, written)
}
