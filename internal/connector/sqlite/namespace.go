package sqlite

import (
	"context"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var _ sqldb.Resolver = (*conn)(nil)

// Namespace names the files that the session has attached, which only a query can read.
func (c *conn) Namespace(ctx context.Context, _ sqldb.Server, table string) (string, error) {
	if table != "" {
		return "", nil
	}
	rows, err := c.Query(ctx, "SELECT group_concat(file) FROM pragma_database_list WHERE name <> 'main' AND file <> ''")
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}
