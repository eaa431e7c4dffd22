package e2e

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// These tests change the world between a kill and the same command.

func TestARunThatCannotBeGoneOnFromAsks(t *testing.T) {
	t.Parallel()
	const edit = "UPDATE s SET id = -id WHERE id = 7"
	for name, c := range map[string]struct{ before, keys, between, ledger, says string }{
		"receipts dropped": {between: "DROP TABLE _waybill_receipts", says: "receipts are no longer"},
		"refilled":         {between: "DELETE FROM t; INSERT INTO t SELECT id + 1000 FROM s LIMIT 40", says: "only some"},
		"purged, ledger lost": {
			before:  "INSERT INTO t SELECT -id FROM s",
			between: "DELETE FROM t WHERE id BETWEEN -30 AND -1",
			ledger:  "new.db",
			says:    "only some",
		},
		"other table emptied": {before: "CREATE TABLE audit (id int)", keys: `preSql: "DELETE FROM audit"`, between: edit, says: "changed"},
		"upsert without key":  {keys: `writeMode: "replace"`, between: edit, says: "changed"},
		"column added":        {between: "ALTER TABLE s ADD v int; ALTER TABLE t ADD v int", says: "columns of its source or target"},
	} {
		t.Run(name, func(t *testing.T) {
			u, db := parallelUser(t), testserver.SQLite(t)
			db.Exec("CREATE TABLE s AS SELECT n AS id FROM "+db.Numbers(100), "CREATE TABLE t (id int)", c.before)
			file := u.job(from(db, "s"), into(db, "t", cmp.Or(c.keys, "batchSize: 1")))
			u.interrupt(file)
			rows := db.Exec(c.between).Rows("SELECT id FROM t")
			u.waybill("run", file, "--ledger", c.ledger).exits(2, c.says, "--fresh")
			db.Want("SELECT id FROM t", rows...)
		})
	}
}

func TestAnAccountThatCannotSeeTheReceiptsAsks(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int)")
	u.interrupt(u.job(counter("100"), into(db, "t")), "--sync", "s")
	u.waybill("run", u.job(counter("100"), into(db, "t", fmt.Sprintf("username: %q", db.Guest("ALL ON t")))), "--sync", "s").
		exits(2, "--fresh")
	db.Want(ourRows, "30|30")
}

func TestFilesAreCopiedAgainIfTheHiddenOnesChanged(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"verified", "publish.recorded", "publish.renamed"} {
		r := newTrial(t, destinations["files"], 1000)
		r.crash(point, 1, r.args()...)
		if err := os.Remove(r.path(r.list("out/.waybill-*/*/part*")[0])); err != nil {
			t.Fatal(err)
		}
		r.check(r.again()).exits(0, "starting over")
	}
	u := newUser(t)
	u.interrupt(u.job(counter("100"), intoCSV(`nullFormat: "nil"`)), append([]string{"--sync", "s"}, tonight...)...)
	u.run(u.job(counter("100"), intoCSV()), append([]string{"--sync", "s"}, tonight...)...).verified(100).exits(0, "format of its files")
}

func TestALateResumeReplacesTheFilesOfLaterRuns(t *testing.T) {
	u := parallelUser(t)
	file := u.job(counter("3"), intoCSV())
	u.crash("publish.recorded", 1, u.running(file, tonight...)...)
	u.run(file).verified(3)
	u.run(file, tonight...).verified(3).exits(0, "resuming")
	equal(t, "the files", u.read("out/*"), "1\n2\n3\n")
}

func TestRowsThatPostSQLChangedAreStillThere(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int)")
	file := u.job(counter("100"), into(db, "t", `postSql: "UPDATE t SET id = id + 1000"`))
	u.run(file, tonight...).verified(100)
	u.run(file, tonight...).exits(0, "nothing is copied")
	db.Want(ourRows, "100|100")
}

func TestPostSQLThatRenamesTheTarget(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"finished", "posted", "recorded"} {
		u, db := newUser(t), testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int)")
		file := u.job(counter("100"), into(db, "t", `postSql: "ALTER TABLE t RENAME TO live"`))
		u.crash(point, 1, u.running(file)...)
		u.run(file).verified(100)
		u.run(file).exits(1, "no such table")
		db.Want("SELECT * FROM _waybill_receipts")
	}
}

func TestPostSQLThatWasEditedAfterSomeOfItRan(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t).Exec("CREATE TABLE t (id int)")
	const a, fix, b = `"CREATE TABLE a (id int)"`, `"CREATE TABLE b (id int)"`, `"DROP TABLE b"`
	with := func(statements ...string) *outcome {
		return u.run(u.job(counter("5"), into(db, "t", "postSql: ["+strings.Join(statements, ", ")+"]")), "--sync", "s")
	}
	with(a, b).exits(1, "postSql failed")
	with(fix, a, b).exits(1, "have been edited")
	with(a, fix, b).verified(5).exits(0, "resuming")
}

func TestAKeyThatSortsAsEqualIsNotGoneOnFrom(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s (k text NOT NULL COLLATE nocase, UNIQUE (k COLLATE binary))",
		"INSERT INTO s VALUES ('a'), ('A'), ('b')", "CREATE TABLE t (k text)")
	file := u.job(from(db, "s"), into(db, "t"))
	u.crash("commit.after", 1, u.running(file, "--commit-rows", "1")...)
	u.run(file).verified(3)
}
