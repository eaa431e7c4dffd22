package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func night(day int) []string {
	return []string{"--schedule-time", fmt.Sprintf("2026-03-%02dT02:00:00Z", day), "-p", fmt.Sprint("day=", day)}
}

// answer runs the command that a question printed, and that ends with some text.
func (o *outcome) answer(ending string) *outcome {
	o.u.t.Helper()
	command := regexp.MustCompile(`  waybill (.*` + ending + `)\n`).FindStringSubmatch(o.stderr.String())
	if command == nil {
		o.u.t.Fatalf("no command ends with %s:\n%s", ending, o.output())
	}
	return o.u.waybill(strings.Fields(command[1])...)
}

func TestARepeatedNightReadsItsBoundsAgain(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int PRIMARY KEY, n int, day int)", "CREATE TABLE t (id int, n int, day int)")
		file := u.job(from(db, "s", `increColumn: "n"`), into(db, "t", `preSql: "DELETE FROM t WHERE day = ${day}"`))
		db.Exec("INSERT INTO s VALUES (1, 1, 1), (2, 2, 1)")
		u.run(file, night(1)...).verified(2)
		db.Exec("INSERT INTO s VALUES (3, 2, 2), (4, 3, 2), (5, 4, 2)") // the first ties with night 1's last
		u.run(file, night(1)...).verified(2).exits(0, "the remembered position does not change")
		u.run(file, night(2)...).verified(3)
		db.Exec("INSERT INTO s VALUES (6, 4, 3)")
		for range 2 {
			u.run(file, night(1)...).verified(2)
			u.run(file, night(2)...).verified(3)
		}
		u.crash("commit.after", 1, u.running(file, night(2)...)...)
		u.run(file, night(2)...).verified(3)
		u.run(file, night(3)...).verified(1)
		db.Want("SELECT id FROM t", "1", "2", "3", "4", "5", "6")

		db.Exec("DELETE FROM s WHERE id = 4")
		u.run(file, night(2)...).verified(2).exits(0, "now has 2 rows, fewer than the 3")
	})
}

func TestARepeatedNightFillsItsFolderAgain(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.SQLite(t))
	file := u.job(from(db, "s", `increColumn: "id"`), intoCSV())
	for range 2 {
		u.run(file, tonight...).verified(5)
		equal(t, "the files", u.read("out/part*"), "1\n2\n3\n4\n5\n")
	}
}

func TestAnAppendedNightWhoseRowsAreGoneIsReadAgain(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.SQLite(t))
	file := u.job(from(db, "s", `increColumn: "id"`), into(db, "t"))
	first := u.run(file, night(1)...).verified(5)
	db.Exec("INSERT INTO s VALUES (6)")
	equal(t, "the run", u.run(file, night(1)...).verified(5).RunID, first.RunID)
	db.Exec("DELETE FROM t")
	u.run(file, night(1)...).verified(5)
	u.run(file, night(2)...).verified(1)
	db.Want(distinctIDs, "6|6")
}

func TestAFileWithNewContentIsNotPassedOffAsCopied(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"", "readBack", "postSql.during", "posted", "recorded"} {
		t.Run("killed at "+point, func(t *testing.T) {
			u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int)")
			for _, preSQL := range []string{"", "DELETE FROM t WHERE id > 0"} {
				file := u.job(fromFile(u.write("in.csv", "1\n2\n"), ""),
					into(db, "t", fmt.Sprintf(`preSql: %q, postSql: "SELECT 1"`, preSQL)))
				flags := append([]string{"--task-id", file}, tonight...)
				if point == "" {
					u.run(file, flags...).verified(2)
				} else {
					u.crash(point, 1, u.running(file, flags...)...)
				}
				u.write("in.csv", "1\n3\n")
				if preSQL == "" {
					u.waybill(u.running(file, flags...)...).exits(2, "source files have changed")
					db.Want("SELECT id FROM t", "1", "2")
					u.write("in.csv", "1\n2\n")
					u.run(file, flags...).verified(2)
					db.Want("SELECT id FROM t", "1", "2")
				} else {
					u.run(file, flags...).verified(2)
					db.Want("SELECT id FROM t", "1", "3")
				}
			}
		})
	}
}

func TestPreSQLThatLeavesTheEarlierRowsIsUndone(t *testing.T) {
	eachShape(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE log (n int)")
		writer := into(db, "t", `preSql: ["INSERT INTO log VALUES (1)", "DELETE FROM t WHERE id = -5"]`)
		rows := strings.Join(db.Rows("SELECT n FROM "+db.Numbers(100)+" ORDER BY n"), "\n") + "\nbad\n"
		file := u.job(fromFile(u.write("in.csv", rows), ""), writer, "errorLimit: {record: ${limit}}")
		failed := u.run(file, "-p", "limit=0", "--commit-rows", "10").exits(1, "error limit")
		u.waybill("run", file, "-p", "limit=0").exits(2, "preSql does not remove its rows", "has been undone", "--resume")
		db.Want("SELECT count(*) FROM log", "1")
		equal(t, "the run", u.run(file, "-p", "limit=1").is(report.Verified, 101, 100, 1).RunID, failed.RunID)
		db.Want(ourRows, "100|100")
	})
}

func TestPreSQLThatCannotBeUndoneIsLeftOutOrSaidToHaveRun(t *testing.T) {
	u := parallelUser(t)
	db := testserver.MySQL(t).Exec("CREATE TABLE t (id int)", "CREATE TABLE other (id int)")
	file := u.job(counter("100"), into(db, "t", `preSql: "TRUNCATE other", postSql: "INSERT INTO other VALUES (1)"`))
	u.run(file, tonight...).verified(100)
	u.run(file, tonight...).verified(100).exits(0, "nothing is copied")
	db.Want("SELECT id FROM other", "1")

	db.Exec("DELETE FROM t", "CREATE PROCEDURE tidy() DELETE FROM other")
	file = u.job(counter("100"), into(db, "t", `preSql: "CALL tidy()"`))
	u.run(file, tonight...).verified(100)
	u.waybill(u.running(file, tonight...)...).exits(2, "could not be undone")
	db.Want(ourRows, "100|100")
}

func TestWhetherPreSQLCleansUpIsLearntFromTheTarget(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE t (id int)", "CREATE TABLE log (n int)", "INSERT INTO t VALUES (-1)",
		"CREATE FUNCTION tidy() RETURNS void LANGUAGE sql AS 'INSERT INTO log VALUES (1); DELETE FROM t WHERE id > 0'")
	cleans := u.job(counter("100"), into(db, "t", `preSql: "SELECT tidy()"`))
	first := u.run(cleans, tonight...).verified(100)
	u.crash("preSql.tried", 1, u.running(cleans, tonight...)...)
	if u.run(cleans, tonight...).verified(100).RunID == first.RunID {
		t.Error("the night was not run again")
	}
	db.Want("SELECT count(*) FROM log", "2")

	idle := u.job(counter("100"), into(db.Exec("DELETE FROM t"), "t", `preSql: "DELETE FROM t WHERE id < 0"`))
	first = u.run(idle, tonight...).verified(100)
	equal(t, "the run", u.run(idle, tonight...).verified(100).exits(0, "has been undone").RunID, first.RunID)
	db.Want(ourRows, "100|100")
}

func TestAFinishedNightThatLostARowOffersARepair(t *testing.T) {
	eachShape(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(counter("100"), into(db, "t"))
		first := u.run(file, tonight...).verified(100)
		db.Exec("DELETE FROM t WHERE id = 7")
		asked := u.waybill(append([]string{"run", file}, tonight...)...).exits(2, "100 rows, and the target has 99 of them")
		db.Want(ourRows, "99|99")
		asked.answer("--repair")
		db.Want(ourRows, "100|100")
		equal(t, "the run", u.run(file, tonight...).verified(100).RunID, first.RunID)
	})
}

func TestJobsThatDifferOnlyInTheirSchemaHaveTheirOwnPositions(t *testing.T) {
	t.Parallel()
	for _, open := range []testserver.Engine{testserver.PostgreSQL, testserver.MySQL} {
		u := newUser(t)
		db := open(t)
		target := testserver.SQLite(t).Exec("CREATE TABLE t (id int PRIMARY KEY)")
		choose := map[testserver.System]string{testserver.PostgreSQLSystem: "SET search_path = ", testserver.MySQLSystem: "USE "}[db.System]
		file := u.job(from(db, "s", `increColumn: "id"`, fmt.Sprintf(`session: "%s${schema}"`, choose)),
			into(target, "t", `writeMode: "update"`))
		for i, rows := range []int{100, 120} {
			schema := fmt.Sprint(db.Name, "_", i)
			db.Exec("CREATE SCHEMA "+schema, fmt.Sprintf("CREATE TABLE %s.s AS SELECT n AS id FROM %s", schema, db.Numbers(rows)))
			u.interrupt(file, "-p", "schema="+schema)
		}
		for i, rows := range []int{100, 120} {
			schema := fmt.Sprint("schema=", db.Name, "_", i)
			equal(t, "resumes", u.run(file, "-p", schema).verified(rows).Resumes, 1)
			u.run(file, "-p", schema).verified(0)
		}
	}
}

func TestASettingThatChangesValuesPreventsAResume(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, at timestamp)", "CREATE TABLE t (id int, at text)",
		"INSERT INTO s SELECT n, '2026-01-02' FROM "+db.Numbers(100))
	file := u.job(from(db, "s", `session: "${session}"`), into(db, "t"))
	u.write(file, strings.Replace(u.read(file), "{job:", `{common: {column: {datetimeFormat: "${format}"}}, job:`, 1))
	u.interrupt(file, "-p", "format=yyyy-MM-dd", "-p", "session=SET lock_timeout = 0")
	u.waybill("run", file, "-p", "format=dd/MM/yyyy", "-p", "session=SET lock_timeout = 0").
		exits(2, "has changed since it began: the formats of times")
	u.waybill("run", file, "-p", "format=yyyy-MM-dd", "-p", "session=SET DateStyle = German").exits(2, "reader's session")
	u.run(file, "-p", "format=yyyy-MM-dd", "-p", "session=SET work_mem = 4096").verified(100)
	db.Want("SELECT count(*), count(DISTINCT at) FROM t", "100|1")
}

func TestAnUnfinishedRunOfARenamedJobIsNoticed(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(counter("100"), into(db.Exec("CREATE TABLE t (id int)"), "t"))
		id := u.interrupt(file)
		if err := os.Rename(u.path(file), u.path("renamed.json")); err != nil {
			t.Fatal(err)
		}
		asked := u.waybill("run", "renamed.json").exits(2, "may have been renamed")
		db.Want(ourRows, "30|30")
		asked.answer("--sync job1").exits(0, id)
		db.Want(ourRows, "100|100")

		cleaning := u.job(counter("100"), into(db, "t", `preSql: "DELETE FROM t WHERE id > 0"`))
		u.interrupt(cleaning)
		u.run(u.write("other.json", u.read(cleaning))).verified(100).exits(0, "also replaces the run")
		db.Want(ourRows, "100|100")
	})
}

func TestAnUpsertOfNullKeysThatIsInDoubtIsNotWrittenAgain(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t)
	db.Exec("CREATE TABLE t (k int AUTO_INCREMENT PRIMARY KEY, id int)", "CREATE TABLE s (id int PRIMARY KEY, k int)",
		"INSERT INTO s SELECT n, IF(n % 10 = 0, 1000 * n, NULL) FROM "+db.Numbers(100))
	guest := fmt.Sprintf("username: %q", db.Guest("SELECT, INSERT, UPDATE ON t"))
	file := u.job(from(db, "s"), into(db, "t", guest, `writeMode: "update", column: ["id", "k"]`))
	u.crash("commit.unnoted", 3, u.running(file, "--commit-rows", "10")...)
	u.waybill("run", file).exits(2, "cannot say whether it has the rows")
	db.Want(ourRows, "30|30")
}

func TestAHookThatLeavesATransactionOpenIsCommitted(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE t (id int)", "CREATE TABLE log (n int)")
		hooks := `preSql: ["BEGIN", "INSERT INTO log VALUES (1)"], postSql: ["BEGIN", "INSERT INTO log VALUES (2)"]`
		u.run(u.job(counter("10"), into(db, "t", hooks))).verified(10)
		db.Want("SELECT n FROM log", "1", "2")
	})
}

func TestOnWorkersAJobOfAnotherSchemaIsNotAttachedTo(t *testing.T) {
	s, db := parallelSite(t), testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int PRIMARY KEY)")
	db.Exec("CREATE SCHEMA a", "CREATE TABLE a.s AS SELECT 1 AS id", "CREATE SCHEMA b", "CREATE TABLE b.s AS SELECT 2 AS id UNION SELECT 3")
	file := s.job(from(db, "s", `session: "SET search_path = ${schema}"`), into(db, "t"))
	first := s.start(s.running(file, s.flags("-p", "schema=a")...)...)
	second := s.start(s.running(file, s.flags("-p", "schema=b")...)...)
	s.workers(1)
	first.wait().parsed().verified(1)
	second.wait().parsed().verified(2)
}

func TestAVerdictFromBeforeAKillIsNotGivenForATargetThatHasChanged(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"verified", "posted", "recorded"} {
		u, db := newUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int PRIMARY KEY)")
		file := u.job(counter("100"), into(db, "t"))
		u.crash(point, 1, u.running(file)...)
		db.Exec("DELETE FROM t WHERE id = 7")
		u.waybill("run", file).exits(2, "99 of them")
		if point != "recorded" {
			u.run(file, "--resume").is(report.Mismatch, 100, 100, 0)
		}
		db.Exec("DELETE FROM t")
		u.run(file).verified(100)
		db.Want(ourRows, "100|100")
	}
}

func TestAFreshRunLeavesTheFilesThatAnEarlierOneAdded(t *testing.T) {
	u := parallelUser(t)
	u.write("in/a.csv", "1\n")
	u.write("in/b.csv", "2\n")
	writer := plugin("txtfilewriter", `path: "out", fileName: "part", writeMode: "append", fileFormat: "csv"`)
	file := u.job(fromFile("in", ""), writer)
	u.crash("posted", 1, u.running(file)...)
	published := u.list("out/part*")
	equal(t, "the number of files", len(published), 2)
	u.write(published[0], "edited\n")

	u.run(file, "--fresh").verified(2)
	equal(t, "the edited file", u.read(published[0]), "edited\n")
	equal(t, "the other file", u.read(published[1]), "2\n")
}
