package events

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/base/retry"
	"github.com/waybill-sync/waybill/internal/connector"
)

// A visitor is shown a stretch of the log.
type visitor interface {
	// mark is given each place between two transactions.
	mark(at connector.LogPosition) (done bool)
	change(e *event) error
	// redefined follows a new description of the tables.
	redefined() (done bool)
}

// An event is a change with all that its rows are made from.
type event struct {
	*connector.Change
	table *wantedTable
	// block is nil if the change has no rows.
	block *connector.Block
	// begun is where its transaction begins.
	begun connector.LogMark
}

// A wantedTable is a table as one walk reads it.
type wantedTable struct {
	*table
	// names are those of the values in its rows.
	names []string
	// altered is set if the log's rows may not be those of its present definition.
	altered bool
	// guessed is set if it is new or has new columns, which are taken to have always been as they are now.
	guessed bool
	// places has the value for each of the layout's fields, or -1. It is nil until it is needed.
	places []int
}

// A walker reads the log for a visitor, on as many connections as that takes.
type walker struct {
	source    *source
	visitor   visitor
	from      *cursor
	read      shapes
	tables    []wantedTable
	last      connector.LogMark
	connected bool
	// shown counts the changes since the last mark. A new connection sends them again, and passed counts those that it has.
	shown, passed int
}

// slotRelease outlasts the moment for which a server takes the last reader of a slot to be still there.
var slotRelease = retry.Policy{FirstPause: 10 * time.Millisecond, LongestPause: 200 * time.Millisecond, For: 2 * time.Second}

// walk shows a visitor the log from a cursor on, with the columns of some shapes, until the visitor is done.
func (s *source) walk(ctx context.Context, from *cursor, read shapes, v visitor) error {
	w := &walker{source: s, visitor: v, from: from, read: read, last: connector.LogMark{Position: from.Log}}
	policy := slotRelease
	policy.Retryable = func(err error) bool { return s.wal && !w.connected && errors.Is(err, connector.ErrTransient) }
	for {
		err := policy.Do(ctx, func() error { return w.follow(ctx) })
		if !errors.Is(err, connector.ErrRedefined) {
			return err
		}
		if err := s.describe(ctx); err != nil || v.redefined() {
			return err
		}
	}
}

// request also notes how each table is read.
func (w *walker) request() (connector.LogRequest, error) {
	s := w.source
	request := connector.LogRequest{Subscription: s.options.Subscription, From: w.last.Position}
	request.Stored = func() uint64 { return w.from.Log.Offset }
	request.Tables, w.tables = make([]connector.TableRequest, len(s.tables)), make([]wantedTable, len(s.tables))
	gone := maps.Clone(w.read)
	maps.Copy(gone, w.from.Tables)
	for i := range s.tables {
		t := &s.tables[i]
		name := t.Definition.Name
		delete(gone, name)
		if w.read[name] != nil {
			w.tables[i], request.Tables[i] = w.want(t)
		}
	}
	if len(gone) > 0 {
		return request, fmt.Errorf("%w: %s has been dropped or renamed, so any changes to it that are still in the log cannot be read",
			connector.ErrUnfollowable, slices.Min(slices.Collect(maps.Keys(gone))))
	}
	return request, nil
}

func (w *walker) want(t *table) (wantedTable, connector.TableRequest) {
	read, intact := narrow(t.Definition, w.read[t.Definition.Name])
	was, onlyGained := narrow(t.Definition, w.from.Tables[t.Definition.Name])
	if !onlyGained || len(was.Columns) == 0 {
		was = read
	}
	names := slices.DeleteFunc(read.ColumnNames(), func(name string) bool { return slices.Contains(t.Unlogged, name) })
	// PostgreSQL's log describes its rows, so there its decoder can tell which of them fit.
	altered := !w.source.wal && (!intact || !onlyGained)
	guessed := !w.source.wal && !slices.Equal(w.from.Tables[t.Definition.Name], w.read[t.Definition.Name])
	return wantedTable{table: t, names: names, altered: altered, guessed: guessed}, connector.TableRequest{Was: was, Columns: names}
}

// follow reads on one connection.
func (w *walker) follow(ctx context.Context) error {
	request, err := w.request()
	if err != nil {
		return err
	}
	w.connected, w.passed = false, 0
	widths := make([]int, len(w.tables))
	for i := range widths {
		widths[i] = len(w.tables[i].names)
	}
	queue := connector.NewChangeQueue(widths)
	reading, cancel := context.WithCancel(ctx)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer cancel()
	reader.Go(func() {
		queue.Close(panics.Catch(func() error { return w.source.changes.Read(reading, request, queue) }))
	})
	return w.drain(ctx, queue)
}

// stalledAfter is how long PostgreSQL's log may stand still before it is given a commit. The end that was flushed may
// lie within a record, and the server sends only whole ones.
const stalledAfter = time.Second

func (w *walker) drain(ctx context.Context, queue *connector.ChangeQueue) error {
	mayStall, movedAt := w.source.wal, time.Now()
	for {
		batch, err := queue.Take(ctx, stalledAfter)
		if err != nil {
			return err
		}
		if batch != nil {
			before := w.last.Position
			w.connected = true
			done, err := w.show(batch)
			if done || err != nil {
				return err
			}
			if len(batch.Changes) > 0 || w.last.Position != before {
				movedAt = time.Now()
			}
		}
		if mayStall && time.Since(movedAt) >= stalledAfter {
			mayStall = false
			if _, err := w.source.changes.End(ctx); err != nil {
				return err
			}
		}
	}
}

func (w *walker) show(batch *connector.ChangeBatch) (done bool, _ error) {
	next := 0
	for _, mark := range batch.Marks {
		if err := w.showChanges(batch, batch.Changes[next:mark.Changes]); err != nil {
			return false, err
		}
		next = mark.Changes
		if w.passed < w.shown { // so the mark is from before a transaction that has been shown in part
			continue
		}
		w.last, w.shown, w.passed = mark, 0, 0
		if w.visitor.mark(mark.Position) {
			return true, nil
		}
	}
	return false, w.showChanges(batch, batch.Changes[next:])
}

func (w *walker) showChanges(batch *connector.ChangeBatch, changes []connector.Change) error {
	e := &event{begun: w.last}
	for i := range changes {
		w.passed++
		if w.passed <= w.shown {
			continue
		}
		w.shown++
		e.Change, e.table, e.block = &changes[i], &w.tables[changes[i].Table], nil
		if e.Kind < connector.Truncate {
			e.block = batch.Block(e.Table)
		}
		if e.table.altered && e.block != nil && w.source.kinds[e.Kind] {
			return fmt.Errorf("%w: %s has lost, moved or changed a column, so the rows that were logged before that cannot be read",
				connector.ErrUnfollowable, e.table.Definition.Name)
		}
		if err := w.visitor.change(e); err != nil {
			return err
		}
	}
	return nil
}
