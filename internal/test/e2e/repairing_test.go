package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// typeOffered runs the first command in the output that has some text, as it was printed.
func (o *outcome) typeOffered(text string) *outcome {
	o.u.t.Helper()
	for _, match := range regexp.MustCompile(`(?m)  waybill (.*)$`).FindAllStringSubmatch(o.output(), -1) {
		if args, err := shlex.Split(match[1]); err == nil && strings.Contains(match[1], text) {
			return o.u.waybill(args...)
		}
	}
	o.u.t.Fatalf("no command with %q is offered:\n%s", text, o.output())
	return nil
}

func TestRepairAfterAFailedCopy(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id integer) STRICT")
	ends := []string{u.write("in.csv", "id\n1\n2\nx\n4\n5\n"), db.Login(), "--table", "t", "--recheck-after", "0"}
	copying := slices.Concat(ends[:4], []string{"--commit-rows", "1"})
	u.copy(copying...).exits(1)
	u.write("in.csv", "id\n1\n2\n3\n4\n5\n")
	u.waybill(append([]string{"diff"}, ends...)...).exits(3).typeOffered("--repair").exits(0, "takes the place of the unfinished run")
	db.Want(ourRows, "5|5")
	u.copy(copying...).exits(2, "--fresh")
	u.copy(append(copying, "--resume")...).exits(2)
	db.Want(ourRows, "5|5")
}

func TestAKilledRunIsNotResumedAfterARepair(t *testing.T) {
	eachShape(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		file := u.job(counter("100"), into(db, "t"))
		scheduled := append([]string{"--task-id", "load"}, tonight...)
		u.interrupt(file, scheduled...)
		u.comparing("diff", file, "--repair").exits(0) // which does not say what run it means
		u.run(file, scheduled...).exits(2)
		db.Want(ourRows, "100|100")
	})
}

func TestARepairOfOneNightLeavesAnothersRunToBeResumed(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, day int)", "INSERT INTO s SELECT n, n % 2 FROM "+db.Numbers(100),
		"CREATE TABLE t (id int, day int)")
	file := u.job(from(db, "s", `where: "day = ${day}"`), into(db, "t"))
	id := u.interrupt(file, "-p", "day=0", "--task-id", "load")
	u.comparing("diff", file, "-p", "day=1", "--repair").exits(0)
	equal(t, "the run", u.run(file, "-p", "day=0", "--task-id", "load").exits(0).RunID, id)
	db.Want(ourRows, "100|100")
}

func TestRepairOfAnIncrementalJobWithAnUnfinishedRun(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s (id int PRIMARY KEY)", "INSERT INTO s SELECT n FROM "+db.Numbers(50), "CREATE TABLE t (id int PRIMARY KEY)")
	file := u.job(from(db, "s", `increColumn: "id"`), into(db, "t"))
	u.interrupt(file, "--task-id", "load")
	u.waybill("diff", file, "--repair", "--recheck-after", "0").exits(1, "Run the job first").typeOffered("run").exits(0, "resuming")

	db.Exec("INSERT INTO s SELECT id + 50 FROM s", "DELETE FROM t WHERE id = 7")
	u.interrupt(file, "--task-id", "load")
	u.comparing("diff", file, "--repair").exits(0)
	u.run(file, "--task-id", "load").verified(50)
	db.Want(ourRows, "100|100")
}

func TestRepairOfOneNightAmongOthers(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int PRIMARY KEY, v int)", "INSERT INTO s VALUES (1, 1), (2, 1)", "CREATE TABLE t (id int, v int)")
		file := u.job(from(db, "s"), into(db, "t"))
		u.run(file, "--task-id", "load", "--schedule-time", "2026-03-01").verified(2)
		db.Exec("UPDATE s SET v = 2")
		u.run(file, "--task-id", "load", "--schedule-time", "2026-03-02").verified(2)
		repair := []string{file, "--task-id", "load", "--schedule-time", "2026-03-02", "--repair"}

		db.Exec("DELETE FROM t WHERE id = 1 AND v = 2")
		u.comparing("diff", repair...).exits(0)
		db.Want("SELECT * FROM t", "1|1", "2|1", "1|2", "2|2")
		u.comparing("diff", append(repair, "--delete-extra")...).exits(2, "--target-where")

		db.Exec("UPDATE t SET v = 9 WHERE id = 1 AND v = 2") // which could as well be another night's row
		u.comparing("diff", repair...).exits(2, "--target-where")
		u.comparing("diff", append(repair, "--target-where", "v > 1")...).exits(0)
		db.Want("SELECT * FROM t", "1|1", "2|1", "1|2", "2|2")
	})
}

func TestRepairOfAnIncrementalJobWhoseSourceIsPurged(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.SQLite(t))
	file := u.job(from(db, "s", `increColumn: "id"`), into(db, "t"))
	scheduled := append([]string{"--task-id", "load"}, tonight...)
	u.run(file, scheduled...).verified(5)
	db.Exec("DELETE FROM s WHERE id = 1", "DELETE FROM t WHERE id = 4")
	u.comparing("diff", append(scheduled, file, "--repair")...).exits(0)
	db.Want(ourRows, "5|5")
}

func TestDeleteExtraOnAnIncrementalJob(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int PRIMARY KEY, n int)", "INSERT INTO s VALUES (1, 1), (2, 2), (3, 3), (4, 4)",
			"CREATE TABLE t (id int PRIMARY KEY, n int)")
		file := u.job(from(db, "s", `increColumn: "n"`), into(db, "t"))
		u.run(file).verified(4)
		db.Exec("DELETE FROM s WHERE id = 1", "UPDATE s SET n = 9 WHERE id = 2") // which the next run will bring
		u.verify(report.Verified, file)
		u.comparing("diff", file, "--repair", "--delete-extra", "--dry-run").exits(3, "delete 1")
		u.comparing("diff", file, "--repair", "--delete-extra").exits(0)
		db.Want("SELECT id FROM t", "2", "3", "4")

		db.Exec("DELETE FROM s WHERE id = 3")
		filtered := u.job(from(db, "s", `increColumn: "n", where: "s.id > 0"`), into(db, "t"))
		u.comparing("diff", filtered, "--repair", "--delete-extra").exits(2, "cannot be deleted", "--target-where")
		u.comparing("diff", file, "--repair", "--delete-extra", "--target-where", "1 = 1").exits(0)
		db.Want("SELECT id FROM t", "2", "4")
	})
}

func TestDeleteExtraSparesTheRowsOfAnotherIncrementalJob(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.SQLite(t))
	db.Exec("CREATE TABLE s2 (id int PRIMARY KEY)", "INSERT INTO s2 VALUES (6)")
	file := u.job(from(db, "s", `increColumn: "id"`), into(db, "t"))
	u.run(file).verified(5)
	u.run(u.job(from(db, "s2", `increColumn: "id"`), into(db, "t"))).verified(1)
	u.comparing("diff", file, "--repair", "--delete-extra").exits(2, "--target-where")
	db.Want(ourRows, "6|6")
}

func TestNoRepairIsOfferedForFiles(t *testing.T) {
	u := parallelUser(t)
	o := u.waybill("diff", u.write("a.csv", "id\n1\n2\n"), u.write("b.csv", "id\n1\n"), "--recheck-after", "0").exits(3)
	if strings.Contains(o.output(), "--repair") {
		t.Error(o.output())
	}
}

func TestTheRepairThatARepeatedNightOffersWorksAsPrinted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ reader, key, line string }{
		"keyless":       {`where: ""`, "", "run job1.json --task-id load --schedule-time "},
		"keyed":         {`where: ""`, "PRIMARY KEY", "run job1.json --task-id load --schedule-time "},
		"incremental":   {`increColumn: "id"`, "", "run job1.json --task-id load --schedule-time "},
		"FlinkX's line": {`where: ""`, "", "-mode local -job job1.json -jobid orders -taskId load -scheduleTime "},
	} {
		t.Run(name, func(t *testing.T) {
			u, db := parallelUser(t), testserver.SQLite(t)
			db.Exec("CREATE TABLE s (id int PRIMARY KEY)", "INSERT INTO s VALUES (1), (2)", "CREATE TABLE t (id int "+c.key+")")
			u.job(from(db, "s", c.reader), into(db, "t"))
			night := func(date string) *outcome { return u.waybill(strings.Fields(c.line + date)...) }
			night("2026-03-01").exits(0)
			db.Exec("UPDATE s SET id = id + 2")
			night("2026-03-02").exits(0)
			db.Exec("DELETE FROM t WHERE id = 3")
			night("2026-03-02").exits(2).typeOffered("--repair").exits(0)
			night("2026-03-02").exits(0, "nothing is copied")
			db.Want(ourRows, "4|4")
		})
	}
}

func TestACopyThatWroteNothingIsNotRepeatedAfterARepair(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id integer) STRICT")
	ends := []string{u.write("in.csv", "id\nx\n2\n3\n"), db.Login(), "--table", "t"}
	equal(t, "the rows written", u.copy(ends...).exits(1).NumWrites, 0)
	u.write("in.csv", "id\n1\n2\n3\n")
	u.comparing("diff", append(ends, "--repair")...).exits(0)
	u.copy(ends...).exits(2, "a repair has taken its place")
	db.Want(ourRows, "3|3")
}
