package events

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestAnAddedColumnHasAllItsValues(t *testing.T) {
	eachLog(t, func(t *testing.T, db *testserver.DB) {
		p := newPoller(t, db, config.FlinkX, "after").want()
		add := "ALTER TABLE s ADD w int"
		before, after := `{"id":"1","v":"a","w":null}`, `{"id":"2","v":"b","w":"7"}`
		if !isWAL(db) {
			add, before, after = add+" AFTER id", `{"id":"1","w":null,"v":"a"}`, `{"id":"2","w":"7","v":"b"}`
		}
		db.Exec("INSERT INTO s VALUES (1, 'a')", "INSERT INTO s VALUES (0, 'a')", add, "INSERT INTO s (id, v, w) VALUES (2, 'b', 7)")
		p.mostEvents = 1 // so that old rows are left for a later window
		p.want(before).want(`{"id":"0"` + before[len(`{"id":"1"`):]).want(after).want()
		if c := p.cursor(); c.Later != nil {
			t.Errorf("the position still has two shapes: %+v", c)
		}
	})
}

func TestAColumnThatIsAddedDuringAPollWaitsForTheNext(t *testing.T) {
	eachLog(t, func(t *testing.T, db *testserver.DB) {
		p := newPoller(t, db, config.FlinkX, "after").want()
		s, err := p.open()
		check(t, err)
		defer s.Close()
		db.Exec("ALTER TABLE s ADD w int", "INSERT INTO s VALUES (2, 'b', 7)")
		w, err := s.Freeze(t.Context(), p.position)
		check(t, err)
		p.position = w.To
		p.want(`{"id":"2","v":"b","w":"7"}`)
	})
}

func TestRowsOfAnOlderDefinitionStopTheJobUntilItIsGivenAStart(t *testing.T) {
	eachLog(t, func(t *testing.T, db *testserver.DB) {
		const slot = `slotName: "older_definition"`
		p := newPoller(t, db, config.FlinkX, "after", slot).want()
		db.Exec("INSERT INTO s VALUES (1, 'a')", "ALTER TABLE s DROP v")
		err := p.fails("cannot be followed", "has delivered the changes up to")
		db.Exec("INSERT INTO s VALUES (2)")
		advised := regexp.MustCompile(`"start": \{.*\}|"lsn": "\S*"`).FindString(err.Error())
		newPoller(t, db, config.FlinkX, "after", slot, advised).want(`{"id":"2"}`)
	})
}

func TestPostgreSQLMayAlterATableThatHasNoChangesWaiting(t *testing.T) {
	db := withTable(testserver.LoggedPostgreSQL(t))
	p := newPoller(t, db, config.FlinkX, "after").want()
	db.Exec("ALTER TABLE s DROP v, ALTER id TYPE bigint", "INSERT INTO s VALUES (5000000000)")
	p.want(`{"id":"5000000000"}`)
}

func TestATableThatComesIsReadAndOneThatGoesStopsTheJob(t *testing.T) {
	db := withTable(testserver.LoggedMySQL(t))
	p := newPoller(t, db, config.FlinkX, "table after_id", "table: []").want()
	db.Exec("CREATE TABLE u (id int)", "INSERT INTO u VALUES (1)", "INSERT INTO s VALUES (2, 'b')")
	p.want("u|1", "s|2")
	db.Exec("INSERT INTO u VALUES (3)", "DROP TABLE u")
	_ = p.fails(".u has been dropped or renamed")
}

func TestAllBeforeAFaultIsDelivered(t *testing.T) {
	db := withTable(testserver.LoggedMySQL(t)).Exec("CREATE TABLE u (id int)")
	p := newPoller(t, db, config.FlinkX, "after_id", "table: []").want()
	db.Exec("INSERT INTO s VALUES (1, 'a')", "ALTER TABLE u MODIFY id bigint", "INSERT INTO s VALUES (2, 'b')")
	_ = p.want("1").fails("ALTER TABLE … MODIFY")
}

func TestRowsBetweenTwoAddedColumnsAreNotGuessedAt(t *testing.T) {
	db := withTable(testserver.LoggedMySQL(t))
	p := newPoller(t, db, config.FlinkX, "after").want()
	db.Exec("ALTER TABLE s ADD a int", "INSERT INTO s VALUES (1, 'a', 7)", "ALTER TABLE s ADD b int AFTER v")
	if !db.Before(8) || testserver.IsMariaDB() {
		db.Want("SELECT @@binlog_row_metadata = 'FULL'", "0")
	}
	_ = p.fails("it is not known which is")
}

func TestADroppedPartitionOfMySQLIsWarnedOf(t *testing.T) {
	db := testserver.LoggedMySQL(t)
	db.Exec("CREATE TABLE s (id int) PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (5), PARTITION b VALUES LESS THAN (9))")
	p := newPoller(t, db, config.FlinkX, "after_id").want()
	db.Exec("INSERT INTO s VALUES (1)", "ALTER TABLE s DROP PARTITION a", "INSERT INTO s VALUES (6)")
	p.want("1", "6").wantLogged("lost rows")
}

func TestRowsOfANewDefinitionThatWasThenChangedAreNotGuessedAt(t *testing.T) {
	for name, statements := range map[string][]string{
		"table":  {"CREATE TABLE u (a int, b int)", "INSERT INTO u VALUES (1, 2)", "INSERT INTO u VALUES (3, 4)", "ALTER TABLE u MODIFY b int FIRST"},
		"column": {"ALTER TABLE s ADD w enum('a', 'b')", "INSERT INTO s VALUES (1, 'a', 'a')", "ALTER TABLE s MODIFY w enum('b', 'a')"},
	} {
		for _, most := range []int64{1, mostEvents} {
			t.Run(fmt.Sprint(name, "/", most), func(t *testing.T) {
				db := withTable(testserver.LoggedMySQL(t)).Exec("CREATE TABLE known (id int)")
				p := newPoller(t, db, config.FlinkX, "table", "table: []").want()
				p.mostEvents = most
				db.Exec("INSERT INTO known VALUES (1)").Exec(statements...)
				_ = p.want("known").fails("ALTER TABLE … MODIFY")
			})
		}
	}
}

func TestADroppedPartitionOfPostgreSQLIsWarnedOfOnce(t *testing.T) {
	db := testserver.LoggedPostgreSQL(t).Exec("CREATE TABLE s (id int PRIMARY KEY) PARTITION BY LIST (id)",
		"CREATE TABLE a PARTITION OF s FOR VALUES IN (1)", "CREATE TABLE b PARTITION OF s FOR VALUES IN (2)")
	p := newPoller(t, db, config.FlinkX, "after_id", `cat: "insert"`).want()
	db.Exec("INSERT INTO s VALUES (1), (2)", "DROP TABLE a")
	p.want("2").want()
	if strings.Count(p.logged.String(), "a partition of public.s has been dropped") != 1 {
		t.Errorf("want one warning in:\n%s", &p.logged)
	}
}

func TestATableThatTakesTheNameOfAnotherStopsTheJob(t *testing.T) {
	db := withTable(testserver.LoggedPostgreSQL(t)).Exec("CREATE TABLE u (id int PRIMARY KEY, v text)")
	p := newPoller(t, db, config.FlinkX, "table", `cat: "insert", tableList: ["public.s", "public.u"]`).want()
	db.Exec("INSERT INTO s VALUES (1)", "ALTER TABLE s RENAME TO old", "ALTER TABLE u RENAME TO s", "ALTER TABLE old RENAME TO u")
	_ = p.fails("public.s has been replaced", "The log now ends at")
}

func TestATableThatComesAndGoesBetweenTwoPollsIsWarnedOf(t *testing.T) {
	db := withTable(testserver.LoggedMySQL(t))
	p := newPoller(t, db, config.FlinkX, "after_id", `table: ["s[a-z]*"]`).want()
	for _, name := range []string{"short", "other"} {
		db.Exec("CREATE TABLE "+name+" (id int)", "INSERT INTO "+name+" VALUES (1)", "DROP TABLE "+name)
	}
	db.Exec("CREATE TABLE silent (id int)", "DROP TABLE silent", "INSERT INTO s VALUES (2, 'b')")
	p.want("2").want().wantLogged(".short was made and then dropped")
	if strings.Count(p.logged.String(), "between two polls") != 1 {
		t.Errorf("want one warning in:\n%s", &p.logged)
	}
}

func TestANewColumnThatTheBinlogCannotGiveStopsTheJob(t *testing.T) {
	db := withTable(testserver.LoggedMySQL(t))
	p := newPoller(t, db, config.FlinkX, "after").want()
	db.Exec("ALTER TABLE s ADD w enum('x', '😁') CHARSET utf8mb4", "INSERT INTO s VALUES (1, 'a', '😁')")
	_ = p.fails("The column s.w cannot be read from the log")
}

func TestATableWithoutTransactionsGivesEvents(t *testing.T) {
	db := testserver.LoggedMySQL(t).Exec("CREATE TABLE s (id int) ENGINE = MyISAM")
	p := newPoller(t, db, config.FlinkX, "type before_id after_id").want()
	db.Exec("INSERT INTO s VALUES (1)", "UPDATE s SET id = 2")
	p.want("INSERT||1", "UPDATE|1|2")
}
