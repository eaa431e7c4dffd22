package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// In these tests a row is lost or changed, and something innocent could be taken for the cause.

// shards makes two source tables and one target, all keyed by id.
func shards(db *testserver.DB, first string) {
	for _, table := range []string{"s0", "s1", "t"} {
		db.Exec("CREATE TABLE " + table + " (id int PRIMARY KEY, v int)")
	}
	db.Exec("INSERT INTO s0 (id) VALUES "+first, "INSERT INTO s1 (id) VALUES (2), (3)")
}

const moveToFirstShard = "DELETE FROM s1 WHERE id = 3; INSERT INTO s0 (id) VALUES (3)"

func TestARowThatMovesBetweenTablesBeforeAResumeIsDoubted(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	shards(db, "(1)")
	args := u.running(u.job(from(db, "s[0-1]"), into(db, "t")), tonight...)
	u.crash("commit.after", 1, args...)
	db.Exec(moveToFirstShard)
	o := u.waybill(args...).parsed().exits(0, "the run read 1 rows, but the source has 2")
	equal(t, "the tables", o.tables(), "s0>t BALANCED 1/1/0, s1>t VERIFIED 1/1/0")

	// Its rows were found as they were sent, so a later change to one of them shows.
	db.Exec("UPDATE t SET v = 9 WHERE id = 1")
	u.waybill(args...).exits(2, "only some of its rows")
}

func TestARowThatMovesBetweenTablesWhenTheSnapshotIsLostIsDoubted(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	shards(db, "(1)")
	target := testserver.SQLite(t).Exec("CREATE TABLE t (id int, v int)")
	o := u.freeze("commit.after", 1, u.running(u.job(from(db, "s[0-1]"), into(target, "t")))...)
	db.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'waybill%'")
	db.Exec(moveToFirstShard)
	equal(t, "the tables", o.thaw().parsed().tables(), "s0>t BALANCED 1/1/0, s1>t VERIFIED 1/1/0")
}

func TestTablesThatOneProcessConfirmedAreNotDoubtedByTheNext(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	shards(db, "(1)")
	args := u.running(u.job(from(db, "s[0-1]"), into(db, "t")), tonight...)
	u.crash("readBack", 1, args...)
	db.Exec(moveToFirstShard)
	u.waybill(args...).parsed().verified(3)
}

func TestAKeyThatWasUpsertedTwiceExcusesNoLostRow(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	shards(db, "(1), (2)")
	target := testserver.SQLite(t).Exec("CREATE TABLE t (id int PRIMARY KEY, v int)")
	args := u.running(u.job(from(db, "s[0-1]"), into(target, "t", `writeMode: "replace"`)), tonight...)
	u.crash("commit.after", 1, args...)
	db.Exec("INSERT INTO s0 (id) VALUES (9)")
	o := u.freeze("copied", 1, args...)
	target.Exec("DELETE FROM t WHERE id = 3")
	o.thaw().parsed().is(report.Mismatch, 4, 4, 0)
}

func TestACollationExcusesNoLostRow(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s (k text)", "INSERT INTO s SELECT 'a' FROM "+db.Numbers(1001), "INSERT INTO s VALUES ('A'), ('b')")
	target := testserver.SQLite(t).Exec("CREATE TABLE t (id integer PRIMARY KEY, k text COLLATE NOCASE NOT NULL UNIQUE)")
	o := u.freeze("copied", 1, u.running(u.job(from(db, "s"), into(target, "t", `column: ["k"]`, `writeMode: "replace"`)))...)
	target.Exec("DELETE FROM t WHERE k = 'b'")
	o.thaw().parsed().is(report.Mismatch, 1003, 1003, 0)
}

func TestRowsThatMeetOnAnIndexOfItsOwnKindAreNoMismatch(t *testing.T) {
	for name, c := range map[string]struct {
		open       testserver.Engine
		definition string
	}{
		"a collation":        {testserver.SQLite, "(k text NOT NULL); CREATE UNIQUE INDEX u ON t (k COLLATE NOCASE)"},
		"a collated key":     {testserver.SQLite, "(k text NOT NULL, UNIQUE (k COLLATE NOCASE))"},
		"an expression":      {testserver.SQLite, "(k text PRIMARY KEY); CREATE UNIQUE INDEX u ON t (lower(k))"},
		"a prefix":           {testserver.MySQL, "(k varchar(9) NOT NULL, UNIQUE (k(1)))"},
		"a generated column": {testserver.MySQL, "(k varchar(9) PRIMARY KEY, g char(1) AS (left(k, 1)) STORED, UNIQUE (g))"},
	} {
		t.Run(name, func(t *testing.T) {
			u, target := parallelUser(t), c.open(t).Exec("CREATE TABLE t "+c.definition)
			db := testserver.SQLite(t).Exec("CREATE TABLE s (k text)", "INSERT INTO s VALUES ('ab'), ('b'), ('AB'), ('bc')")
			o := u.run(u.job(from(db, "s"), into(target, "t", `column: ["k"]`, `writeMode: "replace"`)))
			o.is(report.Balanced, 4, 4, 0).exits(0, "may have replaced others")
		})
	}
}

func TestStrangersRowsHideNoChangeInATableWithoutAKey(t *testing.T) {
	for name, c := range map[string]struct{ meanwhile, afterwards string }{
		"a lost row":   {"INSERT INTO t VALUES (102)", "DELETE FROM t WHERE id = 2"},
		"changed rows": {"DELETE FROM t WHERE id = 100", "UPDATE t SET id = -id WHERE id < 100"},
	} {
		t.Run(name, func(t *testing.T) {
			u, db := parallelUser(t), testserver.SQLite(t)
			db.Exec("CREATE TABLE t (id int)", "INSERT INTO t VALUES (100), (101)")
			args := u.running(u.job(counter("3"), into(db, "t")), tonight...)
			u.crash("prepared", 1, args...)
			db.Exec(c.meanwhile)
			u.waybill(args...).parsed().is(report.Balanced, 3, 3, 0)
			db.Exec(c.afterwards)
			u.waybill(args...).exits(2, "only some of its rows")
		})
	}
}

func TestANightDoesNotResumeOntoTheLikeRowsOfAnother(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE t (id int)")
	file := u.job(counter("4"), into(db, "t", `preSql: "DELETE FROM t"`))
	first := u.running(file, append(night(1), "--commit-rows", "2")...)
	u.crash("commit.after", 1, first...)
	u.run(file, night(2)...).verified(4)
	u.waybill(first...).parsed().verified(4).exits(0, "has emptied the target since")
	db.Want("SELECT id FROM t", "1", "2", "3", "4")
}

func TestPublishedFilesAreNotDoubledWhenTheirReceiptsAreLost(t *testing.T) {
	u := parallelUser(t)
	u.write("a.csv", "1\n")
	u.write("b.csv", "2\n")
	args := u.running(u.job(fromFile("?.csv", ""), intoCSV(`writeMode: "append"`)), tonight...)
	u.crash("publish.renamed", 1, args...)
	receipts, _ := filepath.Glob(u.path("out/.waybill-*/*/slot[01]"))
	equal(t, "the receipts", len(receipts), 2)
	for _, receipt := range receipts {
		if err := os.Remove(receipt); err != nil {
			t.Fatal(err)
		}
	}
	u.waybill(args...).exits(2, "--fresh")
}
