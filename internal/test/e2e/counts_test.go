package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// Written means that the target committed it, and a run succeeds only if it read
// all of its input and every row is accounted for.

func TestTheLastBatchFails(t *testing.T) {
	t.Parallel()
	for name, engine := range map[string]testserver.Engine{"postgresql": testserver.PostgreSQL, "mysql": testserver.MySQL} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			db := engine(t).Exec("CREATE TABLE t (id int)", "CREATE TABLE posted (id int)")
			chunks := 0
			flaky := db.Behind(func(toServer bool, data []byte) testserver.Fate {
				if toServer && (bytes.Contains(data, []byte("FROM STDIN")) || bytes.Contains(data, []byte("LOAD DATA"))) {
					chunks++
				}
				if chunks >= 3 {
					return testserver.Vanish
				}
				return testserver.Pass
			})
			u.run(u.job(counter("2500"), into(flaky, "t", `postSql: "INSERT INTO posted VALUES (1)"`)), "--commit-rows", "1000").
				is(report.Failure, 2500, 2000, 0).exits(1, "writing to the target")
			db.Want("SELECT count(*), max(id) FROM t", "2000|2000")
			db.Want("SELECT * FROM posted")
			u.waybill("runs", "--verdict", "failed").exits(0, "2,000")
		})
	}
}

func TestTheTargetKeepsLess(t *testing.T) {
	u := parallelUser(t)
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int)",
		"CREATE FUNCTION odd() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN CASE WHEN NEW.id % 2 = 1 THEN NEW END; END'",
		"CREATE TRIGGER odd BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION odd()")
	lite := testserver.SQLite(t).Exec("CREATE TABLE t (id int)",
		"CREATE TRIGGER odd BEFORE INSERT ON t WHEN NEW.id % 2 = 0 BEGIN SELECT RAISE(IGNORE); END")
	for _, db := range []*testserver.DB{pg, lite} {
		file := u.job(counter("10"), into(db, "t", `postSql: "DROP TABLE t"`))
		u.run(file).is(report.Mismatch, 10, 5, 0)
		equal(t, "the rows", u.differences(file), "missing [2]; missing [4]; missing [6]; missing [8]; missing [10]")
		u.run(file, "--verify", "counts").is(report.Mismatch, 10, 5, 0)
		db.Want("SELECT count(*) FROM t", "10")
	}
}

func TestTheTargetChangesOrLosesRows(t *testing.T) {
	u := parallelUser(t)
	db := testserver.MySQL(t).Exec("CREATE TABLE t (id int)",
		"CREATE TRIGGER twist BEFORE INSERT ON t FOR EACH ROW SET NEW.id = 11 - NEW.id + (NEW.id = 3)")
	o := u.run(u.job(counter("10"), into(db, "t"))).is(report.Mismatch, 10, 10, 0)
	if o.Fingerprint.Found == "" || o.Fingerprint.Found == o.Fingerprint.Sent {
		t.Errorf("fingerprints %+v, want two that differ", o.Fingerprint)
	}
	lite := testserver.SQLite(t).Exec("CREATE TABLE t (id int)",
		"CREATE TRIGGER lose AFTER INSERT ON t WHEN NEW.id = 4 BEGIN DELETE FROM t WHERE id = 2; END")
	u.run(u.job(counter("10"), into(lite, "t"))).is(report.Mismatch, 10, 10, 0).exits(3, "holds 9")
}

func TestWhatCannotBeJudgedIsBalanced(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(counter("5"), into(db.Exec("CREATE TABLE t (id int)"), "t"))
		u.run(file, "--verify", "counts").is(report.Balanced, 5, 5, 0).exits(0, "--verify counts")
		u.run(file).verified(5)
		u.run(u.job(counter("5"), into(db, "t", `preSql: "DELETE FROM @table"`))).verified(5)
		u.run(u.job(counter("5"), nowhere)).is(report.Balanced, 5, 5, 0).exits(0, "cannot be read back")
	})
}

func TestAnAccountThatMayOnlyInsert(t *testing.T) {
	u := parallelUser(t)
	for _, db := range []*testserver.DB{testserver.PostgreSQL(t), testserver.MySQL(t)} {
		account := db.Exec("CREATE TABLE t (id int)").Guest("INSERT ON t")
		u.run(u.job(counter("5"), into(db, "t", fmt.Sprintf("username: %q", account)))).is(report.Balanced, 5, 5, 0).
			exits(0, "cannot be read")
	}
}

func TestABrokenSourceIsNotTheEndOfTheData(t *testing.T) {
	t.Parallel()
	for name, engine := range map[string]testserver.Engine{"postgresql": testserver.PostgreSQL, "mysql": testserver.MySQL} {
		t.Run(name, func(t *testing.T) {
			u, db := parallelUser(t), engine(t)
			db.Exec("CREATE TABLE t AS SELECT n, repeat('x', 200) AS v FROM " + db.Numbers(10_000))
			received := 0
			flaky := db.Behind(func(toServer bool, data []byte) testserver.Fate {
				if !toServer {
					received += len(data)
				}
				if received >= 1<<20 {
					return testserver.Vanish
				}
				return testserver.Pass
			})
			u.write("out/part__old", "1\n2\n3\n")
			u.write("out/notes.txt", "mine")
			o := u.run(u.job(from(flaky, "t"), intoCSV()), "--commit-rows", "100").exits(1, "reading the source")
			equal(t, "rows written", o.NumWrites, 0)
			equal(t, "files", strings.Join(u.list("out/*"), " "), "out/notes.txt out/part__old")

			u.run(u.job(from(db, "t"), intoCSV())).verified(10_000)
			equal(t, "old files", len(u.list("out/part__old")), 0)
			equal(t, "notes", u.read("out/notes.txt"), "mine")
		})
	}
}

func TestRowsAroundARejectedOneArriveOnce(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (v varchar(8))", "INSERT INTO s VALUES ('1'), ('2'), ('-3'), ('4')", "CREATE TABLE t (v int CHECK (v > 0))")
		u.run(u.job(from(db, "s"), into(db, "t", "batchSize: 1024"))).is(report.Verified, 4, 3, 1).because(`row 3`)
		db.Want("SELECT v FROM t", "1", "2", "4")
	})
}

func TestEveryKindOfRefusalIsIsolated(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u, deferred, session := newUser(t), " DEFERRABLE INITIALLY DEFERRED", "session: []"
		switch db.System {
		case testserver.MySQLSystem:
			deferred = ""
		case testserver.SQLiteSystem:
			session = `session: "PRAGMA foreign_keys = ON"`
		}
		db.Exec("CREATE TABLE parent (id int PRIMARY KEY)", "INSERT INTO parent VALUES (1)",
			"CREATE TABLE t (id int PRIMARY KEY, parent int NOT NULL, FOREIGN KEY (parent) REFERENCES parent (id)"+deferred+")")
		var rows strings.Builder
		for id := 1; id <= 3000; id++ {
			fmt.Fprintln(&rows, lineOr(id, map[int]string{1: "1,9", 700: "699,1", 701: "701,", 702: "x,1", 3000: "3000,9"}))
		}
		o := u.run(u.job(fromFile(u.write("in.csv", rows.String()), ""), into(db, "t", session))).is(report.Verified, 3000, 2995, 5).
			because("line 1:", "line 700", "line 701, column parent", "line 702, column id", "line 3000:")
		for name, want := range map[string]string{"otherErrors": "2", "duplicateErrors": "1", "nullErrors": "1", "conversionErrors": "1"} {
			equal(t, name, string(o.Accumulators[name]), want)
		}
		db.Want("SELECT count(*), sum(id) FROM t", fmt.Sprintf("2995|%d", 3000*3001/2-1-700-701-702-3000))
	})
}

func lineOr(id int, bad map[int]string) string {
	if line, ok := bad[id]; ok {
		return line
	}
	return fmt.Sprintf("%d,1", id)
}

// Most bad rows only make LOAD DATA warn. These make it fail.
func TestRowsThatAMySQLTriggerRefuses(t *testing.T) {
	u := parallelUser(t)
	db := testserver.MySQL(t).Exec("CREATE TABLE t (id int)",
		"CREATE TRIGGER picky BEFORE INSERT ON t FOR EACH ROW IF NEW.id % 1000 = 0 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'too round'; END IF")
	u.run(u.job(counter("[1500, 1500]"), into(db, "t"), channels(2)), "--commit-rows", "400").is(report.Verified, 3000, 2997, 3).
		because("too round")
}

func TestATableThatCannotRollBack(t *testing.T) {
	u := parallelUser(t)
	db := testserver.MySQL(t).Exec("CREATE TABLE t (id int, v varchar(3) CHARACTER SET latin1) ENGINE = MyISAM")
	u.run(u.job(fromFile(u.write("in.csv", "1,a\n2,中\n3,c\n"), ""), into(db, "t", `session: "SET sql_mode = ''"`))).
		is(report.Verified, 3, 2, 1).exits(0, "unable to roll back")
	db.Want("SELECT * FROM t", "1|a", "3|c")
}

// The limit applies to the whole job, and the dirty count is that of the rows kept.
func TestTheLimitSpansAllChannels(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s AS SELECT n AS id FROM "+db.Numbers(400), "CREATE TABLE t (id int CHECK (id % 100 <> 50))",
			"CREATE TABLE posted (id int)")
		with := func(limit string, flags ...string) *outcome {
			writer := into(db, "t", `preSql: ["DELETE FROM t", "DELETE FROM posted"], postSql: "INSERT INTO posted VALUES (1)"`)
			return u.run(u.job(from(db, "s", `splitPk: "id"`), writer, channels(4), "errorLimit: "+limit), flags...)
		}
		fails := func(o *outcome) {
			t.Helper()
			o.exits(1, "error limit", `50")`)
			equal(t, "dirty rows kept", int64(len(o.dirty())), o.NumErrors)
			db.Want("SELECT count(*) FROM t", fmt.Sprint(o.NumWrites))
			db.Want("SELECT * FROM posted")
		}
		with("{record: 4}").is(report.Verified, 400, 396, 4)
		fails(with("{record: 3}"))
		with("{percentage: 0.02}").is(report.Verified, 400, 396, 4)
		with("{percentage: 0.01}").is(report.Verified, 400, 396, 4)
		fails(with("{percentage: 0.0099}"))
		with("null").is(report.Verified, 400, 396, 4).exits(0, "4 rows are dirty")
		fails(with("null", "--dialect", "flinkx"))
		fails(with("{record: 10, percentage: 0.5}", "--dialect", "flinkx"))
	})
}

func TestWideRows(t *testing.T) {
	u, rows := parallelUser(t), scaled(40, 3000)
	my, pg := wideTables(t, rows)
	u.run(u.job(from(my, "t"), into(pg, "t", "batchSize: 1024"))).verified(rows)
	pg.Want("SELECT count(*), min(length(v)) FROM t", fmt.Sprintf("%d|%d", rows, 1<<20))
}

func wideTables(t testing.TB, rows int) (my, pg *testserver.DB) {
	t.Helper()
	my = testserver.MySQL(t)
	my.Exec("CREATE TABLE t (id int PRIMARY KEY, v longtext)", "INSERT INTO t SELECT n, repeat(md5(n), 32768) FROM "+my.Numbers(rows))
	return my, testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int PRIMARY KEY, v text)")
}

func TestARowPastTheLimitFails(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	u.run(u.job(fromQuery(db, "SELECT zeroblob(65 << 20)"), nowhere)).exits(1, "limit of 64 MiB")
}
