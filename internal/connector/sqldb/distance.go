package sqldb

import (
	"context"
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

// reserve also opens the connection that holds a snapshot or a lease.
func (db *database) reserve(ctx context.Context, channels int) bool {
	if db.server.System().InFile() {
		return db.role == Read
	}
	conns, _ := db.borrowSeveral(ctx, channels+1) // too few is the answer
	enough := len(conns) > channels
	for i, conn := range conns {
		if enough || i == 0 {
			db.giveBack(conn, nil)
		} else {
			_ = conn.Close() // a server that is full has others waiting
		}
	}
	if enough {
		db.reserved = channels
	}
	return enough
}

// atOnce returns how many tables the server is asked about at a time.
func (db *database) atOnce() int {
	if db.isFar {
		return max(db.reserved, 1)
	}
	return 1
}
