// Package function is what a row function sees: the row, and the task it runs in.
//
// A function that is given to [github.com/waybill-sync/waybill.Register] can be named
// as a transformer in a job file. Each attempt at a split makes one of its own, and
// calls it from one goroutine, so it needs no locks.
package function

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/run/transform"
)

// A Function changes, drops or rejects rows, one at a time. An error from any method,
// other than those that Process describes, fails the attempt. So does a panic.
type Function interface {
	// Open comes before the first row. ctx ends when the attempt does, and a run cannot
	// be cancelled while a method that ignores it blocks.
	//
	// Before a run touches its target, and in `waybill check`, one function is opened
	// and closed with no rows, as a trial. What that adds to accumulators is discarded.
	Open(ctx context.Context, task *Task) error
	// Process returns nil to pass the row on, with any changes; [ErrDrop] to filter
	// it out; or the result of [Reject] to make it dirty. It must not keep the row.
	Process(row *Row) error
	// Close follows every Open that succeeded, whether or not the attempt did.
	// What it adds to an accumulator still counts.
	Close() error
}

// ErrDrop filters the row out if Process returns it. It counts in numFiltered.
var ErrDrop = transform.ErrDrop

// Reject returns an error that, returned by Process, makes the row dirty. The row is
// kept with the reason, which is formatted as by [fmt.Errorf].
func Reject(format string, args ...any) error {
	return &transform.RejectionError{Err: fmt.Errorf(format, args...)}
}
