package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// comparing runs verify or diff with --json, and does not wait before the second look.
func (u *user) comparing(command string, args ...string) *outcome {
	u.t.Helper()
	return u.waybill(append([]string{command, "--json", "--recheck-after", "0"}, args...)...)
}

func (u *user) verify(verdict report.Verdict, args ...string) *outcome {
	u.t.Helper()
	o := u.comparing("verify", args...).exits(map[report.Verdict]int{report.Mismatch: 3}[verdict]).parsed()
	if o.Verdict != verdict {
		u.t.Fatalf("%s, want %s: %s\n%s", o.Verdict, verdict, o.Reason, o.output())
	}
	return o
}

// differences returns what diff lists, as "kind key columns; …".
func (u *user) differences(args ...string) string {
	u.t.Helper()
	var found report.Comparison
	o := u.comparing("diff", args...)
	o.decode(&found)
	o.exits(map[bool]int{true: 3}[len(found.Rows) > 0])
	equal(u.t, "the count", found.Differences(), int64(len(found.Rows)))
	lines := make([]string, len(found.Rows))
	for i, d := range found.Rows {
		lines[i] = strings.TrimSpace(fmt.Sprint(d.Kind, " ", d.Key, " ", strings.Join(d.Columns, ",")))
	}
	return strings.Join(lines, "; ")
}

func TestTheSameErrorInEveryRow(t *testing.T) {
	u, my := parallelUser(t), testserver.MySQL(t)
	my.Exec("CREATE TABLE s (id int PRIMARY KEY, at datetime)", "CREATE TABLE t LIKE s",
		"INSERT INTO s SELECT n, '2024-05-01 08:00:00' FROM "+my.Numbers(4), "INSERT INTO t SELECT id, '2024-05-01 09:00:00' FROM s")
	file := u.job(from(my, "s"), into(my, "t"))
	equal(t, "the rows", u.differences(file), "changed [1] at; changed [2] at; changed [3] at; changed [4] at")
	const line = `changed  id=1: at is "2024-05-01 08:00:00" in the source, "2024-05-01 09:00:00" in the target`
	u.waybill("verify", file).exits(3, "MISMATCH", line, "waybill diff job1.json")
	u.waybill("show", "last").exits(0, line)
	u.waybill("diff", file, "--limit", "1").exits(3, line, "and 3 more", "--repair")
	equal(t, "CSV", u.waybill("diff", file, "--csv", "--limit", "1").exits(3).stdout.String(),
		"kind,key,column,source,target,table\nchanged,id=1,at,2024-05-01 08:00:00,2024-05-01 09:00:00,\n")
	my.Want("SHOW TABLES", "s", "t")
}

func TestEqualNumbersPrintedDifferently(t *testing.T) {
	u, my, pg := parallelUser(t), testserver.MySQL(t), testserver.PostgreSQL(t)
	my.Exec("CREATE TABLE t (f double, d decimal(10,2))", "INSERT INTO t VALUES (0.30000000000000004, 1.50)")
	pg.Exec("CREATE TABLE t (f float8, d numeric(12,4))", "INSERT INTO t VALUES (0.30000000000000004, 1.5000)")
	u.verify(report.Verified, my.Login(), pg.Login(), "--table", "t")
	pg.Exec("UPDATE t SET f = 0.3")
	u.verify(report.Mismatch, my.Login(), pg.Login(), "--table", "t")
	equal(t, "by --key", u.differences(my.Login(), pg.Login(), "--table", "t", "--key", "D"), `changed ["1.5000"] f`)
	u.comparing("diff", my.Login(), pg.Login(), "--table", "t", "--key", "x").exits(2, "no column x")
}

func TestWhitespaceAndFieldEdges(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int PRIMARY KEY, a varchar(9), b varchar(9))",
			"CREATE TABLE t (id int PRIMARY KEY, a varchar(9), b varchar(9))",
			"INSERT INTO s VALUES (1, 'x\n', ''), (2, 'x ', ''), (3, 'ab', 'c'), (4, NULL, ''), (5, 'A', '')",
			"INSERT INTO t VALUES (1, 'x\n', ''), (2, 'x', ''), (3, 'a', 'bc'), (4, '', NULL), (5, 'a', '')")
		equal(t, "the rows", u.differences(u.job(from(db, "s"), into(db, "t"))),
			"changed [2] a; changed [3] a,b; changed [4] a,b; changed [5] a")
	})
}

func TestASlowTransactionCommitsBehindThePosition(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.PostgreSQL(t))
	slow, err := db.SQL.BeginTx(t.Context(), nil)
	if err == nil {
		_, err = slow.ExecContext(t.Context(), "INSERT INTO s VALUES (10)")
	}
	file := u.job(from(db.Exec("INSERT INTO s VALUES (11)"), "s", `increColumn: "id"`), into(db, "t"))
	u.run(file, "--task-id", "load").verified(6)
	if err != nil || slow.Commit() != nil {
		t.Fatal(err)
	}
	u.run(file, "--task-id", "load").verified(0)
	db.Exec("INSERT INTO s VALUES (12)")
	u.verify(report.Mismatch, file)
	equal(t, "the rows", u.differences(file), "missing [10]")
	u.comparing("diff", file, "--repair").exits(0)
	u.run(file, "--task-id", "load").verified(1)
	db.Want(ourRows, "8|8")
}

func TestALateTieIsNotMissingYet(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	add, file := timed(db), u.job(from(db, "s", `increColumn: "at"`), into(db, "t"))
	add(1, "10:00:00")
	add(2, "10:00:05")
	u.run(file).verified(2)
	add(3, "10:00:05")
	db.Exec("UPDATE s SET at = '2024-05-02 00:00:00' WHERE id = 1")
	u.verify(report.Verified, file)
	db.Exec("DELETE FROM t WHERE id = 2")
	equal(t, "the rows", u.differences(file), `missing [2 "2024-05-01 10:00:05"]`)
}

func TestTextAndCompositeKeysUnderAnyCollation(t *testing.T) {
	u, pg, my := parallelUser(t), testserver.PostgreSQL(t), testserver.MySQL(t)
	pg.Exec("CREATE TABLE s (k text, n int, v int, PRIMARY KEY (k, n))",
		`INSERT INTO s VALUES ('a', 1, 1), ('B', 1, 1), ('é''\', 2, 1), ('_', 1, 1)`)
	my.Exec("CREATE TABLE t (k varchar(9), n int, v int, PRIMARY KEY (k, n))",
		`INSERT INTO t VALUES ('A', 1, 1), ('B', 1, 1), ('é''\\', 2, 2), ('_', 1, 1)`)
	file := u.job(from(pg, "s"), into(my, "t"))
	equal(t, "the rows", u.differences(file), `extra ["A" 1]; missing ["a" 1]; changed ["é'\\" 2] v`)
	u.comparing("diff", file, "--repair").exits(3)
	my.Want("SELECT k FROM t WHERE n = 1", "A", "B", "_")
	u.comparing("diff", file, "--repair", "--delete-extra").exits(0)
	my.Want("SELECT k, v FROM t", "a|1", "B|1", `é'\|1`, "_|1")
}

func TestWhatALenientServerKeptIsShown(t *testing.T) {
	u, my := parallelUser(t), testserver.MySQL(t)
	my.Exec("CREATE TABLE s (id int PRIMARY KEY, v decimal(9,1))", "INSERT INTO s VALUES (1, 1.5), (2, 123456.7), (3, 1000)",
		"CREATE TABLE t (id int PRIMARY KEY, v decimal(5,2))", "INSERT INTO t VALUES (1, 1.5), (2, 999.99)")
	file := u.job(from(my, "s"), into(my, "t"))
	u.waybill("diff", file).exits(3, `v is "123456.7" in the source, "999.99" in the target`, "2 of the source's rows would be dirty")
	equal(t, "past the error limit", u.differences(u.job(from(my, "s"), into(my, "t"), "errorLimit: {record: 1}")),
		"changed [2] v; missing [3]")
	u.comparing("diff", file, "--repair", "--delete-extra").exits(3)
	my.Exec("DELETE FROM t WHERE id = 2")
	u.verify(report.Verified, file)
}

func TestTheSliceOfATarget(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int, day int)", "INSERT INTO s VALUES (1, 1), (2, 2), (3, 2)",
			"CREATE TABLE t (id int, day int)", "INSERT INTO t VALUES (1, 1), (2, 2), (3, 2), (4, 2)")
		query := fromQuery(db, "SELECT * FROM s WHERE day = 2")
		for want, jobs := range map[string][][]string{
			"extra [4 2]": {
				{u.job(from(db, "s", `where: "day = 2"`), into(db, "t"))},
				{u.job(query, into(db, "t", `preSql: "DELETE FROM @table WHERE day = 2"`))},
				{u.job(query, into(db, "t")), "--target-where", "day = 2"},
				{u.job(fromFile(u.write("in.csv", "2\n3\n"), "", `column: [{index: 0, type: "long"}, {value: "2", type: "long"}]`),
					into(db, "t"))},
			},
			"": {
				{u.job(query, into(db, "t"))},
				{u.job(query, into(db, "t", `preSql: "DELETE FROM t WHERE day < 2"`))},
				{u.job(from(db, "s", `where: "s.day = 2"`), into(db, "t"))},
			},
		} {
			for _, args := range jobs {
				equal(t, u.read(args[0]), u.differences(args...), want)
			}
		}
		u.comparing("diff", u.job(query, into(db, "t")), "--target-where", "night = 2").exits(2, "--target-where")
		u.comparing("diff", u.job(query, into(db, "t")), "--target-where", "day = 2", "--repair", "--delete-extra").exits(0)
		db.Want("SELECT id FROM t", "1", "2", "3")
	})
}

func TestVerifyFollowsTheJob(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t)
	db.Exec("CREATE TABLE s (id int, v varchar(9))", "INSERT INTO s VALUES (1, 'a'), (2, NULL), (1, 'b'), (NULL, 'c')")
	known := from(db, "s", `where: "id > 0"`)
	for i, c := range []struct{ reader, columns, keys, dialect string }{
		{
			transformed(from(db, "s"), `{name: "expr", parameter: {where: "id == 1"}}`,
				`{name: "expr", parameter: {column: "v", value: "upper(v)"}}`),
			"", `preSql: []`, "datax",
		},
		{known, "PRIMARY KEY", `writeMode: "update"`, "datax"},
		{known, "PRIMARY KEY", `writeMode: "insert ignore"`, "datax"},
		{known, "PRIMARY KEY", `writeMode: "update", preSql: "INSERT INTO @table VALUES (2, 'kept')"`, "chunjun"},
		{from(db, "s", `where: "v <> 'b'"`), "AUTO_INCREMENT PRIMARY KEY", `preSql: []`, "datax"},
	} {
		table := fmt.Sprint("t", i)
		file := u.job(c.reader, into(db.Exec("CREATE TABLE "+table+" (id int "+c.columns+", v varchar(9))"), table, c.keys))
		u.run(file, "--dialect", c.dialect).exits(0)
		u.verify(report.Verified, file, "--dialect", c.dialect)
		db.Exec("UPDATE " + table + " SET v = 'z' WHERE id = 1")
		u.verify(report.Mismatch, file, "--dialect", c.dialect)
	}
	u.comparing("verify", u.job(known, nowhere)).exits(2, "nothing to compare")
}

func TestVerifyARunAfterTheSourceHasMovedOn(t *testing.T) {
	eachShape(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		night := func(first int) *outcome {
			u.write("in.csv", fmt.Sprintln(first)+fmt.Sprintln(first+1))
			u.jobs = 0
			return u.run(u.job(fromFile("in.csv", ""), into(db, "t"))).verified(2)
		}
		id := night(1).RunID
		night(3)
		if err := os.Remove(u.path("in.csv")); err != nil {
			t.Fatal(err)
		}
		keyed := strings.Contains(t.Name(), "/keyed/")
		u.verify(map[bool]report.Verdict{true: report.Verified, false: report.Balanced}[keyed], "--run", id)
		db.Exec("DELETE FROM t WHERE id = 2")
		equal(t, "the run checked", u.verify(report.Mismatch, "--run", id).Checks, id)
		if err := os.RemoveAll(u.path(defaultLedger + "-rows")); err != nil {
			t.Fatal(err)
		}
		u.verify(report.Balanced, "--run", id).exits(0, "can no longer be told from others")
		u.comparing("verify", "--run", id, "--job", u.job(counter("1"), into(db, "other"))).exits(2, "this job writes to")
	})
}

func TestVerifyARunThatLaterOnesReplace(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int)")
	for writer, spoil := range map[string]func(){
		into(db, "t", `preSql: "TRUNCATE t"`): func() { db.Exec("UPDATE t SET id = 0 WHERE id = 1") },
		intoCSV():                             func() { u.write(u.list("out/*")[0], "0\n2\n") },
	} {
		file := u.job(counter("${rows}"), writer)
		id := u.run(file, "-p", "rows=2").RunID
		u.verify(report.Verified, "--run", "last", "-p", "rows=2")
		spoil()
		u.verify(report.Mismatch, "--run", "last", "-p", "rows=2")
		u.run(file, "-p", "rows=1")
		u.verify(report.Balanced, "--run", id, "-p", "rows=2").exits(0, "may have replaced them")
	}
	u.copy(u.write("in.csv", "id\n1\n"), "out.csv").verified(1)
	u.comparing("verify", "--run", "last").exits(2, "FROM and TO")
	u.verify(report.Verified, "--run", "last", "in.csv", "out.csv")
}

func TestAMismatchShowsItsRows(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"PRIMARY KEY", ""} {
		u, db := newUser(t), testserver.MySQL(t)
		db.Exec("CREATE TABLE t (id int "+key+", v varchar(9))",
			"CREATE TRIGGER twist BEFORE INSERT ON t FOR EACH ROW SET NEW.v = upper(NEW.v)")
		u.waybill("run", u.job(fromFile(u.write("in.csv", "1,A\n2,b\n"), ""), into(db, "t")), "--strict",
			"--commit-rows", "5", "--sync", "s").
			exits(3, `changed  id=2: v is "b" in the source, "B" in the target`, "waybill diff job1.json --sync s --after ")
	}
}

func TestReadBackOfPartitionsAndAmongOtherWriters(t *testing.T) {
	eachDestination(t, func(d destination) bool { return d.server && !d.guest }, func(t *testing.T, d destination) {
		u, db := newUser(t), d.engine(t)
		if db.System == testserver.MySQLSystem {
			db.Exec("CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY HASH (id) PARTITIONS 2")
		} else {
			db.Exec("CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id)",
				"CREATE TABLE a PARTITION OF t FOR VALUES FROM (0) TO (2)", "CREATE TABLE b PARTITION OF t DEFAULT")
		}
		reader := fromFile(u.write("in.csv", "1,1\n2,2\n1,3\n"), "")
		for i, c := range []struct {
			meanwhile string
			verdict   report.Verdict
		}{
			{"INSERT INTO t VALUES (8, 8)", report.Verified}, {"UPDATE t SET v = 9 WHERE id = 8", report.Verified},
			{"UPDATE t SET v = 1 WHERE id = 1", report.Mismatch}, {"DELETE FROM t WHERE id = 2", report.Mismatch},
		} {
			o := u.freeze("copied", 1, u.running(u.job(reader, into(db, "t", `writeMode: "update"`)))...)
			db.Exec(c.meanwhile)
			equal(t, fmt.Sprint("verdict ", i), o.thaw().parsed().Verdict, c.verdict)
		}
	})
}

func TestDirtyRowsCanBeFixedAndLoaded(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE t (id int, note varchar(20))")
		u.write("in.csv", "1,ok\nx2,\"a,\"\"b\"\"\nc\"\nx3,\nx4,\"\"\nx5,=1+1\nx6,-5\n")
		u.run(u.job(fromFile("in.csv", "", `nullFormat: ""`), into(db, "t"))).is(report.Verified, 6, 1, 5)
		u.waybill("dirty", "last", "--csv").exits(0, "x5,'=1+1\nx6,-5\n", "--raw")
		fixed := strings.ReplaceAll(u.waybill("dirty", "last", "--csv", "--raw").stdout.String(), "x", "")
		u.copy(u.write("fixed.csv", fixed), db.Login(), "--table", "t").verified(5)
		db.Want("SELECT * FROM t", "1|ok", "2|a,\"b\"\nc", "3|NULL", "4|", "5|=1+1", "6|-5")
	})
}

func TestReadBackCostsAsMuchAsTheRunsRows(t *testing.T) {
	eachDestination(t, func(d destination) bool { return d.server && !d.guest }, func(t *testing.T, d destination) {
		u, db, received := newUser(t), d.engine(t), new(atomic.Int64)
		db.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t SELECT -n FROM "+db.Numbers(100_000))
		u.run(u.job(counter("10"), into(db.Behind(func(_ bool, data []byte) testserver.Fate {
			received.Add(int64(len(data)))
			return testserver.Pass
		}), "t"))).verified(10)
		if received.Load() > 100_000 {
			t.Errorf("%d bytes went by", received.Load())
		}
	})
}

func TestVerifyARunIsNotExcusedByRunsThatLeftItsRowsAlone(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.SQLite(t))
	file := u.job(from(db, "s", `where: "id = ${day}"`), into(db, "t", `preSql: "DELETE FROM t WHERE id = ${day}"`))
	id := u.run(file, "-p", "day=1").verified(1).RunID
	u.run(file, "-p", "day=2").verified(1)
	u.comparing("diff", file, "-p", "day=1", "--repair").exits(0)
	db.Exec("DELETE FROM t WHERE id = 1")
	u.waybill("verify", "--run", id, "-p", "day=1").exits(3, `job1.json -p day="${PARAM_day?}"`)
}

func TestAFilterThatMeansMoreInTheTargetIsNotBorrowed(t *testing.T) {
	u, pg, my := parallelUser(t), testserver.PostgreSQL(t), testserver.MySQL(t)
	pg.Exec("CREATE TABLE s (id int, r text, at timestamp)",
		"INSERT INTO s VALUES (1, 'EU', '2026-03-01 23:59:59.7'), (2, 'eu', '2026-03-02 12:00')")
	my.Exec("CREATE TABLE t (id int PRIMARY KEY, r text, at datetime)")
	u.run(u.job(from(pg, "s"), into(my, "t"))).verified(2)
	for _, where := range []string{`where: "r = 'eu'"`, `where: "at >= '2026-03-02'"`} {
		u.verify(report.Verified, u.job(from(pg, "s", where), into(my, "t")))
	}
}
