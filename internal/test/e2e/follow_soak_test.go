package e2e

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// A bank is pgbench's tables, and clients that keep moving money. Each transaction makes three updates and an insert.
type bank struct {
	*followed
	random *rand.Rand
}

func TestSoakAFollowerShowsOnlyCommittedStatesThroughKillsAndRestarts(t *testing.T) {
	t.Parallel()
	pairings := map[string][2]testserver.Engine{
		"postgresql to mysql": {testserver.OwnLoggedPostgreSQL, testserver.OwnMySQL},
		"mysql to postgresql": {testserver.OwnLoggedMySQL, testserver.OwnPostgreSQL},
	}
	if fullSize {
		pairings["postgresql to postgresql"] = [2]testserver.Engine{testserver.OwnLoggedPostgreSQL, testserver.OwnPostgreSQL}
		pairings["mysql to mysql"] = [2]testserver.Engine{testserver.OwnLoggedMySQL, testserver.OwnMySQL}
	}
	for name, engines := range pairings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := &bank{followed: newFollowed(t, engines[0](t), engines[1](t)), random: rand.New(rand.NewPCG(21, 0))}
			b.soak(scaled(8, 500), scaled(4, 20))
		})
	}
}

func (b *bank) soak(kills, killsForARestart int) {
	b.create()
	stopLoad := repeatedly(b.t, b.load)
	for range 2 {
		b.killSoon(b.startFollower())
	}
	b.catchUp().exits(0)
	var looks atomic.Int64
	stopLooking := repeatedly(b.t, func(ctx context.Context) { looks.Add(b.look(ctx)) })
	for kill := 1; kill <= kills; kill++ {
		follower := b.startFollower("--run-length", "5s")
		if kill%killsForARestart == 0 {
			b.restartAndVerify([]*testserver.DB{b.from, b.to}[kill/killsForARestart%2])
		}
		b.killSoon(follower)
	}
	stopLoad()
	b.catchUp().exits(0)
	stopLooking()
	made := b.checkEnd()
	b.t.Logf("%d kills, %d restarts, %d looks, %d transactions", kills+2, kills/killsForARestart, looks.Load(), made)
	equal(b.t, "whether the target was looked at", looks.Load() > 0, true)
}

// repeatedly calls work until its result is called.
func repeatedly(t testing.TB, work func(context.Context)) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var worker sync.WaitGroup
	worker.Go(func() {
		for ctx.Err() == nil {
			work(ctx)
			time.Sleep(200 * time.Millisecond)
		}
	})
	t.Cleanup(worker.Wait)
	return func() {
		cancel()
		worker.Wait()
	}
}

func (b *bank) create() {
	b.from.Exec("CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int)",
		"CREATE TABLE pgbench_tellers (tid int PRIMARY KEY, bid int, tbalance int, FOREIGN KEY (bid) REFERENCES pgbench_branches (bid))",
		"CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, bid int, abalance int, FOREIGN KEY (bid) REFERENCES pgbench_branches (bid))",
		"CREATE TABLE pgbench_history (tid int, bid int, aid int, delta int, mtime timestamp(6) NULL)",
		"INSERT INTO pgbench_branches VALUES (1, 0)",
		"INSERT INTO pgbench_tellers SELECT n, 1, 0 FROM "+b.from.Numbers(10),
		"INSERT INTO pgbench_accounts SELECT n, 1, 0 FROM "+b.from.Numbers(bankAccounts))
	logsWholeRows(b.from, "pgbench_history")
}

const (
	bankAccounts = 100_000 // as pgbench expects of one branch
	bankClients  = 2
	bankRate     = 100
)

// load returns when its server goes down.
func (b *bank) load(ctx context.Context) {
	if b.from.System == testserver.PostgreSQLSystem {
		_ = b.from.PGBench(ctx, "-n", "-T", "3600", "-c", fmt.Sprint(bankClients), "-R", fmt.Sprint(bankRate)).Run() // the counts are the table's
		return
	}
	var clients sync.WaitGroup
	for range bankClients {
		clients.Go(func() {
			for transfer(ctx, b.from.SQL) == nil {
				time.Sleep(time.Second * bankClients / bankRate)
			}
		})
	}
	clients.Wait()
}

// transfer never moves nothing, as MySQL would log no update for that.
func transfer(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, fmt.Sprintf(`BEGIN;
		UPDATE pgbench_accounts SET abalance = abalance + %[1]d WHERE aid = %[2]d;
		UPDATE pgbench_tellers SET tbalance = tbalance + %[1]d WHERE tid = %[3]d;
		UPDATE pgbench_branches SET bbalance = bbalance + %[1]d WHERE bid = 1;
		INSERT INTO pgbench_history VALUES (%[3]d, 1, %[2]d, %[1]d, now(6)); COMMIT`,
		rand.IntN(5000)*2-4999, rand.IntN(bankAccounts)+1, rand.IntN(10)+1))
	return err
}

// look returns 0 if the target did not answer.
func (b *bank) look(ctx context.Context) int64 {
	var accounts, tellers, branches, history int64
	err := b.to.SQL.QueryRowContext(ctx, `SELECT (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
		(SELECT sum(bbalance) FROM pgbench_branches), (SELECT coalesce(sum(delta), 0) FROM pgbench_history)`).
		Scan(&accounts, &tellers, &branches, &history)
	if err != nil {
		return 0
	}
	if accounts != tellers || accounts != branches || accounts != history {
		b.t.Errorf("the target shows the sums %d, %d, %d and %d", accounts, tellers, branches, history)
	}
	return 1
}

// killSoon also checks that the follower has not ended by itself.
func (b *bank) killSoon(follower *outcome) {
	time.Sleep(time.Duration(b.random.IntN(1500)) * time.Millisecond)
	follower.stop(os.Kill).exits(-1)
}

// restartAndVerify crashes a server under a follower, which must come through that by itself.
func (b *bank) restartAndVerify(db *testserver.DB) {
	b.awaitChanges()
	db.Restart()
	b.awaitChanges()
	equal(b.t, "the verdict under load", b.verify().exits(0, "at one position of the log").Verdict, report.Verified)
}

func (b *bank) awaitChanges() {
	const count = "SELECT count(*) FROM pgbench_history"
	made := b.from.Rows(count)[0]
	b.shows("SELECT 1 FROM ("+count+" HAVING count(*) > "+made+") enough", "1")
}

// checkEnd returns the number of transactions.
func (b *bank) checkEnd() (made int64) {
	for _, query := range []string{
		"SELECT * FROM pgbench_accounts", "SELECT * FROM pgbench_tellers", "SELECT * FROM pgbench_branches",
		"SELECT tid, bid, aid, delta FROM pgbench_history",
	} {
		equal(b.t, "the digest of "+query, digestOf(b.to.Rows(query)), digestOf(b.from.Rows(query)))
	}
	_, _ = fmt.Sscan(b.from.Rows("SELECT count(*) FROM pgbench_history")[0], &made) // the server has spelled it
	runs := b.ledgerRuns()
	lastCopy := runs[slices.IndexFunc(runs, func(run report.Document) bool { return run.Copies() && run.Following == nil })]
	history := slices.IndexFunc(lastCopy.Tables, func(t report.Table) bool { return t.Source == "pgbench_history" })
	later := made - lastCopy.Tables[history].NumReads
	equal(b.t, "the changes in the ledger", b.changesInLedger(), report.Changes{NumInserts: later, NumUpdates: 3 * later})
	equal(b.t, "the verdict of the cut-over", b.follow("--finish").exits(0).Verdict, report.Verified)
	return made
}

func digestOf(rows []string) string {
	slices.Sort(rows)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(rows, "\n"))))
}
