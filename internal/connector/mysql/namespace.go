package mysql

import (
	"context"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var _ sqldb.Resolver = (*conn)(nil)

func (c *conn) Namespace(ctx context.Context, server sqldb.Server, table string) (string, error) {
	if len(sqldb.SplitOutside(table, '.')) > 1 {
		return "", nil
	}
	rows, err := c.Query(ctx, "SELECT DATABASE()")
	if err != nil || strings.EqualFold(rows[0][0], server.Database) {
		return "", err
	}
	return rows[0][0], nil
}

// FixSpelling implements [sqldb.SpellingFixer].
func (c *conn) FixSpelling(ctx context.Context) error { return c.tuneForWriting(ctx) }
