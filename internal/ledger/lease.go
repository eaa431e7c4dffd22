package ledger

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A serverLease is an advisory lock, which ends with its holder's connection, and a row that its holder keeps changing.
type serverLease struct {
	session
	server      *server
	name, token string
	number      int64
	// holder is the connection that has the lock, or nil.
	holder *sql.Conn
}

func newServerLease(s *server, name string) *serverLease {
	return &serverLease{
		session: session{s.db, s},
		server:  s,
		name:    name,
		token:   rand.Text(),
		number:  s.lockNumber("lease " + name),
	}
}

func (l *serverLease) TryLock(ctx context.Context) (bool, error) {
	return l.take(ctx, "pg_try_advisory_lock($1)")
}

func (l *serverLease) take(ctx context.Context, how string) (locked bool, err error) {
	locked, err = l.lock(ctx, how)
	if err != nil || !locked {
		return false, err
	}
	return true, l.exec(ctx,
		"INSERT INTO leases VALUES (?, ?, '') ON CONFLICT (name) DO UPDATE SET token = excluded.token", l.name, l.token)
}

func (l *serverLease) lock(ctx context.Context, how string) (locked bool, err error) {
	conn, err := l.server.db.Conn(ctx)
	if err != nil {
		return false, err
	}
	err = conn.QueryRowContext(ctx, "SELECT "+how, l.number).Scan(&locked)
	if err != nil {
		discard(conn)
		return false, err
	} else if !locked {
		return false, conn.Close()
	}
	l.holder = conn
	return true, nil
}

// discard closes a connection for good, and so frees any lock that it has.
func discard(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

func (l *serverLease) Heartbeat(ctx context.Context) error {
	switch changed, err := l.count(ctx, "UPDATE leases SET pulse = ? WHERE name = ? AND token = ?", rand.Text(), l.name,
		l.token); {
	case err != nil:
		return err
	case changed == 0:
		return connector.ErrFenced
	case l.holder != nil && l.holder.PingContext(ctx) == nil:
		return nil
	case l.holder != nil: // the server has restarted
		discard(l.holder)
		l.holder = nil
	}
	_, err := l.lock(ctx, "pg_try_advisory_lock($1)")
	return err
}

func (l *serverLease) LastHeartbeat(ctx context.Context) (heartbeat string, err error) {
	_, err = found(l.row(ctx, "SELECT pulse FROM leases WHERE name = ?", l.name).Scan(&heartbeat))
	return heartbeat, err
}

func (l *serverLease) ForceLock(ctx context.Context) error {
	err := l.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND granted
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
		AND (classid::bigint << 32 | objid::bigint) = ?`, l.number)
	if err == nil {
		_, err = l.take(ctx, "true FROM pg_advisory_lock($1)")
	}
	return err
}

func (l *serverLease) Unlock(ctx context.Context) {
	if l.holder == nil {
		return
	}
	_ = l.exec(ctx, "DELETE FROM leases WHERE name = ? AND token = ?", l.name, l.token) // a row that stays means nothing
	if _, err := l.holder.ExecContext(ctx, "SELECT pg_advisory_unlock($1)", l.number); err != nil {
		discard(l.holder)
	}
	_ = l.holder.Close() // it has no lock either way
	l.holder = nil
}
