package events

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestABinlogIsReadFromAFileAnOffsetOrATime(t *testing.T) {
	db := withTable(testserver.OwnLoggedMySQL(t))
	from := func(start string, args ...any) *poller {
		return newPoller(t, db, config.FlinkX, "after_id", "start: {"+fmt.Sprintf(start, args...)+"}")
	}
	early := from("").want()
	db.Exec("INSERT INTO s VALUES (1, 'a')").Administer("FLUSH BINARY LOGS").Exec("INSERT INTO s VALUES (2, 'b')")
	at := from("").want().cursor().Log
	second := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(second) + 20*time.Millisecond) // a binlog's times are whole seconds
	db.Exec("INSERT INTO s VALUES (3, 'c')")

	from("journalName: %q", at.File).want("2", "3")
	from(`"journal-name": %q, position: %d`, at.File, uint32(at.Offset)).want("3")
	from("timestamp: %d", second.UnixMilli()).want("3")
	from("journalName: %q, timestamp: %d", early.cursor().Log.File, second.UnixMilli()).want("3")
	from("timestamp: %d", second.Add(time.Hour).UnixMilli()).want()
	_ = from(`journalName: "binlog.000099"`).fails("the server's binlog goes from")
	_ = from("journalName: %q, position: 99999999", at.File).fails("which has only")

	for len(db.Rows("SHOW BINARY LOGS")) > 1 { // the server keeps a file for a moment after its last use
		db.Administer(fmt.Sprintf("PURGE BINARY LOGS TO '%s'", at.File))
		time.Sleep(20 * time.Millisecond)
	}
	_ = early.fails("no longer has the changes", `"start": {"journalName"`)
	_ = from("timestamp: %d", second.Add(-time.Hour).UnixMilli()).fails("goes back only to")
}

func TestABinlogNeedsOnlyTheRightsThatThePeersDo(t *testing.T) {
	db := withTable(testserver.LoggedMySQL(t))
	guest := db.Guest("SELECT ON " + db.Name + ".*")
	p := newPoller(t, db, config.FlinkX, "after_id", fmt.Sprintf(`username: %q, jdbcUrl: %q, host: "127.0.0.1", port: %d`,
		guest, db.ClosedPort().URL(), db.Port))
	_ = p.fails("GRANT REPLICATION CLIENT", "GRANT REPLICATION SLAVE")
	db.Exec("GRANT REPLICATION CLIENT, REPLICATION SLAVE ON *.* TO " + guest)
	p.want()
	db.Exec("INSERT INTO s VALUES (1, 'a')")
	p.want("1")
}

func TestNothingIsPublishedUntilTheTablesAreReady(t *testing.T) {
	db := testserver.LoggedPostgreSQL(t).Exec("CREATE TABLE s (id int)", "INSERT INTO s VALUES (1)")
	_ = newPoller(t, db, config.FlinkX, "", `cat: "insert"`).fails("has no replica identity")
	db.Exec("UPDATE s SET id = 2", "ALTER TABLE s ADD PRIMARY KEY (id)")
	_ = newPoller(t, db, config.FlinkX, "").fails("ALTER TABLE public.s REPLICA IDENTITY FULL;")
	db.Want("SELECT count(*) FROM pg_publication", "0")

	p := newPoller(t, db, config.FlinkX, "", `cat: "insert"`).want()
	db.Exec("ALTER TABLE s DROP CONSTRAINT s_pkey")
	_ = p.fails("lacks some of the job's tables")
	db.Exec("UPDATE s SET id = 3") // which fails while the table is published
}

// eventually is for a slot, of which the server takes note a moment later.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func awaitRelease(t *testing.T, db *testserver.DB) {
	t.Helper()
	eventually(t, "the slots were released", func() bool {
		return len(db.Rows("SELECT 1 FROM pg_replication_slots WHERE active AND database = current_database()")) == 0
	})
}

func TestASlotMovesOnlyToAPositionThatWasStored(t *testing.T) {
	db := withTable(testserver.LoggedPostgreSQL(t)).Exec("CREATE TABLE other (id int)")
	p := newPoller(t, db, config.FlinkX, "after_id", `slotName: "moves"`).want()
	stands := func() bool {
		awaitRelease(t, db)
		return db.Rows("SELECT confirmed_flush_lsn::text FROM pg_replication_slots WHERE slot_name = 'moves'")[0] == p.reader.spell("", p.cursor().Log.Offset)
	}
	db.Exec("INSERT INTO other VALUES (1)")
	before := p.cursor().Log.Offset
	if p.want().cursor().Log.Offset == before {
		t.Error("an idle poll did not move the position")
	}
	db.Exec("INSERT INTO s VALUES (1, 'a')")
	w, err := p.freeze()
	check(t, err)
	_, err = p.read(w)
	check(t, err)
	if !stands() {
		t.Error("the slot does not stand at the position")
	}
	db.Exec("SELECT pg_replication_slot_advance('moves', pg_current_wal_lsn())")
	_ = p.fails("has moved past", "waybill positions reset")
	_ = newPoller(t, db, config.FlinkX, "", `slotName: "moves", lsn: 1`).fails("has let go of the log")
	_ = newPoller(t, db, config.FlinkX, "", `slotName: "moves", lsn: "FF/0"`).fails("the log ends at")
	awaitRelease(t, db)
	db.Exec("SELECT pg_drop_replication_slot('moves')")
	_ = p.fails("no longer has the changes")
	db.Want("SELECT count(*) FROM pg_replication_slots WHERE slot_name = 'moves'", "0")
}

// obey runs the statements at the end of a fault.
func obey(db *testserver.DB, fault error) {
	sql := regexp.MustCompile(`(?:one by one|run): (.*);$`).FindStringSubmatch(fault.Error())[1]
	db.Exec(strings.Split(sql, "; ")...)
}

func TestTheUsersSlotAndPublicationAreNeverChanged(t *testing.T) {
	db := withTable(testserver.LoggedPostgreSQL(t)).Exec("CREATE TABLE other (id int PRIMARY KEY)")
	named := func(slot string) *poller {
		return newPoller(t, db, config.FlinkX, "after_id", fmt.Sprintf("slotName: %q, allowCreateSlot: false", slot))
	}
	db.Exec("CREATE PUBLICATION theirs FOR TABLE other", "SELECT pg_create_logical_replication_slot('theirs', 'pgoutput')",
		"SELECT pg_create_logical_replication_slot('bare', 'pgoutput')", "SELECT pg_create_physical_replication_slot('standby')",
		"INSERT INTO s VALUES (1, 'a')")
	_ = named("standby").fails("does not use pgoutput")
	db.Exec("SELECT pg_drop_replication_slot('standby')")
	obey(db, named("missing").fails("There is no replication slot"))
	obey(db, named("bare").fails("has no publication"))
	obey(db, named("theirs").fails("lacks some of the job's tables"))
	db.Exec("INSERT INTO s VALUES (2, 'b')", "INSERT INTO other VALUES (3)")
	for _, slot := range []string{"missing", "bare", "theirs"} {
		named(slot).want("2")
	}
	db.Want("SELECT tablename::text FROM pg_publication_tables WHERE pubname = 'theirs'", "other", "s")
}

func TestAPeersSlotIsTakenOverWithItsChanges(t *testing.T) {
	db := withTable(testserver.LoggedPostgreSQL(t)).Exec("CREATE TABLE other (id int)")
	db.AsAdmin("CREATE PUBLICATION dtstack_flinkx FOR ALL TABLES")
	db.Exec("SELECT pg_create_logical_replication_slot('flinkx_1', 'pgoutput')", "INSERT INTO s VALUES (1, 'a')", "INSERT INTO other VALUES (2)")
	newPoller(t, db, config.FlinkX, "after_id", `slotName: "flinkx_1"`).want("1")
	db.Want("SELECT pubname::text FROM pg_publication", "dtstack_flinkx")
}

func TestAHostServesWithoutAURL(t *testing.T) {
	db := withTable(testserver.LoggedMySQL(t))
	p := newPoller(t, db, config.FlinkX, "after_id", "jdbcUrl: null", fmt.Sprintf(`host: "127.0.0.1", port: %d`, db.Port),
		fmt.Sprintf(`table: ["%s.s"]`, db.Name)).want()
	db.Exec("INSERT INTO s VALUES (1, 'a')")
	p.want("1")
}

func TestAPublicationOfAllTablesMayHaveTheSlotsName(t *testing.T) {
	db := withTable(testserver.LoggedPostgreSQL(t))
	db.AsAdmin("CREATE PUBLICATION all_tables FOR ALL TABLES")
	_ = newPoller(t, db, config.FlinkX, "after_id", `slotName: "all_tables", allowCreateSlot: false`).fails("There is no replication slot")
	p := newPoller(t, db, config.FlinkX, "after_id", `slotName: "all_tables"`).want()
	db.Exec("INSERT INTO s VALUES (1, 'a')")
	p.want("1")
}
