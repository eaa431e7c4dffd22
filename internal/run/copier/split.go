package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// mostLosses keeps a split that kills its workers from going through them all. A frozen worker may swallow a few attempts.
const mostLosses = 10

// copySplit starts a new attempt after each failure that may pass, from the last receipt
// that the target has. So it does not matter whether a commit that went unanswered happened.
func (c *Copier) copySplit(ctx context.Context, settings *attempt.Settings, index int, from journal.Receipt) error {
	split := c.state.Splits[index]
	route := &c.pipe.Routes[split.Source].Route
	work := attempt.Assignment{Split: split.Split, From: from}
	log := c.splitLog(index)
	policy := c.Retry
	policy.Log = log
	backoff, losses := policy.Start(), 0
	for {
		failure := c.attempt(ctx, settings, route, index, work)
		if failure == nil || route.Irrevocable && c.journal.Durable() {
			return failure
		}
		if c.journal.Receipt(index).Seq > work.From.Seq {
			backoff, losses = policy.Start(), 0
		}
		err := failure
		overreached := errors.Is(failure, attempt.ErrOverreached)
		lost := errors.Is(failure, ErrLost) && ctx.Err() == nil
		if lost {
			losses++
			if losses > mostLosses {
				return fmt.Errorf("%s: %w, %d times in a row", split.Label, failure, mostLosses)
			}
			log.Warn(fmt.Sprintf("%s: %v, so another worker continues it from its last commit", split.Label, failure))
		}
		if overreached || lost {
			work.From, err = c.recoverSplit(ctx, index)
		}
		for err != nil {
			if err := backoff.Wait(ctx, err); err != nil {
				return err
			}
			work.From, err = c.recoverSplit(ctx, index)
		}
		if !work.From.Resumable(split.Split) {
			return failure
		}
		undone := errors.Is(failure, connector.ErrRolledBack)
		work.Alone = undone && !overreached
		work.Wary = work.Wary || undone
	}
}

// recoverSplit returns a split's last receipt once its failed attempt can add nothing, and drops the dirty rows past it.
func (c *Copier) recoverSplit(ctx context.Context, index int) (from journal.Receipt, err error) {
	if c.Distributed {
		from, err = c.takeBack(ctx, index)
	} else {
		from, err = c.journal.Recover(ctx, index)
	}
	if err == nil && from.Resumable(c.state.Splits[index].Split) {
		_, err = c.Ledger.KeepDirty(ctx, c.Monitor.Identity(), map[int]int{index: from.Seq})
	}
	return from, err
}

func (c *Copier) attempt(
	ctx context.Context, settings *attempt.Settings, route *attempt.Route, index int, work attempt.Assignment,
) (err error) {
	work.Tag, err = c.Monitor.Start(index, work.Split.Label, work.From.Snapshot.Snapshot)
	if err != nil {
		return err
	}
	work.Log = c.splitLog(index)
	work.Log.Debug(fmt.Sprintf("split %d, attempt %d: %s", index, work.Tag.Attempt, work.Split.Label))
	var final coordinator.Final
	if c.Distributed {
		final = c.delegate(ctx, settings, work)
	} else {
		final = attempt.Run(ctx, settings, route, work)
	}
	return cmp.Or(final.Err, c.Monitor.End(final, ctx.Err() != nil))
}
