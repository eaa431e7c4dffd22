// Package panics turns a panic into an error, so that a bug fails one run, which is then recorded and reported,
// instead of ending a process that may have other runs.
//
// Code that returns an error runs under [Catch] or in a [Group]. A goroutine that returns nothing defers [Cancel].
package panics

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
)

// ErrPanic is wrapped by each error that was a panic.
var ErrPanic = errors.New("waybill met an internal error")

// Catch returns the error of call, or its panic as an error.
func Catch(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = newError(value)
		}
	}()
	return call()
}

type cancelKey struct{}

// WithCancel is like [context.WithCancelCause], and [Cancel] can also end the context.
func WithCancel(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	return context.WithValue(ctx, cancelKey{}, cancel), cancel
}

// Cancel must be deferred. It ends a panic, and makes it the cause of the nearest context from [WithCancel],
// even through [context.WithoutCancel]. If there is no such context, the panic goes on.
func Cancel(ctx context.Context) {
	cancel, ok := ctx.Value(cancelKey{}).(context.CancelCauseFunc)
	if !ok {
		return
	}
	if value := recover(); value != nil {
		cancel(newError(value))
	}
}

// newError does not wrap a value that is an error, which could be taken for a failure that may pass.
func newError(value any) error {
	return fmt.Errorf("%w, which is a bug that you should report: panic: %v, in %s", ErrPanic, value, innermostCalls())
}

// innermostCalls says where the panic in progress began. It is one line, to fit in a ledger and an alert.
func innermostCalls() string {
	const most = 5
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	var calls []string
	pastPanic := false
	for more := true; more && len(calls) < most; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if pastPanic && !strings.HasPrefix(frame.Function, "runtime.") {
			calls = append(calls, fmt.Sprintf("%s (%s:%d)", path.Base(frame.Function), path.Base(frame.File), frame.Line))
		}
		pastPanic = pastPanic || frame.Function == "runtime.gopanic"
	}
	return strings.Join(calls, ", called by ")
}
