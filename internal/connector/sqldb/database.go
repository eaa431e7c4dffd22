package sqldb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/job"
)

// A database lends the connections of one end of a job to one server.
type database struct {
	driver Driver
	server job.Server
	role   Role
	log    *slog.Logger
	// turn, if not nil, is held by the one transaction that may write.
	turn chan struct{}

	mu   sync.Mutex
	idle []idleConn
	// snapshot, if set, starts a transaction on what snapshotHolder sees.
	snapshot       string
	snapshotHolder Conn
}

// connect opens the first of a connection's servers that answers.
func connect(ctx context.Context, drivers Drivers, c job.Connection, role Role, log *slog.Logger) (*database, error) {
	var failures []error
	for _, server := range c.Servers {
		db := &database{driver: drivers[server.Engine], server: server, role: role, log: log}
		conn, err := db.dial(ctx, role, log)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		for _, failure := range failures {
			log.Warn(fmt.Sprintf("using %s, as another address failed: %v", server, failure))
		}
		if db.driver.Traits().OneWriter {
			db.turn = make(chan struct{}, 1)
		}
		db.idle = []idleConn{{conn, time.Now()}}
		return db, nil
	}
	return nil, errors.Join(failures...)
}

// Drivers has the driver of each engine.
type Drivers map[job.Engine]Driver

func (db *database) dial(ctx context.Context, role Role, log *slog.Logger) (Conn, error) {
	conn, err := db.driver.Connect(ctx, db.server, role, log)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", db.server, err)
	}
	return conn, nil
}

// quiet is the log of all connections but the first, which said what there is to say.
var quiet = slog.New(slog.DiscardHandler)

func (db *database) borrow(ctx context.Context) (Conn, error) {
	for conn, ok := db.takeIdle(); ok; conn, ok = db.takeIdle() {
		// Servers and firewalls drop a connection that stands idle.
		if time.Since(conn.since) < time.Second || conn.Exec(ctx, "SELECT 1") == nil {
			return conn.Conn, nil
		}
		_ = conn.Close() // it is broken already
	}
	return db.dial(ctx, db.role, quiet)
}

type idleConn struct {
	Conn
	since time.Time
}

func (db *database) takeIdle() (conn idleConn, ok bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if n := len(db.idle); n > 0 {
		conn, db.idle = db.idle[n-1], db.idle[:n-1]
	}
	return conn, conn.Conn != nil
}

// giveBack keeps a connection for the next use, unless its last one failed and
// so may have left it in any state.
func (db *database) giveBack(conn Conn, failure error) {
	if failure != nil {
		_ = conn.Close() // the failure is what matters
		return
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.idle = append(db.idle, idleConn{conn, time.Now()})
}

func (db *database) with(ctx context.Context, use func(Conn) error) error {
	conn, err := db.borrow(ctx)
	if err != nil {
		return err
	}
	err = use(conn)
	db.giveBack(conn, err)
	return err
}

// shareSnapshot makes all later reads see one state of the database, if the
// engine can.
func (db *database) shareSnapshot(ctx context.Context) error {
	if db.snapshotHolder != nil {
		return nil
	}
	conn, err := db.borrow(ctx)
	if err != nil {
		return err
	}
	exporter, ok := conn.(SnapshotExporter)
	if !ok {
		db.giveBack(conn, nil)
		return nil
	}
	db.snapshotHolder = conn
	if db.snapshot, err = exporter.ExportSnapshot(ctx); err != nil && ctx.Err() == nil {
		db.log.Warn(fmt.Sprintf("%s cannot share a snapshot, so each split sees the rows of its own moment: %v", db.server, err))
	}
	return ctx.Err()
}

// release closes the connections that are not in use. More can be opened later.
func (db *database) release() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.snapshotHolder != nil {
		db.idle = append(db.idle, idleConn{Conn: db.snapshotHolder})
	}
	var failures []error
	for _, conn := range db.idle {
		failures = append(failures, conn.Close())
	}
	db.idle, db.snapshot, db.snapshotHolder = nil, "", nil
	return errors.Join(failures...)
}

// RunSession runs a job's session statements on a new connection.
func RunSession(ctx context.Context, conn Conn, statements []job.Phrase) error {
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement.Text); err != nil {
			return placed(statement.Place, fmt.Errorf("setting up the session: %w", err))
		}
	}
	return nil
}
