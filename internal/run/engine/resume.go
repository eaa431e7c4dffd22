package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

func (r *run) resume(ctx context.Context, choice rerun.Choice) error {
	err := r.adopt(ctx)
	if d := r.monitor.document(); r.state != nil {
		r.log.Info(fmt.Sprintf("resuming the run %s from %s to %s, with %d rows written, because %s",
			d.RunID, d.Source, d.Target, d.NumWrites, choice.Why))
	}
	return err
}

// adopt makes the unfinished run this process's, under its own id.
func (r *run) adopt(ctx context.Context) error {
	owner := r.journal.State
	past, err := r.ledger.Past(ctx, owner.Run)
	if err != nil {
		return err
	}
	owner.Resumes++
	owner.Failure = journal.Failure{}
	owner.Executor = r.monitor.identity().Workflow
	if err := r.withRetries(ctx, func() error { return r.journal.Save(ctx) }); err != nil {
		return blame("target", err)
	}
	// Each process ends a run at most once, so without the ledger this outnumbers any earlier report.
	endings := owner.Resumes
	if past != nil && past.Run.Resumes == owner.Resumes-1 {
		endings = past.Run.Ending
	}
	r.state = owner
	r.nameColumns()
	r.monitor.edit(func(d *report.Document) {
		d.RunID = owner.Run
		d.StartedAt = owner.StartedAt
		d.ScheduleTime = owner.Identity.ScheduleTime
		d.Resumes = owner.Resumes
		d.Ending = endings
	})
	switch {
	case owner.Phase == journal.Prepared:
		err = r.layOut()
		if err == nil {
			err = r.restoreSplits(ctx)
		}
	case owner.Phase > journal.Prepared:
		err = r.restoreJudged(ctx)
	}
	return err
}

// restoreJudged is for a run that has only its last step left.
func (r *run) restoreJudged(ctx context.Context) error {
	r.monitor.include(r.state.Judgement.Totals.Snapshot)
	r.monitor.edit(func(d *report.Document) {
		d.NumSplits = len(r.state.Splits)
		d.Channels = r.job.Channels
	})
	r.showWindows()
	attempts, err := r.ledger.Attempts(ctx, r.monitor.identity())
	r.monitor.restoreHistory(r.closeAttempts(attempts))
	if err != nil || !r.job.Effects().Stages() {
		return err
	}
	return r.openSites(ctx, r.state.Run) // files are named by their run
}

// restoreSplits gives the coordinator the receipts, and drops the dirty rows that they do not cover.
func (r *run) restoreSplits(ctx context.Context) error {
	stored, err := r.ledger.Attempts(ctx, r.monitor.identity())
	if err != nil {
		return err
	}
	attempts, made, committed := r.closeAttempts(stored), make([]int, len(r.state.Splits)), map[int]int{}
	for _, a := range attempts {
		made[a.Split] = max(made[a.Split], a.Attempt)
	}
	r.doneEarlier = map[int]bool{}
	for split := range r.state.Splits {
		receipt := r.journal.Receipt(split)
		committed[split] = receipt.Seq
		r.doneEarlier[split] = receipt.Done
		if made[split] > 0 {
			r.monitor.restore(split, made[split], receipt.Snapshot.Snapshot, receipt.Done)
		}
	}
	r.monitor.restoreHistory(attempts)
	kept, err := r.ledger.KeepDirty(ctx, r.monitor.identity(), committed)
	if dirty := counters.Of(r.monitor.totals()).Dirty; err == nil && kept < dirty {
		r.log.Warn(fmt.Sprintf("%d of the run's dirty rows are counted, but were kept in another ledger", dirty-kept))
	}
	return err
}

// closeAttempts ends the attempts of earlier processes as the receipts show them, which
// may be ahead of the ledger.
func (r *run) closeAttempts(stored []report.Attempt) (attempts []report.Attempt) {
	signed := map[int]report.Attempt{}
	for _, a := range stored {
		if a.State == report.Running {
			a.State, a.Error, a.EndedAt = report.Failed, "lost with its process", now()
		}
		if a.Attempt == r.journal.Receipt(a.Split).Attempt {
			signed[a.Split] = a
		} else if a.Split < len(r.state.Splits) {
			attempts = append(attempts, a)
		}
	}
	for split, planned := range r.state.Splits {
		receipt := r.journal.Receipt(split)
		if receipt.Seq == 0 {
			continue
		}
		a, known := signed[split]
		if !known {
			a = report.Attempt{
				Split:   split,
				Attempt: receipt.Attempt,
				Label:   r.secrets.Scrub(planned.Label),
				Error:   "lost with its process",
			}
		}
		a.State, a.StartedAt, a.EndedAt = cmp.Or(a.State, report.Failed), cmp.Or(a.StartedAt, r.state.StartedAt), cmp.Or(a.EndedAt, now())
		a.Totals = report.TotalsOf(receipt.Snapshot.Snapshot, r.secrets)
		if receipt.Done {
			a.State, a.Error = report.Finished, ""
		}
		attempts = append(attempts, a)
	}
	return attempts
}

// recall gives the result of a run that has finished, and does what its process had left to do.
func (r *run) recall(ctx context.Context, last *lastRun, choice rerun.Choice) (*Result, error) {
	ctx, d := context.WithoutCancel(ctx), last.past.Run
	r.log.Info(fmt.Sprintf("copying nothing, and giving the result of %s, because %s; --fresh makes a new run",
		last.name(), choice.Why))
	if err := r.ledger.Unclaim(ctx, d.IdempotencyKey()); err != nil {
		return nil, err
	}
	r.monitor.conclude(last.past.Totals, func(shown *report.Document) { *shown = *d })
	r.runner.shown.Store(r.monitor)
	r.report(ctx, d)
	if owner := r.journal.State; owner == nil || owner.Run == d.RunID {
		r.forget(ctx, d.RunID)
	}
	r.borrowed = r.borrowed && r.journal.State.Run == d.RunID
	return &Result{Document: d, Totals: last.past.Totals}, nil
}
