package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// total returns an accumulator as text.
func (o *outcome) total(name string) string { return strings.Trim(string(o.Accumulators[name]), `"`) }

// near checks a value against a query's, to within a share of it.
func near(t *testing.T, db *testserver.DB, query, value string, share float64) {
	t.Helper()
	got, err := strconv.ParseFloat(value, 64)
	if want, _ := strconv.ParseFloat(db.Rows(query)[0], 64); err != nil || math.Abs(got-want) > share*math.Abs(want) {
		t.Errorf("%s gives %v, and the total is %s", query, want, value)
	}
}

// benchOrders fills the table that the peers were measured on if its script lies beside
// the repository, and otherwise the project's own of the same shape.
func benchOrders(u *user, rows int) *testserver.DB {
	script, err := os.ReadFile("../../../../shared/bench/orders.postgres.sql")
	if err != nil {
		return newChain(u, rows).my
	}
	lines := slices.DeleteFunc(strings.Split(string(script), "\n"), func(line string) bool {
		return strings.HasPrefix(strings.TrimSpace(line), `\`) || strings.HasPrefix(line, "VACUUM")
	})
	return testserver.PostgreSQL(u.t).Exec(strings.ReplaceAll(strings.Join(lines, "\n"), ":rows", strconv.Itoa(rows)))
}

func TestControlTotalsEqualTheDatabasesOwn(t *testing.T) {
	u, rows := parallelUser(t), scaled(20_000, 1_000_000)
	source := benchOrders(u, rows)
	exact := map[string]string{
		"sum amount":        "sum(amount)",
		"sum customer_id":   "sum(customer_id)",
		"min amount":        "min(amount)",
		"max id":            "max(id)",
		"max weight_kg":     "max(weight_kg)",
		"min status":        "min(status)",
		"max ship_date":     "concat(max(ship_date), '')",
		"nulls note":        "count(*) - count(note)",
		"distinct quantity": "count(DISTINCT quantity)",
	}
	names := append(slices.Collect(maps.Keys(exact)), "avg amount", "avg quantity", "sum weight_kg",
		"distinct customer_id", "quantiles amount", "histogram status")
	for _, open := range []testserver.Engine{testserver.PostgreSQL, testserver.MySQL} {
		// The cast rounds the amounts and refuses some rows, and the server refuses others.
		target := open(t)
		columns := fmt.Sprintf(ordersColumns, map[testserver.System]string{testserver.PostgreSQLSystem: "timestamp", testserver.MySQLSystem: "datetime(6)"}[target.System])
		target.Exec("CREATE TABLE orders "+strings.Replace(columns, "decimal(12,2)", "decimal(12,1)", 1),
			"ALTER TABLE orders ADD CHECK (id % 4999 <> 0)")
		spoil := `{name: "expr", parameter: {column: "quantity", value: "id % 5003 == 0 ? nil : quantity"}}`
		dirty := rows/4999 + rows/5003
		o := u.run(u.job(transformed(from(source, "orders"), spoil), into(target, "orders"), channels(4),
			"errorLimit: {record: 1000}", totals(names...)),
			"--report-path", "report.json").is(report.Verified, rows, rows-dirty, dirty)

		for name, aggregate := range exact {
			if name == "max weight_kg" { // servers spell a double in their own ways
				near(t, target, "SELECT "+aggregate+" FROM orders", o.total(name), 0)
				continue
			}
			target.Want("SELECT "+aggregate+" FROM orders", o.total(name))
		}
		near(t, target, "SELECT avg(amount) FROM orders", o.total("avg amount"), 1e-7)
		near(t, target, "SELECT avg(quantity) FROM orders", o.total("avg quantity"), 1e-4)
		near(t, target, "SELECT sum(weight_kg) FROM orders", o.total("sum weight_kg"), 1e-10)
		near(t, target, "SELECT count(DISTINCT customer_id) FROM orders", string(o.Accumulators["distinct customer_id"]), 0.02)
		var quantiles, histogram map[string]json.Number
		_ = json.Unmarshal(o.Accumulators["quantiles amount"], &quantiles)
		_ = json.Unmarshal(o.Accumulators["histogram status"], &histogram)
		near(t, target, fmt.Sprintf("SELECT amount FROM orders ORDER BY amount LIMIT 1 OFFSET %d", (rows-dirty+1)/2-1),
			string(quantiles["p50"]), 0.01)
		var groups []string
		for status, count := range histogram {
			groups = append(groups, status+"|"+string(count))
		}
		target.Want("SELECT status, count(*) FROM orders GROUP BY status", groups...)

		u.waybill("show", o.RunID).exits(0, "sum amount   "+o.total("sum amount"), o.total("distinct customer_id")+" (estimate)")
		if want := `"sum amount":"` + o.total("sum amount") + `"`; !strings.Contains(u.read("report.json"), want) {
			t.Errorf("the report lacks %s", want)
		}
	}
}

func TestControlTotalsOfFilesKeepTheSourcesTypes(t *testing.T) {
	u := parallelUser(t)
	u.write("in.csv", "1,0.10,2024-01-31\n2,0.20,2023-12-01\nx,9,2020-01-01\n10,,\n")
	names := []string{"sum amount", "max 0", "min day", "nulls amount", "histogram id"}
	job := func(writer string) string {
		return u.job(fromFile("in.csv", "long double date"), writer, totals(names...))
	}
	o := u.run(job(intoCSV(`header: ["id", "amount", "day"], dateFormat: "dd/MM/yyyy"`))).is(report.Verified, 4, 3, 1)
	for i, want := range []string{`"0.30"`, `10`, `"2023-12-01"`, `1`, `{"1":1,"10":1,"2":1}`} {
		equal(t, names[i], strings.Join(strings.Fields(string(o.Accumulators[names[i]])), ""), want)
	}
	u.write("in.csv", "")
	o = u.run(job(intoCSV(`header: ["id", "amount", "day"]`))).verified(0)
	equal(t, "the totals of no rows", o.total("sum amount")+" "+o.total("min day"), "0 null")
	equal(t, "the total of no columns", u.run(u.job(fromFile("in.csv", ""), intoCSV(), totals("sum 1"))).verified(0).total("sum 1"), "0")
}

func TestAnUnfitControlTotalIsAnInvalidJob(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int, name text)", "CREATE TABLE t (id int, name text)", "INSERT INTO t VALUES (1, 'kept')")
		for total, want := range map[string]string{
			"sum nope":  "job.setting.accumulators[0].column: there is no column nope; there are id, name",
			"sum name":  "the kind sum does not fit name, which holds text values",
			"median id": `accumulators[0].kind: unknown kind "median"`,
		} {
			job := u.job(from(db, "s"), into(db, "t", `preSql: "DELETE FROM t"`), totals(total))
			u.waybill("check", job).exits(2, want)
			u.waybill("run", job).exits(2, want)
		}
		u.waybill("check", "--offline", u.job(from(db, "s"), into(db, "t", `column: ["id", "name"]`), totals("sum nope"))).
			exits(2, "no column nope")
		u.waybill("run", u.job(from(db, "s"), into(db, "t"), `accumulators: [{name: "numRead", kind: "sum", column: "id"}]`)).
			exits(2, "waybill's own")
		db.Want("SELECT name FROM t", "kept")
	})
}

func TestTypesWithAnOrderOfTheirOwnHaveNoMaximum(t *testing.T) {
	u := parallelUser(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TYPE size AS ENUM ('small', 'large')", "CREATE TABLE t (d interval, a inet, s size)")
	for _, column := range []string{"d", "a", "s"} {
		u.waybill("check", u.job(from(db, "t"), nowhere, totals("max "+column))).exits(2, "does not fit")
	}
}

func TestAHistogramSaysThatItWasCut(t *testing.T) {
	u := parallelUser(t)
	u.waybill("run", u.job(counter("[700, 800]"), nowhere, channels(2), totals("histogram id"))).exits(0, "(cut: 500 more were left out)")
	o := u.waybill("show", "last", "--json").exits(0, `"(others)": 500`).parsed()
	equal(t, "the note", o.Notes["histogram id"], report.Note{Kind: "histogram", Omitted: 500, Column: "id"})
}

func TestTransformedRowsAreCountedAndVerified(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int PRIMARY KEY, phone varchar(11), price decimal(8,2), code int)",
			"CREATE TABLE t (id int PRIMARY KEY, phone varchar(11), price decimal(8,2), code int, gross decimal(8,2))",
			"INSERT INTO s VALUES (1, '13812345678', 10.25, 123), (2, 'x', 1, 1), (3, NULL, 0.5, 456), (4, '13800000000', -1, 1), (5, '13800000000', 999999, 10)")
		job := u.job(transformed(from(db, "s"),
			`{name: "dx_filter", parameter: {columnIndex: 2, paras: ["<", "0"]}}`,
			`{name: "dx_replace", parameter: {columnIndex: 1, paras: ["3", "4", "****"]}}`,
			`{name: "dx_substr", parameter: {columnIndex: 3, paras: ["1", "2"]}}`,
			`{name: "expr", parameter: {add: "gross", value: "round(price * 1.19, 2)"}}`,
		), into(db, "t", `preSql: "DELETE FROM t"`), channels(2), totals("sum gross"))
		written, dirty, gross := 2, 2, "12.80"
		if db.System == "SQLite" { // which does not hold a column to its precision
			written, dirty, gross = 3, 1, "1190011.61"
		}
		o := u.run(job).is(report.Verified, 5, written, dirty).because(`column phone: dx_replace: the start 3 is past the end of "x"`)
		equal(t, "filtered, and the total", fmt.Sprint(o.NumFiltered, " ", o.total("sum gross")), "1 "+gross)
		db.Want("SELECT id, phone, code FROM t WHERE id < 5", "1|138****5678|23", "3|NULL|56")
		summary := strings.Join(strings.Fields(u.waybill(job).exits(0).stdout.String()), " ")
		if want := "读出记录总数 : 4 读写失败总数 : " + strconv.Itoa(dirty) +
			" Transformer成功记录总数 : 3 Transformer失败记录总数 : 1 Transformer过滤记录总数 : 1"; !strings.Contains(summary, want) {
			t.Errorf("DataX's summary lacks %s:\n%s", want, summary)
		}
	})
}

func TestAnUpsertOnATransformedKeyLetsTheLastRowWin(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, v int)", "INSERT INTO s SELECT n, n FROM "+db.Numbers(100),
		"CREATE TABLE t (id int PRIMARY KEY, v int)")
	o := u.run(u.job(transformed(from(db, "s"), `{name: "expr", parameter: {column: "id", value: "id % 2"}}`),
		into(db, "t", `writeMode: "update"`), channels(4)))
	o.exits(0, "using one channel")
	db.Want("SELECT * FROM t", "0|100", "1|99")
}
