package sqldb

import (
	"context"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A Deferrer is a Conn that can send statements along with its next request, which saves their round trips.
type Deferrer interface {
	// Defer takes single statements. If one fails, so does that request.
	Defer(ctx context.Context, statements ...string) error
}

// execLater is for statements whose outcome matters only once the next one on the connection has succeeded.
func execLater(ctx context.Context, conn Conn, statements ...string) error {
	if deferrer, ok := conn.(Deferrer); ok {
		return deferrer.Defer(ctx, statements...)
	}
	return execEach(ctx, conn, statements)
}

var (
	_ connector.Pool = (*source)(nil)
	_ connector.Pool = (*target)(nil)
)

func (s *source) Far(ctx context.Context) bool            { return s.db.far(ctx) }
func (t *target) Far(ctx context.Context) bool            { return t.db.far(ctx) }
func (s *source) Reserve(ctx context.Context, n int) bool { return s.db.reserve(ctx, n) }
func (t *target) Reserve(ctx context.Context, n int) bool { return t.db.reserve(ctx, n) }
func (s *source) Unreserve()                              { s.db.unreserve() }
func (t *target) Unreserve()                              { t.db.unreserve() }

// farAway is the round trip from which waiting for a server takes longer than its work on a small request.
const farAway = 10 * time.Millisecond

// far goes by the quickest of a few round trips, since a busy machine can delay any one of them.
func (db *database) far(ctx context.Context) bool {
	const tries = 3
	db.measureDistance.Do(func() {
		_ = db.with(ctx, func(conn Conn) error { // the next use meets any failure again
			for range tries {
				began := time.Now()
				if err := conn.Exec(ctx, "SELECT 1"); err != nil || time.Since(began) < farAway {
					return err
				}
			}
			db.isFar = !db.server.System().InFile()
			return nil
		})
	})
	return db.isFar
}

// reserve keeps a connection for each channel, one for a snapshot or the run's records, and one to read back on.
// It shows that there is room for two more, which a lease and a hook open for themselves.
func (db *database) reserve(ctx context.Context, channels int) bool {
	if db.server.System().InFile() {
		return db.role == Read
	}
	kept, wanted := channels+2, channels+4
	if !db.hasRoom(ctx, wanted) {
		return false
	}
	conns, _ := db.borrowSeveral(ctx, wanted) // too few is the answer
	for _, conn := range conns {
		db.giveBack(conn, nil)
	}
	if len(conns) < wanted {
		db.unreserve()
		return false
	}
	db.keepIdle(kept)
	db.reserved = channels
	return true
}

// A Limited is a Conn to a server that allows only so many connections.
type Limited interface {
	// Room returns how many more the account may open.
	Room(ctx context.Context) (int, error)
}

// hasRoom leaves as many again for the job's other end, and as many for other clients.
func (db *database) hasRoom(ctx context.Context, connections int) bool {
	const shares = 3
	var room int
	err := db.with(ctx, func(conn Conn) (err error) {
		if limited, ok := conn.(Limited); ok {
			room, err = limited.Room(ctx)
		}
		return err
	})
	return err == nil && room >= shares*connections
}

func (db *database) unreserve() {
	db.keepIdle(1)
	db.reserved = 0
}

func (db *database) keepIdle(most int) {
	db.mu.Lock()
	surplus := slices.Clone(db.idle[min(most, len(db.idle)):])
	db.idle = db.idle[:len(db.idle)-len(surplus)]
	db.mu.Unlock()
	for _, conn := range surplus {
		_ = conn.Close() // it was doing nothing
	}
}

// atOnce returns how many tables the server is asked about at a time.
func (db *database) atOnce(ctx context.Context) int {
	if db.reserved > 0 && db.far(ctx) {
		return db.reserved
	}
	return 1
}
