package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

var tonight = []string{"--schedule-time", "2026-03-01T02:00:00Z"}

// eachShape runs a test on an empty table, on one with a key and other rows, and on one
// with other rows and no key, since a run's rows are found in a different way in each.
func eachShape(t *testing.T, test func(*testing.T, *testserver.DB)) {
	t.Helper()
	t.Parallel()
	for name, statements := range map[string][]string{
		"empty":   {"CREATE TABLE t (id int)"},
		"keyed":   {"CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (-1), (-2)"},
		"keyless": {"CREATE TABLE t (id int)", "INSERT INTO t VALUES (-1), (-2)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testserver.Each(t, func(t *testing.T, db *testserver.DB) { test(t, db.Exec(statements...)) })
		})
	}
}

const ourRows = "SELECT count(*), count(DISTINCT id) FROM t WHERE id > 0"

// interrupt leaves a run that has committed 30 rows.
func (u *user) interrupt(file string, flags ...string) (id string) {
	u.t.Helper()
	u.crash("commit.after", 3, u.running(file, append(flags, "--commit-rows", "10")...)...)
	return u.waybill("show", "last", "--json").parsed().RunID
}

func TestAFinishedScheduledRunIsNotCopiedTwice(t *testing.T) {
	eachShape(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(counter("100"), into(db, "t"))
		first := u.run(file, tonight...).verified(100)
		equal(t, "the run", u.run(file, tonight...).verified(100).exits(0, "nothing is copied").RunID, first.RunID)
		db.Want(ourRows, "100|100")

		db.Exec("DELETE FROM t WHERE id > 0")
		u.run(file, tonight...).verified(100).exits(0, "its rows are gone")
		db.Want(ourRows, "100|100")
	})
}

func TestOtherFinishedRunsAreFollowedByNewOnes(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int)")
	file := u.job(counter("100"), into(db, "t"))
	for i, flags := range [][]string{nil, {"--resume"}, tonight, append(tonight, "--fresh"), {"--schedule-time", "2026-03-02T02:00:00Z"}} {
		u.run(file, flags...).verified(100)
		db.Want(ourRows, fmt.Sprint(100*(i+1), "|100"))
	}
}

func TestAnUnfinishedRunWhoseRowsWereDeleted(t *testing.T) {
	eachShape(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(counter("100"), into(db, "t"))
		u.interrupt(file)
		db.Exec("DELETE FROM t WHERE id > 0")
		u.run(file).verified(100).exits(0, "starting over", "its rows are all gone")
		db.Want(ourRows, "100|100")

		db.Exec("DELETE FROM t WHERE id > 0")
		u.interrupt(file)
		db.Exec("DELETE FROM t WHERE id BETWEEN 11 AND 15")
		asked := u.waybill("run", file).exits(2, "only some of the rows that it wrote",
			"wrote 30 rows, and the target has 25 of them", "waybill run job1.json --resume")
		db.Want(ourRows, "25|25")
		db.Exec("DELETE FROM t WHERE id > 0")
		command := regexp.MustCompile(`waybill (.* --fresh)`).FindStringSubmatch(asked.output())[1]
		u.waybill(strings.Fields(command)...).exits(0, "VERIFIED")
		db.Want(ourRows, "100|100")
	})
}

func TestResumingOverMissingRowsIsAMismatch(t *testing.T) {
	eachShape(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(counter("100"), into(db, "t"))
		u.interrupt(file)
		db.Exec("DELETE FROM t WHERE id = 12")
		u.run(file, "--resume").is(report.Mismatch, 100, 100, 0)
	})
}

func TestAJobThatEmptiesItsTargetResumesOnlyForTheSameScheduleTime(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(counter("100"), into(db.Exec("CREATE TABLE t (id int)"), "t", `preSql: "DELETE FROM @table"`))
		u.interrupt(file)
		equal(t, "resumes", u.run(file).verified(100).exits(0, "empties its target").Resumes, 0)
		id := u.interrupt(file, tonight...)
		equal(t, "the run", u.run(file, tonight...).verified(100).RunID, id)
		db.Want(ourRows, "100|100")
	})
}

func TestAnUnfinishedRunOfAnotherNight(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int)")
	age := func() {
		db.Exec(`UPDATE _waybill_receipts SET body = regexp_replace(body, '"startedAt":"\d{4}', '"startedAt":"2001') WHERE slot = -1`)
	}
	file := u.job(counter("100"), into(db, "t"))
	id := u.interrupt(file)
	age()
	u.waybill("run", file).exits(2, "over 12 hours old", "the target has 30 of them")
	equal(t, "the run", u.run(file, "--resume").verified(100).RunID, id)

	file = u.job(counter("100"), into(db, "t", `preSql: "DELETE FROM t WHERE id > 0"`))
	u.interrupt(file)
	age()
	u.run(file).verified(100).exits(0, "starting over")
	db.Want(ourRows, "100|100")
}

func TestARunThatPassedItsErrorLimit(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE t (id int CHECK (id % 20 <> 0))")
		file := u.job(counter("100"), into(db, "t"), "errorLimit: {record: ${limit}}")
		failed := u.run(file, "-p", "limit=2", "--commit-rows", "10").exits(1, "error limit")
		u.waybill("run", file, "-p", "limit=2").exits(2, "has not been raised",
			fmt.Sprint("the target has ", failed.NumWrites, " of them"), `-p limit="${PARAM_limit?}" --resume`)
		equal(t, "the run", u.run(file, "-p", "limit=5").is(report.Verified, 100, 95, 5).RunID, failed.RunID)
		db.Want(ourRows, "95|95")
	})
}

func TestASourceThatChangedIsNotResumed(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE t (id int)", "CREATE TABLE s AS SELECT n AS id FROM "+db.Numbers(100))
	u.write("in.csv", strings.Join(db.Rows("SELECT id FROM s"), "\n"))
	for reader, change := range map[string]func(){
		fromFile("in.csv", ""): func() { u.write("in.csv", strings.Replace(u.read("in.csv"), "\n7\n", "\n8\n", 1)) },
		from(db, "s"):          func() { db.Exec("DELETE FROM s WHERE id = 7") },
	} {
		file := u.job(reader, into(db.Exec("DELETE FROM t"), "t"))
		u.interrupt(file)
		change()
		u.waybill("run", file).exits(2, "changed", "30 of them", "--fresh")
		u.waybill("run", file, "--resume").exits(2, "changed")
		db.Want(ourRows, "30|30")
	}
}

func TestPostSQLThatMayHaveRunNeedsResume(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t).Exec("CREATE TABLE t (id int)")
	file := u.job(counter("100"), into(db, "t", `postSql: "CREATE TABLE IF NOT EXISTS done (id int)"`))
	u.crash("postSql.during", 1, u.running(file)...)
	u.waybill("run", file).exits(2, "may have taken effect", "100 of them", "--resume")
	u.run(file, "--resume").verified(100)
	db.Want(ourRows, "100|100")
}

func TestATableThatCannotRollBackIsNotResumed(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t).Exec("CREATE TABLE t (id int) ENGINE = MyISAM")
	file := u.job(counter("100"), into(db, "t"))
	u.crash("commit.before", 3, u.running(file, "--commit-rows", "10")...)
	u.waybill("run", file).exits(2, "cannot roll back", "--fresh")
	db.Want(ourRows, "30|30")
}

func TestAChunkInDoubtThatTheTargetCannotSettle(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t).Exec("CREATE TABLE t (id int)")
	file := u.job(counter("100"), into(db, "t", fmt.Sprintf("username: %q", db.Guest("INSERT ON t"))))
	u.crash("commit.unnoted", 3, u.running(file, "--commit-rows", "10")...)
	u.waybill("run", file, "--resume").exits(2, "cannot say whether it has the rows", "--fresh")
	db.Want(ourRows, "30|30")
}

func TestReadBackSeesARowChangedInATableThatWasNotEmpty(t *testing.T) {
	eachShape(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(counter("100"), into(db, "t"))
		o := u.freeze("copied", 1, u.running(file)...)
		db.Exec("UPDATE t SET id = 1000 WHERE id = 12")
		o.thaw().parsed().is(report.Mismatch, 100, 100, 0)
	})
}

func TestRowsOfOtherWritersAreNoMismatch(t *testing.T) {
	eachShape(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		o := u.freeze("copied", 1, u.running(u.job(counter("100"), into(db, "t")))...)
		db.Exec("INSERT INTO t VALUES (-7)")
		o.thaw().exits(0)
	})
}
