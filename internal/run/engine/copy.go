package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

const heartbeatInterval = time.Second

// A run's channels share chunkBudget, within bounds past which a write's round trips, or its memory, outweigh the gain.
const (
	chunkBudget   = 12 << 20
	smallestChunk = 1 << 20
	largestChunk  = 4 << 20
	// countedChunk is the size at which a chunk ends although it lacks the rows asked for.
	countedChunk = 16 << 20
)

// busy returns how many attempts run at a time.
func (r *run) busy() int { return max(min(r.channels, len(r.state.Splits)), 1) }

// settings lacks only Heartbeat.
func (r *run) settings(busy int) *attempt.Settings {
	settings := &attempt.Settings{
		Casts: r.job.Casts, Strict: r.options.Strict, ErrorLimit: r.job.ErrorLimit,
		ChunkBytes: min(max(chunkBudget/busy, smallestChunk), largestChunk), ChunkRows: r.options.CommitRows,
		Interval: heartbeatInterval, Throttle: attempt.NewThrottle(r.job.RowsPerSecond, r.job.BytesPerSecond, busy),
		SaveDirty: r.saveDirty, Commit: r.journal.Commit,
	}
	if r.options.CommitRows > 0 {
		settings.ChunkBytes = countedChunk
	}
	return settings
}

// copy sees each unfinished split through, as many at a time as there are channels.
// It returns only once all attempts have ended, so the totals are then final.
func (r *run) copy(ctx context.Context) error {
	ctx, stop := panics.WithCancel(ctx)
	defer stop(nil)
	busy := r.busy()
	settings := r.settings(busy)
	settings.Heartbeat = func(beat coordinator.Heartbeat) {
		if err := r.monitor.heartbeat(beat); err != nil {
			stop(err)
		}
	}
	if err := r.monitor.failure(); err != nil { // as the receipts alone may pass the error limit
		return err
	}

	if !r.journal.Copied() {
		if err := r.holdSnapshots(ctx); err != nil {
			return err
		}
	}
	// A count is of use only if every split is read in its snapshot.
	counted := make([]bool, len(r.sources))
	for i, split := range r.state.Splits {
		counted[split.Source] = counted[split.Source] || r.journal.Receipt(i).Done
	}

	splits := panics.NewGroup()
	splits.SetLimit(busy)
	for i, split := range r.state.Splits {
		if !counted[split.Source] {
			counted[split.Source] = true
			splits.Go(func() error {
				defer panics.Cancel(ctx)
				r.countSource(ctx, split.Source)
				return nil
			})
		}
		splits.Go(func() error {
			defer panics.Cancel(ctx)
			err := ctx.Err()
			if from := r.journal.Receipt(i); err == nil && !from.Done {
				err = r.copySplit(ctx, settings, i, from)
			}
			if err != nil {
				stop(err) // only the first cause is kept; the others follow from it
			}
			return err
		})
	}
	_ = splits.Wait() // the cause has the error
	if busy > 1 && r.state.Splits[0].Lines && counters.Of(r.monitor.totals()).Duplicates > 0 {
		r.log.Warn("files were read on several channels, so if they repeat a key, which of its rows was kept is chance; " +
			"one channel keeps the first")
	}
	return context.Cause(ctx)
}

// copySplit starts a new attempt after each failure that may pass, from the last receipt
// that the target has. So it does not matter whether a commit that went unanswered happened.
func (r *run) copySplit(ctx context.Context, settings *attempt.Settings, index int, from journal.Receipt) error {
	split := r.state.Splits[index]
	route, work := r.routes[split.Source], attempt.Assignment{Split: split.Split, From: from}
	log := r.splitLog(index)
	p := &backoff{log: log}
	for {
		failure := r.attempt(ctx, settings, route, index, work)
		if failure == nil || route.Irrevocable && r.journal.Durable() {
			return failure
		}
		if r.journal.Receipt(index).Seq > work.From.Seq {
			*p = backoff{log: log}
		}
		err := failure
		overreached := errors.Is(failure, attempt.ErrOverreached)
		lost := errors.Is(failure, ErrLost) && ctx.Err() == nil
		if lost {
			p.losses++
			if p.losses > mostLosses {
				return fmt.Errorf("%s: %w, %d times in a row", split.Label, failure, mostLosses)
			}
			log.Warn(fmt.Sprintf("%s: %v, so it goes on from its last commit on another", split.Label, failure))
		}
		if overreached || lost {
			work.From, err = r.recoverSplit(ctx, index)
		}
		for err != nil {
			if err := r.waitToRetry(ctx, p, err); err != nil {
				return err
			}
			work.From, err = r.recoverSplit(ctx, index)
		}
		if !work.From.Resumable(split.Split) {
			return failure
		}
		undone := errors.Is(failure, connector.ErrRolledBack)
		work.Alone, work.Wary = undone && !overreached, work.Wary || undone
	}
}

// recoverSplit returns a split's last receipt once its failed attempt can add nothing, and drops the dirty rows past it.
func (r *run) recoverSplit(ctx context.Context, index int) (from journal.Receipt, err error) {
	if r.distributed {
		from, err = r.takeBack(ctx, index)
	} else {
		from, err = r.journal.Recover(ctx, index)
	}
	if err == nil && from.Resumable(r.state.Splits[index].Split) {
		_, err = r.ledger.KeepDirty(ctx, r.monitor.identity(), map[int]int{index: from.Seq})
	}
	return from, err
}

func (r *run) attempt(
	ctx context.Context, settings *attempt.Settings, route *attempt.Route, index int, work attempt.Assignment,
) (err error) {
	work.Tag, err = r.monitor.start(index, work.Split.Label, work.From.Snapshot.Snapshot)
	if err != nil {
		return err
	}
	work.Log = r.splitLog(index)
	work.Log.Debug(fmt.Sprintf("split %d, attempt %d: %s", index, work.Tag.Attempt, work.Split.Label))
	var final coordinator.Final
	if r.distributed {
		final = r.delegate(ctx, settings, work)
	} else {
		final = attempt.Run(ctx, settings, route, work)
	}
	if err := r.monitor.end(final, ctx.Err() != nil); final.Err == nil {
		return err
	}
	return final.Err
}
