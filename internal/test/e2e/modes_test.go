package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestReplaceKeepsWhatHangsOnATable(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := shopOf(u, db)
		to.Exec("CREATE VIEW emails AS SELECT email FROM customer")
		changeShop(from)
		old := to.Rows("SELECT * FROM customer ORDER BY id")
		for _, point := range []string{"commit.after 2", "switch.moved 1"} {
			u.killedAt(point, allTables(from, to, "--mode", "replace")...)
			to.Want("SELECT * FROM customer ORDER BY id", old...)
		}
		u.killedAt("switched 1", allTables(from, to, "--mode", "replace")...)
		equal(t, "resumes", u.copyAll(from, to, "--mode", "replace").verified(shopRows-2).Resumes, 3)
		sameShop(t, from, to)
		to.Want("SELECT count(*) FROM emails", "20")
		equal(t, "staging tables, foreign keys and indexes", ownObjects(to), wholeShop)
	})
}

func TestDeletingModesNeverChangeATableThatWasNotChosen(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := shopOf(u, db)
		for _, mode := range []string{"replace", "mirror"} {
			from.Exec("UPDATE customer SET tier = '" + mode + "'")
			u.copy(from.Login(), to.Login(), "--table", "customer", "--mode", mode).verified(20)
			to.Want("SELECT count(*) FROM orders, customer WHERE customer.id = customer_id AND tier = '"+mode+"'", "100")
		}
		changeShop(from)
		for _, mode := range []string{"replace", "mirror"} {
			u.copy(from.Login(), to.Login(), "--table", "customer", "--mode", mode).exits(1, "orders")
			to.Want("SELECT count(*) FROM orders, customer WHERE customer.id = customer_id AND tier = 'mirror'", "100")
			equal(t, "staging tables, foreign keys and indexes", ownObjects(to), wholeShop)
		}
	})
}

func TestAReplaceThatATriggerSpoilsLeavesTheOldRows(t *testing.T) {
	u := parallelUser(t)
	from, to := shopOf(u, testserver.SQLite(t))
	to.Exec("CREATE TRIGGER spoil AFTER INSERT ON orders BEGIN UPDATE orders SET total = 0 WHERE id = new.id; END")
	from.Exec("UPDATE customer SET tier = 'gold'")
	u.copyAll(from, to, "--mode", "replace").exits(3, "keeps its old rows")
	to.Want("SELECT DISTINCT tier FROM customer", "basic")
	to.Want("SELECT count(*) FROM orders WHERE total = 0", "0")
	equal(t, "staging tables, foreign keys and indexes", ownObjects(to), wholeShop)
}

func TestMirrorWritesOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := shopOf(u, db)
		equal(t, "filtered", u.copyAll(from, to, "--mode", "mirror").is(report.Verified, shopRows, 0, 0).NumFiltered, shopRows)
		changeShop(from)
		o := u.copyAll(from, to, "--mode", "mirror").is(report.Verified, shopRows-2, 6, 0)
		equal(t, "filtered", o.NumFiltered, shopRows-2-6)
		equal(t, "fingerprint", o.Fingerprint.Found, o.Fingerprint.Sent)
		sameShop(t, from, to)

		from.Exec("UPDATE orders SET total = 0", "UPDATE customer SET tier = 'gold'")
		u.killedAt("corrected 1", allTables(from, to, "--mode", "mirror")...)
		u.copyAll(from, to, "--mode", "mirror").exits(0).verdicts("")
		sameShop(t, from, to)
	})
}

func TestDeletingModesKeepToTheirSlice(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := shopOf(u, db)
		for i, mode := range []string{"replace", "mirror"} {
			from.Exec(fmt.Sprintf("DELETE FROM orders WHERE id IN (%d, %d)", 1+i, 100-i), "UPDATE orders SET total = -total - 1")
			args := []string{from.Login(), to.Login(), "--table", "orders", "--mode", mode, "--where"}
			u.copy(append(args, "day = '2026-03-02'")...).verified(39 - i)
			to.Want("SELECT count(*) FROM orders WHERE total = id AND id <= 60", "60")
			to.Want("SELECT count(*) FROM orders", fmt.Sprint(99-i))
			u.waybill(slices.Concat([]string{"copy"}, args, []string{"day < CURRENT_DATE"})...).exits(2, "plain values")
			u.waybill(slices.Concat([]string{"copy"}, args, []string{"total > 0", "--exclude-columns", "total"})...).exits(2, "other rows")
		}
	})
}

func TestFlagsThatDoNotGoTogetherAreRefused(t *testing.T) {
	u := parallelUser(t)
	from := newShop(testserver.SQLite(t)).Login()
	for flags, text := range map[string]string{
		"to.db --tables * --mode mirror --incremental id":  "--incremental",
		"to.db --tables * --incremental id":                "log has no column id",
		"to.db --tables * --where id>0":                    "the table log",
		"to.db --tables * --to-table t":                    "need one table",
		"to.db --tables nope*":                             "no table matches",
		"to.db --table log --incremental id --look-back 1": "--mode upsert",
		"to.db --table log --mode upsert":                  "--key",
		"to.db --table log --mode merge":                   "append, replace, upsert or mirror",
		"to.csv --table log --mode append":                 "folder",
		"out/ --table log --mode replace --where 1=1":      "--where",
	} {
		u.waybill(append([]string{"copy", from}, strings.Fields(flags)...)...).exits(2, text)
	}
	equal(t, "files made", len(u.list("to.*"))+len(u.list("out")), 0)
}

func TestEachTableKeepsItsPositionAsTablesComeAndGo(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, from *testserver.DB) {
		u, to := newUser(t), testserver.SQLite(t)
		from.Exec("CREATE TABLE m (id int PRIMARY KEY)", "CREATE TABLE z (id int PRIMARY KEY)", "INSERT INTO m VALUES (100)", "INSERT INTO z VALUES (1)")
		u.copyAll(from, to, "--incremental", "id").verified(2)
		from.Exec("CREATE TABLE a (id int PRIMARY KEY)", "INSERT INTO a VALUES (5)", "INSERT INTO z VALUES (2)")
		u.copyAll(from, to, "--incremental", "id").verified(2)
		from.Exec("DROP TABLE m", "INSERT INTO z VALUES (3)")
		to.Exec("DROP TABLE a", "DROP TABLE m")
		u.copyAll(from, to, "--incremental", "id").verified(2)
		to.Want("SELECT id FROM a UNION ALL SELECT id FROM z", "5", "1", "2", "3")
		from.Exec("INSERT INTO z VALUES (4)")
		u.waybill(append([]string{"verify"}, allTables(from, to, "--incremental", "id")...)...).exits(0)
	})
}

func TestLookBackTakesLateAndChangedRows(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := shopOf(u, db)
		args := []string{from.Login(), to.Login(), "--table", "orders", "--mode", "upsert", "--incremental", "day", "--look-back", "1d"}
		from.Exec("UPDATE orders SET day = '2026-02-27' WHERE id <= 10")
		u.copy(args...).verified(100)
		from.Exec("INSERT INTO orders VALUES (101, 1, '2026-03-01', 1)", "UPDATE orders SET total = 0 WHERE id = 11")
		u.copy(args...).verified(91)
		sameShop(t, from, to)
		from.Exec("DELETE FROM orders WHERE id > 10")
		equal(t, "position", u.copy(args...).verified(0).Position.End, "2026-03-02")
	})
}

func TestAddColumnsFillsTheOldRows(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := newShop(db), another(u, db)
		args := []string{from.Login(), to.Login(), "--table", "orders", "--incremental", "id"}
		u.copy(args...).verified(100)
		from.Exec("ALTER TABLE orders ADD note varchar(9)", "UPDATE orders SET note = concat('n', id)", "INSERT INTO orders VALUES (101, 1, '2026-03-03', 1, 'n101')")
		u.waybill(append([]string{"copy"}, args...)...).exits(2, "no column note", "--add-columns")
		u.killedAt("corrected 1", append(args, "--add-columns")...)
		u.copy(append(args, "--add-columns")...).verified(1)
		to.Want("SELECT count(*) FROM orders WHERE note = concat('n', id)", "101")

		from.Exec("ALTER TABLE orders DROP COLUMN note")
		o := u.copy(append(args, "--add-columns")...).verified(0)
		equal(t, "warned of the dropped column", strings.Contains(strings.Join(o.Warnings, ""), "note"), true)
		to.Want("SELECT count(note) FROM orders", "101")
	})
}

func TestColumnsAreChosenAndRenamedWithWhatNeedsThem(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		from, to := newShop(db), another(u, db)
		args := []string{from.Login(), to.Login(), "--table", "customer", "--to-table", "c", "--columns", "mail=email,id"}
		u.copy(args...).verified(20)
		to.Want("SELECT * FROM c WHERE id = 3", "c3|3")
		refuses(t, to, "INSERT INTO c (mail) VALUES ('c3')")
		u.waybill(append([]string{"verify"}, args...)...).exits(0)
		o := u.copy(from.Login(), to.Login(), "--table", "orders", "--exclude-columns", "day").verified(100)
		equal(t, "the index is listed", slices.Contains(o.omitted(), "index orders.orders_by_day"), true)
	})
}

func TestToleranceAcceptsOnlySmallDifferences(t *testing.T) {
	u := parallelUser(t)
	from, to := shopOf(u, testserver.PostgreSQL(t))
	to.Exec("UPDATE orders SET total = total + 0.01, day = day + 1")
	diff := append([]string{"diff", "--recheck-after", "0s"}, allTables(from, to, "--tolerance", "orders.day=1d", "--tolerance")...)
	u.waybill(append(diff, "total=0.01")...).exits(0, "tolerated")
	u.waybill(append(diff, "total=0.009")...).exits(3, "100 changed")
	u.waybill(append(diff, "email=1")...).exits(2, "no column email")
}

func TestAMirrorTellsRowsApartByATimeABooleanOrAFloat(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, to *testserver.DB) {
		u, from := newUser(t), testserver.PostgreSQL(t)
		from.Exec("CREATE TYPE size AS ENUM ('s', 'm')", "CREATE TABLE keyed (at time, size size, n int, PRIMARY KEY (at, size))",
			"INSERT INTO keyed VALUES ('09:00', 's', 0), ('10:00', 's', 0), ('10:00', 'm', 0)",
			"CREATE TABLE loose (ok boolean, f float8)", "INSERT INTO loose VALUES (true, 0.1), (false, 0.1), (true, 0.2)")
		u.copyAll(from, to).verified(6)
		from.Exec("UPDATE keyed SET n = 1 WHERE at = '10:00' AND size = 's'", "DELETE FROM loose WHERE ok AND f = 0.1")
		u.copyAll(from, to, "--mode", "mirror").is(report.Verified, 5, 1, 0)
		to.Want("SELECT sum(n) FROM keyed UNION ALL SELECT count(*) FROM loose", "1", "2")
	})
}

func TestAColumnThatCannotBeFilledFailsTheRunUntilItCan(t *testing.T) {
	u, from, to := parallelUser(t), testserver.SQLite(t), testserver.SQLite(t)
	from.Exec("CREATE TABLE t (id integer PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	flags := []string{"--incremental", "id", "--add-columns"}
	u.copyAll(from, to, flags...).verified(1)
	from.Exec("ALTER TABLE t ADD x int", "UPDATE t SET x = 7")
	to.Exec("CREATE TRIGGER frozen BEFORE UPDATE ON t BEGIN SELECT RAISE(ABORT, 'frozen'); END")
	for range 2 {
		u.copyAll(from, to, flags...).exits(1, "tries again")
	}
	to.Exec("DROP TRIGGER frozen")
	u.copyAll(from, to, flags...).verified(0)
	to.Want("SELECT x FROM t", "7")
}
