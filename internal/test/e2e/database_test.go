package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestADatabaseCrossesBetweenAnyTwoSystems(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, from *testserver.DB) {
		newShop(from).Exec("CREATE VIEW emails AS SELECT email FROM customer")
		testserver.Each(t, func(t *testing.T, to *testserver.DB) {
			u := newUser(t)
			o := u.copyAll(from, to).verified(shopRows).verdicts("")
			equal(t, "tables", len(o.Tables), len(shopTables))
			equal(t, "the view is listed", slices.Contains(o.omitted(), "view emails"), true)
			sameShop(t, from, to)
			equal(t, "staging tables, foreign keys and indexes", ownObjects(to), wholeShop)
			u.waybill(append([]string{"verify"}, allTables(from, to)...)...).exits(0, "5 VERIFIED")
			u.waybill(append([]string{"verify", "--run", o.RunID}, allTables(from, to)...)...).exits(0, "5 VERIFIED")

			to.Exec("INSERT INTO customer (email) VALUES ('new')").Want("SELECT id > 20 AND tier = 'basic' OR NULL FROM customer WHERE email = 'new'",
				to.Rows("SELECT 1 = 1")...)
			refuses(t, to, "INSERT INTO customer (email) VALUES ('c1')", "INSERT INTO customer (email) VALUES (NULL)")
		})
	})
}

func TestAKillAtAnyPhaseOfADatabaseResumes(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, from *testserver.DB) {
		newShop(from)
		for _, point := range []string{"begun 1", "table.created 2", "prepared 1", "commit.after 2", "readBack 2", "index.built 1", "finished 1"} {
			u, to := newUser(t), another(newUser(t), from)
			u.killedAt(point, allTables(from, to)...)
			equal(t, point+": resumes", u.copyAll(from, to).verified(shopRows).Resumes, 1)
			sameShop(t, from, to)
			equal(t, point+": staging tables, foreign keys and indexes", ownObjects(to), wholeShop)
		}
	})
}

func TestARunKeepsToItsTablesAndItsSuccessorCompletesThem(t *testing.T) {
	u := parallelUser(t)
	from, to := newShop(testserver.PostgreSQL(t)), testserver.PostgreSQL(t)
	u.killedAt("commit.after 2", allTables(from, to)...)
	from.Exec("CREATE TABLE added AS SELECT 1 AS id")
	u.killedAt("copied 1", allTables(from, to)...)
	to.Want("SELECT count(*) FROM pg_tables WHERE tablename = 'added'", "0")

	u.copyAll(from, to, "--mode", "replace").verified(shopRows+1).exits(0, "another --mode")
	sameShop(t, from, to)
	equal(t, "staging tables, foreign keys and indexes", ownObjects(to), wholeShop)
}

func TestATableThatFailsDoesNotStopTheOthers(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, to *testserver.DB) {
		u, from := newUser(t), newShop(testserver.SQLite(t)).Exec("UPDATE customer SET email = x'ff' WHERE id = 7")
		to.Exec("CREATE TABLE customer (id bigint PRIMARY KEY, email varchar(40), tier varchar(10), CHECK (id <> 7 OR email = 'c7'))")
		if to.System == testserver.SQLiteSystem {
			from.Exec("UPDATE customer SET email = 'wrong' WHERE id = 7")
		}
		failed := u.copyAll(from, to).exits(1, "1 of the 5 tables failed", "customer", "--error-limit").verdicts("customer FAILED")
		to.Want("SELECT count(*) FROM orders", "100")

		from.Exec("UPDATE customer SET email = 'c7' WHERE id = 7")
		equal(t, "run", u.copyAll(from, to).verified(shopRows).RunID, failed.RunID)
		sameShop(t, from, to)
		equal(t, "staging tables, foreign keys and indexes", ownObjects(to), wholeShop)
	})
}

func TestATableThatCannotBeReadFailsAlone(t *testing.T) {
	u := parallelUser(t)
	from, to := newShop(testserver.PostgreSQL(t)), testserver.SQLite(t)
	guest := from.Guest("SELECT ON customer, orders, staff, store")
	args := []string{strings.Replace(from.Login(), testserver.User, guest, 1), to.Login(), "--tables", "*"}
	u.copy(args...).exits(1, "permission denied").verdicts("log FAILED")
	from.Exec("GRANT SELECT ON log TO " + guest)
	u.copy(args...).verified(shopRows)
}

func TestAllTablesAreReadAtOneMoment(t *testing.T) {
	t.Parallel()
	for _, open := range []testserver.Engine{testserver.PostgreSQL, testserver.MySQL} {
		u, from, to := newUser(t), newShop(open(t)), testserver.SQLite(t)
		frozen := u.launch(crashing, append([]string{"copy", "--json", "--channels", "1"}, allTables(from, to)...), "WAYBILL_CRASH=freeze commit.after 1")
		eventually(t, "the copy froze", func() bool { return isStopped(frozen) })
		from.Exec("INSERT INTO customer (email) VALUES ('late')", "INSERT INTO log VALUES ('late')", "DELETE FROM orders WHERE id = 1")
		frozen.signal(syscall.SIGCONT).wait().parsed().verified(shopRows)
	}
}

func TestManyTablesTakeAtMostFourConnectionsBeyondTheChannels(t *testing.T) {
	t.Parallel()
	const channels = 3
	for _, open := range []testserver.Engine{testserver.PostgreSQL, testserver.MySQL} {
		u := newUser(t)
		from, to := shopOf(u, open(t))
		countedFrom, mostFrom := from.Counted()
		countedTo, mostTo := to.Counted()
		for _, mode := range []string{"replace", "upsert", "mirror"} {
			u.copyAll(countedFrom, countedTo, "--mode", mode, "--channels", strconv.Itoa(channels)).verdicts("")
			if max(mostFrom(), mostTo()) > channels+4 {
				t.Fatalf("%s had %d connections to the source and %d to the target", mode, mostFrom(), mostTo())
			}
		}
	}
}

func isStopped(o *outcome) bool {
	state, _ := exec.CommandContext(o.u.t.Context(), "ps", "-o", "state=", "-p", strconv.Itoa(o.cmd.Process.Pid)).Output()
	return bytes.HasPrefix(state, []byte("T"))
}

func TestRowsGoIntoExistingTablesWhateverTheirForeignKeys(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := newShop(db), another(u, db)
		u.copyAll(from, to, "--where", "1 = 0").verified(0)
		u.copyAll(from, to).verified(shopRows)
		sameShop(t, from, to)

		from.Exec("INSERT INTO store VALUES (3, NULL)", "INSERT INTO staff VALUES (4, 3, 1)", "UPDATE store SET manager_id = 4 WHERE id = 3")
		u.waybill(append([]string{"copy"}, allTables(from, to, "--mode", "upsert")...)...).exits(2, "log")
		u.copyAll(from, to, "--mode", "upsert", "--exclude", "log").verified(shopRows - 3 + 2)
		sameShop(t, from, to)
		equal(t, "staging tables, foreign keys and indexes", ownObjects(to), wholeShop)
	})
}

func TestVerifyReportsWhatOneEndLacks(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := shopOf(u, db)
		to.Exec("DROP TABLE log", "CREATE TABLE stray (id int)", "ALTER TABLE customer DROP COLUMN tier", "ALTER TABLE store ADD loaded int")
		u.waybill(append([]string{"verify", "--json"}, allTables(from, to)...)...).parsed().
			exits(3, "the target lacks the table", "the source lacks the table", "no column tier", "no column loaded").
			verdicts("customer MISMATCH, log MISMATCH, store MISMATCH, stray MISMATCH")
		narrowed := allTables(from, to, "--exclude", "log", "--exclude", "str*", "--exclude-columns", "tier,store.loaded")
		u.waybill(append([]string{"verify"}, narrowed...)...).exits(0)
	})
}

func TestRepairFollowsTheForeignKeys(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := shopOf(u, db)
		changeShop(from)
		var found struct {
			report.Comparison
			Tables []report.Table
		}
		u.waybill(append([]string{"diff", "--json"}, allTables(from, to)...)...).exits(3).decode(&found)
		equal(t, "missing, extra and changed", fmt.Sprint(found.NumMissing, found.NumExtra, found.NumChanged), "4 6 2")
		equal(t, "those of orders", fmt.Sprintln(found.Tables[2].Source, found.Tables[2].NumMissing, found.Tables[2].NumExtra), "orders 1 4\n")

		u.waybill(append([]string{"diff", "--repair", "--delete-extra", "--recheck-after", "0s"}, allTables(from, to)...)...).exits(0)
		sameShop(t, from, to)
		to.Exec("INSERT INTO customer (email) VALUES ('next')")
	})
}

// changeShop adds 4 rows, changes 2 and deletes 6, in ways that only one order of tables and rows allows.
func changeShop(db *testserver.DB) {
	db.Exec(
		"INSERT INTO customer (id, email) VALUES (21, 'c21')",
		"INSERT INTO orders VALUES (101, 21, '2026-03-03', 1)",
		"UPDATE orders SET customer_id = 21 WHERE id = 20",
		"DELETE FROM orders WHERE customer_id = 1",
		"DELETE FROM customer WHERE id = 1",
		"INSERT INTO staff VALUES (9, 1, NULL), (8, 1, 9)",
		"UPDATE customer SET tier = 'BASIC' WHERE id = 2",
		"DELETE FROM log WHERE message IS NULL",
	)
}

func TestADatabaseGoesThroughAFolder(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"csv", "parquet"} {
		u := newUser(t)
		from, to := newShop(testserver.PostgreSQL(t)).Exec(`CREATE TABLE "../odd" AS SELECT 1 AS id`), testserver.PostgreSQL(t)
		out := []string{from.Login(), "out", "--tables", "*", "--format", format}
		u.killedAt("publish.renamed 2", out...)
		equal(t, "resumes", u.copy(out...).verified(shopRows+1).Resumes, 1)
		equal(t, "entries", len(u.list("out/*")), len(shopTables)+1)
		u.waybill(append([]string{"verify"}, out...)...).exits(0)
		u.copy(out...).verified(shopRows + 1)
		equal(t, "files after an append", len(u.list("out/orders/*")), 2)
		u.copy(append(out, "--mode", "replace")...).verified(shopRows + 1)
		equal(t, "files after a replace", len(u.list("out/orders/*."+format)), 1)

		u.copy("out", to.Login(), "--tables", "*").verified(shopRows + 1)
		sameShop(t, from, to)
		to.Want(`SELECT * FROM "../odd"`, "1")
	}
}

func TestAFolderPublishesTheTablesThatDidNotFail(t *testing.T) {
	u := parallelUser(t)
	from := testserver.SQLite(t).Exec("CREATE TABLE a (n int)", "CREATE TABLE b (n int)", "INSERT INTO a VALUES (1)", "INSERT INTO b VALUES ('x')")
	args := []string{from.Login(), "out", "--table", "a", "--table", "b", "--format", "parquet"}
	u.copy(args...).exits(1).verdicts("b FAILED")
	equal(t, "files", len(u.list("out/*/*.parquet")), 1)
	from.Exec("UPDATE b SET n = 2")
	u.copy(args...).verified(2)
	equal(t, "files and hidden folders", len(u.list("out/*/*")), 2)
}

func TestFilesInAFolderAreTablesWithAChoiceOfColumns(t *testing.T) {
	u := parallelUser(t)
	to := testserver.SQLite(t)
	u.write("in/a.csv", "id,secret,n\n1,x,5\n")
	u.write("in/b/1.jsonl", `{"id": 2, "n": 6}`)
	u.write("in/README.md", "not data")
	u.copy("in", to.Login(), "--tables", "*", "--columns", "amount=n,id").verified(2).exits(0, "README.md")
	to.Want("SELECT amount, id FROM a UNION ALL SELECT * FROM b", "5|1", "6|2")
	u.waybill("copy", "in", to.Login(), "--tables", "*", "--exclude-columns", "secrte").exits(2)
}

func TestADryRunPrintsWhatTheCopyRunsAndChangesNothing(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, to *testserver.DB) {
		u, from := newUser(t), newShop(testserver.PostgreSQL(t))
		var preview struct{ Statements []string }
		u.waybill(append([]string{"copy", "--dry-run", "--json"}, allTables(from, to)...)...).exits(0).decode(&preview)
		equal(t, "the ledger", len(u.list(".local/state/waybill/*")), 0)
		refuses(t, to, "SELECT 1 FROM _waybill_receipts")
		equal(t, "staging tables, foreign keys and indexes", ownObjects(to.Exec(preview.Statements...)), wholeShop)
	})
}

func TestADatabaseIsCopiedByWorkers(t *testing.T) {
	s := parallelSite(t)
	s.workers(2)
	from, to := newShop(testserver.PostgreSQL(t)), testserver.MySQL(t)
	s.copyAll(from, to, s.flags()...).verified(shopRows)
	equal(t, "staging tables, foreign keys and indexes", ownObjects(to), wholeShop)
	changeShop(from)
	s.copyAll(from, to, s.flags("--mode", "replace")...).verified(shopRows - 2)
	sameShop(t, from, to)
}
