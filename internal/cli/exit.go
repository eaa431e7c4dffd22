package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// Exit codes are a contract with schedulers.
const (
	exitOK       = 0
	exitFailed   = 1
	exitUsage    = 2
	exitMismatch = 3
	exitSignal   = 128 // plus its number
)

// A statusError ends a command that has already said all there is to say.
type statusError int

func (s statusError) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A workError came from what a command does, not from how it was typed.
type workError struct{ error }

func (e workError) Unwrap() error { return e.error }

// A usageError is bad usage that shows only once a command is at work.
type usageError struct{ error }

func statusOf(verdict report.Verdict) error {
	switch {
	case verdict.Good():
		return nil
	case verdict == report.Mismatch:
		return statusError(exitMismatch)
	}
	return statusError(exitFailed)
}

func exitCode(ctx context.Context, err error) int {
	status, hasStatus := errors.AsType[statusError](err)
	stopped, signalled := errors.AsType[signalError](context.Cause(ctx))
	_, atWork := errors.AsType[workError](err)
	_, misused := errors.AsType[usageError](err)
	_, invalid := errors.AsType[*config.Error](err)
	_, question := errors.AsType[*rerun.QuestionError](err)
	switch {
	case err == nil:
		return exitOK
	case hasStatus && status != exitFailed:
		return int(status)
	case signalled:
		return exitSignal + int(stopped.signal)
	case !atWork || misused || invalid || question || errors.Is(err, board.ErrNotAcknowledged) ||
		errors.Is(err, ledger.ErrNoRun) || errors.Is(err, ledger.ErrAddress):
		return exitUsage
	}
	return exitFailed
}

type signalError struct{ signal syscall.Signal }

var signalNames = map[syscall.Signal]string{
	syscall.SIGINT: "SIGINT", syscall.SIGTERM: "SIGTERM", syscall.SIGHUP: "SIGHUP", syscall.SIGQUIT: "SIGQUIT",
}

func (e signalError) Error() string { return "cancelled by " + signalNames[e.signal] }

// cancelOnSignal lets the first signal end a run in good order, and a second
// end the process at once.
func cancelOnSignal(log *slog.Logger) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for s := range signalNames {
		if s != syscall.SIGHUP || !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	// A closed pipe, as after `| head`, must fail a write rather than kill an unrecorded run.
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		select {
		case received := <-signals:
			// timeout(1) signals both the process and its group, which is not asking twice.
			time.AfterFunc(time.Second, func() { signal.Stop(signals) })
			number, _ := received.(syscall.Signal)
			cancel(signalError{number})
			log.Warn("stopping; a second signal ends the process at once")
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		if ctx.Err() == nil {
			signal.Stop(signals)
		}
		cancel(nil)
	}
}
