package events

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
)

// mostEvents keeps each run of a long backlog short, so that its position moves and its files are published.
const mostEvents = 1_000_000

func (s *source) Freeze(ctx context.Context, from connector.Position) (connector.Window, error) {
	if s.frozen != nil && s.frozen.From.Value.Equal(from.Value) {
		return *s.frozen, nil
	}
	start, err := cursorOf(from.Value)
	if err != nil {
		return connector.Window{}, err
	}
	end, err := s.survey(ctx, start)
	if err != nil {
		return connector.Window{}, s.advise(ctx, err, start)
	}
	s.frozen = &connector.Window{From: from, To: from}
	if end != nil {
		s.frozen.To, s.frozen.Moves = end.position(), true
	}
	return *s.frozen, nil
}

// survey reads the log to count its events. It returns where they end, or nil if the position stays.
func (s *source) survey(ctx context.Context, from *cursor) (*cursor, error) {
	end, due, err := s.findEnd(ctx, from)
	if err != nil || !due {
		return nil, err
	}
	if err := s.checkReplaced(from); err != nil {
		return nil, err
	}
	counter := &counter{source: s, end: end, marked: stop{cursor: cursor{Log: from.Log, ID: from.ID}}, id: from.ID}
	err = s.walk(ctx, from, s.opened, counter)
	last := counter.lastStop()
	to := &last.cursor
	// All that comes before a fault is delivered first. The next poll meets it again.
	stopped := errors.Is(err, connector.ErrUnfollowable) && to.Log.Offset > from.Log.Offset
	if err != nil && !stopped {
		return nil, err
	}
	if counter.defines {
		if err := s.warnOfPassing(ctx, counter.first, to.Log); err != nil {
			return nil, err
		}
	}
	for _, warning := range counter.warnings[:last.warnings] {
		s.log.Warn(warning)
	}
	s.warnOfPartitions(from)
	to.Tables, to.Relations = s.opened, s.relations
	if !to.Log.Reaches(end) && !from.Tables.equal(s.opened) { // so rows of the old shapes may follow
		to.Tables, to.Later = from.Tables, s.opened
	}
	if from.Log.GTIDs == "" { // which would lack those before the start
		to.Log.GTIDs = ""
	}
	if to.Log == from.Log && to.Tables.equal(from.Tables) {
		return nil, nil
	}
	return to, nil
}

// findEnd returns how far to read, and whether this poll should read at all.
func (s *source) findEnd(ctx context.Context, from *cursor) (end connector.LogPosition, due bool, _ error) {
	status, err := s.changes.Status(ctx, s.options.Subscription)
	if errors.Is(err, connector.ErrRedefined) || s.outdated() { // the next poll has the new columns
		return end, false, nil
	}
	if err != nil {
		return end, false, err
	}
	end = status.End
	switch {
	case !from.Tables.equal(s.opened): // the end must be past the statement that changed them
		end, err = s.changes.End(ctx)
	case s.wal, from.Log.Created == 0: // a slot must be told of the position, and a first reading notes which file a binlog's is
	case end.Reaches(from.Log) && from.Log.Reaches(end):
		return end, false, nil
	}
	if err != nil {
		return end, false, err
	}
	// The rows of a table that was created just now would be passed over.
	due, err = s.changes.Current(ctx)
	return end, due, err
}

// outdated reports whether the tables have changed since the source's columns were settled.
func (s *source) outdated() bool { return !shapesOf(s.tables).equal(s.opened) }

// A stop is a place where a window may end.
type stop struct {
	cursor
	// warnings is how many of the counter's come before it.
	warnings int
}

// A counter is the visitor that finds a window's end.
type counter struct {
	source *source
	end    connector.LogPosition
	// marked is the last mark that the window has room for. id and events go on within a transaction.
	marked     stop
	id, events int64
	// beforeGuess, if set, is the last mark before the first row of a table whose shape is a guess.
	beforeGuess *stop
	reachedEnd  bool
	// first is the first mark, which is in this server's log even if the position was not.
	first connector.LogPosition
	// defines is set once a statement may have made a table.
	defines bool
	// warnings are of changes that give no events.
	warnings []string
}

// mark reads on past a full window if that has a guess, which any later statement may prove wrong.
func (c *counter) mark(at connector.LogPosition) (done bool) {
	if c.first.Server == "" {
		c.first = at
	}
	if !c.full() {
		c.marked = stop{cursor{Log: at, ID: c.id, Events: c.events}, len(c.warnings)}
	}
	c.reachedEnd = at.Reaches(c.end)
	return c.reachedEnd || c.full() && c.beforeGuess == nil
}

func (c *counter) full() bool { return c.marked.Events >= c.source.mostEvents }

// lastStop trusts a guess only if no statement up to the log's end has changed a table.
func (c *counter) lastStop() stop {
	if c.beforeGuess != nil && !c.reachedEnd {
		return *c.beforeGuess
	}
	return c.marked
}

func (c *counter) redefined() (done bool) {
	c.defines = true
	return c.source.outdated()
}

func (c *counter) change(e *event) error {
	const mostWarnings = 100
	s := c.source
	if e.table.guessed && e.block != nil && s.kinds[e.Kind] && c.beforeGuess == nil {
		c.beforeGuess = new(c.marked)
	}
	for range s.eventsOf(e.Kind) {
		c.id = nextID(c.id, e.begun.Time)
		c.events++
	}
	if e.Kind < connector.Truncate || s.kinds[e.Kind] || len(c.warnings) == mostWarnings {
		return nil
	}
	what := "was truncated at %s, and no event says so, as the job's cat lacks truncate"
	if e.Kind == connector.Untold {
		what = "gained or lost rows at %s that no event shows, as when a partition is dropped or a logged change is rolled back"
	}
	c.warnings = append(c.warnings, e.table.Definition.Name+" "+fmt.Sprintf(what, s.spell(e.begun.Position.File, e.begun.Position.Offset)))
	return nil
}

// advise adds how to go on to a failure that no later try can get past.
func (s *source) advise(ctx context.Context, failure error, from *cursor) error {
	if !errors.Is(failure, connector.ErrLogLost) && !errors.Is(failure, connector.ErrUnfollowable) {
		return failure
	}
	failure = fmt.Errorf("%w\nThe job has delivered the changes up to %s", failure, s.spell(from.Log.File, from.Log.Offset))
	status, err := s.changes.Status(ctx, s.options.Subscription)
	switch {
	case err != nil:
		return failure
	case s.wal && errors.Is(failure, connector.ErrLogLost):
		return fmt.Errorf("%w. To go on without those that are lost, drop the slot %s if it is still there and no one else reads it, "+
			"or else give the job another slotName. Then take out any lsn, and forget the position with `waybill positions reset`",
			failure, s.options.Subscription)
	}
	key := fmt.Sprintf(`"start": {"journalName": %q, "position": %d}`, status.End.File, uint32(status.End.Offset))
	if s.wal {
		key = fmt.Sprintf(`"lsn": %q`, s.spell("", status.End.Offset))
	}
	return fmt.Errorf("%w. To go on, give it a new place to start; it then takes the tables as they are now, and leaves out "+
		"the changes in between. The log now ends at %s. If a run is unfinished, add --fresh", failure, key)
}
