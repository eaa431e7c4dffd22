package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// clockSlack allows for a machine whose clock is ahead of this one's.
const clockSlack = 10 * time.Minute

// errFound ends a scan early.
var errFound = errors.New("found")

// firstLater returns the brief of the first run that some clauses pick, that was at work after another, and that fits.
func (l *Ledger) firstLater(
	ctx context.Context, run *report.Document, fits func(*report.Document) bool, clauses string, args ...any,
) (first *report.Document, _ error) {
	err := l.eachRun(ctx, func(other *report.Document, _ int) error {
		if other.RunID == run.RunID || !other.LastActive().After(run.LastActive()) || !fits(other) {
			return nil
		}
		first = other.Brief()
		return errFound
	}, clauses, args...)
	if errors.Is(err, errFound) {
		return first, nil
	}
	return nil, l.wrap(err)
}

// laterOfJob is firstLater among the runs of the same job into the same target, and with some work if that is given.
func (l *Ledger) laterOfJob(
	ctx context.Context, run *report.Document, work, condition string, fits func(*report.Document) bool,
) (*report.Document, error) {
	condition += " AND task_id = ? AND sync = ? AND updated_at >= ?"
	args := []any{run.TaskID, run.Sync, run.StartedAt.Add(-clockSlack).UnixMilli()}
	if run.Target != "" { // else its job could not be read
		condition += " AND target = ?"
		args = append(args, indexed(run.Target))
	}
	if work != "" {
		condition += " AND work IN ('', ?)"
		args = append(args, work)
	}
	return l.firstLater(ctx, run, fits, condition+" ORDER BY updated_at", args...)
}

// DeliveredSince returns the brief of a later good copy that would make it wrong to repeat a run, or nil.
// Repeating it would double that copy's rows or, if the job empties its target, put older rows in their place.
func (l *Ledger) DeliveredSince(ctx context.Context, run *report.Document) (*report.Document, error) {
	empties := run.Invocation != nil && run.Invocation.Empties
	work := run.Work
	if empties {
		work = ""
	}
	return l.laterOfJob(ctx, run, work, "volume IS NOT NULL", func(later *report.Document) bool {
		return run.MayShareWork(later) || empties && !later.Due().Before(run.Due())
	})
}

// VerifiedSince returns the brief of a later check that found a run's source and target alike, or nil.
func (l *Ledger) VerifiedSince(ctx context.Context, run *report.Document) (*report.Document, error) {
	if run.Work == "" {
		return nil, nil
	}
	return l.laterOfJob(ctx, run, run.Work, "volume IS NULL AND verdict = 'VERIFIED'", func(later *report.Document) bool {
		sameTime := later.ScheduleTime == "" || later.ScheduleTime == run.ScheduleTime
		return later.Work == run.Work && sameTime && later.FoundNoDifference()
	})
}

// Successor returns the brief of the first run that fits and whose command named a run with --after, or nil.
func (l *Ledger) Successor(ctx context.Context, run *report.Document, fits func(*report.Document) bool) (*report.Document, error) {
	return l.firstLater(ctx, run, func(later *report.Document) bool { return later.TaskID == run.TaskID && fits(later) },
		"after_run = ? ORDER BY started_at", run.RunID)
}
