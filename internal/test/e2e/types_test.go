package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// typed is a column type and literals for it.
type typed struct{ name, first, second string }

// fill makes the tables s, with two rows and one of NULLs, and t, empty.
func fill(db *testserver.DB, types []typed) {
	columns, first, second := []string{"id int"}, []string{"1"}, []string{"2"}
	for i, c := range types {
		columns, first, second = append(columns, fmt.Sprintf("c%d %s", i, c.name)), append(first, c.first), append(second, c.second)
	}
	db.Exec("CREATE TABLE s ("+strings.Join(columns, ", ")+")", "CREATE TABLE t ("+strings.Join(columns, ", ")+")",
		"INSERT INTO s VALUES ("+strings.Join(first, ", ")+")", "INSERT INTO s VALUES ("+strings.Join(second, ", ")+")",
		"INSERT INTO s (id) VALUES (3)")
}

// roundTrips copies s to t directly, through a query, through CSV and through
// other databases. Each time the server itself must find the two equal.
func roundTrips(u *user, db *testserver.DB, compare string, others ...*testserver.DB) (direct *outcome) {
	u.t.Helper()
	want := db.Rows(fmt.Sprintf(compare, "s"))
	back := func(reader, url string, keys ...string) *outcome {
		u.t.Helper()
		o := u.run(u.job(reader, intoURL(db, url, "t", append(keys, `preSql: "DELETE FROM t"`)...))).verified(3).altered(0)
		for i, got := range db.Rows(fmt.Sprintf(compare, "t")) {
			if got != want[i] {
				u.t.Errorf("by way of %.60q\n got %q\nwant %q", reader, got, want[i])
			}
		}
		return o
	}
	direct = back(from(db, "s"), "")
	back(fromQuery(db, "SELECT * FROM s"), db.URL("allowLoadLocalInfile=false"), `writeMode: "insert ignore"`)
	u.run(u.job(from(db, "s"), intoCSV())).verified(3).altered(0)
	back(fromFile("out", "", `nullFormat: ""`), "")
	for _, other := range others {
		u.copy(db.Login(), other.Login(), "--table", "s").verified(3).altered(0)
		back(from(other, "s"), "")
	}
	return direct
}

var postgresTypes = []typed{
	{"smallint", "-32768", "32767"}, {"bigint", "-9223372036854775808", "0"}, {"oid", "4294967295", "0"},
	{"real", "0.1", "'NaN'"}, {"float8", "'-Infinity'", "5e-324"},
	{"numeric", "'NaN'", "-123456789012345678901234567890.000100"},
	{"numeric(6,3)", "0", "-0.001"}, {"boolean", "true", "false"},
	{"char(4)", "'ab'", "''"}, {"varchar(3)", "'中文 '", "''"}, {"name", "'n'", "''"}, {"bytea", `'\x00ff'`, "''"},
	{"date", "'0044-03-15 BC'", "'infinity'"}, {"time", "'24:00:00'", "'00:00:00.000001'"},
	{"timestamp", "'-infinity'", "'12000-01-01 00:00:00.5'"},
	{"timestamptz(3)", "'1883-01-01 00:00:00.001Z'", "'infinity'"},
	{"uuid", "md5('a')::uuid", "md5('b')::uuid"}, {"json", `'{"a": 1,  "a": 2}'`, "'null'"},
	{"jsonb", `'{"bb": 1.50, "a": [1e3]}'`, `'"\u00e9"'`},
	{"bit(3)", "'101'", "'000'"}, {"varbit", "'0000000011'", "'1'"}, {"mood", "'sad'", "'o k'"},
	{"positive", "1.25", "2"},
}

var postgresTextTypes = []typed{
	{"int[]", "'{{1,NULL},{3,4}}'", "'[0:1]={5,6}'"}, {"text[]", `'{"a,b","",NULL,"NULL","q\"\\"}'`, "'{}'"},
	{"timestamptz[]", "'{2024-01-01 00:00:00.5Z,infinity}'", "'{1800-01-01 00:00Z}'"}, {"float8[]", "'{1e100,NaN,0.1}'", "'{-0}'"},
	{"bytea[]", `'{"\\x00ff",abc}'`, "'{}'"}, {"boolean[]", "'{t,f}'", "'{}'"}, {"numeric(4,1)[]", "'{1,2.5}'", "'{}'"},
	{"mood[]", `'{sad,"o k"}'`, "'{}'"}, {"jsonb[]", `ARRAY['{"a": "b"}'::jsonb]`, "'{}'"}, {"char(3)[]", "'{a}'", "'{}'"},
	{"interval", "'1 year -2 days 03:04:05.6'", "'0'"}, {"timetz", "'10:00+05:30'", "'00:00Z'"}, {"money", "12.34", "-1000"},
	{"inet", "'192.0.2.1'", "'2001:db8::/32'"}, {"inet[]", "'{192.0.2.1}'", "'{}'"}, {"macaddr", "'08:00:2b:01:02:03'", "'000000000000'"},
	{"int4range", "'[1,5]'", "'empty'"}, {"point", "'(1.5,2)'", "'(0,0)'"}, {"box[]", "'{(1,1),(0,0);(2,2),(1,1)}'", "'{}'"},
	{"tsvector", "'a fat cat'", "'x'"}, {"xml", "'<a>b</a>'", "'c'"}, {"pair", "'(1,)'", "'(,)'"}, {`"char"`, "'x'", "'y'"},
}

// postgresOwnTypes creates those of the types that are not built in.
var postgresOwnTypes = []string{
	"CREATE TYPE mood AS ENUM ('sad', 'o k')", "CREATE TYPE pair AS (a int, b text)", "CREATE DOMAIN positive AS numeric(5,2) CHECK (VALUE > 0)",
}

func TestEveryPostgreSQLType(t *testing.T) {
	t.Parallel()
	for name, types := range map[string][]typed{"binary": postgresTypes, "text": slices.Concat(postgresTypes, postgresTextTypes)} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			db := testserver.PostgreSQL(t).Exec(postgresOwnTypes...)
			fill(db, types)
			o := roundTrips(u, db, "SELECT r::text FROM %s r ORDER BY id", testserver.PostgreSQL(t))
			equal(t, "unverified columns", len(o.UnverifiedColumns), map[string]int{"text": 2}[name]) // xml and pair
		})
	}
}

func mysqlTypes() []typed {
	types := []typed{
		{"tinyint", "-128", "127"}, {"smallint unsigned", "65535", "0"}, {"mediumint", "-8388608", "1"},
		{"int(6) zerofill", "4294967295", "12"},
		{"bigint unsigned", "18446744073709551615", "0"},
		{"decimal(65,30)", "-0.000000000000000000000000000001", "1e34"},
		{"decimal(6,2) zerofill", "1.5", "0"}, {"float", "1.2345678", "-1e-30"},
		{"double", "0.30000000000000004", "1e300"},
		{"bit(1)", "1", "0"}, {"bit(64)", "18446744073709551615", "1"}, {"year", "1901", "2155"},
		{"char(4)", "'ab'", "''"}, {"varchar(3) CHARACTER SET gbk", "'中文 '", "''"},
		{"tinytext CHARACTER SET latin1", "repeat('é', 255)", "'€'"},
		{"binary(3)", "x'00ff00'", "'abc'"}, {"blob", "x'5c4e000a09'", "''"},
		{"date", "'1000-01-01'", "'9999-12-31'"}, {"time(3)", "'23:59:58.999'", "'00:00:00'"},
		{"datetime(6)", "'1000-01-01 00:00:00.000001'", "'9999-12-31 23:59:59'"},
		{"timestamp(2) NULL", "'2024-11-03 04:30:00.25'", "'2024-03-10 07:00:00'"},
		{`enum('2', '1', 'it''s, \\ok')`, "'1'", `'it''s, \\ok'`}, {"set('b', 'a')", "'a,b'", "''"},
		{"json", `'{"a": [1, 2.5, "é"]}'`, "'null'"},
		{"point", "ST_GeomFromText('POINT(1 2)')", "ST_GeomFromText('POINT(0 0)')"},
	}
	if testserver.IsMariaDB() {
		types = append(types, typed{"uuid", "'123e4567-e89b-12d3-a456-426614174000'", "uuid()"}, typed{"inet6", "'2001:db8::1'", "'::'"})
	}
	return types
}

func TestEveryMySQLType(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t)
	fill(db, mysqlTypes())
	o := roundTrips(u, db, "SELECT *, c7 + 0e0 FROM %s ORDER BY id", testserver.MySQL(t), testserver.PostgreSQL(t), testserver.SQLite(t))
	equal(t, "unverified columns", len(o.UnverifiedColumns), 0)

	db.Exec("CREATE TABLE long_times (v time, y year)", "INSERT INTO long_times VALUES ('-838:59:59', 0)",
		"CREATE TABLE again LIKE long_times")
	u.run(u.job(from(db, "long_times"), into(db, "again"))).verified(1)
	db.Want("SELECT v, y + 0 FROM again", "-838:59:59|0")
}

func TestSQLiteKeepsWhateverAColumnHolds(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	fill(db, []typed{
		{"INTEGER", "'not a number'", "1.5"}, {"DATETIME", "1700000000", "'2024-01-01T10:00:00Z'"}, {"DATE", "'2024-01-01'", "'soon'"},
		{"BOOLEAN", "2", "1"}, {"DECIMAL(5,2)", "1.23456", "7"}, {"", "x'00'", "'01'"}, {"REAL", "9e999", "1"}, {"BLOB", "'text'", "x''"},
	})
	u.run(u.job(from(db, "s"), into(db, "t"))).verified(3).altered(0)
	quoted := "SELECT quote(c0), quote(c1), quote(c2), quote(c3), quote(c4), quote(c5), quote(c6), quote(c7) FROM "
	db.Want(quoted+"t", db.Rows(quoted+"s")...)

	db.Exec("CREATE TABLE numeric_affinity (v STRING)")
	u.run(u.job(fromFile(u.write("in.csv", "12\n01234\nabc\n"), ""), into(db, "numeric_affinity"))).is(report.Verified, 3, 2, 1).
		because("01234")
}

func TestArraysAndJSONCross(t *testing.T) {
	u := parallelUser(t)
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE t (a int[], b text[])", `INSERT INTO t VALUES ('{1,NULL}', '{"x y",2}')`)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (a json, b json)")
	u.run(u.job(from(pg, "t"), into(my, "t"))).verified(1)
	my.Want("SELECT json_extract(a, '$[0]'), json_extract(b, '$[1]') FROM t", `1|"2"`)
	u.run(u.job(from(my, "t"), into(pg, "t", `preSql: "TRUNCATE t"`))).verified(1)
	pg.Want("SELECT a::text, b::text FROM t", `{1,NULL}|{"x y",2}`)
}

func TestAColumnThatCannotBePredictedIsNamed(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int, wait interval)")
	o := u.run(u.job(fromFile(u.write("in.csv", "1,90 min\n2,soon\n"), ""), into(db, "t"))).is(report.Verified, 2, 1, 1).
		because("column wait")
	equal(t, "unverified columns", strings.Join(o.UnverifiedColumns, ","), "wait")
	db.Want("SELECT wait::text FROM t", "01:30:00")
}

func TestColumnsThatTheTargetFills(t *testing.T) {
	u := parallelUser(t)
	for db, key := range map[*testserver.DB]string{
		testserver.MySQL(t):  "int PRIMARY KEY AUTO_INCREMENT",
		testserver.SQLite(t): "INTEGER PRIMARY KEY",
	} {
		db.Exec("CREATE TABLE t (id " + key + ", v int, twice int GENERATED ALWAYS AS (v * 2) STORED)")
		u.run(u.job(fromFile(u.write("in.csv", "0,1\n5,2\n"), ""), into(db, "t"))).verified(2)
		db.Want("SELECT * FROM t", "0|1|2", "5|2|4")
		u.run(u.job(fromFile(u.write("in.csv", ",1,9\n"), ""), into(db, "t", `preSql: "DELETE FROM t"`))).
			is(report.Balanced, 1, 1, 0).altered(1).exits(0, "chose some values in id", "computes its column twice")
	}
}

func TestDoublesInJSONRaiseNoFalseAlarm(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t).Exec("CREATE TABLE t (v json)")
	var lines strings.Builder
	for i := 1; i <= 2000; i++ {
		fmt.Fprintf(&lines, "[%v]\n", float64(i*i*i)/7e3)
	}
	o := u.run(u.job(fromFile(u.write("in.csv", lines.String()), ""), into(db, "t"))).exits(0)
	equal(t, "rows written", o.NumWrites, 2000)
	equal(t, "the column is named if not verified", len(o.UnverifiedColumns) == 1, o.Verdict == report.Balanced)
}
