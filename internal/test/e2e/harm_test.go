package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

var deletingModes = []string{"replace", "mirror"}

func TestAConditionThatPicksMoreInTheTargetDeletesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		from, to            testserver.Engine
		column, rows, where string
	}{
		"quotes":     {testserver.PostgreSQL, testserver.MySQL, "int", "(1, 0), (2, 5), (3, 0)", `"v" = 0`},
		"division":   {testserver.MySQL, testserver.PostgreSQL, "int", "(1, 2), (2, 3), (3, 2)", "v / 2 = 1"},
		"like":       {testserver.PostgreSQL, testserver.SQLite, "text", "(1, 'eu'), (2, 'EU'), (3, 'es')", "v LIKE 'e%'"},
		"null":       {testserver.PostgreSQL, testserver.MySQL, "int", "(1, 0), (2, NULL), (3, 0)", `"v" = 0`},
		"text times": {testserver.PostgreSQL, testserver.SQLite, "timestamp", "(1, '2026-01-03'), (2, '2026-01-02'), (3, '2026-01-04')", "v > '2026-01-02'"},
	} {
		t.Run(name, func(t *testing.T) {
			u, from, to := parallelUser(t), c.from(t), c.to(t)
			from.Exec("CREATE TABLE t (id int PRIMARY KEY, v "+c.column+")", "INSERT INTO t VALUES "+c.rows)
			ends := []string{from.Login(), to.Login(), "--table", "t"}
			u.copy(ends...).verified(3)
			sliced := slices.Concat(ends, []string{"--where", c.where})
			for _, mode := range deletingModes {
				u.waybill(append([]string{"copy", "--mode", mode}, sliced...)...).exits(2, "leaves out in the source")
			}
			u.waybill(append([]string{"diff", "--repair", "--delete-extra"}, sliced...)...).exits(2, "leaves out in the source")
			to.Want("SELECT count(*) FROM t", "3")
		})
	}
}

func TestAConditionOnTimesNeedsOneZoneOrOffsets(t *testing.T) {
	u, from, to := parallelUser(t), testserver.PostgreSQL(t), testserver.PostgreSQL(t)
	from.Exec("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)", "INSERT INTO t VALUES (1, '2026-01-01 11:00Z'), (2, '2026-01-03Z')")
	args := []string{"copy", from.Login(), to.Login(), "--table", "t", "--mode", "replace", "--where"}
	u.waybill(append(args, "true")...).exits(0)
	from.Exec("DELETE FROM t WHERE id = 1")
	u.waybill(append(args, "at >= '2026-01-03'", "--dry-run")...).exits(0, "replace")
	to.Exec("ALTER DATABASE " + to.Name + " SET timezone = 'Pacific/Kiritimati'")
	u.waybill(append(args, "at >= '2026-01-02'")...).exits(2, "Pacific/Kiritimati")
	u.waybill(append(args, "(at >= '2026-01-02 00:00:00+00:00' AND id IN (1, 2))")...).exits(0)
	to.Want("SELECT count(*) FROM t", "2")
	u.copy(from.Login(), "to.db", "--table", "t").verified(1)
	u.waybill("copy", from.Login(), "to.db", "--table", "t", "--mode", "replace", "--where", "at > '2026-01-01 10:00-05:00'").exits(2, "in UTC")
}

func TestAConditionThatPicksLessInTheTargetDoublesNothing(t *testing.T) {
	u, from, to := parallelUser(t), testserver.MySQL(t), testserver.SQLite(t)
	from.Exec("CREATE TABLE t (at datetime)", "INSERT INTO t VALUES ('2026-03-01'), ('2026-03-02')")
	u.copyAll(from, to).verified(2)
	u.waybill("copy", from.Login(), to.Login(), "--table", "t", "--mode", "mirror", "--where", "at <= '2026-03-02'").exits(2, "it leaves out rows")
	to.Want("SELECT count(*) FROM t", "2")
}

func TestTextThatMySQLComparesByItsBytesCanPickASlice(t *testing.T) {
	u, from, to := parallelUser(t), testserver.PostgreSQL(t), testserver.MySQL(t)
	from.Exec("CREATE TABLE t (id int PRIMARY KEY, region text)", "INSERT INTO t VALUES (1, 'us'), (2, 'US'), (3, 'us')")
	u.copyAll(from, to).verified(3)
	from.Exec("DELETE FROM t WHERE id > 1")
	u.copyAll(from, to, "--mode", "replace", "--where", "region = 'us'").verified(1)
	to.Want("SELECT id FROM t ORDER BY id", "1", "2")
}

func TestAMirrorFindsRowsByAnUnsignedKey(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, to *testserver.DB) {
		u, from := newUser(t), testserver.MySQL(t)
		from.Exec("CREATE TABLE t (id bigint unsigned PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (18446744073709551615, 4)")
		u.copyAll(from, to).verified(4)
		from.Exec("DELETE FROM t WHERE id = 2", "UPDATE t SET v = v + 10 WHERE v <> 3")
		u.copyAll(from, to, "--mode", "mirror").exits(0).verdicts("")
		to.Want("SELECT v FROM t ORDER BY v", "3", "11", "14")
	})
}

func TestAReplaceWorksOnceItsRightsAreGranted(t *testing.T) {
	u, from, to := parallelUser(t), testserver.SQLite(t), testserver.PostgreSQL(t)
	from.Exec("CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)")
	to.Exec("CREATE TABLE t (id int)")
	guest := to.Guest("ALL ON t")
	args := []string{from.Login(), strings.Replace(to.Login(), testserver.User, guest, 1), "--table", "t", "--mode", "replace"}
	u.copy(args...).exits(1, "needs the right to create tables")
	to.Exec("GRANT CREATE ON SCHEMA public TO " + guest)
	u.copy(args...).verified(1)
}

func TestATableThatKeepsFailingDoesNotLeaveAFolderStale(t *testing.T) {
	u, from := parallelUser(t), testserver.PostgreSQL(t)
	from.Exec("CREATE TABLE good (v text)", "CREATE TABLE bad (v text)", "INSERT INTO good VALUES ('')")
	guest := strings.Replace(from.Login(), testserver.User, from.Guest("SELECT ON good"), 1)
	for _, day := range []string{"mon", "tue"} {
		from.Exec("UPDATE good SET v = '" + day + "'")
		u.copy(guest, "out/", "--tables", "*", "--mode", "replace").exits(1, "starts over").verdicts("bad FAILED")
		u.waybill("verify", guest, "out/good/", "--table", "good").exits(0)
	}
}

func TestARowThatHasLeftASliceIsDeletedFromIt(t *testing.T) {
	u, from, to := parallelUser(t), testserver.MySQL(t), testserver.PostgreSQL(t)
	from.Exec("CREATE TABLE t (id int PRIMARY KEY, day date)", "INSERT INTO t VALUES (1, '2026-01-01'), (2, '2026-01-01'), (3, '2026-01-01')")
	args := []string{from.Login(), to.Login(), "--table", "t", "--mode", "replace", "--where", "day = '2026-01-01'"}
	u.copy(args...).verified(3)
	from.Exec("UPDATE t SET day = '2026-01-02' WHERE id = 2", "DELETE FROM t WHERE id = 3")
	u.copy(args...).verified(1)
	to.Want("SELECT id FROM t", "1")
}

func TestReplacingAFolderDeletesOnlyThePartsOfItsTable(t *testing.T) {
	u := parallelUser(t)
	from := newShop(testserver.SQLite(t)).Login()
	u.copy(from, "out/", "--tables", "*").verified(shopRows)
	u.waybill("copy", from, "out/", "--table", "customer", "--mode", "replace").exits(2, "a folder of its own")
	u.copy(from, "out/customer/", "--table", "customer", "--mode", "replace", "--format", "parquet").verified(20)
	u.write("out/customer/202603_15.csv", "mine")
	u.waybill("copy", from, "out/", "--tables", "*", "--mode", "replace", "--format", "parquet").exits(2, "202603_15.csv")
	equal(t, "the customers' files", len(u.list("out/customer/*")), 2)
}

func TestTablesWhoseNamesDifferOnlyInCaseStayApart(t *testing.T) {
	u, from, to := parallelUser(t), testserver.PostgreSQL(t), testserver.PostgreSQL(t)
	from.Exec(`CREATE TABLE "Users" AS SELECT 1 AS id`, "CREATE TABLE users AS SELECT 2 AS id")
	to.Exec("CREATE TABLE users AS SELECT 3 AS id")
	u.copyAll(from, to, "--exclude", "users", "--mode", "replace").verified(1)
	to.Want(`SELECT id FROM "Users" UNION ALL SELECT id FROM users`, "1", "3")
}

func TestATableThatKeepsFailingDoesNotLeaveTheOthersStale(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"replace", "upsert", "mirror"} {
		u, from, to := newUser(t), testserver.SQLite(t), testserver.PostgreSQL(t)
		from.Exec("CREATE TABLE good (id int PRIMARY KEY, v text)", "INSERT INTO good VALUES (1, '')",
			"CREATE TABLE bad (id int PRIMARY KEY, v text)", "INSERT INTO bad VALUES (1, NULL)")
		to.Exec("CREATE TABLE bad (id int PRIMARY KEY, v text NOT NULL)")
		for _, day := range []string{"mon", "tue"} {
			from.Exec("UPDATE good SET v = '" + day + "'")
			u.copyAll(from, to, "--mode", mode).exits(1).verdicts("bad FAILED")
			to.Want("SELECT v FROM good", day)
		}
	}
}

func TestATriggerThatWouldDeleteFromAnotherTableIsRefused(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, from *testserver.DB) {
		u := newUser(t)
		to := another(u, from)
		from.Exec("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE notes (id int)", "INSERT INTO t VALUES (1), (2)", "INSERT INTO notes VALUES (1), (2)")
		u.copyAll(from, to).verified(4)
		const body = "BEGIN DELETE FROM notes WHERE id = old.id; "
		if to.System == testserver.PostgreSQLSystem {
			to.Exec("CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS '"+body+"RETURN old; END'",
				"CREATE TRIGGER tidy AFTER DELETE ON t FOR EACH ROW EXECUTE PROCEDURE tidy()")
		} else {
			to.Exec("CREATE TRIGGER tidy AFTER DELETE ON t FOR EACH ROW " + body + "END")
		}
		for _, mode := range deletingModes {
			u.waybill("copy", from.Login(), to.Login(), "--table", "t", "--mode", mode).exits(2, "tidy change rows of notes")
			u.copyAll(from, to, "--mode", mode).exits(0).verdicts("")
			to.Want("SELECT count(*) FROM notes", "2")
		}
	})
}

func TestATriggerThatDeletesThroughAViewOrInAnotherSchemaIsRefused(t *testing.T) {
	u := parallelUser(t)
	from, to := shopOf(u, testserver.PostgreSQL(t))
	to.Exec("CREATE VIEW recent AS SELECT * FROM log", "CREATE SCHEMA old", "CREATE TABLE old.customer (id int)")
	for _, table := range []string{"recent", "old.customer"} {
		to.Exec("CREATE OR REPLACE RULE tidy AS ON DELETE TO customer DO ALSO DELETE FROM " + table)
		u.waybill("copy", from.Login(), to.Login(), "--table", "customer", "--mode", "replace").exits(2, "tidy change rows of")
	}
}

func TestATableIsNotCopiedOverItselfThroughAnotherAddress(t *testing.T) {
	t.Parallel()
	for _, open := range []testserver.Engine{testserver.PostgreSQL, testserver.MySQL} {
		u, db := newUser(t), open(t)
		db.Exec("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 7)")
		proxied, _ := db.Counted()
		u.waybill("copy", db.Login(), proxied.Login(), "--table", "t", "--mode", "replace", "--exclude-columns", "v").exits(2, "to itself")
		db.Want("SELECT v FROM t", "7")
	}
}

func TestRowsThatAPolicyHidesInTheSourceAreNotDeleted(t *testing.T) {
	u, from, to := parallelUser(t), testserver.PostgreSQL(t), testserver.SQLite(t)
	from.Exec("CREATE TABLE t AS SELECT n AS id FROM " + from.Numbers(3))
	u.copyAll(from, to).verified(3)
	from.Exec("ALTER TABLE t ENABLE ROW LEVEL SECURITY", "CREATE POLICY first ON t USING (id = 1)")
	guest := strings.Replace(from.Login(), testserver.User, from.Guest("SELECT ON t"), 1)
	u.waybill("copy", guest, to.Login(), "--table", "t", "--mode", "mirror").exits(2, "row policy")
	to.Want("SELECT count(*) FROM t", "3")
}

func TestAnotherChoiceOfTablesDoesNotAppendTheSameRowsAgain(t *testing.T) {
	u, from, to := parallelUser(t), testserver.SQLite(t), testserver.SQLite(t)
	from.Exec("CREATE TABLE a (id int)", "CREATE TABLE b (id int)", "INSERT INTO a VALUES (1), (2)")
	u.copyAll(from, to, "--incremental", "id", "--where", "id < 2").verified(1)
	u.copyAll(from, to, "--incremental", "id", "--where", "id >= 2").verified(1)
	for _, choice := range []string{"--tables * --exclude b", "--table a"} {
		args := append([]string{"copy", from.Login(), to.Login(), "--incremental", "id", "--where", "id < 2"}, strings.Fields(choice)...)
		u.waybill(args...).exits(1, "would add its rows again")
	}
	u.copyAll(from, to, "--incremental", "id", "--where", "id < 2").verified(0)
	to.Want("SELECT id FROM a", "1", "2")
}

func TestAReplaceLeavesTheOldRowsIfItWouldLoseOthers(t *testing.T) {
	u, from, to := parallelUser(t), testserver.SQLite(t), testserver.SQLite(t)
	from.Exec("CREATE TABLE t (id integer PRIMARY KEY, code text, n int)", "INSERT INTO t VALUES (1, 'k', 1), (3, NULL, 3)")
	to.Exec("CREATE TABLE t (id integer PRIMARY KEY, code text NOT NULL UNIQUE ON CONFLICT REPLACE, n int)", "INSERT INTO t VALUES (2, 'k', 2), (3, 'x', 3)")
	args := []string{from.Login(), to.Login(), "--table", "t", "--mode", "replace", "--error-limit", "-1", "--where"}
	u.copy(append(args, "n = 1")...).exits(1, "UNIQUE")
	u.copy(append(args, "n = 3")...).exits(1, "was dirty")
	to.Want("SELECT id FROM t ORDER BY id", "2", "3")
}

func TestWhatWouldRefuseTheSourcesOwnRowsIsLeftOut(t *testing.T) {
	u, from := parallelUser(t), testserver.PostgreSQL(t)
	from.Exec("CREATE TABLE t (id int PRIMARY KEY, s char(3) CHECK (s IN ('A', 'NEW')), f real CHECK (f <= 0.1::real))",
		"CREATE TABLE child () INHERITS (t)", "INSERT INTO t VALUES (1, 'A', 0.1)", "INSERT INTO child SELECT * FROM t")
	o := u.copy(from.Login(), "to.db", "--table", "t").verified(2)
	equal(t, "what was left out", strings.Join(o.omitted(), ", "), "check t.t_f_check, check t.t_s_check, primary key t.t_pkey")
}
