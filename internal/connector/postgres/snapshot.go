package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// A snapshot sees a table that was rewritten or truncated after it was taken as empty. So
// tables are locked first, in a transaction that takes a new snapshot for each statement.
// Planning a query locks all that it reads, also behind a view, and needs no further right.

var (
	_ sqldb.Snapshotter = (*conn)(nil)
	_ sqldb.ReadGuard   = (*conn)(nil)
)

const (
	beginUnfixed = "BEGIN ISOLATION LEVEL READ COMMITTED; "
	// mayIdle is spelled so that it suits servers which lack the setting.
	mayIdle = "SELECT set_config(name, '0', true) FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout'"

	// mostProtected bounds the locks that each reader takes ahead, as the server has room for only
	// so many. The holder's keep the rest from changing.
	mostProtected = 32
)

func locking(relations ...sqldb.Relation) string {
	var sql strings.Builder
	for _, relation := range relations {
		if relation.Plain && len(relations) > mostProtected { // planning would lock each of its indexes too
			sql.WriteString("LOCK " + relation.Table + " IN ACCESS SHARE MODE; ")
		} else {
			sql.WriteString("EXPLAIN " + relation.Query + "\n; ")
		}
	}
	return sql.String()
}

func (c *conn) Align(
	ctx context.Context, relations []sqldb.Relation, begin func(context.Context, string) error,
) (sqldb.Alignment, error) {
	if err := c.Exec(ctx, beginUnfixed+locking(relations...)+mayIdle); err != nil {
		return sqldb.Alignment{}, err
	}
	rows, err := c.query(ctx, "SELECT pg_export_snapshot()")
	if err != nil {
		return sqldb.Alignment{}, err
	}
	// The comment keeps exports apart, since a restarted server numbers its snapshots anew.
	export := importing(rows[0][0]) + " /* " + rand.Text() + " */"
	return sqldb.Alignment{Export: export}, begin(ctx, export)
}

// importing returns the SQL that begins a transaction in a snapshot which another session has exported.
func importing(snapshot string) string {
	return "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT " + sqldb.Quote(snapshot, "'")
}

// BeginSnapshot gives up on locks at once. The holder has them all, so whoever is ahead in the queue waits for the holder.
func (c *conn) BeginSnapshot(ctx context.Context, export string) error {
	begin := cmp.Or(export, "BEGIN ISOLATION LEVEL REPEATABLE READ")
	return c.Exec(ctx, begin+"; SET LOCAL lock_timeout = '1s'; "+mayIdle)
}

func (c *conn) Protect(ctx context.Context, relations []sqldb.Relation) error {
	if len(relations) > mostProtected {
		return nil
	}
	return explainLockTimeout(c.Exec(ctx, locking(relations...)))
}

func (c *conn) BeginRead(ctx context.Context, query string, inSnapshot bool) (end func() error, _ error) {
	locks := locking(sqldb.Relation{Query: query})
	if !inSnapshot {
		return func() error { return c.Exec(ctx, "COMMIT") }, c.Exec(ctx, beginUnfixed+locks)
	}
	// The locks may stay until the connection's next use, as the snapshot's holder has them too.
	end = func() error {
		return c.Defer(ctx, "ROLLBACK TO SAVEPOINT waybill_read", "RELEASE SAVEPOINT waybill_read")
	}
	return end, explainLockTimeout(c.Exec(ctx, "SAVEPOINT waybill_read; "+locks))
}

func explainLockTimeout(err error) error {
	const lockNotAvailable = "55P03"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == lockNotAvailable {
		return sqldb.ErrLockQueue
	}
	return err
}
