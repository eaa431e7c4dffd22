package sqlite

import (
	"context"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var _ sqldb.Snapshotter = (*conn)(nil)

// Align goes by data_version, which changes with each commit of another connection.
func (c *conn) Align(
	ctx context.Context, _ []sqldb.Relation, begin func(context.Context, string) error,
) (sqldb.Alignment, error) {
	const tries = 5
	for range tries {
		before, err := c.Query(ctx, "PRAGMA data_version")
		if err != nil {
			return sqldb.Alignment{}, err
		}
		if err := begin(ctx, ""); err != nil {
			return sqldb.Alignment{}, err
		}
		after, err := c.Query(ctx, "PRAGMA data_version")
		if err != nil || after[0][0] == before[0][0] {
			return sqldb.Alignment{}, err
		}
	}
	return sqldb.Alignment{Apart: "the file changes too often to give several connections one snapshot"}, nil
}

func (c *conn) BeginSnapshot(ctx context.Context, _ string) error {
	if !c.db.GetAutocommit() {
		if err := c.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
	}
	return c.Exec(ctx, "BEGIN; SELECT count(*) FROM sqlite_schema") // the first read takes the snapshot
}

// Protect has nothing to do, since a snapshot covers the tables' definitions too.
func (*conn) Protect(context.Context, []sqldb.Relation) error { return nil }
