package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// eachRun calls use for each run that some clauses pick, with the size of its document.
// use must not call the ledger.
func (l *Ledger) eachRun(ctx context.Context, use func(run *report.Document, size int) error, clauses string, args ...any) error {
	return l.each(ctx, func(rows *sql.Rows) error {
		var document sql.RawBytes
		var updatedAt, progressedAt int64
		if err := rows.Scan(&document, &updatedAt, &progressedAt); err != nil {
			return err
		}
		run := new(report.Document)
		if err := json.Unmarshal(document, run); err != nil {
			return err
		}
		l.markIfLost(run, updatedAt)
		run.ProgressedAt = time.Time{}
		if run.State == report.Running {
			run.ProgressedAt = time.UnixMilli(progressedAt).UTC()
		}
		return use(run, len(document))
	}, "SELECT document, updated_at, progressed_at FROM runs WHERE "+clauses, args...)
}

// A Scope picks the runs of every job, of one task, or of one job. The zero value is the first.
type Scope struct{ TaskID, Sync *string }

// Has reports whether a job is in the scope.
func (s Scope) Has(job report.Job) bool {
	return (s.TaskID == nil || *s.TaskID == job.TaskID) && (s.Sync == nil || *s.Sync == job.Sync)
}

func (s Scope) condition() (condition string, args []any) {
	condition = "true"
	if s.TaskID != nil {
		condition += " AND task_id = ?"
		args = append(args, *s.TaskID)
	}
	if s.Sync != nil {
		condition += " AND sync = ?"
		args = append(args, *s.Sync)
	}
	return condition, args
}

// EachDue calls use for the runs that were due from one time up to another, in that order.
// use must not call the ledger.
func (l *Ledger) EachDue(ctx context.Context, scope Scope, from, to time.Time, use func(*report.Document)) error {
	condition, args := scope.condition()
	return l.wrap(l.eachRun(ctx, func(run *report.Document, _ int) error {
		use(run)
		return nil
	}, condition+" AND due_at >= ? AND due_at < ? ORDER BY due_at, rowid", append(args, from.UnixMilli(), to.UnixMilli())...))
}

// Documents yields the run that has each of some ids, or nil if there is none. It holds only a
// few documents at a time, and no connection between them, so the caller may be slow.
func (l *Ledger) Documents(ctx context.Context, ids []string) iter.Seq2[*report.Document, error] {
	const batchRuns = 200
	return func(yield func(*report.Document, error) bool) {
		for batch := range slices.Chunk(ids, batchRuns) {
			runs, err := l.runsByID(ctx, batch)
			oneByOne := errors.Is(err, errLargeBatch)
			for i, id := range batch {
				if oneByOne {
					runs, err = l.runsByID(ctx, batch[i:i+1])
				}
				if !yield(runs[id], l.wrap(err)) || err != nil {
					return
				}
			}
		}
	}
}

var errLargeBatch = errors.New("the documents are too large to hold together")

func (l *Ledger) runsByID(ctx context.Context, ids []string) (map[string]*report.Document, error) {
	const mostBytes = 2 << 20
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = id
	}
	runs := make(map[string]*report.Document, len(ids))
	held := 0
	err := l.eachRun(ctx, func(run *report.Document, size int) error {
		held += size
		if held > mostBytes && len(ids) > 1 {
			return errLargeBatch
		}
		runs[run.RunID] = run
		return nil
	}, "id IN ("+repeated("?", len(ids))+")", args...)
	return runs, err
}
