package copier

import (
	"cmp"
	"context"
	"errors"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/panics"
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
	"panic":       panics.ErrPanic,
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
