package sqldb

import (
	"context"
	"fmt"
	"sync"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A snapshot lets all the reads of a database see it at one moment.
type snapshot struct {
	mu sync.Mutex
	// begin, if set, starts a transaction on what holder sees.
	begin  string
	holder Conn
	// lost is set if the holder's session has ended, and no other has been made.
	lost bool
}

// shareSnapshot makes all later reads see one state of the database, if the engine can.
func (db *database) shareSnapshot(ctx context.Context) error {
	s := &db.snapshot
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holder != nil || s.begin != "" {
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
	begin, err := exporter.ExportSnapshot(ctx)
	if err != nil && (ctx.Err() != nil || db.driver.Transient(err)) {
		db.giveBack(conn, err)
		return db.classify(err)
	} else if err != nil {
		db.log.Warn(fmt.Sprintf("%s cannot share a snapshot, so each split sees the rows of its own moment: %v", db.server, err))
	}
	s.begin, s.holder, s.lost = begin, conn, false
	return nil
}

func (s *source) Share() string {
	begin, _ := s.db.snapshot.state()
	return begin
}

func (s *source) Join(_ context.Context, begin string) error {
	s.db.snapshot.mu.Lock()
	defer s.db.snapshot.mu.Unlock()
	s.db.snapshot.begin = begin
	return nil
}

func (s *source) Renew(ctx context.Context) error {
	return s.db.with(ctx, func(conn Conn) error {
		begun, err := s.db.enterSnapshot(ctx, conn)
		if begun && err == nil {
			err = conn.Exec(ctx, "COMMIT")
		}
		return err
	})
}

// enterSnapshot starts a transaction on the snapshot, if there is one.
func (db *database) enterSnapshot(ctx context.Context, conn Conn) (begun bool, err error) {
	begin, lost := db.snapshot.state()
	if lost {
		if err := db.shareSnapshot(ctx); err != nil {
			return false, err
		}
		begin, _ = db.snapshot.state()
	}
	if begin == "" {
		return false, nil
	}
	if err = conn.Exec(ctx, begin); err == nil || ctx.Err() != nil || db.driver.Transient(err) {
		return true, err
	}
	if db.snapshot.lose(begin) {
		db.log.Warn(fmt.Sprintf("the snapshot of %s ended with its session, so the rows that are left are read from a new one", db.server))
	}
	return true, connector.Transient(err)
}

func (s *snapshot) state() (begin string, lost bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.begin, s.lost
}

// lose gives up a snapshot, and reports whether it was still the current one.
func (s *snapshot) lose(begin string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.begin != begin {
		return false
	}
	if s.holder != nil { // else it was another process's
		_ = s.holder.Close() // it is broken already
	}
	s.begin, s.holder, s.lost = "", nil, true
	return true
}

func (s *snapshot) release() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holder != nil {
		err = s.holder.Close()
	}
	s.begin, s.holder, s.lost = "", nil, false
	return err
}
