package sqldb

import (
	"context"
	"slices"
	"sync"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A pin is connections that see one state of a database, however often its sources are opened and closed.
// Unlike a [snapshot] it is never taken anew, since its state is that of one position in a log.
type pin struct {
	view   string
	holder Conn
	idle   chan Conn
	// lost is closed once no connection is left.
	lost chan struct{}

	mu   sync.Mutex
	open int
}

// newPin takes over some connections, each within its transaction. holder may be nil.
func newPin(conns []Conn, holder Conn) *pin {
	p := &pin{view: viewOf(""), holder: holder, idle: make(chan Conn, len(conns)), lost: make(chan struct{}), open: len(conns)}
	for _, conn := range conns {
		p.idle <- conn
	}
	return p
}

// lend waits for a connection. One whose use fails may be in any state, and is given up.
func (p *pin) lend(ctx context.Context, use func(session) error) error {
	select {
	case conn := <-p.idle:
		err := use(session{Conn: conn, view: p.view, inSnapshot: true})
		if err == nil {
			p.idle <- conn
			return nil
		}
		p.drop(conn)
		return err
	case <-p.lost:
		return connector.ErrSnapshotLost
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *pin) drop(conn Conn) {
	_ = conn.Close() // it has only read
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open--
	if p.open > 0 {
		return
	}
	close(p.lost)
	if p.holder != nil {
		_ = p.holder.Close() // it has only held locks
	}
}

// close waits for the connections that are in use. It may be called more than once.
func (p *pin) close() {
	for {
		select {
		case conn := <-p.idle:
			p.drop(conn)
		case <-p.lost:
			return
		}
	}
}

// closeOthers closes those of some connections that are not to be kept.
func closeOthers(conns, kept []Conn) {
	for _, conn := range conns {
		if !slices.Contains(kept, conn) {
			_ = conn.Close() // it has only read
		}
	}
}
