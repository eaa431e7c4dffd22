package engine

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/verify"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// repair mends each target's differences, and compares again. It needs no receipts: if it is
// cut short, the same command finds what is left.
func (r *run) repair(ctx context.Context, audit Audit) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	held, err := r.holdJobs(ctx, cancel)
	defer held.release(ctx)
	if err != nil {
		return err
	}
	audit.otherRows, err = r.findOtherRows(ctx, held.delivered())
	if err != nil {
		return err
	}

	work := &repairWork{run: r, audit: &audit, held: held, counts: make([]report.Totals, len(r.targets))}
	found, err := r.compareAll(ctx, &audit, func(c *comparison) error { return work.repairTarget(ctx, c) })
	if err != nil {
		return err
	}
	left := found
	if work.transactions > 0 {
		audit.Show = nil
		audit.repaired = true
		left, err = r.compareAll(ctx, &audit, nil)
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
	r.showFindings(left)
	r.monitor.edit(func(d *report.Document) {
		d.Repair = &report.RepairResult{Found: found.Comparison, NumDeleted: work.deleted}
	})
	return nil
}

// repairWork counts what a repair has done so far.
type repairWork struct {
	run   *run
	audit *Audit
	held  heldJobs
	// counts has an entry for each target.
	counts       []report.Totals
	deleted      int64
	transactions int
}

func (w *repairWork) repairTarget(ctx context.Context, c *comparison) error {
	r := w.run
	if c.Missing+c.Changed == 0 && !w.audit.DeleteExtra {
		return nil
	}
	if err := r.checkMendable(c, w.audit.neighboursOf(c.index)); err != nil {
		return err
	}
	if err := w.held.makeWayForRepair(ctx); err != nil {
		return err
	}
	r.unlisted.Store(false) // from here on, it could leave something half done
	if err := r.save(ctx, r.monitor.entry()); err != nil {
		return err
	}
	return r.mend(ctx, c, w.audit.DeleteExtra, func(ctx context.Context, m *verify.Repaired) error {
		refused := int64(len(m.Refused))
		w.transactions++
		w.deleted += m.Deleted
		w.counts[c.index].NumWrites += m.Written
		w.counts[c.index].NumErrors += refused
		if m.Kept != nil {
			r.monitor.change(func() { r.monitor.warnOnce(fmt.Sprintf("an extra row was not deleted: %v", m.Kept)) })
		}
		r.monitor.include(counters.Repaired(m.Written, refused))
		return r.saveDirty(ctx, c.index, w.transactions, m.Refused)
	})
}

// checkMendable fails if a row that seems to be missing may be there, or one that seems changed may be another's.
func (r *run) checkMendable(c *comparison, others otherRows) error {
	if !c.strayed && (c.Scope == diff.Whole || r.isUnique(c.index, c.Key) || r.onlyLacksRows(c, others)) {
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
		"say which are the job's with --target-where", r.targets[c.index].Name())
}

// mend deletes first, so that the keys which it frees can be written. It opens the target
// anew to insert, whatever the job's mode, so that no missing row takes another's place.
func (r *run) mend(
	ctx context.Context, c *comparison, deleteExtra bool, done func(context.Context, *verify.Repaired) error,
) error {
	columns, err := r.columnsFor(c.index)
	if err != nil {
		return err
	}
	writing := ends{log: quiet}
	defer writing.close()
	writing.targets, err = r.job.Writer.Open(ctx, connector.TargetOptions{InsertOnly: true, Log: quiet})
	if err != nil {
		return err
	}
	info, err := writing.targets[c.index].Open(ctx, "", columns)
	mender := &verify.Repairer{
		Target:   writing.targets[c.index],
		Columns:  c.Columns,
		Slice:    c.slice.Slice,
		OneByOne: info.Irrevocable,
		Done:     done,
	}
	for _, kind := range []diff.Kind{diff.Extra, diff.Changed, diff.Missing} {
		if err == nil && (kind != diff.Extra || deleteExtra) {
			err = mender.Repair(ctx, c.resultFor(kind), kind)
		}
	}
	if err != nil {
		return fmt.Errorf("repairing the target, %s: %w", r.targets[c.index].Name(), err)
	}
	return nil
}
