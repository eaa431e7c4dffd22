package copier

import (
	"cmp"
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// delegate is [attempt.Run] in another process.
func (c *Copier) delegate(ctx context.Context, settings *attempt.Settings, work attempt.Assignment) coordinator.Final {
	var from accumulator.Registry
	_ = from.Merge(work.From.Snapshot.Snapshot) // the registry is empty
	final := coordinator.Final{Snapshot: from.Snapshot(work.Tag)}
	outcome, err := c.options.Executor.Attempt(ctx, c.orderFor(work), settings.Heartbeat)
	final.Err = err
	if err != nil {
		return c.recount(ctx, final)
	}
	if outcome.Error != "" {
		final.Err = remoteError{outcome}
	}
	if outcome.Snapshot != nil {
		reported, err := accumulator.DecodeSnapshot(outcome.Snapshot)
		final.Err = cmp.Or(final.Err, err)
		if err == nil {
			final.Snapshot = reported
		}
	}
	if outcome.Receipt != nil {
		c.journal.Note(outcome.Receipt)
	}
	if final.Err != nil {
		_, _ = c.lastReceipt(ctx, work.Tag.Split) // only to tell whether it came any further
		return final
	}
	// The target has the last word, also if a frozen attempt has woken.
	final.Err = c.Retry.Do(context.WithoutCancel(ctx), func() error {
		receipt, err := c.lastReceipt(ctx, work.Tag.Split)
		if err == nil && !receipt.Done {
			err = fmt.Errorf("%w: an earlier attempt's receipt has taken the place of its own", ErrLost)
		}
		return err
	})
	return final
}

// takeBack first ends a failed attempt in the ledger, which is what stops one that is only frozen.
func (c *Copier) takeBack(ctx context.Context, split int) (journal.Receipt, error) {
	err := c.Monitor.SaveLive(ctx)
	if source, ok := c.pipe.Routes[c.state.Splits[split].Source].Source.(connector.Snapshotter); ok && err == nil {
		err = source.Renew(ctx)
	}
	if err != nil {
		return journal.Receipt{}, err
	}
	return c.journal.TakeBack(ctx, split)
}

func (c *Copier) lastReceipt(ctx context.Context, split int) (journal.Receipt, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), runenv.DefaultRetryFor)
	defer cancel()
	return c.journal.Reread(ctx, split)
}

// recount gives an attempt that was lost the counts of its last commit, if the target can be asked.
func (c *Copier) recount(ctx context.Context, final coordinator.Final) coordinator.Final {
	tag := final.Snapshot.Tag()
	var committed accumulator.Registry
	if receipt, err := c.lastReceipt(ctx, tag.Split); err == nil && committed.Merge(receipt.Snapshot.Snapshot) == nil {
		final.Snapshot = committed.Snapshot(tag)
	}
	return final
}

func (c *Copier) orderFor(work attempt.Assignment) *Order {
	order := &Order{
		Tag:     work.Tag,
		Resumes: c.state.Resumes,
		Alone:   work.Alone,
		Wary:    work.Wary,
		Busy:    c.busy(),
		Stores:  c.journal.Share(),
	}
	for _, route := range c.pipe.Routes {
		var snapshot string
		if sharer, ok := route.Source.(connector.Snapshotter); ok {
			snapshot = sharer.Share()
		}
		order.Snapshots = append(order.Snapshots, snapshot)
		if c.Job.ChoosesTables() { // which all share it
			break
		}
	}
	if !c.journal.Durable() {
		order.Owner = c.state
		if work.From.Seq > 0 {
			order.From = &work.From
		}
	}
	return order
}
