package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// An Executor has a run's attempts made by other processes, each with a [WorkerRun]. The process that
// has the job leads: it plans, decides on retries, verifies and reports, as in any run.
type Executor interface {
	// Name is the same for each process that leads the same work in turn.
	Name() string
	// Attempt returns once the order has an outcome, which it seeks even if ctx ends. It fails
	// with [ErrLost] if none will come.
	Attempt(ctx context.Context, order *Order, beat func(coordinator.Heartbeat)) (*Outcome, error)
}

var (
	// ErrLost means that an attempt's process has died, frozen or been stopped.
	ErrLost = errors.New("the attempt's worker was lost or stopped")
	// ErrHandedOver is a cause for a context's end that leaves the run, unreported, for another process to go on with.
	ErrHandedOver = errors.New("the run is left to another worker")
)

// An Order is all that another process needs for one attempt, besides the job.
type Order struct {
	Tag accumulator.Tag `json:"tag"`
	// Resumes tells the run's leaders apart.
	Resumes int  `json:"resumes"`
	Alone   bool `json:"alone,omitempty"`
	Wary    bool `json:"wary,omitempty"`
	// Busy is how many attempts share the job's memory.
	Busy int `json:"busy"`
	// Stores and Snapshots have what each target's state store and each source share.
	Stores    []string `json:"books"`
	Snapshots []string `json:"snapshots"`
	// Owner and From are given if the target keeps no records.
	Owner *journal.RunState `json:"owner,omitempty"`
	From  *journal.Receipt  `json:"from,omitempty"`
}

// An Outcome is an attempt's last state change.
type Outcome struct {
	// Snapshot is nil if it never began.
	Snapshot []byte `json:"snapshot,omitempty"`
	// Receipt is given if the target keeps no records.
	Receipt *journal.Receipt `json:"receipt,omitempty"`
	Error   string           `json:"error,omitempty"`
	// Marks name the errors that it wraps.
	Marks []string `json:"marks,omitempty"`
}

// marks are the errors that the leader decides by.
var marks = map[string]error{
	"transient":   connector.ErrTransient,
	"undone":      connector.ErrRolledBack,
	"overreached": attempt.ErrOverreached,
	"fenced":      connector.ErrFenced,
	"changed":     connector.ErrChanged,
	"error limit": coordinator.ErrErrorLimit,
	"lost":        ErrLost,
}

// Fail gives the outcome an error, whose text must have no password.
func (o *Outcome) Fail(err error) *Outcome {
	o.Error = err.Error()
	for name, mark := range marks {
		if errors.Is(err, mark) {
			o.Marks = append(o.Marks, name)
		}
	}
	return o
}

type remoteError struct{ *Outcome }

func (e remoteError) Error() string { return e.Outcome.Error }

func (e remoteError) Unwrap() (wrapped []error) {
	for _, name := range e.Marks {
		wrapped = append(wrapped, cmp.Or(marks[name], errors.ErrUnsupported))
	}
	return wrapped
}

// delegate is [attempt.Run] in another process.
func (r *run) delegate(ctx context.Context, settings *attempt.Settings, work attempt.Assignment) coordinator.Final {
	var from accumulator.Registry
	_ = from.Merge(work.From.Snapshot.Snapshot) // the registry is empty
	final := coordinator.Final{Snapshot: from.Snapshot(work.Tag)}
	outcome, err := r.options.Executor.Attempt(ctx, r.orderFor(work), settings.Heartbeat)
	final.Err = err
	if err != nil {
		return r.recount(ctx, final)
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
		r.journal.Note(outcome.Receipt)
	}
	if final.Err != nil {
		_, _ = r.lastReceipt(ctx, work.Tag.Split) // only to tell whether it came any further
		return final
	}
	// The target has the last word, also if a frozen attempt has woken.
	final.Err = r.withRetries(context.WithoutCancel(ctx), func() error {
		receipt, err := r.lastReceipt(ctx, work.Tag.Split)
		if err == nil && !receipt.Done {
			err = fmt.Errorf("%w: an earlier attempt's receipt has taken the place of its own", ErrLost)
		}
		return err
	})
	return final
}

// takeBack first ends a failed attempt in the ledger, which is what stops one that is only frozen.
func (r *run) takeBack(ctx context.Context, split int) (journal.Receipt, error) {
	err := r.saveLive(ctx)
	if source, ok := r.sources[r.state.Splits[split].Source].(connector.Snapshotter); ok && err == nil {
		err = source.Renew(ctx)
	}
	if err != nil {
		return journal.Receipt{}, err
	}
	return r.journal.TakeBack(ctx, split)
}

func (r *run) lastReceipt(ctx context.Context, split int) (journal.Receipt, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), DefaultRetryFor)
	defer cancel()
	return r.journal.Reread(ctx, split)
}

// recount gives an attempt that was lost the counts of its last commit, if the target can be asked.
func (r *run) recount(ctx context.Context, final coordinator.Final) coordinator.Final {
	tag := final.Snapshot.Tag()
	var committed accumulator.Registry
	if receipt, err := r.lastReceipt(ctx, tag.Split); err == nil && committed.Merge(receipt.Snapshot.Snapshot) == nil {
		final.Snapshot = committed.Snapshot(tag)
	}
	return final
}

func (r *run) orderFor(work attempt.Assignment) *Order {
	order := &Order{
		Tag:     work.Tag,
		Resumes: r.state.Resumes,
		Alone:   work.Alone,
		Wary:    work.Wary,
		Busy:    r.busy(),
		Stores:  r.journal.Share(),
	}
	for _, source := range r.sources {
		var snapshot string
		if sharer, ok := source.(connector.Snapshotter); ok {
			snapshot = sharer.Share()
		}
		order.Snapshots = append(order.Snapshots, snapshot)
	}
	if !r.journal.Durable() {
		order.Owner = r.state
		if work.From.Seq > 0 {
			order.From = &work.From
		}
	}
	return order
}
