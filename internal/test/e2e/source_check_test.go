package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// splitSource makes the table s, with so many rows whose k is their id, and a target elsewhere.
func splitSource(t *testing.T, db *testserver.DB, rows int) (target *testserver.DB) {
	t.Helper()
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, k int)", "INSERT INTO s SELECT n, n FROM "+db.Numbers(rows))
	if db.System == testserver.SQLiteSystem {
		db.Exec("PRAGMA journal_mode = WAL")
	}
	return testserver.SQLite(t).Exec("CREATE TABLE t (id int, k int)")
}

const distinctIDs = "SELECT count(*), count(DISTINCT id) FROM t"

// inBackground runs statements that may have to wait, and returns how to wait for them in turn.
func inBackground(t *testing.T, db *testserver.DB, statements string) (wait func()) {
	t.Helper()
	done := make(chan error, 1)
	go func() {
		_, err := db.SQL.ExecContext(context.WithoutCancel(t.Context()), statements)
		done <- err
	}()
	return func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
}

func TestATableThatIsReloadedBetweenSplitsArrivesWhole(t *testing.T) {
	t.Parallel()
	waiting := map[testserver.System]string{
		testserver.PostgreSQLSystem: "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 's'::regclass",
		testserver.MySQLSystem:      "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE 'Waiting for table metadata%'",
	}
	for _, open := range []testserver.Engine{testserver.PostgreSQL, testserver.MySQL} {
		u, db := newUser(t), open(t)
		target := splitSource(t, db, 1000)
		o := u.freeze("commit.after", 1, u.running(u.job(from(db, "s", `splitPk: "k"`), into(target, "t"), channels(2)))...)
		wait := inBackground(t, db, "TRUNCATE s; INSERT INTO s VALUES (1, 1)")
		for db.Rows(waiting[db.System])[0] == "0" {
			time.Sleep(10 * time.Millisecond)
		}
		o.thaw().parsed().verified(1000)
		wait()
		target.Want(distinctIDs, "1000|1000")
	}
}

func TestRowsThatChangeTheirSplitKeyDuringARunArriveOnce(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u, target := newUser(t), splitSource(t, db, 1000)
		o := u.freeze("commit.after", 1, u.running(u.job(from(db, "s", `splitPk: "k"`), into(target, "t"), channels(2)))...)
		db.Exec("UPDATE s SET k = 1001 - k", "INSERT INTO s VALUES (2000, 999)")
		o.thaw().parsed().verified(1000)
		target.Want("SELECT count(DISTINCT id) FROM t WHERE k = id", "1000")
	})
}

func TestABusyMySQLTableIsProvedWithoutTheRightToLockIt(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t)
	target := splitSource(t, db, 1000)
	reader := from(db, "s", `splitPk: "k"`, fmt.Sprintf("username: %q", db.Guest("SELECT ON s")))
	o := u.freeze("commit.after", 1, u.running(u.job(reader, into(target, "t"), channels(2)))...)
	db.Exec("UPDATE s SET k = 1001 - k")
	o.thaw().parsed().verified(1000)
	target.Want("SELECT count(DISTINCT id) FROM t WHERE k = id", "1000")
}

func TestAMySQLTableThatCannotBeLockedInTimeIsReadOnOneConnection(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t)
	splitSource(t, db, 1000)
	db.Exec("CREATE VIEW v AS SELECT * FROM s", "CREATE TABLE t LIKE s") // a view never counts as idle
	writing, err := db.SQL.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer writing.Rollback() //nolint:errcheck // it only holds a lock
	if _, err := writing.ExecContext(t.Context(), "DELETE FROM s WHERE id = 1"); err != nil {
		t.Fatal(err)
	}
	u.run(u.job(from(db, "v", `splitPk: "k"`), into(db, "t"), channels(2))).verified(1000).exits(0, "could not be locked within a second")
}

func TestRowsThatSwapSplitsWithoutASnapshotAreDoubted(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, o *outcome) {
		o.exits(0, "not all read in one snapshot")
		equal(t, "the verdict", o.Verdict, report.Balanced)
	}
	t.Run("MyISAM", func(t *testing.T) {
		u, db := parallelUser(t), testserver.MySQL(t)
		target := splitSource(t, db, 1000)
		db.Exec("ALTER TABLE s ENGINE = MyISAM")
		o := u.freeze("commit.after", 1, u.running(u.job(from(db, "s", `splitPk: "k"`), into(target, "t"), channels(2)))...)
		db.Exec("UPDATE s SET k = 1001 - k")
		check(t, o.thaw().parsed())
	})
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u, target := newUser(t), splitSource(t, db, 1000)
		file := u.job(from(db, "s", `splitPk: "k"`), into(target, "t"), channels(2))
		u.crash("commit.after", 2, u.running(file)...)
		db.Exec("UPDATE s SET k = 1001 - k")
		check(t, u.run(file))
	})
}

func TestAResumeIsVerifiedIfTheSourceHasTheSameRows(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u, target := newUser(t), splitSource(t, db, 1000)
		file := u.job(from(db, "s", `splitPk: "id"`), into(target, "t"), channels(2))
		u.crash("commit.after", 2, u.running(file)...)
		db.Exec("INSERT INTO s VALUES (5000, 1)")
		u.run(file).verified(1001)

		target.Exec("DELETE FROM t")
		u.crash("readBack", 1, u.running(file)...)
		db.Exec("DELETE FROM s")
		u.run(file).verified(1001)
	})
}

func TestSplitsThatDisagreeWithTheSourceInOneSnapshot(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	target := splitSource(t, db, 2000)
	o := u.run(u.job(from(db, "s", `splitPk: "(random() * 1000)::int"`), into(target, "t"), channels(2))).exits(3, "in the same snapshot")
	equal(t, "the table's verdict", o.Tables[0].Verdict, report.Mismatch)

	db.Exec("CREATE SEQUENCE calls")
	o = u.run(u.job(from(db, "s", `splitPk: "id"`, `where: "id <= (SELECT 50 * nextval('calls'))"`),
		into(target.Exec("DELETE FROM t"), "t"), channels(2)))
	equal(t, "the verdict", o.exits(0, "may select other rows").Verdict, report.Balanced)
}

func TestAQueryThatIsReadWholeIsRunOnce(t *testing.T) {
	u := parallelUser(t)
	db := testserver.PostgreSQL(t).Exec("CREATE SEQUENCE calls",
		"CREATE VIEW v AS SELECT nextval('calls') AS id FROM generate_series(1, 10)")
	target := testserver.SQLite(t).Exec("CREATE TABLE t (id int)")
	u.run(u.job(fromQuery(db, "SELECT * FROM v"), into(target, "t"))).verified(10)
	u.run(u.job(from(db, "v"), into(target, "t"))).verified(10)
	db.Want("SELECT last_value FROM calls", "20")
}

func TestAGreatestValueThatIsNoDateHidesNoRows(t *testing.T) {
	t.Parallel()
	for _, column := range []string{"date", "datetime"} {
		u, db := newUser(t), testserver.MySQL(t)
		db.Exec("CREATE TABLE s (id int PRIMARY KEY, at "+column+")", "CREATE TABLE t (id int, at "+column+")")
		insert := func(values string) { db.Exec("SET sql_mode = ''; INSERT INTO s VALUES " + values) }
		file := u.job(from(db, "s", `increColumn: "at"`), into(db, "t"))
		insert("(1, '0000-00-00')")
		u.run(file).verified(1)
		insert("(2, '2026-03-31'), (3, '2026-04-00')")
		u.run(file).is(report.Verified, 2, 1, 1)
		insert("(4, '2026-04-01')")
		u.run(file).verified(1)
		db.Want("SELECT id FROM t", "1", "2", "4")
	}
}

func TestBoundsGoBackToTheServerAsTheyCame(t *testing.T) {
	t.Parallel()
	t.Run("text that is not UTF-8", func(t *testing.T) {
		u, db := parallelUser(t), testserver.SQLite(t)
		db.Exec("CREATE TABLE s (id int NOT NULL, k text NOT NULL PRIMARY KEY)",
			"INSERT INTO s SELECT n, CAST(X'FF' AS TEXT) || printf('%04d', n) FROM "+db.Numbers(600))
		target := testserver.SQLite(t).Exec("CREATE TABLE t (id int)")
		file := u.job(from(db, "s", `column: ["id"], splitPk: "k"`), into(target, "t"), channels(2))
		u.crash("commit.after", 3, u.running(file)...)
		u.run(file).verified(600)
		target.Want(distinctIDs, "600|600")
	})
	t.Run("citext off the search path", func(t *testing.T) {
		u, db := parallelUser(t), testserver.PostgreSQL(t)
		db.Extension("citext", "ext")
		db.Exec("CREATE TABLE s (id int, k ext.citext PRIMARY KEY)", "CREATE TABLE t (id int, k text)",
			"INSERT INTO s SELECT n, chr(65 + n % 2 * 32) || lpad(n::text, 4, '0') FROM "+db.Numbers(400))
		file := u.job(from(db, "s"), into(db, "t"))
		u.interrupt(file)
		u.run(file).verified(400)
		db.Want(distinctIDs, "400|400")

		file = u.job(from(db, "s", `increColumn: "k"`), into(db.Exec("DELETE FROM t"), "t"))
		u.run(file).verified(400)
		db.Exec("INSERT INTO s VALUES (401, 'B')")
		u.run(file).verified(1)
	})
}

func TestALateTieInAViewIsToldFromTheRowLikeIt(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (n int, c varchar(5), day date)", "CREATE TABLE t (n int, c varchar(5), day date, seen varchar(40))",
			"CREATE VIEW v AS SELECT n, c, day FROM s ORDER BY day LIMIT 100", "INSERT INTO s VALUES (5, 'a', '2026-01-02')")
		random := map[testserver.System]string{testserver.MySQLSystem: "rand()"}[db.System]
		if random == "" {
			random = "random()"
		}
		file := u.job(from(db, "v", fmt.Sprintf(`increColumn: "n", column: ["n", "c", "day", %q]`, random)), into(db, "t"))
		u.run(file).verified(1)
		db.Exec("INSERT INTO s VALUES (5, 'a', '2026-01-01')")
		u.run(file).verified(1)
		u.run(file).verified(0)
		db.Want("SELECT count(*), count(DISTINCT day) FROM t", "2|2")
	})
}

func TestAPositionAheadOfTheClockIsWarnedOf(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u, add := newUser(t), timed(db)
		file := u.job(from(db, "s", `increColumn: "at"`), into(db, "t"))
		add(1, "10:00:00")
		equal(t, "warnings", len(u.run(file).verified(1).Warnings), 0)
		db.Exec("INSERT INTO s VALUES (2, '2099-01-01 00:00:00')")
		u.run(file).verified(1)
		if warnings := u.run(file).verified(0).Warnings; len(warnings) != 1 ||
			!strings.Contains(warnings[0], "ahead of the source's clock") {
			t.Errorf("the warnings are %q", warnings)
		}
		u.waybill("show", "last").exits(0, "warning", "2099")
	})
}

func TestAParentAndItsChildEachGetTheirOwnRows(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE s (id int)", "CREATE TABLE s1 () INHERITS (s)", "CREATE TABLE s11 () INHERITS (s1)",
		"CREATE TABLE s2 () INHERITS (s)",
		"CREATE TABLE t (id int)", "CREATE TABLE t1 () INHERITS (t)",
		"INSERT INTO s VALUES (1)", "INSERT INTO s1 VALUES (2)", "INSERT INTO s11 VALUES (3)", "INSERT INTO s2 VALUES (4)")
	file := u.job(from(db, "s,s1"), into(db, "t,t1"))
	u.run(file).verified(4)
	db.Want("SELECT tableoid::regclass, id FROM t", "t|1", "t|4", "t1|2", "t1|3")
	u.waybill("verify", file).exits(0, "VERIFIED")
}

func TestCopyTakesInvisibleColumnsWhereTheTargetHasThem(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t)
	if _, err := db.SQL.ExecContext(t.Context(), "CREATE TABLE s (id int PRIMARY KEY, extra int INVISIBLE)"); err != nil {
		t.Skipf("this version has no invisible columns: %v", err)
	}
	db.Exec("INSERT INTO s (id, extra) VALUES (1, 7)", "CREATE TABLE same LIKE s", "CREATE TABLE narrow (id int)")
	for _, table := range []string{"same", "made"} {
		u.copy(db.Login(), db.Login(), "--table", "s", "--to-table", table).verified(1)
		db.Want("SELECT id, extra FROM "+table, "1|7")
	}
	u.copy(db.Login(), db.Login(), "--table", "s", "--to-table", "narrow").verified(1).
		exits(0, "invisible columns of the source are not copied: extra")
}
