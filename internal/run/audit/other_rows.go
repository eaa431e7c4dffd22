package audit

import (
	"context"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/verify"
)

// otherRows is what is known of the rows that a target has besides those of the run which
// the command names. An appending job leaves each night's rows beside those of the nights before.
type otherRows struct {
	// exist is set if there are such rows. sameFilter is set if some came from this very job on
	// another night, so that the job's own filter does not tell them apart.
	exist, sameFilter bool
	// counted is set if it is known that there should be count of them, and written of the run's own.
	counted        bool
	count, written int64
}

// findOtherRows returns an entry for each target. unfinished is what the job's unfinished run has delivered, or nil.
func (a *Auditor) findOtherRows(ctx context.Context, unfinished []verify.Delivery) ([]otherRows, error) {
	all := make([]otherRows, len(a.pipe.Targets))
	if !a.Job.Effects().Appends() {
		return all, nil
	}
	deliveries, later := a.pipe.Match(unfinished), []ledger.Writer(nil)
	if unfinished == nil && (a.Keys.Identity.ScheduleTime != "" || a.Job.Increment() != nil) {
		var err error
		deliveries, later, err = a.lastDelivered(ctx)
		if err != nil {
			return nil, err
		}
	}
	otherNights, sameFilter, err := a.otherNights(ctx)
	if err != nil {
		return nil, err
	}
	for i := range all {
		n := &all[i]
		n.exist = otherNights || len(later) > 0
		n.sameFilter = sameFilter
		if len(deliveries) != len(all) {
			continue
		}
		baseline := &deliveries[i].Baseline
		n.exist = n.exist || baseline.Method != verify.Whole
		// A run's document does not say how many of its rows went to which of several targets.
		n.counted = (baseline.Method == verify.Whole || baseline.Method == verify.Difference) &&
			(len(all) == 1 || len(later) == 0)
		n.written = deliveries[i].Written
		n.count = baseline.Before.Rows()
		for k := range later {
			n.count += later[k].NumWrites
		}
	}
	return all, nil
}

// lastDelivered returns what the job's last run delivered, if it finished, and the copies into its target since.
func (a *Auditor) lastDelivered(ctx context.Context) ([]verify.Delivery, []ledger.Writer, error) {
	past, err := a.Ledger.LastOf(ctx, a.Keys.Job)
	if err != nil || past == nil || past.Run.State != report.Finished {
		return nil, nil, err
	}
	later, err := a.Ledger.WritersSince(ctx, past.Run, past.Run.EndedAt)
	later = slices.DeleteFunc(later, func(w ledger.Writer) bool { return !w.Copies() || w.NumWrites == 0 })
	return a.pipe.DeliveriesOf(past), later, err
}

// otherNights reports whether the job has written to its target under another schedule time,
// and whether it had the same source and filter then.
func (a *Auditor) otherNights(ctx context.Context) (found, sameFilter bool, _ error) {
	const recentRuns = 30
	own := a.Monitor.Identity()
	if own.ScheduleTime == "" {
		return false, false, nil
	}
	runs, err := a.Ledger.RunsOf(ctx, ledger.Scope{TaskID: &own.TaskID, Sync: &own.Sync}, recentRuns)
	if err != nil {
		return false, false, err
	}
	for _, other := range runs {
		if !other.Copies() || other.NumWrites == 0 || other.Target != own.Target || other.ScheduleTime == own.ScheduleTime {
			continue
		}
		found = true
		past, err := a.Ledger.LastOf(ctx, jobkey.Of(a.Job, other.Identity).In(a.Keys.Namespace).Job)
		if past != nil || err != nil {
			return true, past != nil, err
		}
	}
	return found, false, nil
}

// onlyLacksRows reports whether the counts show that the missing rows are really gone. A row
// that was there with other values would be one more than the target should have.
func (a *Auditor) onlyLacksRows(c *comparison, n otherRows) bool {
	switch {
	case !n.counted || c.Changed > 0:
		return false
	case a.Job.Increment() != nil: // whose source has the rows of its earlier runs too
		return c.Counts.Target.Rows()+c.Missing == n.count+n.written
	}
	return c.Others+c.Doubtful == n.count
}
