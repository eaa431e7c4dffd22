package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestATargetBehindATransactionPoolerIsRefusedAtTheStart(t *testing.T) {
	u := parallelUser(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t AS SELECT 1 AS id")
	for _, sessions := range []int{1, 5} {
		file := u.job(counter("5"), into(db.Pooled(testserver.PoolTransactions, sessions), "t", `preSql: "DELETE FROM t"`))
		u.waybill("check", file).exits(2, "pooler in transaction mode")
		u.waybill("run", file).exits(2, "pooler in transaction mode")
		db.Want("SELECT id FROM t", "1")
		db.Want("SELECT objid FROM pg_locks l JOIN pg_database d ON d.oid = l.database WHERE locktype = 'advisory' AND datname = current_database()")
	}
}

func TestATargetBehindASessionPoolerResumes(t *testing.T) {
	t.Parallel()
	r := newTrial(t, destinations["postgresql"], 1000)
	r.through(r.db.Pooled(testserver.PoolSessions, 20), `session: "SET work_mem = '5MB'"`)
	r.crash("commit.before", 3, r.args()...)
	r.check(r.again())
}

func TestASourceBehindATransactionPoolerLeavesItsSessionsAsTheyWere(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE SCHEMA other", "CREATE TABLE s AS SELECT 0 AS id",
		"CREATE TABLE other.s AS SELECT n AS id, interval '1 day' AS span, timestamptz '2024-01-01 00:00Z' AS at FROM "+db.Numbers(500),
		"ALTER DATABASE "+db.Name+" SET IntervalStyle = 'iso_8601'", "ALTER DATABASE "+db.Name+" SET statement_timeout = '1min'")
	pooled := db.Pooled(testserver.PoolTransactions, 10)
	const session = `session: ["SET search_path TO other", "set time zone 'Asia/Tokyo'"]`
	u.run(u.job(from(pooled, "s", session, `splitPk: "id"`), intoCSV(), channels(3))).verified(500)
	pooledRows := u.read("out/*")
	u.run(u.job(from(db, "s", session, `splitPk: "id"`), intoCSV(), channels(3))).verified(500)
	equal(t, "the rows are those of a direct connection", sortedLines(pooledRows), sortedLines(u.read("out/*")))

	const settings = "SELECT concat_ws(' ', current_schema(), current_setting('IntervalStyle'), current_setting('statement_timeout'))"
	shown, err := pooled.Client(settings).CombinedOutput()
	if err != nil || !strings.Contains(string(shown), "public iso_8601 1min") {
		t.Errorf("the next client finds %s, %v", shown, err)
	}

	lasting := `session: "SELECT set_config('search_path', 'other', false)"`
	u.waybill("check", u.job(from(pooled, "s", lasting), nowhere)).exits(2, "SET name = value")
	u.run(u.job(from(db.Pooled(testserver.PoolSessions, 10), "s", lasting), intoCSV())).verified(500)
}

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.Lines(text)), "")
}
