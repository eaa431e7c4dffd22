package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// timed makes the tables s and t, each with an id and a time.
func timed(db *testserver.DB) (add func(id int, clock string)) {
	kind := map[bool]string{true: "timestamp", false: "datetime"}[db.System == testserver.PostgreSQLSystem]
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, at "+kind+")", "CREATE TABLE t (id int, at "+kind+")")
	return func(id int, clock string) {
		db.Exec(fmt.Sprintf("INSERT INTO s VALUES (%d, '2024-05-01 %s')", id, clock))
	}
}

// numbered makes the table s, with the ids 1 to 5, and t.
func numbered(db *testserver.DB) *testserver.DB {
	return db.Exec("CREATE TABLE s (id int PRIMARY KEY)", "INSERT INTO s SELECT n FROM "+db.Numbers(5), "CREATE TABLE t (id int)")
}

func TestANewRowTiesWithThePosition(t *testing.T) {
	t.Parallel()
	for holdBack, written := range map[bool][]int{false: {2, 2, 1}, true: {1, 2, 1}} {
		testserver.Each(t, func(t *testing.T, db *testserver.DB) {
			u, add := newUser(t), timed(db)
			file := u.job(from(db, "s", fmt.Sprintf(`increColumn: "at", useMaxFunc: %t`, holdBack)), into(db, "t"))
			add(1, "10:00:00")
			add(2, "10:00:05")
			u.run(file).verified(written[0])
			add(3, "10:00:05")
			add(4, "10:00:09")
			u.run(file).verified(written[1])
			add(5, "10:00:20")
			u.run(file).verified(written[2])
			db.Want("SELECT id FROM t", strings.Fields(map[bool]string{false: "1 2 3 4 5", true: "1 2 3 4"}[holdBack])...)
		})
	}
}

func TestARunThatFindsNothing(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(from(numbered(db), "s", `increColumn: "id"`), into(db, "t"))
		for _, written := range []int{5, 0, 0} {
			o := u.run(file).verified(written)
			equal(t, "the end", o.Position.End+" "+o.total("endLocation"), "5 5")
		}
	})
}

func TestThePositionCanBeSeenResetAndOutranked(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.PostgreSQL(t))
	file := u.job(from(db, "s", `increColumn: "id", startLocation: "${start}"`), into(db, "t"))
	u.run(file, "-p", "start=3").verified(2)
	db.Exec("INSERT INTO s VALUES (6)")
	u.run(file, "-p", "start=").verified(1)
	u.waybill("positions").exits(0, "job1", " 6 ")
	u.run(file, "-p", "start=4").verified(2)
	u.run(file, "-p", "start=4; DROP TABLE s").exits(2, "startLocation")
	u.waybill("positions", "reset", "job2").exits(2, "no position")
	u.waybill("positions", "reset", "job1").exits(0)
	u.run(file, "-p", "start=").verified(6)
}

func TestThePositionMovesOnlyWithARunThatSucceeds(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u, add, id := newUser(t), timed(db), 0
		file := u.job(from(db, "s", `increColumn: "at"`), into(db, "t"))
		for night, point := range []string{
			"begun", "prepared", "commit.before", "commit.after", "copied", "posted", "recorded", "reported",
		} {
			grow := func(second int) {
				id++
				add(id, fmt.Sprintf("10:%02d:%02d", night+second/60, second%60))
			}
			for _, second := range []int{0, 0, 10, 20, 30, 30} { // the first two tie with the last night's last
				grow(second)
			}
			u.crash(point, 1, u.running(file, "--commit-rows", "1", "--schedule-time", fmt.Sprintf("2026-03-%02dT02:00:00Z", night+1))...)
			grow(30)
			grow(60)
			u.run(file, "--schedule-time", fmt.Sprintf("2026-03-%02dT03:00:00Z", night+1)).exits(0)
			db.Want(ourRows, fmt.Sprintf("%d|%[1]d", id))
		}
	})
}

// The two instants are the same on New York's clock, which is the server's.
func TestAnInstantIsExactAcrossTheEndOfSummerTime(t *testing.T) {
	u := parallelUser(t)
	db := testserver.MySQL(t).Exec("CREATE TABLE s (id int PRIMARY KEY, at timestamp(6) NULL)", "CREATE TABLE t (id int)")
	file := u.job(from(db, "s", `column: ["id"], increColumn: "at"`), into(db, "t"))
	for id, at := range []string{"05:30:00.000001", "05:30:00.000002", "06:10:00", "06:30:00.000001"} {
		db.Exec(fmt.Sprintf("INSERT INTO s VALUES (%d, '2024-11-03 %s')", id, at))
		u.run(file).verified(1)
	}
}

func TestPollingMakesARunForEachPollThatFindsRows(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(from(numbered(db), "s", `increColumn: "id", polling: true, pollingInterval: 50, startLocation: "2"`),
			into(db, "t", `preSql: "DELETE FROM t"`))
		var written []int64
		await := func(runs int) {
			eventually(t, "a poll found the rows", func() bool {
				var all []report.Document
				u.waybill("runs", "--verdict", "VERIFIED", "--json").decode(&all)
				written = nil
				for _, run := range slices.Backward(all) {
					written = append(written, run.NumWrites)
				}
				return len(all) >= runs
			})
		}
		o := u.start("run", file)
		await(1)
		db.Exec("INSERT INTO s VALUES (6), (7)")
		await(2)
		o.signal(syscall.SIGKILL).wait()
		db.Exec("INSERT INTO s VALUES (8)")
		o = u.start("run", file)
		await(3)
		o.signal(syscall.SIGTERM).wait().exits(128 + int(syscall.SIGTERM))
		equal(t, "the runs", fmt.Sprint(written), "[3 2 1]")
		db.Want("SELECT id FROM t", "3", "4", "5", "6", "7", "8")
	})
}

func TestARowAtThePositionIsCopiedAgainOnlyForAnUpsert(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, at int, v int)", "INSERT INTO s VALUES (1, 1, 1)", "CREATE TABLE t (LIKE s)",
		"CREATE TABLE keyed (LIKE s INCLUDING ALL)", "CREATE TABLE stamped (id int, at timestamptz)")
	for file, again := range map[string]int{
		u.job(from(db, "s", `increColumn: "at"`), into(db, "t")):                                             0,
		u.job(from(db, "s", `increColumn: "at"`), into(db, "keyed", `writeMode: "update"`)):                  1,
		u.job(from(db, "s", `increColumn: "id", customSql: "SELECT id, now() FROM s"`), into(db, "stamped")): 0,
	} {
		u.run(file).verified(1)
		db.Exec("UPDATE s SET v = v + 1")
		u.run(file).verified(again)
	}
}

func TestAMismatchIsNotCopiedAgainEachNight(t *testing.T) {
	u := parallelUser(t)
	db := numbered(testserver.SQLite(t)).Exec("CREATE TRIGGER twist AFTER INSERT ON t WHEN NEW.id = 2 BEGIN UPDATE t SET id = 9 WHERE id = 2; END")
	file := u.job(from(db, "s", `increColumn: "id"`), into(db, "t"))
	u.run(file).is(report.Mismatch, 5, 5, 0)
	u.waybill(u.running(file, tonight...)...).exits(2, "would read its rows again", "--fresh")
	db.Exec("DROP TRIGGER twist", "DELETE FROM t")
	u.run(file).verified(5)
}
