package sqldb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
)

// A Snapshotter is a Conn that can keep seeing a database as it was at one moment.
type Snapshotter interface {
	// Align calls begin, once or more, to have other connections call BeginSnapshot, and
	// tries to make them all see the same state of some relations.
	Align(ctx context.Context, relations []Relation, begin func(ctx context.Context, export string) error) (Alignment, error)
	// BeginSnapshot starts a transaction, in place of any that it started before.
	BeginSnapshot(ctx context.Context, export string) error
	// Protect keeps relations from being rewritten until the transaction ends. It fails with
	// [ErrLockQueue] rather than wait behind a session that may be waiting for the snapshot to end.
	Protect(ctx context.Context, relations []Relation) error
}

// A Relation is what one source reads.
type Relation struct {
	Query string
	// Table is its quoted name, or "" if it is a join or a subquery.
	Table string
	// Plain is set if it is known to read no other table.
	Plain bool
}

// An Alignment is what Align achieved.
type Alignment struct {
	// Apart, if set, says why the connections may see different states.
	Apart string
	// Export, if set, lets more connections begin the snapshot while Align's own stays open.
	Export string
}

// ErrLockQueue is the failure of Protect.
var ErrLockQueue = connector.Transient(errors.New(
	"another session is waiting to rewrite, empty or alter a table of the source, which it cannot do while this run reads it"))

// A snapshot lets the splits of one database's sources see it at one moment. It is taken at
// the first read, so that planning never waits behind a session that waits for the snapshot.
type snapshot struct {
	mu sync.Mutex
	// wanted has the sources that read in it, and how many of their splits can be read at a time.
	wanted   map[*source]int
	channels int
	// joined is set in a process that reads in another's snapshot, of which it has only the export.
	joined bool
	export string
	holder Conn
	// takes counts the times that it has been taken.
	takes int
	// groups is nil until the snapshot is taken, and empty if the server refused that.
	groups map[*source]*group
}

// A group is connections that see the same state, each within its transaction.
type group struct {
	view string
	idle []Conn
	// open counts the connections, idle or not, and size is how many there were at first.
	open, size int
	// changed is closed when one is given back or lost.
	changed chan struct{}
	ended   bool
	db      *database
}

// want has a source's reads take part in the snapshot.
func (s *snapshot) want(reader *source, splits, channels int) {
	if reader.reader.pin != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wanted == nil {
		s.wanted = map[*source]int{}
	}
	s.wanted[reader] = max(s.wanted[reader], splits)
	s.channels = max(s.channels, channels)
}

// movedOn reports whether a source was read in a snapshot that was lost, so that others may have been read in a later one.
func (s *snapshot) movedOn(reader *source, view string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.wanted) > 1 && s.takes > 1 && (s.groups[reader] == nil || s.groups[reader].view != view)
}

// Hold implements [connector.Snapshotter].
func (s *source) Hold(ctx context.Context, channels int) error {
	snapshot := &s.db.snapshot
	snapshot.mu.Lock()
	defer snapshot.mu.Unlock()
	if channels != snapshot.channels {
		snapshot.channels = channels
		snapshot.end()
	}
	if snapshot.wanted[s] == 0 || snapshot.groups != nil {
		return nil
	}
	return snapshot.take(ctx, s.db)
}

func (s *snapshot) relations() (relations []Relation) {
	for source := range s.wanted {
		relations = append(relations, source.relationRead())
	}
	return relations
}

// take is called under the lock.
func (s *snapshot) take(ctx context.Context, db *database) error {
	size := 0
	for _, splits := range s.wanted {
		size += splits
	}
	size = min(size, s.channels)
	// The holder comes first, since the server may allow fewer connections than there are channels.
	if size > 1 || db.dialect.Traits().ExportsSnapshots {
		var err error
		s.holder, err = db.borrow(ctx)
		if err != nil {
			return err
		}
	}
	conns, err := db.borrowSeveral(ctx, size)
	if err != nil {
		s.end()
		return err
	}
	alignment, err := s.begin(ctx, conns)
	if err == nil {
		s.takes++
		s.share(db, conns, alignment)
		return nil
	}
	for _, conn := range conns {
		db.giveBack(conn, err)
	}
	s.end()
	err = db.classify(err)
	if ctx.Err() != nil || errors.Is(err, connector.ErrTransient) {
		return err
	}
	db.log.Warn(fmt.Sprintf("%s cannot hold a snapshot, so each split sees the rows of its own moment: %v", db.server, err))
	s.groups = map[*source]*group{}
	return nil
}

// borrowSeveral makes do with fewer connections if the server allows no more.
func (db *database) borrowSeveral(ctx context.Context, count int) ([]Conn, error) {
	conns := make([]Conn, count)
	borrowers := panics.NewGroup()
	for i := range conns {
		borrowers.Go(func() (err error) {
			conns[i], err = db.borrow(ctx)
			return err
		})
	}
	err := borrowers.Wait()
	conns = slices.DeleteFunc(conns, func(conn Conn) bool { return conn == nil })
	if len(conns) == 0 {
		return nil, err
	}
	return conns, nil
}

func onEach(conns []Conn, do func(Snapshotter) error) error {
	all := panics.NewGroup()
	for _, conn := range conns {
		all.Go(func() error { return do(conn.(Snapshotter)) })
	}
	return all.Wait()
}

// begin starts the transactions of some connections.
func (s *snapshot) begin(ctx context.Context, conns []Conn) (alignment Alignment, err error) {
	if _, able := conns[0].(Snapshotter); !able {
		return alignment, errors.ErrUnsupported
	}
	relations := s.relations()
	begin := func(ctx context.Context, export string) error {
		return onEach(conns, func(conn Snapshotter) error { return conn.BeginSnapshot(ctx, export) })
	}
	if s.holder == nil {
		err = begin(ctx, "")
	} else {
		alignment, err = s.align(ctx, relations, begin)
	}
	if err != nil {
		return alignment, err
	}
	return alignment, onEach(conns, func(conn Snapshotter) error { return conn.Protect(ctx, relations) })
}

func (s *snapshot) align(
	ctx context.Context, relations []Relation, begin func(context.Context, string) error,
) (Alignment, error) {
	alignment, err := s.holder.(Snapshotter).Align(ctx, relations, begin)
	s.export = alignment.Export
	if s.export == "" {
		_ = s.holder.Close() // it has done its work
		s.holder = nil
	}
	return alignment, err
}

// share gives each source its group. Connections that are not aligned are groups of one, and
// so each source still sees one state.
func (s *snapshot) share(db *database, conns []Conn, alignment Alignment) {
	perGroup := len(conns)
	if alignment.Apart != "" {
		perGroup = 1
		db.log.Info(fmt.Sprintf("each table of %s is read on one connection, as %s", db.server, alignment.Apart))
	}
	turns := len(conns) / perGroup
	for source := range s.wanted {
		if source.reader.OneSnapshot {
			turns = 1
		}
	}
	var groups []*group
	for some := range slices.Chunk(conns, perGroup) {
		groups = append(groups, &group{
			view:    viewOf(s.export),
			idle:    some,
			open:    len(some),
			size:    len(some),
			changed: make(chan struct{}),
			db:      db,
		})
	}
	s.groups = map[*source]*group{}
	for source := range s.wanted {
		s.groups[source] = groups[len(s.groups)%turns]
	}
	for _, spare := range groups[min(len(s.groups), turns):] {
		spare.end()
	}
}

// viewOf names a snapshot alike in every process that has its export. Without one, the name is new.
func viewOf(export string) string {
	if export == "" {
		return rand.Text()[:16]
	}
	return strconv.FormatUint(xxh3.HashString(export), 16)
}

// end lets go of the snapshot, under the lock. The next read takes a new one.
func (s *snapshot) end() {
	for _, g := range s.groups {
		g.end()
	}
	if s.holder != nil {
		_ = s.holder.Close() // it has only read
	}
	s.groups, s.holder, s.export = nil, nil, ""
}

func (s *snapshot) release() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end()
	s.wanted, s.channels, s.joined = nil, 0, false
	return nil
}

func (g *group) end() {
	for _, conn := range g.idle {
		g.dismiss(conn)
	}
	g.idle, g.ended = nil, true
	g.announce()
}

// dismiss keeps a target's connection, which the run still needs, and closes a source's.
func (g *group) dismiss(conn Conn) {
	if g.db.role != Write {
		_ = conn.Close() // it has only read
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	g.db.giveBack(conn, conn.Exec(ctx, "ROLLBACK"))
}

func (g *group) announce() {
	close(g.changed)
	g.changed = make(chan struct{})
}
