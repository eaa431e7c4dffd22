package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func farAway(db *testserver.DB) *testserver.DB {
	return db.Over(&testserver.Link{RoundTrip: 12 * time.Millisecond, BitsPerSecond: 1e9})
}

func TestManyTablesOnFarServersGetMoreChannelsIfTheServersAllow(t *testing.T) {
	t.Parallel()
	for name, engine := range map[string]testserver.Engine{"PostgreSQL": testserver.PostgreSQL, "MySQL": testserver.MySQL} {
		t.Run(name, func(t *testing.T) {
			u, source, target := parallelUser(t), engine(t), engine(t)
			for i := range 24 {
				source.Exec(fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY)", i), fmt.Sprintf("INSERT INTO t%d VALUES (%[1]d)", i))
			}
			u.copy(farAway(source).Login(), farAway(target).Login(), "--tables", "*").verified(24).exits(0, "using 6 channels")
			target.Want("SELECT id FROM t23", "23")
		})
	}
}

func TestAFarCopyTakesNoConnectionThatItsAccountCannotSpare(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ tables, rows, limit int }{"many tables": {40, 1, 40}, "a large table": {1, 60_000, 6}} {
		t.Run(name, func(t *testing.T) {
			u, db := parallelUser(t), testserver.PostgreSQL(t).Exec("CREATE SCHEMA copies")
			for i := range c.tables {
				db.Exec(fmt.Sprintf("CREATE TABLE t%d AS SELECT n AS id FROM %s", i, db.Numbers(c.rows)), fmt.Sprint("ANALYZE t", i))
			}
			db.Exec(fmt.Sprint("ALTER DATABASE ", db.Name, " CONNECTION LIMIT ", c.limit+1)) // the test has one
			far := farAway(db)
			o := u.copy(far.Login(), far.Login("currentSchema=copies"), "--tables", "*").verified(c.tables * c.rows)
			if strings.Contains(o.output(), "far away") {
				t.Error(o.output())
			}
		})
	}
}

// Rows that were read back early must still be right when the run ends.
func TestAFarTargetIsReadBackOnceDuringTheCopyUnlessItChanges(t *testing.T) {
	const rows = 80_000
	t.Parallel()
	for name, change := range map[string]string{"untouched": "SELECT", "changed": "UPDATE t SET v = 'changed' WHERE id = 1"} {
		t.Run(name, func(t *testing.T) {
			u, source, target := parallelUser(t), testserver.PostgreSQL(t), testserver.PostgreSQL(t)
			source.Exec("CREATE TABLE t AS SELECT n AS id, 'a value' AS v FROM "+source.Numbers(rows), "ANALYZE t")
			target.Exec("CREATE TABLE t (id int, v text)")
			var readBack atomic.Int64
			watched := farAway(target.Behind(func(toServer bool, data []byte) testserver.Fate {
				if !toServer {
					readBack.Add(int64(bytes.Count(data, []byte("a value"))))
				}
				return testserver.Pass
			}))
			job := u.job(from(source, "t"), into(watched, "t"), "speed: {record: 20000}")
			frozen := u.freeze("copied", 1, u.running(job, "--commit-rows", "5000")...)
			early := readBack.Load()
			target.Exec(change)
			o := frozen.thaw().parsed()
			if name == "changed" {
				o.exits(3, "MISMATCH")
				return
			}
			o.verified(rows)
			if early == 0 || early > rows/2 && readBack.Load() > rows {
				t.Errorf("%d rows were read back during the copy, and %d in all", early, readBack.Load())
			}
		})
	}
}
