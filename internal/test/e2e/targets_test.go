package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// Tables with rules of their own raise no false alarm, and hide no loss.

func TestKeysThatInterleaveOrRepeat(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s AS SELECT n AS id, n - n % 2 AS k FROM "+db.Numbers(4001),
			"CREATE TABLE t (id int CHECK (id <> 3001), k int PRIMARY KEY)")
		write := func(mode string) *outcome {
			return u.run(u.job(from(db, "s", `orderByColumn: "id"`), into(db, "t", `preSql: "DELETE FROM t", writeMode: "`+mode+`"`)))
		}
		equal(t, "filtered", write("insert ignore").is(report.Verified, 4001, 2001, 1).NumFiltered, 1999)
		db.Want("SELECT count(*) FROM t WHERE id = k", "2000")
		write("update").is(report.Verified, 4001, 4000, 1)
		db.Want("SELECT count(*) FROM t WHERE id = k + 1", "2000")

		// The bad row comes after more duplicates than MariaDB lists warnings for.
		db.Exec("DELETE FROM s", "INSERT INTO s SELECT n - 66999, 2 FROM "+db.Numbers(70_000))
		u.run(u.job(from(db, "s", `orderByColumn: "id"`), into(db, "t", `writeMode: "insert ignore"`))).is(report.Verified, 70_000, 0, 1)
	})
}

func TestRowsThatReferToEachOther(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		db.Exec("CREATE TABLE s (id int PRIMARY KEY, boss int)",
			"INSERT INTO s SELECT n, nullif(n - 1, 0) FROM "+db.Numbers(2000)+" ORDER BY n",
			"CREATE TABLE t (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES t (id))")
		u := newUser(t)
		u.run(u.job(from(db, "s"), into(db, "t"), channels(4))).verified(2000).exits(0, "refer to each other")
	})
}

func TestATableAddedToItself(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t SELECT n FROM "+db.Numbers(1000))
		u.run(u.job(from(db, "t", `column: ["id + 1000"]`), into(db, "t"), channels(4))).verified(1000)
	})
}

func TestAnUpsertOfDistinctKeysThatLosesRows(t *testing.T) {
	u := parallelUser(t)
	db := testserver.SQLite(t).Exec("CREATE TABLE t (id int PRIMARY KEY)",
		"CREATE TRIGGER lose AFTER INSERT ON t BEGIN DELETE FROM t WHERE id = 2; END")
	u.run(u.job(counter("3"), into(db, "t", `writeMode: "update"`))).is(report.Mismatch, 3, 3, 0)
}

func TestPostgreSQLTriggersViewsAndPolicies(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE parent (id int)", "CREATE TABLE child () INHERITS (parent)",
		`CREATE FUNCTION route() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			IF NEW.id = 3 THEN RAISE 'not three' USING errcode = 'U0001'; END IF; INSERT INTO child VALUES (NEW.id); RETURN NULL; END$$`,
		"CREATE TRIGGER route BEFORE INSERT ON parent FOR EACH ROW EXECUTE FUNCTION route()",
		"CREATE TABLE t (id int)", "CREATE VIEW low AS SELECT * FROM t WHERE id < 3",
		"CREATE TABLE guarded (id int)", "ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
		"CREATE POLICY adding ON guarded FOR INSERT WITH CHECK (id <> 3)",
		"CREATE TABLE closed (id int)", "REVOKE SELECT ON closed FROM CURRENT_USER")
	u.run(u.job(counter("5"), into(db, "parent"))).is(report.Verified, 5, 4, 1).because("not three")
	u.run(u.job(counter("5"), into(db, "low"))).is(report.Balanced, 5, 5, 0)
	u.run(u.job(counter("5"), into(db, "guarded"))).is(report.Balanced, 5, 4, 1).because("row-level security")

	u.run(u.job(from(db, "closed"), into(db, "t", `preSql: "TRUNCATE t"`))).exits(1, "permission denied")
	u.run(u.job(fromQuery(db, "SELECT * FROM t; -- all of it"), nowhere)).is(report.Balanced, 5, 5, 0)
}

func TestSQLiteKeysThatResolveTheirOwnConflicts(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	reader := fromFile(u.write("in.csv", "1,infinity\n2,\n2,\n3,\n"), "")
	into := func(clause string) *outcome {
		db.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id int, day DATE, UNIQUE (id) ON CONFLICT "+clause+")")
		return u.run(u.job(reader, into(db, "t")))
	}
	into("IGNORE").is(report.Verified, 4, 3, 0)
	into("REPLACE").is(report.Verified, 4, 4, 0)
	into("ROLLBACK").is(report.Verified, 4, 3, 1)
}

func TestMySQLTablesThatCannotUndo(t *testing.T) {
	u := parallelUser(t)
	db := testserver.MySQL(t).Exec("CREATE TABLE t (id int PRIMARY KEY, v tinytext CHARACTER SET latin1) ENGINE = MyISAM",
		"CREATE VIEW v AS SELECT * FROM t")
	reader := fromFile(u.write("in.csv", fmt.Sprintf("1,%-300s\n2,中\n1,b\n", "a")), "")
	u.run(u.job(reader, into(db, "t", `writeMode: "insert ignore"`))).is(report.Verified, 3, 1, 1).altered(1)
	u.run(u.job(reader, into(db, "v", `preSql: "TRUNCATE t"`))).is(report.Verified, 3, 1, 2)
}

func TestAnIdleConnectionThatWasDroppedIsReplaced(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t).Exec("CREATE TABLE t (id int)")
	u.run(u.job(fromQuery(db, "SELECT sleep(2.5)"), into(db, "t", `session: "SET wait_timeout = 1"`))).verified(1)
}

func TestCancellingStopsAHookOnTheServer(t *testing.T) {
	u := parallelUser(t)
	for _, db := range []*testserver.DB{testserver.PostgreSQL(t), testserver.MySQL(t)} {
		hook := "DO BENCHMARK(1e12, md5(rand()))"
		running := "SELECT 1 FROM information_schema.processlist WHERE db = database() AND info LIKE 'DO %'"
		if db.System == testserver.PostgreSQLSystem {
			hook = "DO 'BEGIN PERFORM pg_sleep(600); END'"
			running = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'DO %' AND state = 'active'"
		}
		until := func(statements int) {
			for deadline := time.Now().Add(time.Minute); len(db.Rows(running)) != statements; time.Sleep(20 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%s never ran %d of the hook", db.System, statements)
				}
			}
		}
		o := u.start("run", u.job(counter("1"), into(db.Exec("CREATE TABLE t (id int)"), "t", fmt.Sprintf("preSql: %q", hook))))
		until(1)
		if err := o.cmd.Process.Signal(syscall.SIGINT); err != nil {
			t.Fatal(err)
		}
		o.wait().exits(130)
		until(0)
	}
}
