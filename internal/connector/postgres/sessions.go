package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/zeebo/xxh3"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var (
	_ sqldb.Locker        = (*conn)(nil)
	_ sqldb.CommitChecker = (*conn)(nil)
)

// passing has the SQLSTATEs, and classes of them, of a broken connection, a conflict with
// another transaction, a server that is full, stopping or starting, and an idle session ended.
var passing = []string{"08", "40", "53300", "55P03", "57P01", "57P02", "57P03", "57P05", "25P03"}

// Transient implements [sqldb.Dialect].
func (Dialect) Transient(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains(passing, refusal.Code) || slices.Contains(passing, refusal.Code[:2])
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// Duplicate implements [sqldb.Dialect].
func (Dialect) Duplicate(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && rowCauses[refusal.Code] == record.CauseDuplicate
}

// lockNumber is positive, so that pg_locks shows it as its two halves.
func lockNumber(name string) string { return strconv.FormatUint(xxh3.HashString(name)>>1, 10) }

func (c *conn) TryLock(ctx context.Context, name string) (bool, error) {
	locked, err := c.queryInOwnSession(ctx, "pg_try_advisory_lock("+lockNumber(name)+")")
	return locked == "t", err
}

func (*conn) MarkTransaction(names []string) (lock, unlock string) {
	calls := make([]string, len(names))
	for i, name := range names {
		calls[i] = "pg_try_advisory_xact_lock(" + lockNumber(name) + ")"
	}
	return "SELECT " + strings.Join(calls, ", "), ""
}

// holdersOf is what follows a select list to give the other sessions' locks of some names.
func holdersOf(names []string) string {
	numbers := make([]string, len(names))
	for i, name := range names {
		numbers[i] = lockNumber(name)
	}
	return ` FROM pg_locks
		WHERE locktype = 'advisory' AND objsubid = 1 AND granted AND pid <> pg_backend_pid()
		  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
		  AND (classid::bigint << 32 | objid::bigint) IN (` + strings.Join(numbers, ", ") + ")"
}

func (c *conn) Holders(ctx context.Context, names []string) (sessions []string, err error) {
	rows, err := c.query(ctx, "SELECT DISTINCT pid"+holdersOf(names))
	for _, row := range rows {
		sessions = append(sessions, row[0])
	}
	return sessions, err
}

// Kill looks at the locks again in the same statement, as a pooler may since have lent the session to another client.
func (c *conn) Kill(ctx context.Context, session string, names []string) error {
	_, err := c.query(ctx, "SELECT pg_terminate_backend(pid)"+holdersOf(names)+" AND pid = $1::int", session)
	return err
}

// incarnation changes when the server restarts, and differs between servers. Before PostgreSQL 14 its
// digits depend on extra_float_digits, so it must be compared under the settings that it was read with.
const incarnation = "extract(epoch FROM pg_postmaster_start_time())::text"

func (c *conn) TxID(ctx context.Context) (string, error) {
	if c.version < version10 { // which brought txid_status
		return "", nil
	}
	rows, err := c.query(ctx, "SELECT txid_current() || ' ' || "+incarnation)
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

// Committed does not know after a restart, since a crash may give a transaction's number to another.
func (c *conn) Committed(ctx context.Context, trace string) (committed, known bool, err error) {
	number, server, _ := strings.Cut(trace, " ")
	rows, err := c.query(ctx, "SELECT CASE WHEN "+incarnation+" = $2 THEN txid_status($1::bigint) END", number, server)
	switch {
	case err != nil:
		return false, false, err
	case rows[0][0] == "in progress":
		return false, false, connector.Transient(fmt.Errorf("the transaction %s is still in progress", number))
	}
	return rows[0][0] == "committed", rows[0][0] != "", nil
}

// stalled asks after a silent session on a connection of its own.
func (c *conn) stalled(ctx context.Context) bool {
	var rows [][]string
	pg, err := pgconn.ConnectConfig(ctx, c.config)
	if err == nil {
		other := &conn{pg: pg}
		defer other.Close()
		rows, err = other.query(ctx, "SELECT "+incarnation+` = $2 AND NOT EXISTS (SELECT FROM pg_stat_activity
			WHERE pid = $1::int AND wait_event_type IS DISTINCT FROM 'Client')`, c.pid, c.server)
	}
	if err != nil {
		_, answered := errors.AsType[*pgconn.PgError](err)
		return !answered
	}
	return !c.proxied && rows[0][0] == "t" // a pooler moves sessions
}

var _ sqldb.Limited = (*conn)(nil)

const roomQuery = `
	SELECT least(current_setting('max_connections')::int - (SELECT count(*) FROM pg_stat_activity),
	             nullif(rolconnlimit, -1) - (SELECT count(*) FROM pg_stat_activity WHERE usesysid = r.oid),
	             nullif(datconnlimit, -1) - (SELECT count(*) FROM pg_stat_activity WHERE datid = d.oid))
	FROM pg_roles r, pg_database d WHERE rolname = session_user AND datname = current_database()`

// Room is none behind a pooler, which does not refuse a connection too many, but keeps it waiting.
func (c *conn) Room(ctx context.Context) (int, error) {
	if c.proxied {
		return 0, nil
	}
	rows, err := c.query(ctx, roomQuery)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	return strconv.Atoi(rows[0][0])
}
