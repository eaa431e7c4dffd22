package transform_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/jobfile"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

var null record.Value

func text(s string) record.Value    { return record.TextValue([]byte(s)) }
func decimal(s string) record.Value { return record.Value{Kind: record.Decimal, B: []byte(s)} }

func when(s string) record.Value {
	v, _, _ := record.ParseTime([]byte(s))
	return v
}

// apply passes one row through transformers, and spells the last column or the row's fate.
func apply(t testing.TB, transformers string, columns []record.Column, values ...record.Value) string {
	t.Helper()
	j, err := jobfile.Parse("job", []byte(`{job: {content: [{reader: {name: "txtfilereader", parameter: {path: "x", column: ["*"]}},
		writer: {name: "streamwriter"}, transformer: [`+transformers+`]}]}}`), job.Options{}, new(secret.Scrubber))
	if err == nil {
		err = transform.Check(j)
	}
	var plan *transform.Plan
	if err == nil {
		plan, err = transform.NewPlan(j, columns)
	}
	if _, invalid := errors.AsType[*config.Error](err); invalid {
		return "invalid: " + err.Error()
	} else if err != nil {
		t.Fatal(err)
	}
	batch := record.NewBatch(len(values))
	for _, v := range values {
		batch.Append(v)
	}
	chain, err := plan.Open(t.Context(), accumulator.Tag{}, new(accumulator.Registry))
	if err != nil {
		t.Fatal(err)
	}
	row, err := chain.Apply(batch, 0)
	switch _, rejected := errors.AsType[*transform.RejectionError](err); {
	case errors.Is(err, transform.ErrDrop):
		return "dropped"
	case rejected:
		return "dirty: " + err.Error()
	case err != nil:
		return "failed: " + err.Error()
	}
	if v, _ := row.Value(len(plan.Columns) - 1); v.Kind != record.Null {
		return v.String()
	}
	return "NULL"
}

// matches compares a result whole, or the words after a fate in part.
func matches(got, want string) bool {
	fate, words, found := strings.Cut(want, ": ")
	return got == want || found && strings.HasPrefix(got, fate+": ") && strings.Contains(got, words)
}

func TestDataXTransformers(t *testing.T) {
	for _, c := range []struct {
		name, paras string
		in          record.Value
		want        string
	}{
		{"substr", `"1", "3"`, text("abcdef"), "bcd"},
		{"substr", `4, 9`, text("abcdef"), "ef"},
		{"substr", `6, 1`, text("abcdef"), ""},
		{"substr", `7, 1`, text("abcdef"), "dirty: the start 7 is past the end"},
		{"substr", `2, 3`, text("😀中😀x"), "中😀"},
		{"substr", `0, 1`, text("😀"), "dirty: inside a character"},
		{"substr", `0, 1`, null, "NULL"},
		{"substr", `1, 2`, record.IntValue(-1234), "12"},
		{"substr", `11, 99`, when("2024-01-31 10:00:05.25"), "10:00:05"},
		{"substr", `0, 13`, when("2024-01-31 20:00:00Z"), "2024-02-01 04"},
		{"substr", `-1, 2`, null, "invalid: needs a start from 0"},
		{"substr", `1`, null, "invalid: takes 2 paras (start, length), and has 1"},
		{"replace", `3, 4, "****"`, text("13812345678"), "138****5678"},
		{"replace", `2, 9, "*"`, text("abcd"), "ab*"},
		{"replace", `2, 0, "$1"`, text("ab"), "ab$1"},
		{"replace", `1, 1, ""`, text("aaa"), "aa"},
		{"replace", `3, 1, "*"`, text("ab"), "dirty: past the end"},
		{"replace", `0, 1, "*"`, null, "NULL"},
		{"pad", `"l", 7, "abc"`, text("xy"), "abcabxy"},
		{"pad", `"R", 7, "abc"`, text("xy"), "xyabcab"},
		{"pad", `"l", 3, "0"`, text("abcdef"), "abc"},
		{"pad", `"r", 3, " "`, null, "   "},
		{"pad", `"l", 3, "0"`, text("😀"), "0😀"},
		{"pad", `"l", 3, ""`, null, "invalid: not empty"},
		{"pad", `"m", 3, "0"`, null, "invalid: l or r"},
		{"digest", `"md5", "toLowerCase"`, null, "d41d8cd98f00b204e9800998ecf8427e"},
		{"digest", `"sha1", "toUpperCase"`, text("abc"), "A9993E364706816ABA3E25717850C26C9CD0D89D"},
		{"digest", `"MD5", "toLowerCase"`, null, "invalid: DataX computes SHA-1"},
		{"filter", `">", "9"`, record.IntValue(10), "dropped"},
		{"filter", `">", "9"`, text("10"), "10"},
		{"filter", `">=", "1.50"`, decimal("1.5"), "dropped"},
		{"filter", `"<", "9007199254740993"`, record.IntValue(1 << 53), "dropped"},
		{"filter", `"==", "0.1"`, record.Float32Value(0.1), "dropped"},
		{"filter", `">", "0"`, record.FloatValue(math.NaN()), "NaN"},
		{"filter", `"<=", "x"`, record.IntValue(1), "dirty: compared as a number"},
		{"filter", `"=", "1706630400000"`, when("2024-01-31"), "dropped"},
		{"filter", `"=", "1706659200000"`, when("2024-01-31 00:00:00.0005Z"), "dropped"},
		{"filter", `"<", "2024-01-01"`, when("2024-01-31"), "dirty: milliseconds"},
		{"filter", `"=", "true"`, record.BoolValue(true), "dropped"},
		{"filter", `"<", "～"`, text("😀"), "dropped"},
		{"filter", `"=", "NULL"`, null, "dropped"},
		{"filter", `"=", "null"`, record.IntValue(1), "1"},
		{"filter", `"=", "a"`, null, "NULL"},
		{"filter", `"!=", "a"`, null, "dropped"},
		{"filter", `"!=", "null"`, null, "NULL"},
		{"filter", `"<=", "null"`, null, "NULL"},
		{"filter", `"like", "a.*"`, null, "NULL"},
		{"filter", `"not like", "a.*"`, null, "dropped"},
		{"filter", `"like", "a|b"`, text("ab"), "ab"},
		{"filter", `"like", "a%"`, text("ab"), "ab"},
		{"filter", `"like", "a.*"`, text("a\r"), "a\r"},
		{"filter", `"like", "(?s)a.*"`, text("a\n"), "dropped"},
		{"filter", `"like", "a"`, text("a\n"), "a\n"},
		{"filter", `"NOT LIKE", "[\\u4e00-\\u9fa5]+"`, text("中文"), "中文"},
		{"filter", `"like", "(?!test)\\p{Alpha}+[.]\\d\\Q.*\\E"`, text("ab.1.*"), "dropped"},
		{"filter", `"like", "\\d"`, text("１"), "１"},
		{"filter", `"like", "[a-z&&[^b]]"`, null, "invalid: within another"},
		{"filter", `"like", "a)(b"`, null, "invalid: regular expression"},
		{"filter", `"=", ""`, null, "invalid: not empty"},
		{"filter", `"<>", "1"`, null, "invalid: no operator"},
		{"groovy", ``, null, "invalid: use expr"},
		{"nothing", ``, null, "invalid: this binary has dx_digest"},
	} {
		columns := []record.Column{{Name: "v", Type: record.Type{Kind: c.in.Kind}}}
		if got := apply(t, fmt.Sprintf(`{name: "dx_%s", parameter: {columnIndex: 0, paras: [%s]}}`, c.name, c.paras),
			columns, c.in); !matches(got, c.want) {
			t.Errorf("dx_%s(%s) of %s: got %q, want %q", c.name, c.paras, c.in, got, c.want)
		}
	}
}

var (
	order = []record.Value{
		record.IntValue(7), decimal("19.99"), record.FloatValue(0.5), text(" Ünï "), when("2024-01-31"),
		record.BoolValue(true), null,
	}
	fields = func() (columns []record.Column) {
		for i, name := range strings.Split("id,amount,weight,full name,day,paid,note", ",") {
			columns = append(columns, record.Column{Name: name, Type: record.Type{Kind: order[i].Kind}})
		}
		columns[6].Type.Kind = record.Text
		return columns
	}()
)

func compute(t testing.TB, expression string) string {
	t.Helper()
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(expression)
	return apply(t, `{name: "expr", parameter: {add: "result", value: "`+quoted+`"}}`, fields, order...)
}

func TestExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		"amount * 1.10 + ID":               "28.9890",
		"0.1 + 0.2 == 0.3":                 "true",
		"amount + 0.000000000000000000001": "19.990000000000000000001",
		"id / 2":                           "3.5",
		"700 / id":                         "100",
		"1 / 3":                            "0.3333333333333333333333333333333333",
		"-id % 4":                          "-3",
		"weight * id":                      "3.5",
		"round(amount / 2, 2)":             "10.00",
		"round(-2.5)":                      "-3",
		"round(1250, -2)":                  "1300",
		"round(0.004, 2)":                  "0.00",
		"floor(-amount)":                   "-20",
		"ceil(0.001)":                      "1",
		"int(-2.9) + int('2.7')":           "0",
		"int(day)":                         "invalid: date cannot become",
		"abs(-weight)":                     "0.5",
		"int('12') + number('0.50')":       "12.50",
		"id / (id - 7)":                    "dirty: division by zero",
		"id * 9223372036854775807":         "dirty: out of range",
		"number(column(3))":                "dirty: not a valid",
		"upper(trim(column('full name')))": "ÜNÏ",
		"len(column(3))":                   "5",
		"column(3)[1:-1] + string(id)":     "Ünï7",
		"'abc'[2:1]":                       "",
		"replace('a-b-c', '-', '')":        "abc",
		"column(3) contains 'n' and string(id) matches '^[0-9]$'": "true",
		"day < '2024-01-31 00:00:01'":                             "true",
		"day == '2024-01-31'":                                     "true",
		"paid ? day : '2020-01-01'":                               "2024-01-31",
		"paid == 1":                                               "true",
		"id in [1, 7.0]":                                          "true",
		"note not in ['a', nil]":                                  "false",
		"if id > 7 { 'many' } else { 'few' }":                     "few",
		"paid ? 1 : 2.5":                                          "1",
		"note == nil":                                             "true",
		"note != 'a'":                                             "true",
		"note > 'a'":                                              "NULL",
		"upper(note) + 'x'":                                       "NULL",
		"note ?? 'none'":                                          "none",
		"nil":                                                     "NULL",
		"note > 'a' or paid":                                      "true",
		"note > 'a' and paid":                                     "NULL",
		"not (note > 'a')":                                        "NULL",
		"id == 7 or 1 / (id - 7) > 0":                             "true",
		"amont":                                                   "invalid: there is no column amont; there are id, amount",
		"note * 2":                                                "invalid: expected a number, but got text",
		"id = 7":                                                  "invalid: at character 4",
		"day > 'soon'":                                            "invalid: not a valid date",
		"now()":                                                   "invalid: there is no function now",
		"id > 'x'":                                                "invalid: do not go together",
		"note and paid":                                           "invalid: expected a condition",
		"round()":                                                 "invalid: does not take 0",
		"1 / 0":                                                   "invalid: division by zero",
		"id ** 2":                                                 "invalid: ** is not supported",
		"note.x":                                                  "invalid: not supported",
		strings.Repeat("(", 5000):                                 "invalid: limit of 4096 bytes",
	} {
		if got := compute(t, expression); !matches(got, want) {
			t.Errorf("%.60s: got %q, want %q", expression, got, want)
		}
	}
}

func TestTransformersRunInOrder(t *testing.T) {
	expr := func(keys string) string { return `{name: "expr", parameter: {` + keys + `}},` }
	for transformers, want := range map[string]string{
		expr(`column: "amount", value: "amount * 2"`) + expr(`where: "amount > 39"`) + expr(`columnIndex: 6, value: "amount"`): "39.98",
		expr(`add: "x", value: "id"`) + `{name: "dx_pad", parameter: {columnIndex: 7, paras: ["l", 3, "0"]}}`:                  "007",
		expr(`where: "note > 'a'"`):   "dropped",
		expr(`where: "amount"`):       "invalid: expected a condition",
		expr(`add: "ID", value: "1"`): "invalid: a name that no other column has",
		expr(`filter: "true"`):        "invalid: expr takes",
		`{name: "dx_substr", parameter: {columnIndex: 7, paras: [0, 1]}}`: "invalid: transformer[0].parameter.columnIndex: there is no column 7",
		`{name: "dx_substr", parameter: {paras: [0, 1]}}`:                 "invalid: needs a columnIndex",
		`{transformSql: "select 1"}`:                                      "invalid: use expr",
	} {
		if got := apply(t, transformers, fields, order...); !matches(got, want) {
			t.Errorf("%s: got %q, want %q", transformers, got, want)
		}
	}
}

func TestExpressionsSeeValuesAsSQLDoes(t *testing.T) {
	interval := record.Type{Kind: record.Text, Name: "interval", Traits: record.Rewritten}
	for _, c := range []struct {
		column      record.Type
		in          record.Value
		value, want string
	}{
		{record.Type{Kind: record.Text, Traits: record.Padded}, text("A   "), "v == 'A' and len(v) == 1", "true"},
		{
			record.Type{Kind: record.Instant, Zone: time.UTC}, when("2026-01-02 23:30:00Z"),
			"date(v) == '2026-01-03' and v >= '2026-01-03'", "true",
		},
		{interval, text("10 days"), "v < '2 days'", "invalid: the order of interval"},
		{interval, text("10 days"), "v == '10 days'", "true"},
	} {
		if got := apply(t, `{name: "expr", parameter: {add: "x", value: "`+c.value+`"}}`,
			[]record.Column{{Name: "v", Type: c.column}}, c.in); !matches(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.value, got, c.want)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		"round(amount / 3, 2) in [1.5e3, nil] ? day : note ?? '2024-01-01'", "column(3)[1:] + string(-weight % id)",
		"abs(nil) < floor(int(paid))",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		if strings.TrimSpace(expression) != "" && strings.HasPrefix(compute(t, expression), "failed: ") {
			t.Error(compute(t, expression))
		}
	})
}
