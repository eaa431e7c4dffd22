package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestAShopIsFollowedBetweenAnyTwoSystemsAndCutOver(t *testing.T) {
	eachPairing(t, func(t *testing.T, f *followed) {
		logsWholeRows(newShop(f.from), "log")
		first := f.catchUp().applied(0, 0, 0)
		f.waybill("show", first.CopyRuns[0], "--json").parsed().verified(shopRows)
		equal(t, "the foreign keys and the index", ownObjects(f.to), wholeShop)

		f.from.Exec(
			"INSERT INTO customer (email) VALUES ('new'), ('gone')",
			"DELETE FROM customer WHERE email = 'gone'",
			"UPDATE orders SET id = 500, total = 0.25 WHERE id = 2",
			"BEGIN; UPDATE customer SET email = 'x' WHERE id = 2; UPDATE customer SET email = 'c2' WHERE id = 3; "+
				"UPDATE customer SET email = 'c3' WHERE id = 2; COMMIT",
			"INSERT INTO log VALUES ('a'), ('b'), ('b')",
			"DELETE FROM log WHERE message IS NULL",
			"BEGIN; DELETE FROM orders; ROLLBACK",
		)
		f.catchUp().applied(5, 4, 2)
		sameShop(t, f.from, f.to)

		f.from.Exec("DELETE FROM customer WHERE id = 1", "TRUNCATE log", "INSERT INTO log VALUES ('after')")
		equal(t, "the verdict of the cut-over", f.follow("--finish").exits(0).Verdict, report.Verified)
		sameShop(t, f.from, f.to)
		f.to.Exec("INSERT INTO customer (email) VALUES ('next')")
		if f.to.System != testserver.SQLiteSystem { // which goes on from the greatest key
			f.to.Want("SELECT id FROM customer WHERE email = 'next' AND id <= 22")
		}
		if f.from.System == testserver.PostgreSQLSystem {
			equal(t, "the slots", f.slots(), "0")
			f.from.Want("SELECT pubname FROM pg_publication")
		}
		f.catchUp("--mode", "mirror").exits(2, "were cut over")
	})
}

func TestOnlyTheVeryRowIsChangedInATableWithoutAKey(t *testing.T) {
	eachPairing(t, func(_ *testing.T, f *followed) {
		f.from.Exec("CREATE TABLE note (n int, word varchar(9), size float8)",
			"INSERT INTO note VALUES (1, 'a', 0.1), (1, 'A', 0.1), (1, 'a ', 0.1), (2, NULL, NULL), (2, NULL, NULL), (2, NULL, NULL)")
		logsWholeRows(f.from, "note")
		f.catchUp().applied(0, 0, 0)
		oneOfThree := "DELETE FROM note WHERE n = 2 LIMIT 1"
		if f.from.System == testserver.PostgreSQLSystem {
			oneOfThree = "DELETE FROM note WHERE ctid = (SELECT ctid FROM note WHERE n = 2 LIMIT 1)"
		}
		f.from.Exec("DELETE FROM note WHERE ascii(word) = 65", "UPDATE note SET n = 3 WHERE length(word) = 2", oneOfThree)
		f.catchUp().applied(0, 1, 2)
		f.to.Want("SELECT * FROM note", "1|a|0.1", "3|a |0.1", "2|NULL|NULL", "2|NULL|NULL")
	})
}

func TestAKilledFollowerAppliesAndCountsEachChangeOnce(t *testing.T) {
	eachSource(t, func(t *testing.T, f *followed) {
		f.from.Exec("CREATE TABLE note (n int)")
		logsWholeRows(f.from, "note")
		f.catchUp().applied(0, 0, 0)
		for i, point := range []string{"changes.before", "changes.after", "follow.finished"} {
			f.from.Exec(fmt.Sprintf("INSERT INTO note VALUES (%d), (%[1]d)", i))
			f.launch(crashing, f.command("follow", "--until-caught-up"), "WAYBILL_CRASH=kill "+point+" 1").wait().exits(-1)
			f.catchUp().exits(0)
		}
		f.to.Want("SELECT n FROM note", "0", "0", "1", "1", "2", "2")
		equal(t, "the changes in the ledger", f.changesInLedger(), report.Changes{NumInserts: 6})
	})
}

// changesInLedger adds up those of all runs, each of which must have finished.
func (u *user) changesInLedger() (all report.Changes) {
	u.t.Helper()
	for _, run := range u.ledgerRuns() {
		if run.Following != nil {
			equal(u.t, "the state of the run "+run.RunID+" "+run.Error, run.State, report.Finished)
			equal(u.t, "its changes written", run.NumWrites, run.NumInserts+run.NumUpdates+run.NumDeletes)
			all.Add(run.Changes)
		}
	}
	return all
}

func TestAFirstCopyThatIsKilledKeepsItsRowsAndJoinsTheLog(t *testing.T) {
	eachSource(t, func(t *testing.T, f *followed) {
		logsWholeRows(newShop(f.from), "log")
		f.launch(crashing, f.command("follow", "--channels", "1"), "WAYBILL_CRASH=kill commit.before 3").wait().exits(-1)
		f.from.Exec("DELETE FROM customer WHERE id = 1", "UPDATE orders SET total = 7 WHERE id = 2", "INSERT INTO log VALUES ('a')",
			"CREATE TABLE late (id int PRIMARY KEY)")
		resumed := f.waybill("show", f.catchUp().applied(0, 0, 0).CopyRuns[0], "--json").parsed().exits(0)
		if resumed.NumFiltered == 0 {
			t.Errorf("all %d rows were written again", resumed.NumWrites)
		}
		equal(t, "the foreign keys and the index", ownObjects(f.to), wholeShop)
		f.from.Exec("INSERT INTO log VALUES ('a')")
		f.catchUp().applied(1, 0, 0)
		sameShop(t, f.from, f.to)
	})
}

func TestAnEmptyTableIsCopiedInBulkBesideThoseThatAreCompared(t *testing.T) {
	eachPairing(t, func(t *testing.T, f *followed) {
		logsWholeRows(newShop(f.from), "log")
		f.catchUp().applied(0, 0, 0)
		f.to.Exec("DELETE FROM log")
		copied := f.waybill("show", f.catchUp("--mode", "mirror").applied(0, 0, 0).CopyRuns[0], "--json").parsed().exits(0)
		equal(t, "the splits", copied.NumSplits, 1)
		sameShop(t, f.from, f.to)
	})
}

func TestATableIsAddedLaterAndNoneIsLeftOutByMistake(t *testing.T) {
	eachSource(t, func(_ *testing.T, f *followed) {
		newShop(f.from)
		f.catchUp("--table", "customer").applied(0, 0, 0)
		f.from.Exec("INSERT INTO customer (id, email) VALUES (50, 'new')", "INSERT INTO orders VALUES (500, 50, '2026-03-03', 1)")
		f.catchUp("--table", "customer", "--table", "orders").applied(1, 0, 0)
		f.from.Exec("UPDATE orders SET total = 2 WHERE id = 500")
		f.catchUp("--table", "customer").exits(2, "orders is followed too")
		f.catchUp("--table", "customer", "--table", "orders").applied(0, 1, 0)
		f.same("SELECT * FROM customer", "SELECT id, total FROM orders")

		f.catchUp("--table", "store").applied(0, 0, 0) // a follower of its own
		f.catchUp("--table", "store", "--table", "customer").exits(2, "have followers of their own")
	})
}

func TestRowsThatATargetHadAreDeletedOnlyWithModeMirror(t *testing.T) {
	f := fromPostgres(t)
	f.from.Exec("CREATE TABLE item (id int PRIMARY KEY)", "INSERT INTO item VALUES (1)")
	f.to.Exec("CREATE TABLE item (id int PRIMARY KEY)", "INSERT INTO item VALUES (9)")
	f.catchUp().exits(2, "item has rows", "--mode mirror")
	equal(t, "the slots", f.slots(), "0")
	f.catchUp("--mode", "mirror").applied(0, 0, 0)
	f.to.Want(allItems, "1")
}

func TestAnUpdateKeepsLargeValuesAndColumnsThatOnlyTheTargetHas(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, to *testserver.DB) {
		f := newFollowed(t, testserver.LoggedPostgreSQL(t), to)
		f.from.Exec("CREATE TABLE doc (id int PRIMARY KEY, n int, body text)", "ALTER TABLE doc ALTER body SET STORAGE EXTERNAL",
			"INSERT INTO doc VALUES (1, 0, repeat('a', 9000)), (2, 0, repeat('b', 9001)), (4, 0, 'short')")
		f.catchUp().applied(0, 0, 0)
		f.to.Exec("ALTER TABLE doc ADD own int", "UPDATE doc SET own = id")
		f.from.Exec("UPDATE doc SET n = 1", "UPDATE doc SET id = 7 WHERE id = 2",
			"INSERT INTO doc VALUES (3, 0, repeat('c', 9002))", "UPDATE doc SET n = 5 WHERE id = 3")
		f.catchUp().applied(1, 5, 0)
		f.to.Want("SELECT id, n, length(body), own FROM doc", "1|1|9000|1", "7|1|9001|2", "3|5|9002|NULL", "4|1|5|4")
	})
}

func TestCascadesThatTheBinlogOmitsAreRepeated(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, to *testserver.DB) {
		f := newFollowed(t, testserver.LoggedMySQL(t), to)
		f.from.Exec("CREATE TABLE a (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES a (id) ON DELETE CASCADE)",
			"CREATE TABLE b (a int, n int, PRIMARY KEY (a, n), FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE ON UPDATE CASCADE)",
			"CREATE TABLE c (id int PRIMARY KEY, a int, n int, FOREIGN KEY (a, n) REFERENCES b (a, n) ON DELETE SET NULL ON UPDATE CASCADE)",
			"INSERT INTO a VALUES (1, NULL), (2, 1), (3, 2), (4, NULL), (5, NULL)",
			"INSERT INTO b VALUES (3, 1), (4, 1), (5, 1)", "INSERT INTO c VALUES (1, 3, 1), (2, 4, 1), (3, 5, 1)")
		f.catchUp().applied(0, 0, 0)
		f.from.Exec("INSERT INTO b VALUES (2, 9)", "DELETE FROM a WHERE id = 1", "UPDATE a SET id = 40 WHERE id = 4",
			"INSERT INTO a VALUES (3, NULL)", "INSERT INTO b VALUES (3, 2)",
			"SET foreign_key_checks = 0; DELETE FROM a WHERE id = 5; SET foreign_key_checks = 1")
		f.catchUp().exits(0)
		f.to.Want("SELECT * FROM c", "1|NULL|NULL", "2|40|1", "3|5|1")
		f.same("SELECT * FROM a", "SELECT * FROM b")
	})
}

func TestTheTargetsTriggersDoNotRepeatTheSources(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, to *testserver.DB) {
		f := newFollowed(t, testserver.LoggedPostgreSQL(t), to)
		f.from.Exec("CREATE TABLE item (id int PRIMARY KEY)", "INSERT INTO item VALUES (1)")
		f.to.Exec("CREATE TABLE item (id int PRIMARY KEY)", "CREATE TABLE audit (id int)", map[testserver.System]string{
			testserver.PostgreSQLSystem: "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS " +
				"'BEGIN INSERT INTO audit VALUES (NEW.id); RETURN NEW; END'; " +
				"CREATE TRIGGER noted AFTER INSERT ON item FOR EACH ROW EXECUTE PROCEDURE f()",
			testserver.MySQLSystem:  "CREATE TRIGGER noted AFTER INSERT ON item FOR EACH ROW INSERT INTO audit VALUES (NEW.id)",
			testserver.SQLiteSystem: "CREATE TRIGGER noted AFTER INSERT ON item BEGIN INSERT INTO audit VALUES (NEW.id); END",
		}[to.System])
		if to.System == testserver.MySQLSystem {
			f.catchUp().exits(2, "DROP TRIGGER `"+to.Name+"`.`noted`;")
			return
		}
		f.catchUp().applied(0, 0, 0)
		f.from.Exec("INSERT INTO item VALUES (2)")
		f.catchUp().applied(1, 0, 0)
		f.to.Want("SELECT * FROM audit")
	})
}

func TestAChangeThatDoesNotFitStopsTheFollowerOrIsDirty(t *testing.T) {
	eachSource(t, func(_ *testing.T, f *followed) {
		f.from.Exec("CREATE TABLE item (id int PRIMARY KEY, name varchar(20))")
		f.to.Exec("CREATE TABLE item (id int PRIMARY KEY, name varchar(3) UNIQUE)")
		f.catchUp().applied(0, 0, 0)
		f.from.Exec("INSERT INTO item VALUES (1, 'a')", "INSERT INTO item VALUES (2, 'b'), (3, 'too long')",
			"INSERT INTO item VALUES (4, 'a'), (5, 'e')")
		stopped := f.catchUp().is(report.Failure, 1, 1, 0).exits(1, "too long", "--error-limit")
		f.to.Want(allItems, "1|a")
		f.catchUp("--error-limit", "1").is(report.Failure, 3, 2, 1)
		resumed := f.catchUp("--error-limit", "2").is(report.Balanced, 5, 3, 2).because("too long", `"4", "a"`)
		equal(f.t, "the run", resumed.RunID, stopped.RunID)

		f.from.Exec("UPDATE item SET name = 'c' WHERE id = 3", "DELETE FROM item WHERE id = 4")
		f.catchUp().applied(0, 1, 1).exits(0, "lacked 2 rows")
		f.same(allItems)
	})
}

func TestALargeTransactionShowsWholeOrNotAtAll(t *testing.T) {
	eachSource(t, func(t *testing.T, f *followed) {
		rows := scaled(60_000, 1_000_000)
		f.withItems().from.Exec("INSERT INTO item SELECT n + 3, 'a long enough name' FROM "+f.from.Numbers(rows), "DELETE FROM item WHERE id = 1")
		follower := f.start(f.command("follow", "--until-caught-up")...)
		eventually(t, "the rows arrived", func() bool {
			count := f.to.Rows("SELECT count(*) FROM item WHERE id > 3")[0]
			if count != "0" && count != fmt.Sprint(rows) {
				t.Fatalf("the target shows %s of the transaction's rows", count)
			}
			return count != "0"
		})
		follower.wait().parsed().applied(rows, 0, 1)
	})
}

func TestVerifyFindsEachPlantedChangeWhileTheFollowerRuns(t *testing.T) {
	eachPairing(t, func(t *testing.T, f *followed) {
		follower := f.withItems().startFollower()
		f.from.Exec("INSERT INTO item VALUES (4, 'd')")
		f.shows("SELECT count(*) FROM item", "4")
		f.verify("--table", "item").exits(0, "at one position of the log")
		f.to.Exec("UPDATE item SET name = 'x' WHERE id = 1", "DELETE FROM item WHERE id = 2", "INSERT INTO item VALUES (9, 'z')")
		f.verify().exits(3, "1 missing, 1 extra, 1 changed", "at one position of the log")
		f.waybill(f.command("diff", "--repair")...).exits(2, "--mode mirror")
		f.follow("--finish").exits(3, "the cut-over is refused")
		f.catchUp().exits(1, "another process is running")
		equal(t, "the state of its last run", follower.terminated().read(1, 0, 0).State, report.Finished)

		f.catchUp("--mode", "mirror").applied(0, 0, 0)
		f.verify().exits(0, "is not running")
	})
}

func TestEachTypeArrivesByTheLogAsByACopy(t *testing.T) {
	eachPairing(t, func(_ *testing.T, f *followed) {
		types := slices.Concat(postgresTypes, postgresTextTypes)
		if f.from.System == testserver.MySQLSystem {
			types = slices.Concat(mysqlTypes(), loggedMySQLTypes())
		} else {
			f.from.Exec(postgresOwnTypes...)
		}
		if f.from.System != f.to.System { // or a row would be dirty
			types = slices.DeleteFunc(types, func(c typed) bool {
				return strings.Contains(c.first+c.second, "NaN") || unportable.MatchString(c.first+c.second)
			})
		}
		if f.to.System == testserver.MySQLSystem && f.to.Before(8) { // whose JSON keeps the first of two equal keys, as a copy reports
			types = slices.DeleteFunc(types, func(c typed) bool { return c.name == "json" })
		}
		fill(f.from, types)
		logsWholeRows(f.from, "s", "t")
		f.catchUp().applied(0, 0, 0)
		f.from.Exec("INSERT INTO t SELECT * FROM s", "UPDATE s SET id = id + 10")
		equal(f.t, "the warnings", fmt.Sprint(f.catchUp().applied(3, 3, 0).Warnings), "[]")
		f.waybill(f.command("diff")...).exits(0)
		f.to.Exec("UPDATE s SET id = id - 10")
		f.to.Want("SELECT * FROM t", f.to.Rows("SELECT * FROM s")...)
	})
}

// unportable finds the values that only PostgreSQL has.
var unportable = regexp.MustCompile(`(?i)^'-?infinity'|'-?infinity'$| BC'|'12000-`)

// loggedMySQLTypes are those that the binlog has in forms of their own.
func loggedMySQLTypes() []typed {
	types := []typed{
		{"mediumint unsigned", "16777215", "1"}, {"mediumint", "-8388608", "1"}, {"int unsigned", "4294967295", "0"},
		{"varchar(9) CHARACTER SET latin1", "X'e9808d'", "'a'"}, {"varchar(9) CHARACTER SET gbk", "'中文'", "'a'"},
		{"char(9) CHARACTER SET utf16", "'é a'", "''"}, {"binary(4)", "X'0100'", "''"}, {"double(6,2)", "1.1", "-0.01"},
		{"set('a','b','c')", "'a,c'", "''"}, {"time(3)", "'-00:00:01.5'", "'10:00'"}, {"int(4) zerofill", "7", "0"},
		{"json", `'{"a, b": [1, 2.5, "c\\": d"], "e": {}}'`, "'null'"},
	}
	if testserver.IsMariaDB() {
		types = append(types, typed{"uuid", "'123e4567-e89b-12d3-a456-426614174000'", "'f47ac10b-58cc-4372-a567-0e02b2c30000'"},
			typed{"inet6", "'2001:db8:0:1:1:1:1:0'", "'::ffff:192.0.2.1'"}, typed{"inet4", "'192.0.2.0'", "'0.0.0.0'"})
	}
	return types
}

func TestAnIdentityOutsideTheKeyDoesNotStopAnUpdateInPlace(t *testing.T) {
	f := fromPostgres(t)
	f.from.Exec("CREATE TABLE item (code text PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY, size int, body text)",
		"ALTER TABLE item ALTER body SET STORAGE EXTERNAL", "INSERT INTO item (code, body) VALUES ('a', repeat('x', 9000))")
	f.catchUp().applied(0, 0, 0)
	f.from.Exec("UPDATE item SET size = 2")
	f.catchUp().applied(0, 1, 0)
	f.same(allItems)
	f.from.Exec("UPDATE item SET n = DEFAULT")
	f.catchUp().exits(1, "does not fit")
}

func TestNumbersThatAreEqualButSpelledApartAreDifferentRows(t *testing.T) {
	f := fromPostgres(t)
	f.from.Exec("CREATE TABLE item (n numeric, x float8)", "INSERT INTO item VALUES (1.0, 1), (1.00, 1), (2, '0'), (2, '-0')")
	logsWholeRows(f.from, "item")
	f.catchUp().applied(0, 0, 0)
	f.from.Exec("DELETE FROM item WHERE n::text = '1.00' OR x::text = '-0'")
	f.catchUp().applied(0, 0, 2)
	f.same("SELECT n::text, x::text FROM item ORDER BY 1")
}

func TestAChangeToADirtyRowLeavesAloneTheRowThatTheTargetTakesForIt(t *testing.T) {
	t.Parallel()
	f := newFollowed(t, testserver.LoggedPostgreSQL(t), testserver.MySQL(t))
	f.from.Exec("CREATE TABLE item (id varchar(9) PRIMARY KEY)", "INSERT INTO item VALUES ('a')")
	f.to.Exec("CREATE TABLE item (id varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY)")
	f.catchUp().applied(0, 0, 0)
	f.from.Exec("INSERT INTO item VALUES ('A')")
	f.catchUp("--error-limit", "1").is(report.Balanced, 1, 0, 1)
	f.from.Exec("DELETE FROM item WHERE id = 'A'")
	f.catchUp().exits(0)
	f.to.Want(allItems, "a")
}

func TestAFrozenFollowerDoesNotCopyItsOldSnapshotOverItsSuccessors(t *testing.T) {
	f := fromPostgres(t).withItems()
	own := "--ledger=" + filepath.Join(f.folder, "frozen.db") // whose lock it may hold
	frozen := f.freeze("follow.snapshot", 1, f.command("follow", "--mode", "mirror", own)...)
	f.from.Exec("DELETE FROM item WHERE id = 1")
	f.catchUp().exits(0)
	frozen.thaw().exits(1, "taken the job over")
	f.same(allItems)
}
