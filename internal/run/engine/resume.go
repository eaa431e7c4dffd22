package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/run/rerun"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

func (r *run) resume(ctx context.Context, choice rerun.Choice) error {
	err := r.adopt(ctx)
	if d := r.Monitor.Document(); r.state != nil {
		r.Log.Info(fmt.Sprintf("resuming the run %s from %s to %s, with %s written, because %s",
			d.RunID, d.Source, d.Target, humanize.Rows(d.NumWrites), choice.Why))
	}
	if others := r.pipe.TablesLeftOut(); others != nil && err == nil {
		r.Log.Warn("the run keeps to the tables that it began with, and leaves these for the next: " + strings.Join(others, ", "))
	}
	return err
}

// adopt makes the unfinished run this process's, under its own id.
func (r *run) adopt(ctx context.Context) error {
	owner := r.claim.Journal.State
	past, err := r.Ledger.Past(ctx, owner.Run)
	if err != nil {
		return err
	}
	pauses, err := r.pausesAfter(ctx, past, owner.Resumes)
	if err != nil {
		return err
	}
	owner.Resumes++
	owner.Failure = journal.Failure{}
	owner.Executor = r.Monitor.Identity().Workflow
	if err := r.Retry.Do(ctx, func() error { return r.claim.Journal.Save(ctx) }); err != nil {
		return runenv.Blame("target", err)
	}
	// Each process ends a run at most once, so without the ledger this outnumbers any earlier report.
	endings := owner.Resumes
	if past != nil && past.Run.Resumes == owner.Resumes-1 {
		endings = past.Run.Ending
	}
	r.own()
	r.Monitor.Edit(func(d *report.Document) {
		d.RunID = owner.Run
		d.StartedAt = owner.StartedAt
		d.ScheduleTime = owner.Identity.ScheduleTime
		d.Resumes = owner.Resumes
		d.ResumedAt = progress.Now()
		d.Pauses = pauses
		d.Ending = endings
	})
	return r.phases.Restore(ctx)
}

// pausesAfter adds the pause that ends now to a run's earlier ones, if the ledger knows of the run's last process.
func (r *run) pausesAfter(ctx context.Context, past *ledger.Past, resumes int) ([]report.Pause, error) {
	if past == nil {
		return nil, nil
	}
	if past.Run.Resumes != resumes {
		return past.Run.Pauses, nil
	}
	lastHeard, err := r.Ledger.LastHeard(ctx, past.Run.RunID)
	if err != nil {
		return nil, err
	}
	pause := report.Pause{From: lastHeard, To: progress.Now()}
	return report.LatestPauses(append(past.Run.Pauses, pause)), nil
}

// recall gives the result of a run that has finished, and does what its process had left to do.
func (r *run) recall(ctx context.Context, last *rerun.LastRun, choice rerun.Choice) (*Result, error) {
	ctx, d := context.WithoutCancel(ctx), last.Past.Run
	r.Log.Info(fmt.Sprintf("nothing is copied; this is the result of %s, because %s; --fresh makes a new run",
		last.Name(), choice.Why))
	if err := r.Ledger.Unclaim(ctx, d.IdempotencyKey()); err != nil {
		return nil, err
	}
	r.Monitor.Conclude(last.Past.Totals, func(shown *report.Document) { *shown = *d })
	r.runner.shown.Store(r.Monitor)
	r.report(ctx, d)
	if owner := r.claim.Journal.State; owner == nil || owner.Run == d.RunID {
		r.claim.Forget(ctx, d.RunID)
	}
	r.guard.Borrowed = r.guard.Borrowed && r.claim.Journal.State.Run == d.RunID
	return &Result{Document: d, Totals: last.Past.Totals}, nil
}
