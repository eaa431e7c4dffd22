package audit

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/verify"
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

	work := &repairWork{auditor: a, options: &options, held: held, counts: make([]report.Totals, len(a.pipe.Targets))}
	found, err := a.compareAll(ctx, &options, func(c *comparison) error { return work.repairTarget(ctx, c) })
	if err != nil {
		return err
	}
	left := found
	if work.transactions > 0 {
		options.Show = nil
		options.repaired = true
		left, err = a.compareAll(ctx, &options, nil)
		if err != nil {
			return err
		}
	}
	for i := range left.tables {
		table, counts := &left.tables[i], &work.counts[i]
		table.NumWrites = counts.NumWrites
		table.NumErrors = counts.NumErrors
		table.NumReads = counts.NumWrites + counts.NumErrors
	}
	a.showFindings(left)
	a.Monitor.Edit(func(d *report.Document) {
		d.Repair = &report.RepairResult{Found: found.Comparison, NumDeleted: work.deleted}
	})
	return nil
}

// repairWork counts what a repair has done so far.
type repairWork struct {
	auditor *Auditor
	options *Options
	held    heldJobs
	// counts has an entry for each target.
	counts       []report.Totals
	deleted      int64
	transactions int
}

func (w *repairWork) repairTarget(ctx context.Context, c *comparison) error {
	a := w.auditor
	if c.Missing+c.Changed == 0 && !w.options.DeleteExtra {
		return nil
	}
	if err := a.checkRepairable(c, w.options.neighboursOf(c.index)); err != nil {
		return err
	}
	if err := w.held.makeWayForRepair(ctx); err != nil {
		return err
	}
	a.Monitor.Unlisted.Store(false) // from here on, it could leave something half done
	if err := a.Monitor.SaveLive(ctx); err != nil {
		return err
	}
	return a.apply(ctx, c, w.options.DeleteExtra, func(ctx context.Context, m *verify.Repaired) error {
		refused := int64(len(m.Refused))
		w.transactions++
		w.deleted += m.Deleted
		w.counts[c.index].NumWrites += m.Written
		w.counts[c.index].NumErrors += refused
		if m.Kept != nil {
			a.Monitor.WarnOnce(fmt.Sprintf("an extra row was not deleted: %v", m.Kept))
		}
		a.Monitor.Include(counters.Repaired(m.Written, refused))
		return a.Monitor.SaveDirty(ctx, c.index, w.transactions, m.Refused)
	})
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

// apply deletes first, so that the keys which it frees can be written. It opens the target
// anew to insert, whatever the job's mode, so that no missing row takes another's place.
func (a *Auditor) apply(
	ctx context.Context, c *comparison, deleteExtra bool, done func(context.Context, *verify.Repaired) error,
) error {
	columns, err := a.pipe.ColumnsFor(c.index)
	if err != nil {
		return err
	}
	writing := a.pipe.Fork(a.Job)
	defer writing.Close()
	writing.Targets, err = a.Job.Writer.Open(ctx, connector.TargetOptions{InsertOnly: true, Log: logs.Discard})
	if err != nil {
		return err
	}
	info, err := writing.Targets[c.index].Open(ctx, "", columns)
	repairer := &verify.Repairer{
		Target:   writing.Targets[c.index],
		Columns:  c.Columns,
		Slice:    c.slice.Slice,
		OneByOne: info.Irrevocable,
		Done:     done,
	}
	for _, kind := range []diff.Kind{diff.Extra, diff.Changed, diff.Missing} {
		if err == nil && (kind != diff.Extra || deleteExtra) {
			err = repairer.Repair(ctx, c.resultFor(kind), kind)
		}
	}
	if err != nil {
		return fmt.Errorf("repairing the target, %s: %w", a.pipe.Targets[c.index].Name(), err)
	}
	return nil
}
