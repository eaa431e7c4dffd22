package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestEachMissingSettingAndRightIsNamedWithItsSQL(t *testing.T) {
	t.Parallel()
	t.Run("postgresql", func(t *testing.T) {
		t.Parallel()
		f := newFollowed(t, newShop(testserver.PostgreSQL(t)), testserver.PostgreSQL(t))
		guest := f.from.Guest("SELECT ON ALL TABLES IN SCHEMA public")
		login := func(db *testserver.DB, account string) string {
			return db.URL("user="+account, "password="+testserver.Password)
		}
		f.waybill("follow", login(f.from, guest), login(f.to, guest), "--tables", "*").exits(2,
			"ALTER SYSTEM SET wal_level = logical;", "ALTER ROLE "+guest+" REPLICATION;", "GRANT CREATE ON DATABASE",
			"ALTER TABLE public.log REPLICA IDENTITY FULL;", "CREATE PUBLICATION", "session_replication_role")
		f.from.Want("SELECT pubname FROM pg_publication")
		f.to.Want("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
	})
	t.Run("mysql", func(t *testing.T) {
		t.Parallel()
		f := newFollowed(t, newShop(testserver.MySQL(t)), testserver.SQLite(t))
		f.catchUp().exits(2, "log_bin")
		f.from = newShop(testserver.LoggedMySQL(t)).Exec("CREATE TABLE old (id int) ENGINE = MyISAM")
		guest := f.from.Guest("SELECT ON " + f.from.Name + ".*")
		f.waybill("follow", f.from.URL("user="+guest, "password="+testserver.Password), f.to.Login(), "--tables", "*").exits(2,
			"GRANT REPLICATION CLIENT ON *.* TO '"+guest+"'@'%';", "GRANT REPLICATION SLAVE ON", "ENGINE = InnoDB;")
	})
}

func TestATableThatLosesItsKeyIsNoLongerPublished(t *testing.T) {
	f := fromPostgres(t).withItems()
	follower := f.startFollower()
	f.from.Exec("INSERT INTO item VALUES (4, 'd')")
	f.shows("SELECT count(*) FROM item", "4")
	f.from.Exec("ALTER TABLE item DROP CONSTRAINT item_pkey")
	follower.wait().exits(2, "has no replica identity")
	f.from.Exec("UPDATE item SET name = 'x'", "ALTER TABLE item ADD PRIMARY KEY (id)")
	f.catchUp().exits(1, "taken out of its publication", "--mode mirror")
}

func TestAnIdleFollowerLetsTheServerFreeItsLog(t *testing.T) {
	f := fromPostgres(t).withItems()
	f.startFollower("--table", "item")
	f.from.Exec("CREATE TABLE other AS SELECT * FROM " + f.from.Numbers(1000))
	end := f.from.Rows("SELECT pg_current_wal_lsn()")[0]
	eventually(t, "the slot moved", func() bool {
		return f.from.Rows("SELECT confirmed_flush_lsn >= '" + end + "' FROM pg_replication_slots WHERE database = current_database()")[0] == "true"
	})
}

func TestASlotThatHasMovedOrGoneIsAnErrorThatAMirrorMends(t *testing.T) {
	f := fromPostgres(t).withItems()
	for i, harm := range []string{"pg_replication_slot_advance(slot_name, pg_current_wal_lsn())", "pg_drop_replication_slot(slot_name)"} {
		f.from.Exec(fmt.Sprintf("DELETE FROM item WHERE id = %d", i+1))
		eventually(t, "the slot was free", func() bool {
			return len(f.from.Rows("SELECT "+harm+" FROM pg_replication_slots WHERE database = current_database() AND NOT active")) == 1
		})
		f.catchUp().exits(1, "no longer has the changes", "--mode mirror")
		f.catchUp("--mode", "mirror").applied(0, 0, 0)
		f.from.Exec("UPDATE item SET name = name || 'x' WHERE id = 3")
		f.catchUp().applied(0, 1, 0)
		f.same(allItems)
	}
}

func TestABinlogThatIsPurgedOrResetIsAnErrorThatAMirrorMends(t *testing.T) {
	t.Parallel()
	f := newFollowed(t, testserver.OwnLoggedMySQL(t), testserver.SQLite(t)).withItems()
	purge := func() {
		f.from.Exec("FLUSH BINARY LOGS")
		eventually(t, "the old files were purged", func() bool {
			files := f.from.Rows("SHOW BINARY LOGS")
			last, _, _ := strings.Cut(files[len(files)-1], "|")
			return len(f.from.Exec("PURGE BINARY LOGS TO '"+last+"'").Rows("SHOW BINARY LOGS")) == 1
		})
	}
	purge()
	f.from.Exec("DELETE FROM item WHERE id = 1")
	f.catchUp().applied(0, 0, 1) // since its GTIDs show that nothing was lost

	f.from.Exec("DELETE FROM item WHERE id = 2")
	purge()
	f.catchUp().exits(1, "no longer has the changes", "--mode mirror")
	f.catchUp("--mode", "mirror").applied(0, 0, 0)

	reset := "RESET MASTER"
	if !testserver.IsMariaDB() && !f.from.Before(8) {
		reset = "RESET BINARY LOGS AND GTIDS"
	}
	f.from.Exec("UPDATE item SET name = 'x'", reset)
	f.catchUp().exits(1, "no longer has the changes")
	f.catchUp("--mode", "mirror").applied(0, 0, 0)
	f.same(allItems)
}

func TestAFollowerGoesOnFromAReplicaByItsGTIDs(t *testing.T) {
	t.Parallel()
	replica, primary := testserver.OwnLoggedMySQL(t), testserver.OwnLoggedMySQL(t)
	standIn, replicate := replica.Replicate(primary)
	f := newFollowed(t, primary, testserver.SQLite(t)).withItems()
	primary.Exec("UPDATE item SET name = 'x' WHERE id = 1")
	f.catchUp().applied(0, 1, 0)
	primary.Exec("INSERT INTO item VALUES (4, 'd')")
	replicate()
	f.from = standIn
	f.from.Exec("DELETE FROM item WHERE id = 2")
	f.catchUp().applied(1, 0, 1)
	f.same(allItems)
}

func TestDropCleansUpTheSourceEvenIfTheTargetIsGone(t *testing.T) {
	f := fromPostgres(t).withItems()
	f.follow("--drop").exits(0, "the replication slot")
	equal(t, "the slots", f.slots(), "0")
	f.same(allItems)
	f.catchUp().exits(2, "--mode mirror")

	f.catchUp("--mode", "mirror").applied(0, 0, 0)
	f.to.Administer("ALTER DATABASE " + f.to.Name + " ALLOW_CONNECTIONS false")
	f.follow("--drop").exits(0, "only the source is cleaned up")
	equal(t, "the slots", f.slots(), "0")
	f.from.Want("SELECT pubname FROM pg_publication")
}

func TestAFollowerThatIsBehindShowsOnTheBoardAndInTheMetricsAndAlerts(t *testing.T) {
	f := fromPostgres(t).withItems()
	room := f.signedRoom()
	server := f.serveChat(f.path(".local/state/waybill/ledger.db"))
	hasMetric := func(line string) func() bool {
		return func() bool { return strings.Contains(string(server.ask("/metrics", nil)), line+"\n") }
	}
	lock, err := f.to.SQL.BeginTx(t.Context(), nil)
	equal(t, "the error of beginning", err, nil)
	_, err = lock.ExecContext(t.Context(), "LOCK item IN EXCLUSIVE MODE")
	equal(t, "the error of locking", err, nil)
	f.startFollower("--max-lag", "3s")
	f.from.Exec("DELETE FROM item WHERE id = 1")

	eventually(t, "it counted as behind", hasMetric(`waybill_followers{state="behind"} 1`))
	if hasMetric("waybill_follower_lag_seconds 0")() || hasMetric("waybill_follower_retained_bytes 0")() {
		t.Error("the metrics have no lag, or no retained log")
	}
	for _, text := range []string{"over --max-lag", "of the source&#39;s log retained"} {
		equal(t, "whether the board has "+text, strings.Contains(string(server.ask("/", nil)), text), true)
	}
	eventually(t, "the alert came", func() bool { return strings.Contains(fmt.Sprint(room.Texts()), "max-lag") })
	equal(t, "the error of unlocking", lock.Rollback(), nil)
	eventually(t, "it caught up", hasMetric(`waybill_followers{state="current"} 1`))
}

func TestAPartitionThatWasUnpublishedForAWhileIsNotSkipped(t *testing.T) {
	f := fromPostgres(t)
	f.from.Exec("CREATE TABLE item (id int) PARTITION BY LIST (id)",
		"CREATE TABLE one PARTITION OF item FOR VALUES IN (1)", "CREATE TABLE two PARTITION OF item FOR VALUES IN (2)")
	logsWholeRows(f.from, "one", "two")
	f.catchUp("--table", "item").applied(0, 0, 0)
	f.from.Exec("ALTER TABLE two REPLICA IDENTITY DEFAULT")
	f.catchUp("--table", "item").exits(2, "REPLICA IDENTITY FULL")
	f.from.Exec("INSERT INTO item VALUES (2)")
	logsWholeRows(f.from, "two")
	f.catchUp("--table", "item").exits(1, "taken out of its publication")
	f.catchUp("--table", "item", "--mode", "mirror").exits(0)
	f.same(allItems)
}

func TestATransactionThatIsSentBeforeItShowsIsAppliedOnce(t *testing.T) {
	t.Parallel()
	if !testserver.IsMariaDB() {
		t.Skip("MySQL takes its snapshots under a lock")
	}
	f := newFollowed(t, testserver.OwnLoggedMySQL(t), testserver.SQLite(t))
	f.from.Exec("CREATE TABLE item (id int)", "CREATE TABLE late (id int)")
	f.catchUp("--table", "item").applied(0, 0, 0)
	f.from.Administer("SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, rpl_semi_sync_master_timeout = 3000, rpl_semi_sync_master_enabled = ON")
	var writer sync.WaitGroup
	writer.Go(func() { f.from.Exec("INSERT INTO item VALUES (1)") })
	eventually(t, "the insert waited for a replica", func() bool {
		return f.from.Rows("SHOW STATUS LIKE 'Rpl_semi_sync_master_wait_sessions'")[0] != "Rpl_semi_sync_master_wait_sessions|0"
	})
	f.catchUp().applied(1, 0, 0)
	writer.Wait()
	f.catchUp().applied(0, 0, 0)
	f.to.Want(allItems, "1")
}

func TestTheLogIsReadOverTLS(t *testing.T) {
	eachSource(t, func(t *testing.T, f *followed) {
		parameters := []string{"sslmode=verify-full", "sslrootcert=" + f.from.RootCert}
		encrypted := `SELECT count(*) FROM pg_stat_ssl JOIN pg_replication_slots ON active_pid = pid WHERE ssl AND database = current_database()`
		if f.from.System == testserver.MySQLSystem {
			if f.from.Before(8) || testserver.IsMariaDB() {
				t.Skip("it does not show which connections are encrypted")
			}
			encrypted = `SELECT count(*) > 0 FROM performance_schema.threads WHERE processlist_command LIKE 'Binlog%' AND connection_type = 'SSL/TLS'`
		}
		f.withItems()
		follower := f.start("follow", f.from.Login(parameters...), f.to.Login(), "--tables", "*", "--json")
		f.from.Exec("DELETE FROM item WHERE id > 1")
		f.shows(allItems, "1|a")
		f.from.Want(encrypted, "1")
		follower.terminated()
	})
}
