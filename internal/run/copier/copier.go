// Package copier copies the splits of a run's plan, in this process or on workers,
// and tries each again after a failure that may pass.
package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// Options say how a plan is copied.
type Options struct {
	Channels int
	// CommitRows, if not 0, is the number of rows in a chunk.
	CommitRows int
	// Executor, if set, makes the attempts.
	Executor Executor
}

// A Copier copies the splits of the journal's run along a pipeline that has been built.
type Copier struct {
	*runenv.Env
	pipe    *pipeline.Pipeline
	journal *journal.Journal
	state   *journal.RunState
	options Options
}

// New returns one that has copied nothing.
func New(pipe *pipeline.Pipeline, records *journal.Journal, options Options) *Copier {
	return &Copier{Env: pipe.Env, pipe: pipe, journal: records, state: records.State, options: options}
}

// Copy sees each unfinished split through, as many at a time as there are channels. It returns only once all attempts
// have ended, so the totals are then final. Of a choice of tables, one that fails alone only gets its route's Failure.
func (c *Copier) Copy(ctx context.Context) error {
	ctx, stop := panics.WithCancel(ctx)
	defer stop(nil)
	settings := c.settings(c.busy())
	settings.Heartbeat = func(beat coordinator.Heartbeat) {
		if err := c.Monitor.Heartbeat(beat); err != nil {
			stop(err)
		}
	}
	if err := c.Monitor.Failure(); err != nil { // as the receipts alone may pass the error limit
		return err
	}
	if !c.journal.Copied() {
		if err := c.holdSnapshots(ctx); err != nil {
			return err
		}
	}
	independent := c.Job.ChoosesTables() || c.independent()
	var first error
	schedule := newSchedule(ctx, len(c.pipe.Targets), func(q *queue, err error) {
		c.Monitor.Tables.End(pipeline.ShortName(c.pipe.Routes[q.target].Source))
		switch {
		case err == nil:
		case !independent || c.concernsEveryTable(err):
			stop(err) // only the first cause is kept; the others follow from it
		default:
			first = cmp.Or(first, err)
			c.giveUp(q, err)
		}
	})
	c.fill(schedule, settings, independent)
	if c.Job.ChoosesTables() {
		c.order(schedule)
	}
	var channels sync.WaitGroup
	for range c.busy() {
		channels.Go(func() {
			defer panics.Cancel(ctx)
			schedule.work()
		})
	}
	channels.Wait()
	if c.busy() > 1 && c.state.Splits[0].Lines && counters.Of(c.Monitor.Totals()).Duplicates > 0 {
		c.Log.Warn("files were read on several channels, so if they repeat a key, any one of its rows may have been kept; " +
			"one channel keeps the first")
	}
	if c.Job.ChoosesTables() {
		return context.Cause(ctx)
	}
	return cmp.Or(context.Cause(ctx), first)
}

// fill gives each independent target a queue of its unfinished splits. Otherwise all share one, in the job's order.
func (c *Copier) fill(s *schedule, settings *attempt.Settings, independent bool) {
	// A count is of use only if every split is read in its snapshot.
	counted := make([]bool, len(c.pipe.Routes))
	for i, split := range c.state.Splits {
		counted[split.Source] = counted[split.Source] || c.journal.Receipt(i).Done
	}
	for i, split := range c.state.Splits {
		target := 0
		if independent {
			target = split.Target
		}
		if !counted[split.Source] {
			counted[split.Source] = true
			s.add(target, func(ctx context.Context) error {
				c.countSource(ctx, split.Source)
				return nil
			})
		}
		if from := c.journal.Receipt(i); !from.Done {
			s.add(target, func(ctx context.Context) error { return c.copySplit(ctx, settings, i, from) })
		}
	}
}

// order has the largest of a choice of tables start first, but none before those that it refers to.
// Each has an error limit of its own.
func (c *Copier) order(s *schedule) {
	c.Monitor.Tables.Begin(progress.Copying, len(s.queues))
	splitsOf := make([][]int, len(s.queues))
	for i, split := range c.state.Splits {
		splitsOf[split.Target] = append(splitsOf[split.Target], i)
	}
	for table, q := range s.queues {
		q.serial = c.pipe.Sinks[table].Info.Serial != ""
		for _, parent := range c.pipe.Plan(table).After {
			q.after = append(q.after, s.queues[parent])
		}
		if len(q.tasks) == 0 {
			s.add(table, func(context.Context) error { return nil })
		}
		for i, work := range q.tasks {
			q.tasks[i] = func(ctx context.Context) error {
				c.Monitor.Tables.Start(pipeline.ShortName(c.pipe.Routes[table].Source))
				return cmp.Or(work(ctx), c.checkErrorLimit(splitsOf[table]))
			}
		}
	}
	slices.SortStableFunc(s.open, func(a, b *queue) int { return cmp.Compare(c.pipe.Plan(b.target).Rows, c.pipe.Plan(a.target).Rows) })
}

func (c *Copier) checkErrorLimit(splits []int) error {
	var dirty int64
	for _, split := range splits {
		dirty += counters.Of(c.journal.Receipt(split).Snapshot.Snapshot).Dirty
	}
	if c.Job.ErrorLimit.PassedBy(dirty) {
		return coordinator.ErrErrorLimit
	}
	return nil
}

// independent reports whether the targets may be written in any order, and each without the others. On one channel
// they never are, since a job may rely on its order in ways that no catalog shows.
func (c *Copier) independent() bool {
	seen := map[string]bool{}
	for _, sink := range c.pipe.Sinks {
		name := bareName(pipeline.ShortName(sink.Target))
		if !sink.Info.Independent || seen[name] {
			return false
		}
		seen[name] = true
	}
	return len(c.pipe.Sinks) > 1 && c.busy() > 1
}

// bareName is the same for all the spellings of one table.
func bareName(table string) string {
	return strings.ToLower(strings.Trim(table[strings.LastIndexByte(table, '.')+1:], "`\""))
}

// concernsEveryTable reports whether the other tables must not go on after a failure in one. One that has been
// retried in vain may be a lock on that table, but a second suggests that the server is away.
func (c *Copier) concernsEveryTable(err error) bool {
	is := func(mark error) bool { return errors.Is(err, mark) }
	retriedInVain := func(route *pipeline.Route) bool { return errors.Is(route.Failure, connector.ErrTransient) }
	return slices.ContainsFunc([]error{connector.ErrFenced, ErrLost, panics.ErrPanic}, is) ||
		is(coordinator.ErrErrorLimit) && !c.Job.ChoosesTables() ||
		is(connector.ErrTransient) && slices.ContainsFunc(c.pipe.Routes, retriedInVain)
}

func (c *Copier) giveUp(q *queue, err error) {
	route := c.pipe.Routes[q.target]
	if orphaned, ok := errors.AsType[parentError](err); ok {
		err = fmt.Errorf("it refers to %s, which was not copied", pipeline.ShortName(c.pipe.Routes[orphaned.parent].Source))
	}
	route.Failure = err
	if c.Job.ChoosesTables() {
		err = fmt.Errorf("%s: %w", pipeline.ShortName(route.Source), err)
	}
	c.Log.Warn(fmt.Sprintf("%v; the other tables are still copied", err), logs.Table, route.Name())
}

// A run's channels share chunkBudget, within bounds past which a write's round trips, or its memory, outweigh the gain.
const (
	chunkBudget   = 4 << 20
	smallestChunk = 1 << 20
	largestChunk  = 2 << 20
	// countedChunk is the size at which a chunk ends although it lacks the rows asked for.
	countedChunk = 16 << 20
)

// busy returns how many attempts run at a time.
func (c *Copier) busy() int { return max(min(c.options.Channels, len(c.state.Splits)), 1) }

// settings lacks only Heartbeat.
func (c *Copier) settings(busy int) *attempt.Settings {
	settings := &attempt.Settings{
		Casts: c.Job.Casts, Strict: c.Strict, ErrorLimit: c.Job.ErrorLimit,
		ChunkBytes: min(max(chunkBudget/busy, smallestChunk), largestChunk), ChunkRows: c.options.CommitRows,
		Interval: progress.Interval, Throttle: attempt.NewThrottle(c.Job.RowsPerSecond, c.Job.BytesPerSecond, busy),
		SaveDirty: c.Monitor.SaveDirty, Commit: c.journal.Commit,
	}
	if c.options.CommitRows > 0 {
		settings.ChunkBytes = countedChunk
	}
	return settings
}

// holdSnapshots has the sources take theirs before any split is read.
func (c *Copier) holdSnapshots(ctx context.Context) error {
	channels := c.busy()
	if c.Distributed { // the workers have connections of their own
		channels = 1
	}
	for _, route := range c.pipe.Routes {
		counter, ok := route.Source.(connector.Snapshotter)
		if !ok {
			continue
		}
		if err := c.Retry.Do(ctx, func() error { return counter.Hold(ctx, channels) }); err != nil {
			return runenv.Blame("source", err)
		}
	}
	return nil
}

// countSource fails no run, since the source can still be asked when it confirms.
func (c *Copier) countSource(ctx context.Context, index int) {
	if counter, ok := c.pipe.Routes[index].Source.(connector.Snapshotter); ok {
		if err := counter.Count(ctx); err != nil {
			c.Log.Debug("counting the source: " + err.Error())
		}
	}
}

// splitLog returns the log for what concerns one split.
func (c *Copier) splitLog(index int) *slog.Logger {
	source := c.pipe.Routes[c.state.Splits[index].Source].Source
	return c.Log.With(logs.Table, source.Name(), logs.Split, index)
}
