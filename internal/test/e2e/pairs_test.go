package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// A kind of column has a type for PostgreSQL, MySQL and SQLite, and spells the n-th of its values.
// Neighbours differ by as little as the narrowest of those types can hold.
type kind struct {
	types [3]string
	spell func(n int) string
	// narrow, if set, replaces the types in a target.
	narrow [3]string
}

var epoch = time.Date(2024, 11, 3, 4, 59, 0, 0, time.UTC) // an hour before New York's clocks go back

var kinds = []kind{
	{types: [3]string{"boolean", "boolean", "boolean"}, spell: func(n int) string { return strconv.Itoa(n % 2) }},
	{types: [3]string{"bigint", "bigint", "bigint"}, spell: func(n int) string { return strconv.Itoa(1<<62 + n) }},
	{types: [3]string{"float8", "double", "double"}, spell: func(n int) string { return fmt.Sprint(0.5 + float64(n)/(1<<53)) }},
	{types: [3]string{"real", "float", "float"}, spell: func(n int) string { return fmt.Sprint(float64(n) / 8) }},
	{
		types:  [3]string{"numeric(12,4)", "decimal(12,4)", "decimal(12,4)"},
		narrow: [3]string{"numeric(9,2)", "decimal(9,2)", "decimal(9,2)"},
		spell:  func(n int) string { return fmt.Sprintf("-%d.%02d51", n/100, n%100) },
	},
	{types: [3]string{"text", "text", "text"}, spell: func(n int) string {
		return fmt.Sprint(n/4, [...]string{"é📦", "É📦", "É📦 ", "'\n"}[n%4])
	}},
	{
		types:  [3]string{"varchar(9)", "varchar(9)", "text"},
		narrow: [3]string{"char(9)", "char(9)", "text"},
		spell:  func(n int) string { return fmt.Sprint("a", n) },
	},
	{types: [3]string{"bytea", "blob", "blob"}, spell: func(n int) string { return fmt.Sprintf(`\x00ff%04x`, n) }},
	{types: [3]string{"bit(12)", "bit(12)", "text"}, spell: func(n int) string { return fmt.Sprintf("%012b", n) }},
	{types: [3]string{"date", "date", "date"}, spell: func(n int) string { return epoch.AddDate(0, 0, n).Format(time.DateOnly) }},
	{types: [3]string{"time", "time(6)", "time"}, spell: func(n int) string { return fmt.Sprintf("23:59:59.%05d1", n) }},
	{
		types: [3]string{"timestamp", "datetime(6)", "datetime"}, narrow: [3]string{"timestamp(3)", "datetime(3)", "datetime"},
		spell: func(n int) string { return fmt.Sprintf("2024-03-10 02:30:00.%03d499", n%1000) },
	},
	{types: [3]string{"timestamptz", "timestamp NULL", "timestamptz"}, spell: func(n int) string {
		return epoch.Add(time.Duration(n) * time.Hour).In(time.FixedZone("", 19800)).Format(time.DateTime + "-07:00")
	}},
	{types: [3]string{"uuid", "char(36)", "text"}, spell: func(n int) string { return fmt.Sprintf("abcdef01-2345-4789-abcd-%012x", n) }},
	{types: [3]string{"json", "json", "text"}, narrow: [3]string{"jsonb", "json", "text"}, spell: func(n int) string {
		return fmt.Sprintf(`{"b":1.50,  "a": [%d, "é"]}`, n)
	}},
	{types: [3]string{"int[]", "text", "text"}, spell: func(n int) string { return fmt.Sprintf("{%d,NULL}", n) }},
}

// An end is a table, or a CSV file if db is nil, that is filled without waybill.
type end struct {
	*user
	db    *testserver.DB
	name  string
	types []string
	// respelled is set if its JSON is text that came from MySQL, which has its own spelling.
	respelled bool
}

func newEnd(u *user, engine testserver.Engine, name string) *end {
	e := &end{user: u, name: name}
	if engine == nil {
		return e
	}
	e.db = engine(u.t)
	columns := []string{"id int"}
	for i, k := range kinds {
		if name == "t" && k.narrow[0] != "" {
			k.types = k.narrow
		}
		e.types = append(e.types, k.types[slices.Index([]testserver.System{testserver.PostgreSQLSystem, testserver.MySQLSystem, testserver.SQLiteSystem}, e.db.System)])
		columns = append(columns, fmt.Sprintf("c%d %s", i, e.types[i]))
	}
	e.db.Exec("CREATE TABLE " + name + " (" + strings.Join(columns, ", ") + ")")
	return e
}

// literal spells the n-th value of a column for this end. A negative n is NULL.
func (e *end) literal(column, n int) string {
	if n < 0 {
		return map[bool]string{false: "NULL"}[e.db == nil]
	}
	text := kinds[column].spell(n)
	if e.respelled && kinds[column].types[0] == "json" {
		text = fmt.Sprintf(`{"a": [%d, "é"], "b": 1.5}`, n)
	}
	if e.db == nil {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	switch e.types[column] {
	case "blob":
		return "x'" + text[2:] + "'"
	case "bit(12)":
		return "b'" + text + "'"
	case "uuid":
		text = strings.ToUpper(text)
	case "timestamp NULL":
		text = epoch.Add(time.Duration(n) * time.Hour).Format(time.DateTime)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// fill takes rows of an id and then the number of each value.
func (e *end) fill(rows [][]int) {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strconv.Itoa(row[0])
		for column, n := range row[1:] {
			lines[i] += "," + e.literal(column, n)
		}
	}
	if e.db == nil {
		e.write(e.name+"/part", strings.Join(lines, "\n")+"\n")
	} else {
		e.db.Exec("DELETE FROM "+e.name, "INSERT INTO "+e.name+" VALUES ("+strings.Join(lines, "), (")+")")
	}
}

// A table is copied into twice: by waybill, and by plain SQL, so that its server rounds, pads and normalizes in its own way.
func TestAFaithfulCopyIsNeverFlaggedAndAnyFaultAlwaysIs(t *testing.T) {
	t.Parallel()
	engines := []testserver.Engine{testserver.PostgreSQL, testserver.MySQL, testserver.SQLite, nil}
	names := []string{"postgresql", "mysql", "sqlite", "file"}
	for pair := range len(engines) * len(engines) {
		if !fullSize && (pair/4+pair%4)%2 == 0 {
			continue // each connector is still the source of two others, and the target of two
		}
		t.Run(names[pair/4]+" to "+names[pair%4], func(t *testing.T) {
			u, random := parallelUser(t), rand.New(rand.NewPCG(5, uint64(pair)))
			source, target := newEnd(u, engines[pair/4], "s"), newEnd(u, engines[pair%4], "t")
			reader, writer := fromFile("s", "", `nullFormat: ""`), intoCSV(`path: "t"`)
			if source.db != nil {
				reader = from(source.db, "s")
			}
			if target.db != nil {
				writer = into(target.db, "t", `preSql: "DELETE FROM t"`)
			}
			target.respelled = names[pair/4] == "mysql" && names[pair%4] == "sqlite" && !testserver.IsMariaDB()
			file := u.job(reader, writer)
			for range scaled(1, 10) {
				tryFaults(u, random, source, target, file)
			}
		})
	}
}

// shifted gives each id the values of the next row.
func shifted(rows [][]int) (moved [][]int) {
	for id := range rows {
		moved = append(moved, append([]int{id}, rows[(id+1)%len(rows)][1:]...))
	}
	return moved
}

func tryFaults(u *user, random *rand.Rand, source, target *end, file string) {
	rows := make([][]int, 20)
	for id := range rows {
		rows[id] = []int{id}
		for range kinds {
			rows[id] = append(rows[id], random.IntN(1100)-100)
		}
	}
	source.fill(rows)
	if target.db != nil {
		target.fill(rows)
		u.verify(report.Verified, file)
	}
	u.run(file).verified(len(rows))
	equal(u.t, "unverified columns", len(u.verify(report.Verified, file).UnverifiedColumns), 0)

	// A fault in the target is the same as its opposite in the source.
	found := func(spoiled [][]int) string {
		source.fill(spoiled)
		return u.differences(file, "--key", map[bool]string{true: "index 0", false: "id"}[source.db == nil && target.db == nil])
	}
	for column := range kinds {
		id, spoiled := random.IntN(len(rows)), slices.Clone(rows)
		spoiled[id] = slices.Clone(rows[id])
		if n := &spoiled[id][column+1]; *n >= 0 && random.IntN(4) == 0 {
			*n = -1
		} else {
			*n = max(*n+1, 0)
		}
		if got := strings.ReplaceAll(found(spoiled), `"`, ""); !strings.HasPrefix(got, fmt.Sprintf("changed [%d] ", id)) ||
			strings.ContainsAny(got, ",;") {
			u.t.Errorf("with row %d changed in %s, the differences are %q", id, kinds[column].types[0], got)
		}
	}
	if target.db != nil {
		for _, other := range [][][]int{shifted(rows), rows} {
			source.fill(other)
			u.comparing("diff", file, "--key", "id", "--repair").exits(0)
		}
	}
	id := random.IntN(len(rows))
	equal(u.t, "a dropped row",
		strings.ReplaceAll(found(append(slices.Clone(rows), append([]int{99}, rows[id][1:]...))), `"`, ""), "missing [99]")
	equal(u.t, "a row once too few", strings.ReplaceAll(found(append(slices.Clone(rows), rows[id])), `"`, ""),
		fmt.Sprintf("missing [%d]", id))
	source.fill(append(slices.Clone(rows), rows[id]))
	u.run(file).exits(0)
	equal(u.t, "a doubled row", strings.ReplaceAll(found(rows), `"`, ""), fmt.Sprintf("extra [%d]", id))
}
