package e2e

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestAnAddedColumnIsFollowedWithItsDefaultForTheOldRows(t *testing.T) {
	eachPairing(t, func(_ *testing.T, f *followed) {
		added := "ALTER TABLE item ADD size int NOT NULL DEFAULT 7"
		if f.from.System == testserver.MySQLSystem {
			added += " AFTER id"
		}
		f.withItems().from.Exec("UPDATE item SET name = 'x' WHERE id = 1", added, "INSERT INTO item (id, name, size) VALUES (4, 'd', 8)",
			"ALTER TABLE item ALTER size SET DEFAULT 9")
		f.catchUp().exits(2, "size", "--add-columns")
		f.catchUp("--add-columns").applied(1, 1, 0)
		f.from.Exec("UPDATE item SET size = 1 WHERE id = 2")
		f.catchUp().applied(0, 1, 0)
		f.to.Want("SELECT id, name, size FROM item", "1|x|7", "2|b|1", "3|c|7", "4|d|8")
	})
}

func TestARunningFollowerTakesUpNewColumnsAndTables(t *testing.T) {
	eachSource(t, func(_ *testing.T, f *followed) {
		follower := f.withItems().startFollower("--add-columns")
		f.from.Exec("DELETE FROM item WHERE id > 1")
		f.shows(allItems, "1|a")
		f.from.Exec("CREATE INDEX by_name ON item (name)", "ALTER TABLE item ADD size int DEFAULT 7")
		f.shows(allItems, "1|a|7")
		f.from.Exec("CREATE TABLE late (id int PRIMARY KEY)", "INSERT INTO late VALUES (1)")
		f.shows("SELECT id FROM late", "1")
		f.from.Exec("INSERT INTO late VALUES (2)")
		f.shows("SELECT count(*) FROM late", "2")
		follower.terminated()
	})
}

func TestAnyOtherChangeToATableStopsBeforeAWrongValue(t *testing.T) {
	eachSource(t, func(_ *testing.T, f *followed) {
		f.withItems()
		retype := "ALTER TABLE item MODIFY name varchar(30)"
		if f.from.System == testserver.PostgreSQLSystem {
			retype = "ALTER TABLE item ALTER name TYPE varchar(30)"
		}
		for _, alter := range []string{
			retype,
			"ALTER TABLE item DROP name; ALTER TABLE item ADD name varchar(30)",
			"DROP TABLE item; CREATE TABLE item (id int PRIMARY KEY, name varchar(30))",
		} {
			f.from.Exec(alter, "INSERT INTO item VALUES (9, 'after')")
			f.catchUp("--add-columns").exits(1, "cannot be followed", "--mode mirror")
			f.to.Want("SELECT * FROM item WHERE id = 9")
			f.catchUp("--mode", "mirror").exits(0)
			f.same(allItems)
			f.from.Exec("DELETE FROM item WHERE id = 9")
			f.catchUp().applied(0, 0, 1)
		}
	})
}

func TestPartitionsAreFollowedAsTheirTable(t *testing.T) {
	t.Parallel()
	f := newFollowed(t, testserver.LoggedPostgreSQL(t), testserver.SQLite(t))
	const all = "SELECT * FROM sale"
	f.from.Exec("CREATE TABLE sale (id int PRIMARY KEY, name text) PARTITION BY RANGE (id)",
		"CREATE TABLE low PARTITION OF sale FOR VALUES FROM (0) TO (10)",
		"CREATE TABLE high (name text, id int NOT NULL)", "ALTER TABLE sale ATTACH PARTITION high FOR VALUES FROM (10) TO (20)",
		"INSERT INTO sale VALUES (1, 'a'), (2, 'b'), (11, 'c')")
	f.catchUp("--table", "sale").applied(0, 0, 0)
	for _, change := range []string{
		"UPDATE sale SET id = 12 WHERE id = 1",
		"CREATE TABLE more PARTITION OF sale FOR VALUES FROM (20) TO (30); INSERT INTO sale VALUES (21, 'd')",
		"CREATE TABLE most (id int PRIMARY KEY, name text); INSERT INTO most VALUES (31, 'e'); " +
			"ALTER TABLE sale ATTACH PARTITION most FOR VALUES FROM (30) TO (40)",
		"TRUNCATE high; INSERT INTO sale VALUES (11, 'again')",
		"ALTER TABLE sale DETACH PARTITION low; INSERT INTO low VALUES (3, 'apart')",
		"ALTER TABLE sale DETACH PARTITION more; INSERT INTO more VALUES (29, 'loaded'); " +
			"ALTER TABLE sale ATTACH PARTITION more FOR VALUES FROM (20) TO (30)",
		"TRUNCATE sale; INSERT INTO sale VALUES (22, 'f')",
	} {
		f.from.Exec(change)
		f.catchUp("--table", "sale").exits(0)
		f.same(all)
	}
}

func TestWhatTheBinlogHasOnlyAsAStatementIsNeverPassedOver(t *testing.T) {
	f := fromMySQL(t)
	f.from.Exec("CREATE TABLE item (id int PRIMARY KEY, name varchar(20)) PARTITION BY HASH (id) PARTITIONS 2",
		"INSERT INTO item VALUES (1, 'a'), (2, 'b'), (3, 'c')")
	f.catchUp().applied(0, 0, 0)
	f.from.Exec("ALTER TABLE item TRUNCATE PARTITION p0")
	f.catchUp().exits(0, "the log may not tell")
	f.same(allItems)
	for _, change := range []string{
		"SET binlog_format = STATEMENT; UPDATE item SET name = 'x'; SET binlog_format = ROW",
		"SET binlog_row_image = MINIMAL; UPDATE item SET name = 'y'; SET binlog_row_image = FULL",
		"XA START 'a'; DELETE FROM item; XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a'",
	} {
		f.from.Exec(change)
		f.catchUp().exits(1, "cannot be followed")
		f.to.Want("SELECT count(*) FROM item", "2")
		f.catchUp("--mode", "mirror").exits(0)
		f.same(allItems)
	}
}

func TestColumnsAreRenamedLeftOutAndComputedAsInACopy(t *testing.T) {
	eachSource(t, func(t *testing.T, f *followed) {
		if f.from.System == testserver.PostgreSQLSystem && f.from.Before(12) {
			t.Skip("it has no generated columns")
		}
		f.from.Exec("CREATE TABLE item (id int PRIMARY KEY, secret text, twice int GENERATED ALWAYS AS (id * 2) STORED, name varchar(9))")
		flags := []string{"--table", "item", "--to-table", "thing", "--columns", "id,twice,label=name"}
		f.catchUp(flags...).applied(0, 0, 0)
		f.from.Exec("INSERT INTO item (id, secret, name) VALUES (1, 's', 'a')", "UPDATE item SET id = 2")
		f.catchUp(flags...).applied(1, 1, 0)
		f.to.Want("SELECT id, twice, label FROM thing", "2|4|a")
	})
}

func TestAKeyThatIsDroppedAndPutBackHasItsTableComparedAgain(t *testing.T) {
	eachSource(t, func(_ *testing.T, f *followed) {
		dropKey, dropLink := "DROP CONSTRAINT item_pkey", "DROP CONSTRAINT link"
		if f.from.System == testserver.MySQLSystem {
			dropKey, dropLink = "DROP PRIMARY KEY", "DROP FOREIGN KEY link"
		}
		const addLink = "ALTER TABLE child ADD CONSTRAINT link FOREIGN KEY (up) REFERENCES parent (id) ON DELETE CASCADE"
		f.from.Exec("CREATE TABLE parent (id int PRIMARY KEY)", "CREATE TABLE child (id int PRIMARY KEY, up int)", addLink,
			"INSERT INTO parent VALUES (1)", "INSERT INTO child VALUES (1, 1)")
		logsWholeRows(f.withItems().from, "item")
		f.from.Exec("ALTER TABLE child "+dropLink, "DELETE FROM parent", "INSERT INTO parent VALUES (1)", addLink,
			"ALTER TABLE item "+dropKey, "INSERT INTO item VALUES (1, 'new')", "DELETE FROM item WHERE name = 'a'", "ALTER TABLE item ADD PRIMARY KEY (id)")
		f.catchUp().exits(0)
		f.same("SELECT * FROM item ORDER BY id", "SELECT * FROM child")
	})
}
