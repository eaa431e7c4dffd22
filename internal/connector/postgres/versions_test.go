package postgres_test

import (
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestATailGivesEachRowOnceAndFailsIfOneThatItGaveHasChanged(t *testing.T) {
	t.Parallel()
	db := testserver.PostgreSQL(t).Exec("CREATE TYPE mood AS ENUM ('sad')")
	for _, c := range []struct {
		change   string
		harmless bool
	}{
		{"VACUUM (FREEZE) t", true},
		{"VACUUM FULL t", true},
		{"SELECT * FROM t FOR UPDATE", true},
		{"CREATE INDEX ON t (v)", true},
		{"UPDATE t SET v = 0 WHERE id = 1", false},
		{"DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (1, 2)", false},
		{"TRUNCATE t", false},
		{"ALTER TABLE t ALTER v TYPE int USING v + 1", false},
		{"ALTER TABLE t DROP v; ALTER TABLE t ADD v int DEFAULT 7", false},
		{"ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'", false},
	} {
		db.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id int, v int, m mood DEFAULT 'sad')")
		target, width := openTarget(t, db)
		tail, given := target.(connector.Tailer).Tail(), 0
		next := func() error {
			out := connector.NewEmitter(connector.NewBlock(width), 1, func(block *connector.Block) (*connector.Block, error) {
				given++
				block.Reset()
				return block, nil
			})
			_, err := tail.Next(t.Context(), out)
			return err
		}
		for _, insert := range []string{"INSERT INTO t VALUES (1, 1), (2, 2)", "SELECT", "INSERT INTO t VALUES (3, 3)"} {
			db.Exec(insert)
			if err := next(); err != nil {
				t.Fatal(err)
			}
		}
		db.Exec(c.change)
		if err := next(); (err == nil) != c.harmless || given != 3 {
			t.Errorf("after %s it has given %d rows, and returns %v", c.change, given, err)
		}
	}
}

func openTarget(t *testing.T, db *testserver.DB) (_ connector.Target, width int) {
	t.Helper()
	writer := &sqldb.Writer{Connections: connectortest.Connections(t, db, "t"), Mode: sqldb.Insert}
	targets, err := writer.Open(t.Context(), connector.TargetOptions{Log: connectortest.Quiet})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = targets[0].Close() })
	info, err := targets[0].Open(t.Context(), "run", nil)
	if err != nil {
		t.Fatal(err)
	}
	return targets[0], len(info.Columns)
}

func TestATailRefusesATableWithAForeignPartition(t *testing.T) {
	t.Parallel()
	db := testserver.PostgreSQL(t)
	db.AsAdmin("CREATE EXTENSION file_fdw", "CREATE SERVER files FOREIGN DATA WRAPPER file_fdw")
	db.Exec("CREATE TABLE t (id int) PARTITION BY RANGE (id)", "CREATE TABLE own PARTITION OF t FOR VALUES FROM (0) TO (9)")
	target, width := openTarget(t, db)
	next := func() error {
		_, err := target.(connector.Tailer).Tail().Next(t.Context(), connector.NewEmitter(connector.NewBlock(width), 0, nil))
		return err
	}
	if err := next(); err != nil {
		t.Fatal(err)
	}
	db.AsAdmin("CREATE FOREIGN TABLE other PARTITION OF t FOR VALUES FROM (9) TO (99) SERVER files OPTIONS (filename '/dev/null')",
		"GRANT SELECT ON other TO PUBLIC")
	if err := next(); err == nil || !strings.Contains(err.Error(), "another server") {
		t.Errorf("it returns %v", err)
	}
}
