package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// withHosts returns a database's URL with the addresses of some servers in place of its own.
func withHosts(db *testserver.DB, parameter string, servers ...*testserver.DB) string {
	address := func(db *testserver.DB) string { return fmt.Sprint("127.0.0.1:", db.Port) }
	var addresses []string
	for _, server := range servers {
		addresses = append(addresses, address(server))
	}
	return strings.Replace(db.URL(parameter), address(db), strings.Join(addresses, ","), 1)
}

func TestTargetServerTypeChoosesAmongHosts(t *testing.T) {
	u := parallelUser(t)
	primary := testserver.PostgreSQL(t).Exec("CREATE TABLE s AS SELECT 'primary'::text AS v", "CREATE TABLE t (id int)")
	secondary := testserver.OwnPostgreSQL(t).Exec("CREATE TABLE s AS SELECT 'secondary'::text AS v", "CREATE TABLE t (id int)")
	secondary.StandIn(primary)
	reading := func(kind string, servers ...*testserver.DB) string {
		return u.job(fromURL(primary, withHosts(primary, "targetServerType="+kind, servers...), "s"), intoCSV())
	}
	for _, c := range []struct {
		kind    string
		servers []*testserver.DB
		want    string
	}{
		{"primary", []*testserver.DB{secondary, primary}, "primary\n"},
		{"secondary", []*testserver.DB{primary, secondary}, "secondary\n"},
		{"preferSecondary", []*testserver.DB{primary, secondary}, "secondary\n"},
		{"preferSecondary", []*testserver.DB{primary.ClosedPort(), primary}, "primary\n"},
		{"any", []*testserver.DB{secondary, primary}, "secondary\n"},
	} {
		u.run(reading(c.kind, c.servers...)).verified(1)
		equal(t, c.kind, u.read("out/*"), c.want)
	}
	u.waybill("check", reading("primary", secondary)).exits(1, "asks for a primary")
	u.run(u.job(counter("5"), intoURL(primary, withHosts(primary, "targetServerType=master", secondary, primary), "t"))).verified(5)
	primary.Want("SELECT count(*) FROM t", "5")
}

func TestALoadBalancingURLTakesTheFirstHostThatAnswers(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t).Exec("CREATE TABLE t (id int)")
	url := strings.Replace(withHosts(db, "connectionTimeZone=LOCAL", db.ClosedPort(), db), "mysql:", "mysql:loadbalance:", 1)
	u.run(u.job(counter("5"), intoURL(db, url, "t"))).verified(5)
}

// There is no TiDB to test on, so MariaDB is passed off as one.
func TestTiDBIsSentNothingThatItRefuses(t *testing.T) {
	if !testserver.IsMariaDB() {
		t.Skip("only MariaDB's version has a name to replace")
	}
	u := parallelUser(t)
	db := testserver.MySQL(t).Exec("CREATE TABLE s (id int PRIMARY KEY)", "CREATE TABLE t LIKE s")
	db.Exec("INSERT INTO s SELECT n FROM " + db.Numbers(500))
	var fences atomic.Int64
	tidb := db.Behind(func(toServer bool, data []byte) testserver.Fate {
		if !toServer {
			copy(data, bytes.ReplaceAll(data, []byte("MariaDB"), []byte("TiDB-v8")))
			return testserver.Pass
		}
		for _, unfit := range []string{"READ ONLY", "SHARE MODE", "LOAD DATA", "IS_USED_LOCK(_utf8mb4 X'", "KILL"} {
			if bytes.Contains(data, []byte(unfit)) {
				t.Errorf("it was sent %q", data)
			}
		}
		fences.Add(int64(bytes.Count(data, []byte("FOR UPDATE"))))
		return testserver.Pass
	})
	u.run(u.job(from(tidb, "s"), into(tidb, "t", `preSql: "DELETE FROM t"`))).verified(500)
	if fences.Load() == 0 {
		t.Error("no commit locked the owner record")
	}
}

func TestTextKeysAndTimestampsOfAQueryOnAnyMySQL(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t)
	db.Exec("CREATE TABLE s (k varchar(9) PRIMARY KEY, at timestamp(3) NULL)",
		"CREATE TABLE t (k varchar(9), a timestamp(3) NULL, b timestamp(3) NULL)",
		"INSERT INTO s SELECT concat('k', n), from_unixtime(1700000000.125 + n * 86400) FROM "+db.Numbers(300))
	const columns = "SELECT k, unix_timestamp(%s), unix_timestamp(%s) FROM %s"
	for _, reader := range []string{
		fromQuery(db, "SELECT k, s.at, other.at FROM s JOIN s other USING (k)"),
		from(db, "s", `splitPk: "k", column: ["k", "at", "coalesce(at, at)"]`),
	} {
		u.run(u.job(reader, into(db, "t", `preSql: "DELETE FROM t"`), channels(2))).verified(300).altered(0)
		db.Want(fmt.Sprintf(columns, "a", "b", "t"), db.Rows(fmt.Sprintf(columns, "at", "at", "s"))...)
	}
}

// Every COMMIT of a run takes its turn, and leaves a session that holds its locks.
func TestAConnectionThatDropsAtCommitUnknownToTheServer(t *testing.T) {
	eachDestination(t, func(d destination) bool { return sampledServer(d) && !d.guest }, func(t *testing.T, d destination) {
		r := newTrial(t, d, 100)
		r.speed = channels(1)
		for turn := 1; ; turn++ {
			r.reset()
			met := r.disturb(testserver.Strand, func(commit int) bool { return commit == turn })
			o := r.again()
			if met.Load() == 0 {
				equal(t, "the run has several commits", turn > 4, true)
				return
			}
			r.check(o)
		}
	})
}
