// Package coordinator is a run's state machine. Events go in, totals and
// decisions come out; it does no I/O, reads no clock and takes no lock.
package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/job"
)

// A Heartbeat says that an attempt is alive, and carries its values so far.
type Heartbeat struct {
	Tag accumulator.Tag
	// Snapshot is encoded. It is nil if it could not be.
	Snapshot []byte
}

// NewHeartbeat wraps a snapshot. The heartbeat is good even if there is an
// error, which only says why it carries no values.
func NewHeartbeat(snapshot accumulator.Snapshot) (Heartbeat, error) {
	encoded, err := snapshot.MarshalBinary()
	return Heartbeat{snapshot.Tag(), encoded}, err
}

// A Final is an attempt's last state change, with its final values.
type Final struct {
	Snapshot accumulator.Snapshot
	// Err is nil if the attempt finished its split.
	Err error
}

// A Disposition is what became of an event.
type Disposition string

// An event is accepted, or dropped for one of these reasons.
const (
	Accepted       Disposition = "accepted"
	UnknownRun     Disposition = "unknown run"
	UnknownAttempt Disposition = "unknown attempt"
	Replaced       Disposition = "replaced attempt"
	Ended          Disposition = "ended attempt"
	Stale          Disposition = "older than the snapshot held"
)

// ErrErrorLimit is the cause of a run that had too many dirty rows.
var ErrErrorLimit = errors.New("too many rows are dirty")

// A Coordinator follows the attempts of one run.
type Coordinator struct {
	run    string
	limit  job.ErrorLimit
	splits []split
	// finished holds the merged values of finished splits, and open the newest
	// of the others. So an event's cost does not grow with the splits done.
	finished accumulator.Registry
	open     map[int]accumulator.Snapshot
	done     int
	dirty    int64
	failure  error
}

// split is the state of a split's current attempt.
type split struct {
	attempt         int // 0 until one starts
	seq             int64
	dirty           int64
	ended, finished bool
}

// New returns the coordinator of a run of so many splits.
func New(run string, splits int, limit job.ErrorLimit) *Coordinator {
	return &Coordinator{run: run, limit: limit, splits: make([]split, splits), open: map[int]accumulator.Snapshot{}}
}

// Start begins an attempt, which replaces any earlier one at its split. from is
// the snapshot of the split's last receipt, and is empty if there is none.
func (c *Coordinator) Start(index int, from accumulator.Snapshot) (accumulator.Tag, error) {
	if index < 0 || index >= len(c.splits) || c.splits[index].finished {
		return accumulator.Tag{}, fmt.Errorf("split %d is not waiting to be run", index)
	}
	s := &c.splits[index]
	s.attempt, s.seq, s.ended = s.attempt+1, 0, false
	c.hold(index, from)
	return accumulator.Tag{Run: c.run, Split: index, Attempt: s.attempt}, nil
}

// Restore takes up a split on which other processes made so many attempts, from its last
// receipt. It comes before any other event of that split.
func (c *Coordinator) Restore(index, attempts int, receipt accumulator.Snapshot, done bool) {
	c.splits[index].attempt, c.splits[index].ended = attempts, true
	c.hold(index, receipt)
	if done {
		c.finish(index)
	}
}

func (c *Coordinator) finish(index int) {
	if err := c.finished.Merge(c.open[index]); err != nil {
		c.failure = err
		return
	}
	c.splits[index].finished, c.done = true, c.done+1
	delete(c.open, index)
}

func (c *Coordinator) hold(index int, snapshot accumulator.Snapshot) {
	dirty := counters.Of(snapshot).Dirty
	c.dirty += dirty - c.splits[index].dirty
	c.splits[index].dirty, c.open[index] = dirty, snapshot
}

func (c *Coordinator) dispose(tag accumulator.Tag) Disposition {
	switch {
	case tag.Run != c.run:
		return UnknownRun
	case tag.Split < 0 || tag.Split >= len(c.splits) || tag.Attempt < 1 || tag.Attempt > c.splits[tag.Split].attempt:
		return UnknownAttempt
	case tag.Attempt < c.splits[tag.Split].attempt:
		return Replaced
	case c.splits[tag.Split].ended:
		return Ended
	}
	return Accepted
}

// Heartbeat takes a running attempt's values. If they cannot be decoded, the
// heartbeat still counts, the older values stay, and the error says why.
func (c *Coordinator) Heartbeat(beat Heartbeat) (Disposition, error) {
	if route := c.dispose(beat.Tag); route != Accepted {
		return route, nil
	}
	s := &c.splits[beat.Tag.Split]
	if beat.Tag.Seq <= s.seq {
		return Stale, nil
	}
	if beat.Snapshot == nil {
		return Accepted, nil
	}
	snapshot, err := accumulator.DecodeSnapshot(beat.Snapshot)
	if err == nil {
		s.seq = beat.Tag.Seq
		c.hold(beat.Tag.Split, snapshot)
	}
	return Accepted, err
}

// End takes an attempt's final values, which no heartbeat can change.
func (c *Coordinator) End(final Final) Disposition {
	tag := final.Snapshot.Tag()
	if route := c.dispose(tag); route != Accepted {
		return route
	}
	s := &c.splits[tag.Split]
	s.ended = true
	c.hold(tag.Split, final.Snapshot)
	if final.Err == nil {
		c.finish(tag.Split)
	}
	return Accepted
}

// Totals merges the current attempt of every split, and any others, into a fresh snapshot.
func (c *Coordinator) Totals(others ...accumulator.Snapshot) (accumulator.Snapshot, error) {
	tag := accumulator.Tag{Run: c.run}
	var totals accumulator.Registry
	err := totals.Merge(c.finished.Snapshot(tag))
	for _, snapshot := range slices.AppendSeq(others, maps.Values(c.open)) {
		err = cmp.Or(err, totals.Merge(snapshot))
	}
	return totals.Snapshot(tag), err
}

// Open returns the newest values of a split that has been started and is not finished.
func (c *Coordinator) Open(index int) accumulator.Snapshot { return c.open[index] }

// Finished returns how many splits are done.
func (c *Coordinator) Finished() int { return c.done }

// Failure returns why the run must stop or cannot succeed, or nil. A limit on the
// share of dirty rows is judged only once every split is done.
func (c *Coordinator) Failure() error {
	switch {
	case c.failure != nil:
		return c.failure
	case c.limit.PassedBy(c.dirty):
		return ErrErrorLimit
	case c.done == len(c.splits) && c.limit.PassedAtEnd(c.dirty, counters.Of(c.finished.Snapshot(accumulator.Tag{})).Read):
		return ErrErrorLimit
	}
	return nil
}
