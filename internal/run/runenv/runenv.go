// Package runenv has what all the parts of one run share.
package runenv

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/waybill-sync/waybill/internal/base/retry"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/run/progress"
)

// DefaultRetryFor is long enough for a server to restart.
const DefaultRetryFor = 30 * time.Second

// An Env is what all the parts of one run share.
type Env struct {
	Job     *job.Job
	Keys    *jobkey.Set
	Ledger  *ledger.Ledger
	Monitor *progress.Monitor
	Log     *slog.Logger
	Secrets *secret.Scrubber
	// Retry is for any step that is safe to repeat.
	Retry retry.Policy
	// Strict makes a row dirty if one of its values would be altered.
	Strict bool
	// Polling is set if the run is one of a polling job's, and Distributed if it is spread over workers.
	Polling, Distributed bool
}

// Options are what an Env is made with, besides its job.
type Options struct {
	Ledger  *ledger.Ledger
	Log     *slog.Logger
	Secrets *secret.Scrubber
	// RetryFor is how long a step that makes no progress is tried again.
	RetryFor time.Duration
	Strict   bool
}

// New returns that of a run with a new id.
func New(j *job.Job, keys *jobkey.Set, options Options) *Env {
	monitor := progress.NewMonitor(j, keys.Identity, options.Ledger, options.Log, options.Secrets)
	e := &Env{
		Job:     j,
		Keys:    keys,
		Ledger:  options.Ledger,
		Monitor: monitor,
		Log:     monitor.Log,
		Secrets: options.Secrets,
		Strict:  options.Strict,
	}
	if options.RetryFor > 0 {
		e.Retry = retry.Policy{
			Retryable:    retry.On(connector.ErrTransient, connector.ErrRolledBack),
			FirstPause:   100 * time.Millisecond,
			LongestPause: 4 * time.Second,
			For:          options.RetryFor,
			Tries:        3, // even for a step that is slow to fail
			Log:          e.Log,
		}
	}
	return e
}

// As returns that of the same job under another identity.
func (e *Env) As(id report.Identity, log *slog.Logger) *Env {
	options := Options{Ledger: e.Ledger, Log: log, Secrets: e.Secrets, RetryFor: e.Retry.For, Strict: e.Strict}
	return New(e.Job, jobkey.NewSet(e.Keys.Given, id), options)
}

// Scheduled reports whether the run is the one for a schedule time.
func (e *Env) Scheduled() bool { return e.Keys.Identity.ScheduleTime != "" && !e.Polling }

// Blame names the end at fault, unless the error points into the job file.
func Blame(end string, err error) error {
	if _, invalid := errors.AsType[*config.Error](err); invalid {
		return err
	}
	return fmt.Errorf("the %s: %w", end, err)
}
