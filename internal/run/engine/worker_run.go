package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// A WorkerRun makes attempts for one leader of a run, any number at a time.
type WorkerRun struct{ run *run }

// Join opens the job's ends as an order's leader has them.
func (s *Runner) Join(ctx context.Context, l *ledger.Ledger, order *Order) (*WorkerRun, error) {
	r := s.newRun(s.job, s.options, l)
	r.distributed = true
	r.monitor.edit(func(d *report.Document) { d.RunID, d.Resumes = order.Tag.Run, order.Resumes })
	if err := r.join(s.withParameters(ctx), order); err != nil {
		r.close()
		return nil, lostIfAstray(err)
	}
	return &WorkerRun{r}, nil
}

func (s *Runner) withParameters(ctx context.Context) context.Context {
	return params.NewContext(ctx, s.options.Parameters.With(s.identity))
}

func (r *run) join(ctx context.Context, order *Order) (err error) {
	if err := r.ledger.CheckAttempt(ctx, r.monitor.identity(), order.Tag); err != nil {
		return err
	}
	if err := r.open(ctx, r.options.Stdout); err != nil {
		return err
	}
	if err := r.openJournal(ctx); err != nil {
		return err
	}
	if err := r.journal.Join(ctx, order.Stores); err != nil {
		return err
	}
	r.state = cmp.Or(order.Owner, r.journal.State)
	r.journal.State = r.state
	if r.state == nil || r.state.Run != order.Tag.Run || len(order.Snapshots) != len(r.sources) {
		return errors.New("this worker does not find the run in its target; do all workers see the same servers and paths?")
	}
	if begunByFirstRelease(r.state) {
		if _, err := r.useFirstConversions(ctx); err != nil {
			return err
		}
	}
	for i, source := range r.sources {
		if sharer, ok := source.(connector.Snapshotter); ok {
			if err := sharer.Join(ctx, order.Snapshots[i]); err != nil {
				return err
			}
		}
	}
	if err := r.openSites(ctx, r.state.Run); err != nil {
		return err
	}
	if r.state.Shape != r.shape() {
		return fmt.Errorf("%w: its columns or its target's are not those that were planned for", connector.ErrChanged)
	}
	if err := r.restoreSources(ctx, r.state); err != nil {
		return err
	}
	return r.layLegs()
}

// Close ends the hand's connections.
func (h *WorkerRun) Close() { h.run.close() }

// Attempt carries an order out. Once the leader has given an attempt up, that commits and stores nothing more.
func (h *WorkerRun) Attempt(ctx context.Context, order *Order, beat func(coordinator.Heartbeat)) *Outcome {
	r, index := h.run, order.Tag.Split
	ctx, cancel := panics.WithCancel(r.runner.withParameters(ctx))
	defer cancel(nil)
	run := r.monitor.identity()
	work := attempt.Assignment{
		Log:   r.splitLog(index),
		Split: r.state.Splits[index].Split,
		Tag:   order.Tag,
		Alone: order.Alone,
		Wary:  order.Wary,
		From:  *cmp.Or(order.From, new(journal.Receipt)),
	}
	err := r.ledger.CheckAttempt(ctx, run, order.Tag)
	if err == nil && r.journal.Durable() {
		work.From, err = r.journal.Recover(ctx, index)
	}
	if err != nil {
		return new(Outcome).Fail(r.secrets.Error(lostIfAstray(err)))
	}

	route, settings := r.routes[r.state.Splits[index].Source], r.settings(order.Busy)
	settings.Heartbeat = beat
	if settings.Throttle != nil {
		var stop func()
		settings.Throttle, stop = h.share(ctx, settings.Throttle, order)
		defer stop()
	}
	settings.SaveDirty = func(ctx context.Context, _, seq int, rows []report.DirtyRow) error {
		return r.ledger.SaveDirtyOf(ctx, run, order.Tag, seq, r.scrubbed(rows))
	}
	settings.Commit = func(ctx context.Context, tx connector.Tx, after int, receipt *journal.Receipt) error {
		// The leader ends an attempt in the ledger before it ends its transaction, so none can commit after that.
		if err := r.ledger.CheckAttempt(ctx, run, order.Tag); err != nil {
			return err
		}
		return r.journal.Commit(ctx, tx, after, receipt)
	}
	return h.outcomeOf(attempt.Run(ctx, settings, route, work), context.Cause(ctx))
}

// share gives an attempt its part of the job's rates, which grows once there are fewer splits left than channels.
func (h *WorkerRun) share(ctx context.Context, whole *attempt.Throttle, order *Order) (part *attempt.Throttle, stop func()) {
	part, reshare := whole.Share(order.Busy)
	ctx, stop = context.WithCancel(ctx)
	go func() {
		defer panics.Cancel(ctx)
		for ctx.Err() == nil {
			if d, err := h.run.ledger.Run(ctx, order.Tag.Run); err == nil && d.SplitsLeft > 0 {
				reshare(min(order.Busy, d.SplitsLeft))
			}
			time.Sleep(heartbeatInterval)
		}
	}()
	return part, stop
}

func (h *WorkerRun) outcomeOf(final coordinator.Final, stopped error) *Outcome {
	outcome, r := new(Outcome), h.run
	var unsendable error
	outcome.Snapshot, unsendable = final.Snapshot.MarshalBinary()
	if receipt := r.journal.Receipt(final.Snapshot.Tag().Split); !r.journal.Durable() && receipt.Seq > 0 {
		outcome.Receipt = &receipt
	}
	switch {
	case errors.Is(stopped, panics.ErrPanic):
		return outcome.Fail(r.secrets.Error(stopped))
	case final.Err != nil && stopped != nil:
		return outcome.Fail(ErrLost)
	case final.Err != nil || unsendable != nil:
		return outcome.Fail(r.secrets.Error(lostIfAstray(cmp.Or(final.Err, unsendable))))
	}
	return outcome
}

// lostIfAstray lets another worker try, if the fault may be only this one's.
func lostIfAstray(err error) error {
	if errors.Is(err, ledger.ErrNoLeader) || errors.Is(err, ledger.ErrUnshared) {
		return fmt.Errorf("%w (%w)", ErrLost, err)
	}
	return err
}

// A sharedSpool keeps a run's spool in the ledger, where each of its processes can reach it.
type sharedSpool struct {
	ledger *ledger.Ledger
	run    func() *report.Document
}

func (s sharedSpool) Put(split, attempt int, at int64, data []byte) error {
	return s.ledger.SaveSpool(context.Background(), s.run(), accumulator.Tag{Split: split, Attempt: attempt}, at, data)
}

func (s sharedSpool) Get(run string, split int, at int64) ([]byte, error) {
	return s.ledger.SpoolAt(context.Background(), run, split, at)
}
