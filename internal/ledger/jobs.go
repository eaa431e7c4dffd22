package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// ChangedDays returns the start of each day, in UTC, that has a run which was stored since some time.
func (l *Ledger) ChangedDays(ctx context.Context, since time.Time) (days []time.Time, _ error) {
	const day = 24 * time.Hour
	numbers, err := collect(ctx, l.session, itself[int64],
		fmt.Sprintf("SELECT DISTINCT due_at / %d FROM runs WHERE updated_at >= ?", day.Milliseconds()), since.UnixMilli())
	for _, n := range numbers {
		days = append(days, time.UnixMilli(n*day.Milliseconds()).UTC())
	}
	return days, l.wrap(err)
}

// RunsOf returns the briefs of the runs in a scope, the last that was due first.
func (l *Ledger) RunsOf(ctx context.Context, scope Scope, limit int) ([]*report.Document, error) {
	condition, args := scope.condition()
	return l.briefsWhere(ctx, fmt.Sprint(condition, " ORDER BY due_at DESC, rowid DESC LIMIT ", limit), args...)
}

// A Series is the good copies of a job that were due before some time. With a target, it has only those into that.
type Series struct {
	report.Job
	Target string
	Before time.Time
}

func (s Series) last(limit int) (clauses string, args []any) {
	clauses = "task_id = ? AND sync = ? AND due_at < ? AND volume IS NOT NULL"
	args = []any{s.TaskID, s.Sync, s.Before.UnixMilli()}
	if s.Target != "" {
		clauses += " AND target = ?"
		args = append(args, indexed(s.Target))
	}
	return fmt.Sprint(clauses, " ORDER BY due_at DESC LIMIT ", limit), args
}

// Volumes returns how many rows the last runs of a series read. The oldest is first.
func (l *Ledger) Volumes(ctx context.Context, series Series, limit int) ([]int64, error) {
	clauses, args := series.last(limit)
	volumes, err := collect(ctx, l.session, itself[int64], "SELECT volume FROM runs WHERE "+clauses, args...)
	slices.Reverse(volumes)
	return volumes, l.wrap(err)
}

// Durations returns how long the last runs of a series took. It leaves out those that stood still until they were resumed.
func (l *Ledger) Durations(ctx context.Context, series Series, limit int) (durations []time.Duration, _ error) {
	clauses, args := series.last(limit)
	runs, err := l.briefsWhere(ctx, "resumes = 0 AND "+clauses, args...)
	for _, run := range runs {
		durations = append(durations, run.EndedAt.Sub(run.StartedAt))
	}
	return durations, err
}
