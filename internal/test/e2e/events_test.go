package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// eventsOf creates the table s, and returns a reader of its events.
func eventsOf(db *testserver.DB, keys ...string) string {
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, v varchar(9))")
	name, own := "binlogreader", fmt.Sprintf(`jdbcUrl: %q, host: "127.0.0.1", port: %d, table: ["s"], start: {}`, db.URL(), db.Port)
	if db.System == testserver.PostgreSQLSystem {
		db.Exec("ALTER TABLE s REPLICA IDENTITY FULL")
		name, own = "pgwalreader", fmt.Sprintf(`url: %q, tableList: ["public.s"], allowCreateSlot: true`, db.URL())
	}
	login := fmt.Sprintf("username: %q, password: %q", testserver.User, testserver.Password)
	return plugin(name, append([]string{own, login, `cat: "insert,update,delete", pavingData: true, pollingInterval: 50`}, keys...)...)
}

func (u *user) logPositions() (all []ledger.Position) {
	u.waybill("positions", "--json").decode(&all)
	return all
}

// subscribeToEvents runs a job until it has a position, and kills it.
func (u *user) subscribeToEvents(args []string) {
	u.t.Helper()
	o := u.start(args...)
	eventually(u.t, "the job had a position", func() bool { return len(u.logPositions()) == 1 })
	o.signal(syscall.SIGKILL).wait()
}

// awaitEvents waits until the verified runs have written so many, and no more.
func (u *user) awaitEvents(want int64) {
	u.t.Helper()
	var written int64
	eventually(u.t, "the events were written", func() bool {
		var runs []report.Document
		u.waybill("runs", "--json").decode(&runs)
		written = 0
		for _, run := range runs {
			if run.Verdict == report.Verified {
				written += run.NumWrites
			}
		}
		return written >= want
	})
	equal(u.t, "the events written", written, want)
}

func TestEventsReachATableOnceThroughKills(t *testing.T) {
	t.Parallel()
	for dialect, source := range map[string]func(testing.TB) *testserver.DB{"flinkx": testserver.LoggedMySQL, "chunjun": testserver.LoggedPostgreSQL} {
		t.Run(dialect, func(t *testing.T) {
			u, db, target := parallelUser(t), source(t), testserver.PostgreSQL(t)
			target.Exec("CREATE TABLE t (ts bigint PRIMARY KEY, type text, before_v text, after_id int)", "INSERT INTO t VALUES (0, 'stale')")
			file := u.job(eventsOf(db, "splitUpdate: false"), into(target, "t", `column: ["after_id", "type", "before_v", "ts"], preSql: "DELETE FROM t"`))
			args := u.running(file, "--dialect", dialect, "--commit-rows", "4")
			u.crash("subscribed", 1, args...)
			u.subscribeToEvents(args)
			db.Exec("INSERT INTO s SELECT n, 'a' FROM "+db.Numbers(10), "UPDATE s SET v = 'b' WHERE id <= 5")
			for _, point := range []string{"begun", "prepared", "commit.after", "commit.before", "commit.after", "verified", "recorded"} {
				u.crash(point, 1, args...)
			}
			db.Exec("DELETE FROM s WHERE id <= 2")
			o := u.start(args...)
			u.awaitEvents(17)
			o.signal(syscall.SIGTERM).wait().exits(128 + int(syscall.SIGTERM))
			target.Want("SELECT type, count(*), min(before_v), sum(after_id) FROM t WHERE before_v IS NOT NULL AND after_id IS NOT NULL GROUP BY 1",
				"UPDATE|5|a|15")
			target.Want("SELECT string_agg(left(type, 1), '' ORDER BY ts) FROM t", "IIIIIIIIIIUUUUUDD")
			u.waybill("verify", file, "--dialect", dialect).exits(2, "reads a log of changes")
		})
	}
}

func TestEventsReachFilesOnceThroughKills(t *testing.T) {
	t.Parallel()
	for dialect, source := range map[string]func(testing.TB) *testserver.DB{"flinkx": testserver.LoggedPostgreSQL, "chunjun": testserver.LoggedMySQL} {
		t.Run(dialect, func(t *testing.T) {
			u, db := parallelUser(t), source(t)
			writer := intoCSV(`header: ["type", "before_v", "after_v"]`)
			args := u.running(u.job(eventsOf(db, "splitUpdate: true"), writer), "--dialect", dialect)
			u.subscribeToEvents(args)
			db.Exec("INSERT INTO s VALUES (1, 'a')")
			u.crash("copied", 1, args...)
			db.Exec("UPDATE s SET v = 'b'")
			u.crash("publish.renamed", 1, args...)
			o := u.start(args...)
			u.awaitEvents(3)
			o.signal(syscall.SIGKILL).wait()
			events := strings.ToUpper(u.read("out/part*"))
			for _, line := range []string{"INSERT,,A\n", "UPDATE_BEFORE,A,\nUPDATE_AFTER,,B\n"} {
				equal(t, "the copies of "+line+"in "+events, strings.Count(events, line), 1)
			}
		})
	}
}

func TestAnIdleJobOfEventsFreesTheLogAndMakesNoRun(t *testing.T) {
	u, db := parallelUser(t), testserver.LoggedPostgreSQL(t)
	reader := eventsOf(db, `slotName: "idle_events"`)
	u.waybill("check", u.job(reader, into(db, "s"))).exits(2, "each event would cause another")
	file := u.job(reader, nowhere)
	u.waybill("check", file).exits(0)
	db.Want("SELECT count(*) FROM pg_replication_slots WHERE slot_name = 'idle_events'", "0")
	o := u.start("run", file)
	eventually(t, "the job had a position", func() bool { return len(u.logPositions()) == 1 })
	db.Exec("CREATE TABLE other AS SELECT n FROM " + db.Numbers(1000))
	end := db.Rows("SELECT pg_current_wal_insert_lsn()::text")[0]
	eventually(t, "the slot moved on", func() bool {
		db.Checkpoint() // which logs a place from which a slot can restart
		return len(db.Rows("SELECT 1 FROM pg_replication_slots WHERE slot_name = 'idle_events' AND restart_lsn >= '"+end+"'")) == 1
	})
	o.signal(syscall.SIGTERM).wait().exits(128+int(syscall.SIGTERM), "pg_drop_replication_slot('idle_events')")
	var runs []report.Document
	u.waybill("runs", "--json").decode(&runs)
	equal(t, "the runs", len(runs), 0)
}

func TestANewStartGoesPastAFaultAndClearsNothing(t *testing.T) {
	u, db, target := parallelUser(t), testserver.LoggedMySQL(t), testserver.SQLite(t)
	reader := eventsOf(db)
	file := u.job(reader, into(target.Exec("CREATE TABLE t (after_id int)"), "t", `column: ["after_id"], preSql: "DELETE FROM t"`))
	u.subscribeToEvents(u.running(file))
	db.Exec("INSERT INTO s VALUES (1, 'a')", "RENAME TABLE s TO old, old TO s")
	advice := u.waybill("run", file).exits(1, "was changed by RENAME TABLE", "The log now ends at ").stderr.String()
	_, start, _ := strings.Cut(advice, "The log now ends at ")
	start, _, _ = strings.Cut(start, ". If a run")
	db.Exec("INSERT INTO s VALUES (2, 'b')")
	u.write(file, strings.Replace(u.read(file), "start: {}", start, 1))
	for id := 2; id <= 3; id++ { // the second process has the same start, and goes on from the position
		u.crash("reported", 1, u.running(file)...)
		db.Exec(fmt.Sprintf("INSERT INTO s VALUES (%d, 'c')", id+1))
	}
	target.Want("SELECT after_id FROM t", "1", "2", "3")
}

func TestANewStartGivesNoIDAgain(t *testing.T) {
	u, db, target := parallelUser(t), testserver.LoggedMySQL(t), testserver.SQLite(t)
	target.Exec("CREATE TABLE t (ts bigint, after_id int)")
	file := u.job(eventsOf(db), into(target, "t", `column: ["ts", "after_id"]`))
	u.subscribeToEvents(u.running(file))
	journal, offset, _ := strings.Cut(u.logPositions()[0].Location, ":")
	db.Exec("INSERT INTO s VALUES (1, 'a')")
	u.crash("reported", 1, u.running(file)...)
	u.write(file, strings.Replace(u.read(file), "start: {}", fmt.Sprintf("start: {journalName: %q, position: %s}", journal, offset), 1))
	u.crash("reported", 1, u.running(file)...)
	target.Want("SELECT count(*), count(DISTINCT ts) FROM t", "2|2")
}

func TestEventsReachHiveByTheNamesOfItsColumns(t *testing.T) {
	u, db, w := parallelUser(t), testserver.LoggedMySQL(t), testserver.Hive(t)
	const columns = `{"s": [{"key": "type", "type": "varchar"}, {"key": "table", "type": "varchar"}, {"key": "ts", "type": "bigint"},
		{"key": "before_id", "type": "INT"}, {"key": "after_id", "type": "INT"}, {"key": "after_v", "type": "VARCHAR"}]}`
	writer := plugin("hivewriter", fmt.Sprintf("jdbcUrl: %q, username: %q, password: %q", w.JDBC(), testserver.User, testserver.Password),
		fmt.Sprintf(`tablesColumn: %q, analyticalRules: "events_${table}", writeMode: "overwrite", partitionType: "MINUTE"`, columns))
	args := u.running(u.job(eventsOf(db, "splitUpdate: false"), writer))
	u.subscribeToEvents(args)
	db.Exec("INSERT INTO s VALUES (1, 'a')")
	u.crash("reported", 1, args...)
	db.Exec("UPDATE s SET id = 2")
	u.crash("reported", 1, args...)
	w.Want("SELECT type, `table`, before_id, after_id, after_v FROM "+w.Table("events_s"), "INSERT|s|null|1|a", "UPDATE|s|1|2|a")
}
