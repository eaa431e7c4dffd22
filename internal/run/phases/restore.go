package phases

import (
	"cmp"
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// Restore brings back the plan, the counts and the attempts of a run that another process left.
func (r *Run) Restore(ctx context.Context) error {
	r.nameColumns()
	if r.state.Phase >= journal.Prepared {
		r.pipe.Follow(r.state.Tables)
		r.showOmissions(nil)
	}
	switch {
	case r.state.Phase < journal.Prepared:
		return nil
	case r.state.Phase > journal.Prepared:
		return r.restoreJudged(ctx)
	}
	if err := r.build(); err != nil {
		return err
	}
	return r.restoreSplits(ctx)
}

// nameColumns goes by the run's own record if its target is not open, as when postSql has renamed it.
func (r *Run) nameColumns() {
	if r.pipe.Sinks != nil {
		r.pipe.NameColumns()
		return
	}
	var names []string
	if len(r.state.Targets) > 0 {
		for _, column := range r.state.Targets[0].Columns {
			names = append(names, column.Name)
		}
	}
	r.Monitor.Edit(func(d *report.Document) { d.Columns = names })
}

// restoreJudged is for a run that has only its last step left.
func (r *Run) restoreJudged(ctx context.Context) error {
	r.Monitor.Include(r.state.Judgement.Totals.Snapshot)
	r.Monitor.Edit(func(d *report.Document) {
		d.NumSplits = len(r.state.Splits)
		d.Channels = r.Job.Channels
	})
	r.positions.Show(r.state)
	attempts, err := r.earlierAttempts(ctx)
	r.Monitor.RestoreHistory(attempts)
	if err != nil || !r.Job.Effects().Stages() {
		return err
	}
	return r.pipe.OpenSinks(ctx, r.state.Run) // files are named by their run
}

// restoreSplits gives the coordinator the receipts, and drops the dirty rows that they do not cover.
func (r *Run) restoreSplits(ctx context.Context) error {
	attempts, err := r.earlierAttempts(ctx)
	if err != nil {
		return err
	}
	made := make([]int, len(r.state.Splits))
	for _, a := range attempts {
		made[a.Split] = max(made[a.Split], a.Attempt)
	}
	committed := map[int]int{}
	for split := range r.state.Splits {
		receipt := r.journal.Receipt(split)
		committed[split] = receipt.Seq
		if made[split] > 0 {
			r.Monitor.Restore(split, made[split], receipt.Snapshot.Snapshot, receipt.Done)
		}
	}
	r.Monitor.RestoreHistory(attempts)
	kept, err := r.Ledger.KeepDirty(ctx, r.Monitor.Identity(), committed)
	if dirty := counters.Of(r.Monitor.Totals()).Dirty; err == nil && kept < dirty {
		r.Log.Warn(fmt.Sprintf("%d of the run's dirty rows are counted, but were kept in another ledger", dirty-kept))
	}
	return err
}

// earlierAttempts ends the attempts of earlier processes as the receipts show them, which may be ahead of the ledger.
// Those that were running end when their process was last heard from.
func (r *Run) earlierAttempts(ctx context.Context) (attempts []report.Attempt, _ error) {
	stored, err := r.Ledger.Attempts(ctx, r.Monitor.Identity())
	if err != nil {
		return nil, err
	}
	lastHeard, err := r.Ledger.LastHeard(ctx, r.state.Run)
	if err != nil {
		return nil, err
	}
	lastHeard = cmp.Or(lastHeard, r.state.StartedAt) // the run began on another ledger

	signed := map[int]report.Attempt{}
	for _, a := range stored {
		if a.Split >= len(r.state.Splits) {
			continue
		}
		if a.State == report.Running {
			a.Lose(lastHeard)
		}
		receipt := r.journal.Receipt(a.Split)
		if a.Attempt == receipt.Attempt {
			signed[a.Split] = a
			continue
		}
		if a.Lost() && a.Attempt > receipt.Attempt { // it committed nothing, whatever its last heartbeat said
			a.Totals = report.TotalsOf(receipt.Snapshot.Snapshot, r.Secrets)
		}
		attempts = append(attempts, a)
	}
	for split, planned := range r.state.Splits {
		receipt := r.journal.Receipt(split)
		if receipt.Seq == 0 {
			continue
		}
		a, known := signed[split]
		if !known {
			a = report.Attempt{
				Split:     split,
				Attempt:   receipt.Attempt,
				Label:     r.Secrets.Scrub(planned.Label),
				StartedAt: lastHeard,
			}
			a.Lose(lastHeard)
		}
		a.Totals = report.TotalsOf(receipt.Snapshot.Snapshot, r.Secrets)
		if receipt.Done {
			a.State, a.Error = report.Finished, ""
		}
		attempts = append(attempts, a)
	}
	return attempts, nil
}
