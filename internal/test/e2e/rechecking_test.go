package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestVerifyARunThatWroteTypedFiles(t *testing.T) {
	t.Parallel()
	db := testserver.PostgreSQL(t).Exec(
		"CREATE TABLE s (id int, big bigint, price numeric(9,2), wide numeric, f float8, r real, ok bool, day date, at timestamp, "+
			"zoned timestamptz, clock time, name varchar(9), padded char(4), raw bytea, doc jsonb, u uuid)",
		`INSERT INTO s VALUES (1, 2, 1.50, 1.25, 0.1, 0.1, true, '2024-05-01', '2024-05-01 10:00:00.5', '2024-05-01 10:00:00+08', `+
			`'10:00', 'é', 'a', '\x00ff', '{"a": 1}', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11')`,
		"INSERT INTO s (id) VALUES (2)", "CREATE TABLE other AS TABLE s", "UPDATE other SET price = 1.51")
	for _, suffix := range []string{"parquet", "orc", "jsonl", "csv.gz"} {
		t.Run(suffix, func(t *testing.T) {
			u, file := parallelUser(t), "out."+suffix
			u.copy(db.Login(), "other."+suffix, "--table", "other").verified(2)
			id := u.copy(db.Login(), file, "--table", "s").verified(2).RunID
			recheck := []string{"--run", id, db.Login(), file, "--table", "s"}
			u.verify(report.Verified, recheck...)

			whole := u.read(file)
			u.write(file, u.read("other."+suffix))
			u.verify(report.Mismatch, recheck...)
			u.write(file, whole[:len(whole)/2])
			u.verify(report.Mismatch, recheck...)
			if err := os.Remove(u.path(file)); err != nil {
				t.Fatal(err)
			}
			u.verify(report.Mismatch, recheck...)
		})
	}
}

func TestVerifyNamesTheValuesThatTheTargetCannotHold(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, price numeric(9,2))", "INSERT INTO s VALUES (1, 12.49), (2, 3)",
		"CREATE TABLE t (id int PRIMARY KEY, price int)", "INSERT INTO t VALUES (1, 12), (2, 3)")
	file := u.job(from(db, "s"), into(db, "t"))
	equal(t, "the columns", fmt.Sprint(u.verify(report.Verified, file).altered(1).AlteredColumns), "map[price:1]")
	u.waybill("verify", file).exits(0, "1 in price")
	db.Exec("DELETE FROM t WHERE id = 2") // so that the source is read twice
	u.comparing("diff", file).exits(3, `"numAltered": 1`, `"price": 1`)
}

func verdictsOf(tables []report.Table) string {
	var words []string
	for _, table := range tables {
		words = append(words, string(table.Verdict))
	}
	return strings.Join(words, " ")
}

func TestADoubtAboutOneTableHidesNoMismatchInAnother(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.PostgreSQL(t))
	db.Exec("CREATE TABLE s2 AS TABLE s", "CREATE TABLE t2 (id int)")
	file := u.job(database(db, "reader", "", `table: ["s", "s2"]`, nil), database(db, "writer", "", `table: ["t", "t2"]`, nil))
	id := u.run(file).verified(10).RunID
	want := func(verdict report.Verdict, tables, reason string) {
		t.Helper()
		for _, args := range [][]string{{file}, {"--run", id}} {
			equal(t, "the tables", verdictsOf(u.verify(verdict, args...).exits(exitOf(verdict), reason).Tables), tables)
		}
		u.waybill("diff", file, "--recheck-after", "0").exits(exitOf(verdict), reason)
	}
	want(report.Verified, "VERIFIED VERIFIED", "")

	db.Exec("REVOKE SELECT ON t FROM CURRENT_USER")
	want(report.Balanced, "BALANCED VERIFIED", "it was not compared, as t cannot be read")
	db.Exec("UPDATE t2 SET id = 9 WHERE id = 1")
	want(report.Mismatch, "BALANCED MISMATCH", "it was not compared, as t cannot be read")

	db.Exec("REVOKE SELECT ON t2 FROM CURRENT_USER")
	u.comparing("verify", file).exits(1, "cannot be read")
}

func exitOf(verdict report.Verdict) int {
	if verdict == report.Mismatch {
		return 3
	}
	return 0
}

func TestARowThatMovedToAnotherTableIsAMismatch(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s (id int)", "INSERT INTO s VALUES (1)", "CREATE TABLE s2 (id int)", "INSERT INTO s2 VALUES (2)",
		"CREATE TABLE t (id int)", "CREATE TABLE t2 (id int)")
	id := u.run(u.job(database(db, "reader", "", `table: ["s", "s2"]`, nil), database(db, "writer", "", `table: ["t", "t2"]`, nil))).
		verified(2).RunID
	db.Exec("UPDATE t SET id = 2", "UPDATE t2 SET id = 1")
	equal(t, "the tables", verdictsOf(u.verify(report.Mismatch, "--run", id).Tables), "MISMATCH MISMATCH")
}

func TestAPasswordWithAQuoteIsMaskedInADirtyRow(t *testing.T) {
	const password = `not"for\show-4711`
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s (v text)", "CREATE TABLE t (v integer) STRICT",
		"INSERT INTO s VALUES ('"+password+"'), ('"+strings.Repeat("x", 50)+password+"')")
	file := u.job(from(db, "s", fmt.Sprintf("password: %q", password)), into(db, "t"), "errorLimit: {record: 0}")
	shown := u.run(file, "--report-path", "reports.jsonl").exits(1, "***").output()
	shown += u.waybill("dirty", "last").output() + u.read("reports.jsonl") + u.read(defaultLedger)
	if strings.Contains(shown, "show-4711") || strings.Contains(shown, `"for`) {
		t.Errorf("the password is shown or stored:\n%.3000s", shown)
	}
}
