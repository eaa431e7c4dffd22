package ledger

import (
	"context"
	"time"
)

// A Pruning counts what was deleted, or would be.
type Pruning struct {
	Runs      int64 `json:"runs"`
	DirtyRows int64 `json:"dirtyRows"`
}

// prunable picks the runs that were due, and last changed, before some time. It spares
// those that a job's next run may go on from, or ask about: its last, unless that finished cleanly.
const prunable = `FROM runs r WHERE due_at < ? AND updated_at < ? AND (job_key = ''
	OR state = 'FINISHED' AND verdict <> 'MISMATCH' AND released = 0
	OR EXISTS (SELECT 1 FROM runs later WHERE later.job_key = r.job_key AND later.started_at > r.started_at))`

// Prune deletes the runs from before one time, and the dirty rows of those from before another.
// A zero time deletes none. It works in short transactions, so that runs and servers go on meanwhile.
func (l *Ledger) Prune(ctx context.Context, runsBefore, dirtyBefore time.Time, dryRun bool) (p Pruning, err error) {
	runs, dirty := runsBefore.UnixMilli(), max(runsBefore.UnixMilli(), dirtyBefore.UnixMilli())
	if dryRun {
		err = l.row(ctx, "SELECT (SELECT count(*) "+prunable+
			"), (SELECT count(*) FROM dirty_rows WHERE run_id IN (SELECT id "+prunable+"))", runs, runs, dirty, dirty).
			Scan(&p.Runs, &p.DirtyRows)
		return p, l.wrap(err)
	}
	p.DirtyRows, err = l.pruneDirty(ctx, dirty)
	if err != nil || runsBefore.IsZero() {
		return p, err
	}
	// This comes first, so that no run which has been deleted is ever missed.
	_, err = l.change(ctx, "INSERT INTO prunings VALUES (?) ON CONFLICT DO NOTHING", runs)
	if err != nil {
		return p, err
	}
	for more := true; more && err == nil; {
		var ids []string
		err = l.transact(ctx, "prune", func(tx session) (err error) {
			ids, err = collect(ctx, tx, itself[string], "SELECT id "+prunable+" LIMIT 500", runs, runs)
			for i := 0; i < len(ids) && err == nil; i++ {
				err = deleteRun(ctx, tx, ids[i])
			}
			return err
		})
		more = len(ids) > 0
		if err == nil {
			p.Runs += int64(len(ids))
		}
	}
	if err == nil {
		_, err = l.change(ctx, "DELETE FROM jobs WHERE NOT EXISTS (SELECT 1 FROM runs WHERE task_id = jobs.task_id AND "+
			"sync = jobs.sync)")
	}
	if err == nil {
		_, err = l.change(ctx, "DELETE FROM table_names WHERE NOT EXISTS (SELECT 1 FROM run_tables WHERE name = table_names.name)")
	}
	if err == nil {
		_, err = l.change(ctx, "DELETE FROM acknowledgements WHERE at < ? AND NOT EXISTS (SELECT 1 FROM runs WHERE id = subject)", runs)
	}
	if err == nil {
		_, err = l.change(ctx, "DELETE FROM alerts WHERE day <> ? AND day < ?", noDay,
			time.UnixMilli(min(runs, time.Now().Add(-AlertsRemembered).UnixMilli())).UTC().AddDate(0, 0, -2).
				Format(time.DateOnly))
	}
	return p, err
}

func (l *Ledger) pruneDirty(ctx context.Context, before int64) (deleted int64, _ error) {
	type chunk struct {
		run        string
		split, seq int64
	}
	chunks, err := collect(ctx, l.session, func(c *chunk) []any { return []any{&c.run, &c.split, &c.seq} },
		"SELECT DISTINCT run_id, split, seq FROM dirty_rows WHERE run_id IN (SELECT id "+prunable+")", before, before)
	if err != nil {
		return 0, l.wrap(err)
	}
	for _, c := range chunks {
		n, err := l.change(ctx, "DELETE FROM dirty_rows WHERE run_id = ? AND split = ? AND seq = ?", c.run, c.split, c.seq)
		deleted += n
		if err != nil {
			return deleted, err
		}
	}
	return deleted, nil
}

func deleteRun(ctx context.Context, tx session, id string) error {
	for _, table := range []string{"dirty_rows", "attempts", "ties", "spools", "run_tables"} {
		if err := tx.exec(ctx, "DELETE FROM "+table+" WHERE run_id = ?", id); err != nil {
			return err
		}
	}
	return tx.exec(ctx, "DELETE FROM runs WHERE id = ?", id)
}

// Horizon returns the time before which runs may have been pruned. It is 1970 if none have.
func (l *Ledger) Horizon(ctx context.Context) (time.Time, error) {
	var horizon int64
	err := l.row(ctx, "SELECT coalesce(max(horizon), 0) FROM prunings").Scan(&horizon)
	return time.UnixMilli(horizon).UTC(), l.wrap(err)
}
