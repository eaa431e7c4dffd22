package ledger

import (
	"context"
	"encoding/json"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

func saveAttempts(ctx context.Context, tx session, run string, attempts []report.Attempt) error {
	for i := range attempts {
		record, err := json.Marshal(&attempts[i])
		if err != nil {
			return err
		}
		err = tx.exec(ctx, `INSERT INTO attempts (run_id, split, attempt, record) VALUES (?, ?, ?, ?)
			ON CONFLICT (run_id, split, attempt) DO UPDATE SET record = excluded.record`, run, attempts[i].Split,
			attempts[i].Attempt, string(record))
		if err != nil {
			return err
		}
	}
	return nil
}

func storedAttempts(ctx context.Context, s session, run string) ([]report.Attempt, error) {
	return collect(ctx, s, itsJSON[report.Attempt],
		"SELECT record FROM attempts WHERE run_id = ? ORDER BY split, attempt", run)
}

// Attempts returns a run's attempts, by split and then by number. The slice is never nil.
func (l *Ledger) Attempts(ctx context.Context, run *report.Document) ([]report.Attempt, error) {
	attempts, err := storedAttempts(ctx, l.session, run.RunID)
	// A run that stopped before it published its files counts none of their rows as written.
	stopped := run.State == report.Failed || run.State == report.Canceled
	unwritten := stopped && run.NumWrites == 0 && !run.Origin.Flink()
	for i := range attempts {
		a := &attempts[i]
		if unwritten && a.NumWrites > 0 {
			a.Unwrite()
		}
		switch {
		case a.State != report.Running:
		case run.Lost:
			a.Lose(run.EndedAt)
		case run.Origin != "" && !run.EndedAt.IsZero(): // its last details did not come
			a.State, a.EndedAt = run.State, run.EndedAt
		}
	}
	return attempts, l.wrap(err)
}

// LastHeard returns when a run was last stored. It is zero if the ledger does not have the run.
func (l *Ledger) LastHeard(ctx context.Context, run string) (time.Time, error) {
	var updatedAt int64
	known, err := found(l.row(ctx, "SELECT updated_at FROM runs WHERE id = ?", run).Scan(&updatedAt))
	if !known {
		return time.Time{}, l.wrap(err)
	}
	return time.UnixMilli(updatedAt).UTC(), nil
}

// endEarlierProcess comes before a run is stored. If another process has resumed the run since, it ends the attempts
// that were left running, while the time of their last heartbeat is still known.
func endEarlierProcess(ctx context.Context, tx session, run *report.Document) error {
	if run.Resumes == 0 {
		return nil
	}
	var updatedAt int64
	row := tx.row(ctx, "SELECT updated_at FROM runs WHERE id = ? AND resumes < ?", run.RunID, run.Resumes)
	resumed, err := found(row.Scan(&updatedAt))
	if !resumed {
		return err
	}
	attempts, err := storedAttempts(ctx, tx, run.RunID)
	if err != nil {
		return err
	}
	var lost []report.Attempt
	for _, a := range attempts {
		if a.State == report.Running {
			a.Lose(time.UnixMilli(updatedAt).UTC())
			lost = append(lost, a)
		}
	}
	return saveAttempts(ctx, tx, run.RunID, lost)
}

// receiveAttempts stores posted attempts, without forgetting what the ledger knows better.
func receiveAttempts(ctx context.Context, tx session, run string, posted []report.Attempt) error {
	merged := make([]report.Attempt, len(posted))
	for i, a := range posted {
		var stored report.Attempt
		row := tx.row(ctx, "SELECT record FROM attempts WHERE run_id = ? AND split = ? AND attempt = ?",
			run, a.Split, a.Attempt)
		_, err := found(row.Scan(jsonOf(&stored)))
		if err != nil {
			return err
		}
		switch {
		case stored.EndedAt.IsZero():
		case a.State == report.Running && a.StartedAt.Equal(stored.StartedAt): // it was delayed on its way
			a = stored
		case a.Untimed():
			a.StartedAt, a.EndedAt = stored.StartedAt, stored.EndedAt
		}
		merged[i] = a
	}
	return saveAttempts(ctx, tx, run, merged)
}
