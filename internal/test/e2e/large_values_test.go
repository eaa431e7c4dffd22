package e2e

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestBinaryDataThatDoublesAsHexIsReadBack(t *testing.T) {
	u := parallelUser(t)
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int, data bytea)", "CREATE TABLE back (LIKE t)",
		"INSERT INTO t VALUES (1, decode(repeat('00ff', 17 << 20), 'hex'))")
	for _, name := range []string{"t.csv", "t.jsonl"}[:scaled(1, 2)] {
		u.copy(pg.Login(), name, "--table", "t").verified(1)
		if fullSize {
			pg.Exec("TRUNCATE back")
			u.copy(name, pg.Login(), "--table", "back").verified(1)
			pg.Want("SELECT count(*) FROM t JOIN back USING (id, data)", "1")
		}
	}
}
