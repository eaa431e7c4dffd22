package job

import (
	"regexp"
	"slices"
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

func typeName(n node) string {
	name, _, _ := strings.Cut(n.word(), "(")
	return strings.TrimSpace(name)
}

func declaredKind(n node) record.Kind {
	name := typeName(n)
	for kind, names := range declaredKinds {
		if slices.Contains(strings.Fields(names), name) {
			return kind
		}
	}
	refuseType(n, "string, long, double, boolean, date or bytes")
	return record.Text
}

var nestedType = regexp.MustCompile(`^(array|map|struct|union|row)`)

func refuseType(n node, instead string) {
	if nestedType.MatchString(typeName(n)) {
		n.fail("the type %q is nested, which is not supported; waybill has flat columns", n.text())
	} else {
		n.refuse("the type %q is not supported; use %s", n.text(), instead)
	}
}

// constant parses a column's fixed value.
func constant(n node, kind record.Kind, format *record.TimeFormat, casts record.CastOptions) record.Value {
	if kind == record.Int {
		casts.DataX = false // the value is part of the job's key, so it is rounded as it always was
	}
	parser := record.NewParser(kind, format, casts)
	value, _, err := parser.Parse([]byte(n.filled()))
	if err != nil && !unsetVariable.MatchString(n.text()) {
		n.fail("%v", err)
	}
	return value
}
