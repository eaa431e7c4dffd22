package engine

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

func (r *run) isOurs(last *lastRun) bool {
	switch executor := r.monitor.identity().Workflow; {
	case executor == "":
		return false
	case r.journal.State != nil:
		return r.journal.State.Executor == executor && !r.borrowed
	default:
		return last.past != nil && last.past.Run.Workflow == executor
	}
}

// abandon ends the run that a lost leader left, with the counts of its receipts: it was cancelled
// meanwhile, or cannot go on unasked.
func (r *run) abandon(ctx context.Context, cancel context.CancelCauseFunc, last *lastRun, choice rerun.Choice) (*Result, error) {
	why, owner := r.options.Cancelled, r.journal.State
	switch {
	case !last.ours && r.journal.Durable():
		return nil, why
	case last.ours && choice.Action == rerun.Recall:
		return r.recall(ctx, last, choice)
	case owner != nil && (owner.Phase != journal.Prepared || owner.Shape == r.shape()):
		_ = r.adopt(ctx) // or it ends with what is known of it
	}
	if why != nil {
		cancel(why)
	} else {
		why = fmt.Errorf("the run lost its worker, and cannot go on by itself, as %s; the same command says what can be done",
			choice.Why)
	}
	return r.end(ctx, why)
}

// inherit makes a failure that of the run which a lost leader left, with the ledger's counts. It reports whether there
// is one.
func (r *run) inherit(ctx context.Context) bool {
	past, _ := r.ledger.LastOf(ctx, r.runner.keys.job) // the failure to record the run tells of any error
	if past == nil || past.Run.Workflow != r.monitor.identity().Workflow || past.Run.State != report.Running {
		return false
	}
	r.monitor.include(past.Totals)
	r.monitor.edit(func(d *report.Document) {
		left := past.Run
		d.RunID = left.RunID
		d.StartedAt = left.StartedAt
		d.Resumes = left.Resumes
		d.Ending = left.Ending
		d.NumSplits = left.NumSplits
		d.Channels = left.Channels
	})
	return true
}
