package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// A drain is a source, and two copies of it on another server: waybill's, and that of the system's own replication.
type drain struct {
	*followed
	b *testing.B
	// native applies what is new to its copy, and then stops.
	native func()
	// made counts the transactions so far. Each has two inserts, two updates and a delete.
	made int
}

const (
	changesInATransaction = 5
	drainedRows           = 1_000_000
)

// BenchmarkFollow measures what docs/speed.md says of following changes.
func BenchmarkFollow(b *testing.B) {
	testserver.Durable = true
	for _, system := range []struct {
		name string
		open func(*testing.B) *drain
	}{{"postgresql", postgresDrain}, {"mysql", mysqlDrain}} {
		b.Run(system.name, func(b *testing.B) {
			d := system.open(b)
			d.catchUp("--table", "account").applied(0, 0, 0)
			d.native()
			rate := d.race()
			b.ReportMetric(d.lagAt(rate/2).Seconds(), "lag-p99-s")
			b.ReportMetric(d.peakInLargeTransaction(), "peak-MB")
		})
	}
}

const accountTable = "CREATE TABLE account (id bigint PRIMARY KEY, owner varchar(40), balance decimal(12,2), changed timestamp(6) NULL)"

func (d *drain) fill() {
	d.from.Exec("INSERT INTO account SELECT n, concat('owner ', n), n, now() FROM " + d.from.Numbers(drainedRows))
}

// transactionNumber is the statements of the transaction numbered i. They delete the rows that they insert, and update those of fill.
var transactionNumber = fmt.Sprintf(`
	INSERT INTO account VALUES (-2 * i, 'one', 1, now());
	INSERT INTO account VALUES (-2 * i + 1, 'two', 2, now());
	UPDATE account SET balance = balance + 1, changed = now() WHERE id = i * 7919 %% %[1]d + 1;
	UPDATE account SET balance = balance - 1, changed = now() WHERE id = i * 104729 %% %[1]d + 1;
	DELETE FROM account WHERE id = -i;
	COMMIT;`, drainedRows)

func postgresDrain(b *testing.B) *drain {
	b.Helper()
	d := &drain{b: b, followed: newFollowed(b, testserver.OwnLoggedPostgreSQL(b), testserver.PostgreSQL(b))}
	d.from.Exec(accountTable, "CREATE PUBLICATION native FOR TABLE account",
		"CREATE PROCEDURE make_changes(first bigint, last bigint) LANGUAGE plpgsql AS $$ BEGIN FOR i IN first..last LOOP "+
			"PERFORM set_config('synchronous_commit', (i = last)::text, true);"+ // the last waits for the disk, and so can be sent at once
			strings.ReplaceAll(transactionNumber, "i * ", "i::bigint * ")+" END LOOP; END $$")
	copied := testserver.PostgreSQL(b).Exec(accountTable).Administer("ALTER ROLE " + testserver.User + " SUPERUSER")
	copied.Exec(fmt.Sprintf("CREATE SUBSCRIPTION native CONNECTION 'host=127.0.0.1 port=%d dbname=%s user=%s password=%s sslmode=disable' "+
		"PUBLICATION native WITH (enabled = false, copy_data = false)", d.from.Port, d.from.Name, testserver.User, testserver.Password))
	copied.Administer("ALTER SYSTEM SET wal_retrieve_retry_interval = '10ms'", "SELECT pg_reload_conf()") // or a start may wait 5 seconds
	d.fill()
	d.native = func() {
		copied.Exec("ALTER SUBSCRIPTION native ENABLE")
		d.awaitLast(copied)
		copied.Exec("ALTER SUBSCRIPTION native DISABLE")
	}
	return d
}

func mysqlDrain(b *testing.B) *drain {
	b.Helper()
	d := &drain{b: b, followed: newFollowed(b, testserver.OwnLoggedMySQL(b), testserver.OwnLoggedMySQL(b))}
	_, d.native = d.to.Replicate(d.from)
	d.from.Administer("SET GLOBAL innodb_flush_log_at_trx_commit = 2, sync_binlog = 0") // only so that the changes are soon made
	d.from.Exec(accountTable, "CREATE PROCEDURE make_changes(i bigint, last bigint) WHILE i <= last DO START TRANSACTION;"+
		strings.ReplaceAll(transactionNumber, "now()", "now(6)")+" SET i = i + 1; END WHILE")
	d.fill()
	return d
}

func (d *drain) change(transactions int) {
	d.from.Exec(fmt.Sprintf("CALL make_changes(%d, %d)", d.made+1, d.made+transactions))
	d.made += transactions
}

// awaitLast looks often, and for as long as it takes.
func (d *drain) awaitLast(db *testserver.DB) {
	last := fmt.Sprintf("SELECT 1 FROM account WHERE id = %d", -2*d.made)
	if d.made == 0 {
		last = "SELECT 1 FROM account WHERE id = 1"
	}
	for db.Rows(last) == nil {
		time.Sleep(20 * time.Millisecond)
	}
}

func timeOf(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// race returns the changes that waybill drains in a second.
func (d *drain) race() float64 {
	const transactions = drainedRows / changesInATransaction
	debezium := d.debezium()
	var own, native, peer []time.Duration
	for d.b.Loop() {
		d.change(transactions)
		own = append(own, timeOf(func() { d.catchUp("--table", "account").applied(2*transactions, 2*transactions, transactions) }))
		native = append(native, timeOf(d.native))
		if debezium != nil {
			peer = append(peer, debezium(drainedRows))
		}
	}
	d.b.Logf("waybill %v, native %v, Debezium %v", own, native, peer)
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	d.b.ReportMetric(median(own)/median(native), "times-native")
	if debezium != nil {
		d.b.ReportMetric(median(own)/median(peer), "times-debezium")
	}
	return drainedRows / median(own)
}

// debezium returns nil unless scripts/bench has fetched it. Its result times the engine from its first change to its
// last, which it only counts.
func (d *drain) debezium() func(changes int) time.Duration {
	jars := os.Getenv("WAYBILL_TEST_DEBEZIUM")
	if jars == "" {
		return nil
	}
	run := func(changes int) time.Duration {
		cmd := exec.CommandContext(d.b.Context(), "java", "-cp", filepath.Join(jars, "*"), "testdata/Drain.java", string(d.from.System),
			fmt.Sprint(d.from.Port), d.from.Name, testserver.User, d.folder, fmt.Sprint(changes))
		cmd.Env = append(os.Environ(), "PASSWORD="+testserver.Password)
		output, err := cmd.CombinedOutput()
		_, took, _ := strings.Cut(string(output), "took ")
		spent, parseErr := time.ParseDuration(strings.TrimSpace(took))
		if err != nil || parseErr != nil {
			d.b.Fatalf("Debezium: %v\n%s", err, output)
		}
		return spent
	}
	run(0) // which notes where the log ends
	return run
}

// lagAt returns the 99th percentile of the time from a commit until the target shows it, while the source makes so many
// changes in a second, or as many as it can.
func (d *drain) lagAt(rate float64) time.Duration {
	const length, tick = 30 * time.Second, 50 * time.Millisecond
	follower := d.startFollower("--table", "account")
	d.change(1)
	d.awaitLast(d.to)
	type commit struct {
		made int
		at   time.Time
	}
	commits, lags := make(chan commit, length/tick+1), make(chan []time.Duration)
	go func() {
		var measured []time.Duration
		for c := range commits {
			seen := &drain{made: c.made}
			seen.awaitLast(d.to)
			measured = append(measured, time.Since(c.at))
		}
		lags <- measured
	}()
	first, start := d.made, time.Now()
	for ticks := time.Tick(tick); time.Since(start) < length; <-ticks {
		due := int(rate*(time.Since(start)+tick).Seconds()/changesInATransaction) - (d.made - first)
		d.change(min(max(due, 1), int(4*rate*tick.Seconds()/changesInATransaction))) // so that it is still timed often
		commits <- commit{d.made, time.Now()}
	}
	d.b.Logf("the source made %.0f changes a second, and was asked for %.0f",
		float64((d.made-first)*changesInATransaction)/time.Since(start).Seconds(), rate)
	close(commits)
	measured := slices.Sorted(slices.Values(<-lags))
	follower.terminated()
	return measured[len(measured)*99/100]
}

func (d *drain) peakInLargeTransaction() float64 {
	const rows = 5_000_000
	d.from.Exec(fmt.Sprintf("INSERT INTO account SELECT n + %d, concat('owner ', n), n, now() FROM %s", drainedRows, d.from.Numbers(rows)))
	follower := d.start(d.command("follow", "--table", "account", "--until-caught-up")...)
	peak := peakOf(follower.cmd.Process.Pid)
	follower.wait().parsed().applied(rows, 0, 0)
	return peak
}
