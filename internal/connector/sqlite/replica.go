package sqlite

import (
	"context"
	"fmt"

	"github.com/ncruces/go-sqlite3"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var _ sqldb.Replicator = (*conn)(nil)

// actAsReplica also has the file use a write-ahead log, without which each reader would hold the changes up.
func (c *conn) actAsReplica(ctx context.Context) error {
	if _, err := c.db.Config(sqlite3.DBCONFIG_ENABLE_TRIGGER, false); err != nil {
		return err
	}
	return c.Exec(ctx, "PRAGMA foreign_keys = OFF; PRAGMA journal_mode = WAL")
}

func (*conn) ReplicaFaults(context.Context, []*sqldb.Table, bool) ([]string, error) { return nil, nil }

func (*conn) LogName(context.Context) (string, error) { return "", nil }

func (c *conn) Loader(_ context.Context, plan *sqldb.WritePlan) (sqldb.Loader, error) {
	insert, err := c.prepare(insertOne(plan))
	return &loader{conn: c, plan: plan, insert: insert}, err
}

func (c *conn) ChangeEach(ctx context.Context, statements []string) (matched []int64, _ error) {
	for _, statement := range statements {
		rows, err := c.Change(ctx, statement)
		if err != nil {
			return nil, classifyWriteError(err, -1)
		}
		matched = append(matched, rows)
	}
	return matched, nil
}

func (*conn) Same(field sqldb.Field, literal string) string {
	return field.Quoted + " = " + literal + " COLLATE BINARY"
}

// AdvanceCounter concerns only AUTOINCREMENT. Any other key goes on from the greatest value in the table.
func (c *conn) AdvanceCounter(ctx context.Context, table *sqldb.Table, _ string, last int64) error {
	counted, err := c.Query(ctx, "SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'")
	if err != nil || len(counted) == 0 {
		return err
	}
	return c.Exec(ctx, fmt.Sprintf("UPDATE sqlite_sequence SET seq = max(seq, %d) WHERE name = %s", last, Dialect{}.QuoteText(table.ID.Name)))
}
