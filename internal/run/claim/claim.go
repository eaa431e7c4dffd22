// Package claim makes a job one process's, and finds the records that its last run left.
package claim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// TidyTimeout bounds what a run that is ending still asks of its target, which may be gone.
const TidyTimeout = 5 * time.Second

// A Claim is one process's hold on a job.
type Claim struct {
	*runenv.Env
	pipe *pipeline.Pipeline
	// Journal is nil until it has been opened.
	Journal *journal.Journal
	// Bystander is set if it only keeps the job's runs out, and will not go on with one.
	Bystander bool
	// unlock gives up the job's lease.
	unlock func()
}

// New returns one that has yet to be taken. It must be released.
func New(pipe *pipeline.Pipeline) *Claim { return &Claim{Env: pipe.Env, pipe: pipe, unlock: func() {}} }

// As returns a claim on the same job under another identity, with a pipeline of its own that has yet
// to be opened. It must be closed.
func (c *Claim) As(id report.Identity, log *slog.Logger) *Claim {
	return New(pipeline.New(c.Env.As(id, log), io.Discard))
}

// Pipeline returns the one whose targets keep the job's records.
func (c *Claim) Pipeline() *pipeline.Pipeline { return c.pipe }

// Close releases the claim, and closes its pipeline.
func (c *Claim) Close(ctx context.Context) {
	c.Release(ctx)
	c.pipe.Close()
}

// Take makes the job this process's, and loads what its last run left. lost is told if
// another process takes it over in turn.
func (c *Claim) Take(ctx context.Context, lost func(error)) error {
	if err := c.Retry.Do(ctx, func() error { return c.OpenJournal(ctx) }); err != nil {
		return err
	}
	return c.Retry.Do(ctx, func() error {
		unlock, err := c.Journal.Lock(ctx, lost)
		if err != nil {
			return err
		}
		err = c.Journal.Claim(ctx)
		if err == nil {
			err = c.claimOldKeys(ctx)
		}
		if err != nil {
			unlock()
			return err
		}
		c.unlock = unlock
		return nil
	})
}

// Release leaves no claim behind if there is no run to go with it.
func (c *Claim) Release(ctx context.Context) {
	if c.Journal != nil && c.Journal.Vacant() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), TidyTimeout)
		defer cancel()
		_ = c.Journal.Forget(ctx) // an empty claim means nothing
	}
	c.unlock()
}

// Forget is a run's last act, so that records which are left show that its end was never told.
func (c *Claim) Forget(ctx context.Context, run string) {
	limit := TidyTimeout
	if c.Job.Effects().Stages() { // a store takes a request for each receipt
		limit = time.Minute
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := c.Journal.Forget(bounded); err != nil {
		c.Log.Warn(fmt.Sprintf("the run's receipts stay in the target until the job's next run: %v",
			errors.Join(err, c.Ledger.Release(ctx, run))))
	}
}

// RunHook repeats a statement of preSql that a failure left in doubt, as no row has been copied yet.
func (c *Claim) RunHook(ctx context.Context, target int, marker connector.HookMarker, run func() error) error {
	tried := false
	return c.Retry.Do(ctx, func() error {
		if tried {
			if _, err := c.Journal.RecoverHook(ctx, target, marker); err != nil {
				return err
			}
		}
		tried = true
		return run()
	})
}
