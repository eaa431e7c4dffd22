package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/claim"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/position"
	"github.com/waybill-sync/waybill/internal/run/progress"
)

// A WorkerRun makes attempts for one leader of a run, any number at a time.
type WorkerRun struct {
	copier     *Copier
	parameters params.Set
}

// Join opens a pipeline as an order's leader has it. The WorkerRun closes it, and so does a failure.
// The attempts' contexts will have the parameters.
func Join(ctx context.Context, pipe *pipeline.Pipeline, order *Order, commitRows int, parameters params.Set) (*WorkerRun, error) {
	pipe.Distributed = true
	pipe.Monitor.Edit(func(d *report.Document) { d.RunID, d.Resumes = order.Tag.Run, order.Resumes })
	ctx = params.NewContext(ctx, parameters)
	records, err := joinJournal(ctx, pipe, order)
	if err == nil {
		err = joinPlan(ctx, pipe, records, order)
	}
	if err != nil {
		pipe.Close()
		return nil, lostIfLocal(err)
	}
	return &WorkerRun{New(pipe, records, Options{CommitRows: commitRows}), parameters}, nil
}

func joinJournal(ctx context.Context, pipe *pipeline.Pipeline, order *Order) (*journal.Journal, error) {
	if err := pipe.Ledger.CheckAttempt(ctx, pipe.Monitor.Identity(), order.Tag); err != nil {
		return nil, err
	}
	if err := pipe.Open(ctx); err != nil {
		return nil, err
	}
	if err := pipe.Check(ctx); err != nil {
		return nil, err
	}
	leaders := claim.New(pipe)
	if err := leaders.OpenJournal(ctx); err != nil {
		return nil, err
	}
	records := leaders.Journal
	if err := records.Join(ctx, order.Stores); err != nil {
		return nil, err
	}
	records.State = cmp.Or(order.Owner, records.State)
	if records.State == nil || records.State.Run != order.Tag.Run ||
		len(order.Snapshots) != len(pipe.Routes) && !pipe.Job.ChoosesTables() {
		return nil, errors.New("this worker does not find the run in its target; do all workers see the same servers and paths?")
	}
	return records, nil
}

func joinPlan(ctx context.Context, pipe *pipeline.Pipeline, records *journal.Journal, order *Order) error {
	state := records.State
	if state.BegunByFirstRelease() {
		if _, err := pipe.UseFirstConversions(ctx); err != nil {
			return err
		}
	}
	for i, route := range pipe.Routes {
		if source, ok := route.Source.(connector.Snapshotter); ok {
			if err := source.Join(ctx, order.Snapshots[min(i, len(order.Snapshots)-1)]); err != nil {
				return err
			}
		}
	}
	pipe.Follow(state.Tables)
	if err := pipe.OpenSinks(ctx, state.Run); err != nil {
		return err
	}
	if state.Shape != pipe.Shape() {
		return fmt.Errorf("%w: its columns or its target's are not those that were planned for", connector.ErrChanged)
	}
	if err := position.New(pipe).Restore(ctx, records); err != nil {
		return err
	}
	if err := pipe.Resume(ctx, state.Splits); err != nil {
		return err
	}
	return pipe.Build(state.Targets)
}

// Close ends its connections.
func (w *WorkerRun) Close() { w.copier.pipe.Close() }

// Attempt carries an order out. Once the leader has given an attempt up, that commits and stores nothing more.
func (w *WorkerRun) Attempt(ctx context.Context, order *Order, beat func(coordinator.Heartbeat)) *Outcome {
	c, index := w.copier, order.Tag.Split
	ctx, cancel := panics.WithCancel(params.NewContext(ctx, w.parameters))
	defer cancel(nil)
	run := c.Monitor.Identity()
	work := attempt.Assignment{
		Log:   c.splitLog(index),
		Split: c.state.Splits[index].Split,
		Tag:   order.Tag,
		Alone: order.Alone,
		Wary:  order.Wary,
		From:  *cmp.Or(order.From, new(journal.Receipt)),
	}
	err := c.Ledger.CheckAttempt(ctx, run, order.Tag)
	if err == nil && c.journal.Durable() {
		work.From, err = c.journal.Recover(ctx, index)
	}
	if err != nil {
		return new(Outcome).Fail(c.Secrets.Error(lostIfLocal(err)))
	}

	route := &c.pipe.Routes[c.state.Splits[index].Source].Route
	settings := c.settings(order.Busy)
	settings.Heartbeat = beat
	if settings.Throttle != nil {
		var stop func()
		settings.Throttle, stop = w.share(ctx, settings.Throttle, order)
		defer stop()
	}
	settings.SaveDirty = func(ctx context.Context, _, seq int, rows []report.DirtyRow) error {
		return c.Ledger.SaveDirtyOf(ctx, run, order.Tag, seq, c.Monitor.Scrubbed(rows))
	}
	settings.Commit = func(ctx context.Context, tx connector.Tx, after int, receipt *journal.Receipt) error {
		// The leader ends an attempt in the ledger before it ends its transaction, so none can commit after that.
		if err := c.Ledger.CheckAttempt(ctx, run, order.Tag); err != nil {
			return err
		}
		return c.journal.Commit(ctx, tx, after, receipt)
	}
	return w.outcomeOf(attempt.Run(ctx, settings, route, work), context.Cause(ctx))
}

// share gives an attempt its part of the job's rates, which grows once there are fewer splits left than channels.
func (w *WorkerRun) share(ctx context.Context, whole *attempt.Throttle, order *Order) (part *attempt.Throttle, stop func()) {
	part, reshare := whole.Share(order.Busy)
	ctx, stop = context.WithCancel(ctx)
	go func() {
		defer panics.Cancel(ctx)
		for ctx.Err() == nil {
			if d, err := w.copier.Ledger.Run(ctx, order.Tag.Run); err == nil && d.SplitsLeft > 0 {
				reshare(min(order.Busy, d.SplitsLeft))
			}
			time.Sleep(progress.Interval)
		}
	}()
	return part, stop
}

func (w *WorkerRun) outcomeOf(final coordinator.Final, stopped error) *Outcome {
	outcome, c := new(Outcome), w.copier
	var unsendable error
	outcome.Snapshot, unsendable = final.Snapshot.MarshalBinary()
	if receipt := c.journal.Receipt(final.Snapshot.Tag().Split); !c.journal.Durable() && receipt.Seq > 0 {
		outcome.Receipt = &receipt
	}
	switch {
	case errors.Is(stopped, panics.ErrPanic):
		return outcome.Fail(c.Secrets.Error(stopped))
	case final.Err != nil && stopped != nil:
		return outcome.Fail(ErrLost)
	case final.Err != nil || unsendable != nil:
		return outcome.Fail(c.Secrets.Error(lostIfLocal(cmp.Or(final.Err, unsendable))))
	}
	return outcome
}

// lostIfLocal lets another worker try, if the fault may be only this one's.
func lostIfLocal(err error) error {
	if errors.Is(err, ledger.ErrNoLeader) || errors.Is(err, ledger.ErrUnshared) {
		return fmt.Errorf("%w (%w)", ErrLost, err)
	}
	return err
}
