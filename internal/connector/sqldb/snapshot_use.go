package sqldb

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A session is a connection that is lent for one statement.
type session struct {
	Conn
	// view names the state of the database that the statement will see.
	view       string
	inSnapshot bool
}

// inView lends a connection that is in the source's snapshot, if it has one.
func (s *source) inView(ctx context.Context, use func(session) error) error {
	if s.reader.pin != nil {
		return s.db.classify(s.reader.pin.lend(ctx, use))
	}
	snapshot := &s.db.snapshot
	if export, joined := snapshot.shared(); joined && export != "" {
		return s.inExport(ctx, export, use)
	}
	g, conn, err := snapshot.borrow(ctx, s)
	if err != nil {
		return err
	}
	if g == nil {
		return s.db.with(ctx, func(conn Conn) error { return use(session{Conn: conn, view: viewOf("")}) })
	}
	err = use(session{Conn: conn, view: g.view, inSnapshot: true})
	snapshot.giveBack(g, conn, err)
	return s.db.classify(err)
}

// inExport holds nothing once it returns, since it is another process that says when the snapshot ends.
func (s *source) inExport(ctx context.Context, export string, use func(session) error) error {
	return s.db.with(ctx, func(conn Conn) error {
		if err := conn.(Snapshotter).BeginSnapshot(ctx, export); err != nil {
			return connector.Transient(err)
		}
		if err := use(session{Conn: conn, view: viewOf(export), inSnapshot: true}); err != nil {
			return err
		}
		return conn.Exec(ctx, "COMMIT")
	})
}

// borrow waits for one of a source's connections. It returns no group if the source has no snapshot.
func (s *snapshot) borrow(ctx context.Context, source *source) (*group, Conn, error) {
	for {
		g, conn, changed, err := s.tryBorrow(ctx, source)
		if g == nil || err != nil {
			return nil, nil, err
		}
		if conn != nil {
			// Whatever ended one connection may have ended the others.
			err := conn.Exec(ctx, "SELECT 1")
			if err == nil {
				return g, conn, nil
			}
			s.giveBack(g, conn, err)
			if ctx.Err() == nil {
				continue
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		}
	}
}

// tryBorrow returns no connection if all are in use, and then a channel that tells when to try again.
func (s *snapshot) tryBorrow(ctx context.Context, source *source) (*group, Conn, <-chan struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.joined || s.wanted[source] == 0 {
		return nil, nil, nil, nil
	}
	if err := s.restore(ctx, source); err != nil {
		return nil, nil, nil, err
	}
	if s.groups == nil {
		if err := s.take(ctx, source.db); err != nil {
			return nil, nil, nil, err
		}
	}
	g := s.groups[source]
	if g == nil {
		return nil, nil, nil, nil
	}
	if len(g.idle) == 0 {
		return g, nil, g.changed, nil
	}
	conn := g.idle[0]
	g.idle = g.idle[1:]
	return g, conn, nil, nil
}

// restore replaces a lost connection if the snapshot has an export, and ends the snapshot if none of its connections is
// left.
func (s *snapshot) restore(ctx context.Context, source *source) error {
	g := s.groups[source]
	if g == nil || len(g.idle) > 0 || g.open == g.size {
		return nil
	}
	err := errors.ErrUnsupported
	if s.export != "" {
		err = s.grow(ctx, g)
	}
	switch {
	case g.open > 0:
		return nil
	case ctx.Err() != nil, errors.Is(err, connector.ErrTransient):
		return err
	}
	s.lose(g.db)
	return nil
}

func (s *snapshot) grow(ctx context.Context, g *group) error {
	conn, err := g.db.borrow(ctx)
	if err != nil {
		return err
	}
	snapshotter := conn.(Snapshotter)
	err = snapshotter.BeginSnapshot(ctx, s.export)
	if err == nil {
		err = snapshotter.Protect(ctx, s.relations())
	}
	if err != nil {
		g.db.giveBack(conn, err)
		return g.db.classify(err)
	}
	g.idle = append(g.idle, conn)
	g.open++
	return nil
}

func (s *snapshot) lose(db *database) {
	db.log.Warn(fmt.Sprintf("the snapshot of %s ended with its session, so the rows that are left are read from a new one",
		db.server))
	s.end()
}

func (s *snapshot) giveBack(g *group, conn Conn, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case failure != nil:
		g.db.giveBack(conn, failure)
		g.open--
	case g.ended:
		g.dismiss(conn)
	default:
		g.idle = append(g.idle, conn)
	}
	g.announce()
}

func (s *snapshot) shared() (export string, joined bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.export, s.joined
}

// Share implements [connector.Snapshotter].
func (s *source) Share() string {
	export, _ := s.db.snapshot.shared()
	return export
}

// Join implements [connector.Snapshotter].
func (s *source) Join(_ context.Context, export string) error {
	snapshot := &s.db.snapshot
	snapshot.mu.Lock()
	defer snapshot.mu.Unlock()
	snapshot.export, snapshot.joined = export, true
	return nil
}

// Renew implements [connector.Snapshotter].
func (s *source) Renew(ctx context.Context) error {
	snapshot := &s.db.snapshot
	snapshot.mu.Lock()
	defer snapshot.mu.Unlock()
	if snapshot.export != "" {
		err := s.db.with(ctx, func(conn Conn) error {
			if err := conn.(Snapshotter).BeginSnapshot(ctx, snapshot.export); err != nil {
				return err
			}
			return conn.Exec(ctx, "COMMIT")
		})
		if err == nil || ctx.Err() != nil || errors.Is(err, connector.ErrTransient) {
			return err
		}
		snapshot.lose(s.db)
	}
	if snapshot.groups != nil || len(snapshot.wanted) == 0 {
		return nil
	}
	return snapshot.take(ctx, s.db)
}
