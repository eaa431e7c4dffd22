package e2e

import (
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestRepair(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"PRIMARY KEY", ""} {
		testserver.Each(t, func(t *testing.T, db *testserver.DB) {
			u := newUser(t)
			db.Exec("CREATE TABLE s (id int PRIMARY KEY, v int)", "INSERT INTO s SELECT n, n FROM "+db.Numbers(5000),
				"CREATE TABLE t (id int "+key+", v int CHECK (v <> 7), other int)",
				"INSERT INTO t SELECT id, CASE WHEN id < 4 THEN 0 ELSE v END, 1 FROM s WHERE id <= 2000 AND id <> 7",
				"INSERT INTO t VALUES (-1, 1, 1)")
			if key == "" {
				db.Exec("INSERT INTO t VALUES (9, 9, 1), (9, 9, 1)")
			}
			file := u.job(from(db, "s"), into(db, "t", `column: ["id", "v"], preSql: "DELETE FROM t"`))
			before := db.Rows("SELECT * FROM t")
			u.comparing("diff", file, "--repair", "--delete-extra", "--dry-run").exits(3, "would write 3,004 rows")
			db.Want("SELECT * FROM t", before...)
			u.comparing("diff", file, "--delete-extra").exits(2, "--repair")

			u.waybill("diff", file, "--repair").exits(3, "3,003 written, 0 deleted, 1 refused")
			run := u.waybill("show", "last", "--json").parsed()
			equal(t, "the run", fmt.Sprintln(run.Kind, run.Verdict, run.NumReads, run.NumWrites, len(run.dirty())),
				"repair MISMATCH 3004 3003 1\n")
			db.Want("SELECT id FROM t WHERE id <> v", "-1")
			db.Want("SELECT count(other) FROM t WHERE id IN (1, 2, 3)", "3")

			db.Exec("DELETE FROM s WHERE id = 7")
			u.comparing("diff", file, "--repair", "--delete-extra").exits(0)
			db.Want("SELECT id, v FROM t", db.Rows("SELECT * FROM s")...)
		})
	}
}

func TestRepairDeletesNoRowThatItCannotSingleOut(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t)
	db.Exec("CREATE TABLE s (v varchar(9))", "CREATE TABLE t LIKE s", "INSERT INTO s VALUES ('a')",
		"INSERT INTO t VALUES ('a'), ('A'), (NULL)")
	u.comparing("diff", u.job(from(db, "s"), into(db, "t")), "--repair", "--delete-extra").exits(3)
	db.Want("SELECT v FROM t", "a", "A")
}

func TestRepairLeavesOtherSlicesAlone(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s (id int, day int, v text)", "INSERT INTO s VALUES (1, 2, 'c')",
		"CREATE TABLE t (id int, day int, v text)", "INSERT INTO t VALUES (1, 1, 'a')")
	unknown := u.job(fromQuery(db, "SELECT * FROM s WHERE day = 2"), into(db, "t"))
	u.comparing("diff", unknown, "--repair").exits(2, "--target-where")
	u.comparing("diff", unknown, "--repair", "--key", "id").exits(2, "--target-where")
	u.comparing("diff", u.job(from(db, "s"), into(db, "t", `preSql: "DELETE FROM t WHERE day = 2"`)), "--repair", "--key", "id").exits(0)
	db.Want("SELECT * FROM t", "1|1|a", "1|2|c")
}

func TestRepairKeepsWhatTheJobDoesNotWrite(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, v int)", "INSERT INTO s VALUES (1, 1)",
		"CREATE TABLE t (n serial PRIMARY KEY, id int, v int, note text NOT NULL)",
		"CREATE TABLE child (n int REFERENCES t ON DELETE CASCADE)", "INSERT INTO t (id, v, note) VALUES (1, 0, 'keep')",
		"INSERT INTO child VALUES (1)")
	u.comparing("diff", u.job(from(db, "s"), into(db, "t", `column: ["id", "v"]`)), "--repair").exits(0)
	db.Want("SELECT * FROM t JOIN child USING (n)", "1|1|1|keep")
}

func TestRowsThatAPolicyHidesAreNotWrittenAgain(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.PostgreSQL(t))
	db.Exec("INSERT INTO t TABLE s", "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
		"CREATE POLICY few ON t USING (id = 1) WITH CHECK (true)")
	file := u.job(from(db, "s"), into(db, "t"))
	u.verify(report.Balanced, file)
	u.comparing("diff", file, "--repair").exits(0)
	db.Exec("ALTER TABLE t DISABLE ROW LEVEL SECURITY").Want(ourRows, "5|5")
}
