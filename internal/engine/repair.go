package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/reconcile"
	"github.com/waybill-sync/waybill/internal/reconcile/diff"
	"github.com/waybill-sync/waybill/internal/report"
	"github.com/waybill-sync/waybill/internal/tally"
)

// repair mends each target's differences, and compares again. It needs no receipts: if it is
// cut short, the same command finds what is left.
func (r *run) repair(ctx context.Context, audit *Audit) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer r.letGo(ctx)
	if err := r.takeOn(ctx, cancel); err != nil {
		return err
	}
	if owner := r.journal.Owner; owner != nil && owner.Judgement == nil {
		return fmt.Errorf("the run %s of this job has not finished, and would write these rows again; run the job first", owner.Run)
	}
	var deleted int64
	var transactions int
	found, err := r.compareAll(ctx, audit, func(c *comparison) error {
		if err := r.checkMendable(c); err != nil {
			return err
		}
		r.unlisted.Store(false) // from here on, it could leave something half done
		if err := r.save(ctx, r.monitor.entry()); err != nil {
			return err
		}
		return r.mend(ctx, c, audit.DeleteExtra, func(ctx context.Context, m *reconcile.Mended) error {
			if deleted, transactions = deleted+m.Deleted, transactions+1; m.Kept != nil {
				r.monitor.change(func() { r.monitor.warnOnce(fmt.Sprintf("an extra row was not deleted: %v", m.Kept)) })
			}
			r.monitor.include(tally.Mended(m.Written, int64(len(m.Refused))))
			return r.saveDirty(ctx, c.index, transactions, m.Refused)
		})
	})
	if err != nil {
		return err
	}
	left := found
	if transactions > 0 {
		check := *audit
		check.Show = nil
		if left, err = r.compareAll(ctx, &check, nil); err != nil {
			return err
		}
	}
	r.judgeComparison(left)
	r.monitor.edit(func(d *report.Document) { d.Repair = &report.Mending{Found: *found, NumDeleted: deleted} })
	return nil
}

// checkMendable fails if a row that seems to be missing may be there, or one that seems changed may be another's.
func (r *run) checkMendable(c *comparison) error {
	if c.Scope != diff.Whole && !r.isUnique(c.index, c.Key) && (c.Key == nil && c.Others > 0 || c.Scope == diff.Shared && c.Changed > 0) {
		return job.Place{}.Errorf("%s has no key, and has rows that may or may not be this job's, so a repair could double or overwrite some; "+
			"say which are the job's with --target-where", r.targets[c.index].Name())
	}
	return nil
}

// mend deletes first, so that the keys which it frees can be written. It opens the target
// anew to insert, whatever the job's mode, so that no missing row takes another's place.
func (r *run) mend(ctx context.Context, c *comparison, deleteExtra bool, done func(context.Context, *reconcile.Mended) error) error {
	original, _ := r.job.Writer.(*job.DatabaseWriter)
	inserting := *original
	inserting.Mode = job.Insert
	writing := ends{job: &job.Job{Writer: &inserting}, log: quiet}
	defer writing.close()
	columns, err := r.columnsFor(c.index)
	if err = errors.Join(err, writing.openTargets(ctx, nil)); err != nil {
		return err
	}
	layout, err := writing.targets[c.index].Open(ctx, "", columns)
	mender := &reconcile.Mender{Target: writing.targets[c.index], Columns: c.Columns, Slice: c.slice.Slice, OneByOne: layout.Irrevocable, Done: done}
	for _, kind := range []diff.Kind{diff.Extra, diff.Changed, diff.Missing} {
		if err == nil && (kind != diff.Extra || deleteExtra) {
			err = mender.Mend(ctx, c.Result, kind)
		}
	}
	if err != nil {
		return fmt.Errorf("repairing the target, %s: %w", r.targets[c.index].Name(), err)
	}
	return nil
}
