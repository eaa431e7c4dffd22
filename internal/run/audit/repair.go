package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// repair corrects each target's differences, and compares again. It needs no receipts: if it is
// cut short, the same command finds what is left.
func (a *Auditor) repair(ctx context.Context, options Options) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	held, err := a.holdJobs(ctx, cancel)
	defer held.release(ctx)
	if err != nil {
		return err
	}
	options.otherRows, err = a.findOtherRows(ctx, held.delivered())
	if err != nil {
		return err
	}
	left, err := a.compareAll(ctx, &options)
	defer left.close()
	if err != nil {
		return err
	}
	found := slices.Clone(left)
	options.Show, options.repaired = nil, true
	work := a.newCorrection(&options, left)
	defer work.close()
	work.compare = func(ctx context.Context, target int) (finding, error) { return a.compareOne(ctx, target, &options) }
	work.check = func(ctx context.Context, pending []*comparison) error {
		return a.readyRepair(ctx, pending, &options, held)
	}
	err = work.run(ctx)
	a.Monitor.Include(work.refusals())
	if err == nil {
		err = a.advanceSequences(ctx, work.written())
	}
	if err != nil {
		return err
	}
	var deleted int64
	for i := range left {
		table, counts := &left[i].table, &work.counts[i]
		table.NumWrites = counts.written
		table.NumErrors = counts.refused
		table.NumReads = counts.written + counts.refused
		deleted += counts.deleted
		if len(left) > 1 {
			table.Comparison = &found[i].comparison
		}
		if counts.kept != nil {
			a.Monitor.WarnOnce(fmt.Sprintf("an extra row was not deleted: %v", counts.kept))
		}
	}
	a.Monitor.Edit(func(d *report.Document) { d.Repair = &report.RepairResult{Found: *found.total(), NumDeleted: deleted} })
	return a.showFindings(ctx, left)
}

// readyRepair fails if some differences cannot be repaired safely. Otherwise it makes the repair a run of the ledger's.
func (a *Auditor) readyRepair(ctx context.Context, pending []*comparison, options *Options, held heldJobs) error {
	for _, c := range pending {
		if err := a.checkRepairable(c, options.neighboursOf(c.index)); err != nil {
			return err
		}
	}
	if err := held.makeWayForRepair(ctx); err != nil {
		return err
	}
	a.Monitor.Unlisted.Store(false) // from here on, it could leave something half done
	return a.Monitor.SaveLive(ctx)
}

// advanceSequences does for the tables that a repair has written to what a copy does.
func (a *Auditor) advanceSequences(ctx context.Context, tables []int) error {
	editor := a.pipe.Editor()
	if editor == nil || tables == nil {
		return nil
	}
	result, err := editor.Build(ctx, make([]connector.TablePlan, len(a.pipe.Targets)), tables, 1)
	for _, warning := range result.Warnings {
		a.Monitor.Warn(warning)
	}
	return err
}

// checkRepairable fails if a row that seems to be missing may be there, or one that seems changed may be another's.
func (a *Auditor) checkRepairable(c *comparison, others otherRows) error {
	if !c.strayed && (c.Scope == diff.Whole || a.isUnique(c.index, c.Key) || a.onlyLacksRows(c, others)) {
		return nil
	}
	mayDouble := c.strayed || c.Key == nil && c.Others > 0
	mayOverwrite := c.Scope == diff.Shared && c.Changed > 0
	// The counts are off if another night's rows are just like some of the source's, and hide that those are missing.
	mayOmit := c.Scope == diff.Shared && c.Key == nil && others.counted
	if !mayDouble && !mayOverwrite && !mayOmit {
		return nil
	}
	return config.Place{}.Errorf("%s has no key, and has rows that may or may not be this job's, "+
		"so a repair could double or overwrite some; "+
		"say which are the job's with --target-where", a.pipe.Targets[c.index].Name())
}
