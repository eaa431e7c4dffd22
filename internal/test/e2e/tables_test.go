package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func (o *outcome) tables() string {
	var lines []string
	for _, t := range o.Tables {
		lines = append(lines, fmt.Sprintf("%s>%s %s %d/%d/%d", t.Source, t.Target, t.Verdict, t.NumReads, t.NumWrites, t.NumErrors))
	}
	return strings.Join(lines, ", ")
}

func TestEachTableHasAVerdictAndTheRunHasTheWorst(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	for i := range 3 {
		db.Exec(fmt.Sprintf("CREATE TABLE s%d AS SELECT n AS id FROM %s", i, db.Numbers(i+1)), fmt.Sprintf("CREATE TABLE t%d (id int)", i))
	}
	db.Exec("CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := NEW.id + 10; RETURN NEW; END'",
		"CREATE TRIGGER bump BEFORE INSERT ON t1 FOR EACH ROW EXECUTE PROCEDURE bump()")
	guest := fmt.Sprintf("username: %q", db.Guest("INSERT ON t0, t1, t2", "SELECT ON t1, t2"))
	o := u.run(u.job(from(db, "s[0-2]"), into(db, "t[0-2]", guest))).is(report.Mismatch, 6, 6, 0).exits(3, "s1 to t1: ")
	equal(t, "the tables", o.tables(), "s0>t0 BALANCED 1/1/0, s1>t1 MISMATCH 2/2/0, s2>t2 VERIFIED 3/3/0")
	u.waybill("show", "last").exits(0, "BALANCED  s0 to t0: t0 cannot be read")

	o = u.run(u.job(from(db, "s[0-1]"), into(db, "t2"))).verified(3)
	equal(t, "the tables", o.tables(), "s0>t2 VERIFIED 1/1/0, s1>t2 VERIFIED 2/2/0")
}

func TestAnUpsertByTextIsExcusedOnlyIfKeysReallyMet(t *testing.T) {
	u, pg, my := parallelUser(t), testserver.PostgreSQL(t), testserver.MySQL(t)
	pg.Exec("CREATE TABLE s (k varchar(9) PRIMARY KEY, v int)", "INSERT INTO s VALUES ('a', 1), ('b', 2)")
	my.Exec("CREATE TABLE t (k varchar(9) PRIMARY KEY, v int)", "CREATE TRIGGER bump BEFORE INSERT ON t FOR EACH ROW SET NEW.v = NEW.v + 1")
	file := u.job(from(pg, "s"), into(my, "t", `writeMode: "update"`))
	u.run(file).is(report.Mismatch, 2, 2, 0)

	pg.Exec("INSERT INTO s VALUES ('A', 3)")
	my.Exec("DROP TRIGGER bump")
	u.run(file).is(report.Balanced, 3, 3, 0).exits(0, "collation")

	// No row has taken the place of b, so the keys that did meet do not excuse its loss.
	o := u.freeze("copied", 1, u.running(file)...)
	my.Exec("DELETE FROM t WHERE k = 'b'")
	o.thaw().parsed().is(report.Mismatch, 3, 3, 0)
}

func TestARunWhoseEveryRowIsDirtyFails(t *testing.T) {
	u := parallelUser(t)
	db := testserver.SQLite(t).Exec("CREATE TABLE t (id int NOT NULL) STRICT", "CREATE TABLE log (n int)")
	file := u.job(fromFile(u.write("in.csv", "\\N\na\nb\nc\n"), "", `nullFormat: "\\N"`),
		into(db, "t", `postSql: "INSERT INTO log VALUES (1)"`))
	limited := u.write("limited.json", u.read(file))
	u.write(file, strings.Replace(u.read(file), "errorLimit: {record: 10}", "", 1))
	o := u.run(file).is(report.Failure, 4, 0, 4).exits(1, "every row is dirty", "most common reason", "line 2")
	equal(t, "the tables", o.tables(), "in.csv>t FAILED 4/0/4")
	db.Want("SELECT count(*) FROM log", "0")

	u.waybill("run", limited).exits(0, "0 of 4 rows written, and 4 dirty,")
	u.write("in.csv", "1\nx\n")
	u.run(file).is(report.Verified, 2, 1, 1)
}

func TestTheReasonOfAnAllDirtyTableIsItsOwn(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s0 (id int)", "INSERT INTO s0 VALUES (1), (NULL), (NULL)", "CREATE TABLE s1 AS SELECT NULL + 1 AS id",
		"CREATE TABLE t0 (id int NOT NULL)", "CREATE TABLE t1 (id int NOT NULL)")
	file := u.job(from(db, "s[0-1]"), into(db, "t[0-1]"))
	u.write(file, strings.Replace(u.read(file), "errorLimit: {record: 10}", "", 1))
	u.run(file).exits(1, "s1 to t1: every row is dirty", "with an example: s1, row 1")
}

func TestOnlyAnOrderOfColumnsThatNoOneChoseIsRefused(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s0 AS SELECT 1 AS a, 2 AS b", "CREATE TABLE s1 AS SELECT 4 AS b, 3 AS a", "CREATE TABLE t (a, b)")
	u.waybill("run", u.job(from(db, "s[0-1]"), into(db, "t"))).exits(2, "in another order", "list the columns")
	u.run(u.job(from(db, "s0", `column: ["b", "a"]`), into(db, "t"))).verified(1).exits(0, "pairs columns by position")
	u.run(u.job(fromQuery(db, "SELECT b, a FROM s1"), into(db, "t"))).verified(1)
	db.Want("SELECT a, b FROM t", "2|1", "4|3")
}
