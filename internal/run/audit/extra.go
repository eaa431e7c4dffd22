package audit

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// confirmExtra compares an incremental job's target once more, with the whole of its source.
// A row that the source has changed since the position has left the window, and is not extra for that.
func (a *Auditor) confirmExtra(ctx context.Context, c *comparison, options *Options) error {
	if a.Job.Increment() == nil || c.Scope != diff.Whole || c.Extra == 0 {
		return nil
	}
	whole, err := a.pipe.Whole(ctx, connector.RowsMeeting)
	defer whole.CloseSources()
	if err != nil {
		return err
	}
	confirmed, err := a.compareSlice(ctx, whole, c.index, options, c.slice, c.Omit)
	if err != nil {
		return err
	}
	c.Others += max(c.Extra-confirmed.Extra, 0)
	c.Extra = confirmed.Extra
	c.extra = confirmed.Result
	return nil
}

// resultFor returns the result that has the differences of one kind.
func (c *comparison) resultFor(kind diff.Kind) *diff.Result {
	if kind == diff.Extra && c.extra != nil {
		return c.extra
	}
	return c.Result
}

// eachDifference gives the differences of some kinds in the order of their keys, but any confirmed extra rows last.
func (c *comparison) eachDifference(ctx context.Context, kinds []diff.Kind, use func(*diff.Difference) error) error {
	for _, result := range []*diff.Result{c.Result, c.extra} {
		if result == nil {
			continue
		}
		err := result.EachOf(ctx, kinds, func(d *diff.Difference) error {
			if c.resultFor(d.Kind) != result {
				return nil
			}
			return use(d)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// unattributed counts the target's rows that the source lacks, and that may or may not be the job's.
func (c *comparison) unattributed() int64 {
	switch {
	case c.Scope == diff.Whole:
		return 0
	case c.Hides: // so the doubtful rows may be missing ones
		return c.Others
	}
	return c.Others + c.Doubtful
}

func (c *comparison) whyNotDeleted() string {
	return fmt.Sprintf("the source lacks %d of the target's rows, but they cannot be deleted, "+
		"as it is not known which rows are this job's; "+
		`say which are with --target-where CONDITION, or --target-where "1 = 1" if all are`, c.unattributed())
}

// checkDeletable fails if --delete-extra could delete nothing, although there may be rows that it should.
func (a *Auditor) checkDeletable(c *comparison) error {
	if c.Extra > 0 || c.unattributed() == 0 {
		return nil
	}
	return config.Place{Path: "--delete-extra"}.Errorf("in %s, %s", a.pipe.Targets[c.index].Name(), c.whyNotDeleted())
}
