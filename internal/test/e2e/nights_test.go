package e2e

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// dated makes the tables s and t, without keys, and returns a job that replaces a day's rows.
func (u *user) dated(db *testserver.DB, column string) string {
	db.Exec("CREATE TABLE s (id int, day int, v int)", "CREATE TABLE t (id int, day int, v int)")
	return u.job(from(db, "s", fmt.Sprintf("increColumn: %q", column)), into(db, "t", `preSql: "DELETE FROM t WHERE day = ${day}"`))
}

func TestARepeatedNightTakesItsCorrectedRows(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	file := u.dated(db, "day")
	db.Exec("INSERT INTO s VALUES (1, 1, 0), (2, 1, 0)")
	u.run(file, night(1)...).verified(2)
	db.Exec("UPDATE s SET v = 1")
	u.run(file, night(1)...).verified(2)
	db.Exec("INSERT INTO s VALUES (3, 2, 1)")
	u.run(file, night(2)...).verified(1)

	db.Exec("UPDATE s SET v = 2")
	for range 2 {
		u.run(file, night(1)...).verified(2)
		u.run(file, night(2)...).verified(1)
	}
	u.run(file, night(3)...).verified(0)
	db.Want("SELECT id, v FROM t", "1|2", "2|2", "3|2")
}

func TestANightDoesNotRemoveWhatLaterNightsCopied(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.dated(db, "id")
		db.Exec("INSERT INTO s VALUES (1, 1, 0)")
		u.run(file, night(1)...).verified(1)
		db.Exec("INSERT INTO s VALUES (2, 1, 0), (3, 2, 0), (4, 3, 0)") // the first is late, and night 2 is missed
		u.run(file, night(3)...).verified(3)
		u.waybill(u.running(file, night(2)...)...).exits(2, "No range of rows was ever recorded", "and lose the rows")
		u.waybill(u.running(file, night(1)...)...).exits(2, "would remove 1 row that the run for this schedule time did not write")
		db.Exec("DELETE FROM t WHERE id = 1") // which leaves no room for another's
		u.waybill(u.running(file, night(1)...)...).exits(2, "would remove 1 row that the run for this schedule time did not write")
		db.Want("SELECT id FROM t", "2", "3", "4")
	})
}

func TestAnUpsertingNightDoesNotRemoveWhatLaterNightsCopied(t *testing.T) {
	for name, c := range map[string]struct{ first, later, verify string }{
		"beside a row of its own that stays": {"(1, 1, 0), (2, 2, 1)", "INSERT INTO s VALUES (3, 3, 1)", "content"},
		"over a row that was not read back":  {"(1, 1, 1), (2, 2, 1)", "UPDATE s SET seq = 3 WHERE id = 1", "counts"},
	} {
		t.Run(name, func(t *testing.T) {
			u, db := parallelUser(t), testserver.SQLite(t)
			db.Exec("CREATE TABLE s (id int PRIMARY KEY, seq int, day int)", "CREATE TABLE t (id int PRIMARY KEY, seq int, day int)")
			file := u.job(from(db, "s", `increColumn: "seq"`), into(db, "t", `writeMode: "replace"`, `preSql: "DELETE FROM t WHERE day = ${day}"`))
			run := func(day int) *outcome {
				return u.waybill(u.running(file, append(night(day), "--verify", c.verify)...)...)
			}
			db.Exec("INSERT INTO s VALUES " + c.first)
			run(1).exits(0)
			db.Exec(c.later)
			run(2).exits(0)
			run(1).exits(2, "would remove 1 row that the run for this schedule time did not write")
			db.Want("SELECT count(*) FROM t WHERE seq = 3", "1")
		})
	}
}

func TestAnOldNightIsRepeatedIfItRemovesOnlyItsOwnRows(t *testing.T) {
	const upsert, key, rework = `writeMode: "replace"`, "PRIMARY KEY", "UPDATE t SET v = 1"
	for name, c := range map[string]struct {
		key, mode, postSQL string
		meanwhile          func(*user, *testserver.DB)
	}{
		"though their list is lost":    {key, upsert, "", func(u *user, _ *testserver.DB) { u.loseRowLists() }},
		"though postSql changed them":  {key, upsert, rework, func(*user, *testserver.DB) {}},
		"though they changed, unkeyed": {"", `writeMode: "insert"`, "", func(_ *user, db *testserver.DB) { db.Exec(rework) }},
	} {
		t.Run(name, func(t *testing.T) {
			u, db := parallelUser(t), testserver.SQLite(t)
			db.Exec("CREATE TABLE s (id int, day int, v int)", "CREATE TABLE t (id int "+c.key+", day int, v int)")
			writer := into(db, "t", c.mode, `preSql: "DELETE FROM t WHERE day = ${day}"`, fmt.Sprintf("postSql: %q", c.postSQL))
			file := u.job(from(db, "s", `increColumn: "id"`), writer)
			for day := 1; day <= 3; day++ {
				db.Exec(fmt.Sprintf("INSERT INTO s VALUES (%d, %[1]d, 0)", day))
				u.run(file, night(day)...).verified(1)
			}
			c.meanwhile(u, db)
			u.run(file, night(2)...).verified(1)
			db.Want("SELECT id FROM t", "1", "2", "3")
		})
	}
}

func (u *user) loseRowLists() {
	lists, _ := filepath.Glob(u.path(defaultLedger + "-rows/*"))
	equal(u.t, "there are lists of rows", len(lists) > 0, true)
	for _, list := range lists {
		if err := os.RemoveAll(list); err != nil {
			u.t.Fatal(err)
		}
	}
}

func TestARepeatThatHasClearedItsNightIsFinishedByTheNext(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	file := u.dated(db, "id")
	db.Exec("INSERT INTO s VALUES (1, 1, 0)")
	u.run(file, night(1)...).verified(1)
	u.crash("preSql.after", 1, u.running(file, night(1)...)...)
	db.Exec("INSERT INTO s VALUES (2, 2, 0)")
	u.run(file, night(2)...).verified(1)
	db.Want("SELECT id FROM t", "1", "2")
}

func TestNoTargetIsClearedUnlessAllAre(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		for i := range 2 {
			db.Exec(fmt.Sprintf("CREATE TABLE s%d AS SELECT %[1]d AS day", i), fmt.Sprintf("CREATE TABLE t%d (day int)", i))
		}
		file := u.job(from(db, "s[0-1]"), into(db, "t[0-1]", `preSql: "DELETE FROM @table WHERE day <= ${last}"`))
		u.run(file, append(tonight, "-p", "last=0")...).verified(2)
		u.waybill(u.running(file, append(tonight, "-p", "last=0")...)...).exits(2, "removes only some of its rows")
		db.Want("SELECT day FROM t0 UNION ALL SELECT day FROM t1", "0", "1")
		u.run(file, append(tonight, "-p", "last=1")...).verified(2)
		db.Want("SELECT day FROM t0 UNION ALL SELECT day FROM t1", "0", "1")
	})
}

func TestPreSQLOfAKilledCommandIsRunAgainIfTheTargetHasFilled(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.SQLite(t))
	file := u.job(from(db, "s"), into(db, "t", `preSql: "DELETE FROM t"`))
	u.run(file, night(1)...).verified(5)
	u.crash("preSql.tried", 1, u.running(file, night(1)...)...)
	db.Exec("UPDATE s SET id = id + 10")
	u.run(file, night(2)...).verified(5)
	db.Exec("UPDATE s SET id = id + 10")
	u.run(file, night(1)...).verified(5)
	db.Want("SELECT min(id), count(*) FROM t", "21|5")
}

func TestRowsThatHaveAllChangedAreNotTakenForGone(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.SQLite(t))
	file := u.job(from(db, "s"), into(db, "t"))
	u.run(file, night(1)...).verified(5)
	db.Exec("UPDATE s SET id = id + 10")
	u.run(file, night(2)...).verified(5)
	db.Exec("UPDATE t SET id = -id WHERE id < 10")
	u.waybill(u.running(file, night(1)...)...).exits(2, "--fresh")
	db.Exec("DELETE FROM t WHERE id < 0")
	u.run(file, night(1)...).verified(5).exits(0, "its rows are gone")
}

func TestASourceThatAllowsFewerConnectionsThanChannels(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	target := splitSource(t, db, 1000)
	guest := db.Guest("SELECT ON s")
	db.Exec("ALTER ROLE " + guest + " CONNECTION LIMIT 3")
	u.retryFor = "30s"
	u.run(u.job(from(db, "s", `splitPk: "id"`, fmt.Sprintf("username: %q", guest)), into(target, "t"), channels(8))).verified(1000)
}

func TestARowThatALaterNightOverwroteIsThatNights(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, day int, v int)", "CREATE TABLE t (id int PRIMARY KEY, day int, v int)",
		"INSERT INTO s VALUES (1, 1, 1), (2, 1, 2)")
	file := u.job(from(db, "s", `increColumn: "v"`), into(db, "t", `writeMode: "update", preSql: "DELETE FROM t WHERE day = ${day}"`))
	u.run(file, night(1)...).verified(2)
	db.Exec("UPDATE s SET v = 3 WHERE id = 1")
	u.run(file, night(2)...).verified(1)
	u.waybill(u.running(file, night(1)...)...).exits(2, "would remove 1 row that")
	db.Want("SELECT id FROM t", "1", "2")
}

func TestTheNextNightWarnsOfOneThatWasClearedAndNotBegun(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	file := u.dated(db, "id")
	db.Exec("INSERT INTO s VALUES (1, 1, 0)")
	u.run(file, night(1)...).verified(1)
	u.crash("preSql.tried", 1, u.running(file, night(1)...)...)
	equal(t, "warnings", len(u.run(file, night(2)...).verified(0).exits(0, "missing until it is run again").Warnings), 1)
	u.run(file, night(1)...).verified(1)
}

func TestANightOfTheFirstReleaseIsRepeatedOrLeftAlone(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	file := u.dated(db, "v")
	// That release kept neither what a run read nor its ties.
	asFirstRelease := func() {
		ledger, err := sql.Open("sqlite3", u.path(".local/state/waybill/ledger.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer ledger.Close()
		const strip = "UPDATE runs SET delivered = CAST(json_remove(CAST(delivered AS text), '$[0].sources') AS blob); DELETE FROM ties"
		if _, err := ledger.ExecContext(t.Context(), strip); err != nil {
			t.Fatal(err)
		}
	}
	db.Exec("INSERT INTO s VALUES (1, 1, 1), (2, 1, 1)")
	u.run(file, night(1)...).verified(2)
	asFirstRelease()
	db.Exec("INSERT INTO s VALUES (3, 2, 2)")
	u.run(file, night(2)...).verified(1)
	u.run(file, night(1)...).verified(2)

	db.Exec("INSERT INTO s VALUES (4, 3, 2), (5, 3, 3)")
	u.run(file, night(3)...).verified(2)
	asFirstRelease()
	u.waybill(u.running(file, night(3)...)...).exits(2, "which of the rows at its start")
	db.Want("SELECT id FROM t", "1", "2", "3", "4", "5")
}
