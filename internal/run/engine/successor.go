package engine

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// abandon ends the run that a lost leader left, with the counts of its receipts: it was cancelled
// meanwhile, or cannot go on unasked.
func (r *run) abandon(
	ctx context.Context, cancel context.CancelCauseFunc, last *rerun.LastRun, choice rerun.Choice,
) (*Result, error) {
	why, owner := r.options.Cancelled, r.claim.Journal.State
	switch {
	case !last.Ours && r.claim.Journal.Durable():
		return nil, why
	case last.Ours && choice.Action == rerun.Recall:
		return r.recall(ctx, last, choice)
	case owner != nil && (owner.Phase != journal.Prepared || r.pipe.Sinks != nil && owner.Shape == r.pipe.Shape()):
		_ = r.adopt(ctx) // or it ends with what is known of it
	}
	if why != nil {
		cancel(why)
	} else {
		why = fmt.Errorf("the run lost its worker, and cannot continue by itself, as %s; "+
			"run the same command to see what can be done",
			choice.Why)
	}
	return r.end(ctx, why)
}

// inherit makes a failure that of the run which a lost leader left, with the ledger's counts. It reports whether there
// is one.
func (r *run) inherit(ctx context.Context) bool {
	past, _ := r.Ledger.LastOf(ctx, r.Keys.Job) // the failure to record the run tells of any error
	if past == nil || past.Run.Workflow != r.Monitor.Identity().Workflow || past.Run.State != report.Running {
		return false
	}
	r.Monitor.Include(past.Totals)
	r.Monitor.Edit(func(d *report.Document) {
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
