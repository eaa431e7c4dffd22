package ledger

import (
	"context"
	"encoding/json"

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

// Attempts returns a run's attempts, by split and then by number. The slice is never nil.
func (l *Ledger) Attempts(ctx context.Context, run *report.Document) ([]report.Attempt, error) {
	attempts, err := collect(ctx, l.session, itsJSON[report.Attempt],
		"SELECT record FROM attempts WHERE run_id = ? ORDER BY split, attempt", run.RunID)
	for i := range attempts {
		switch a := &attempts[i]; {
		case a.State != report.Running:
		case run.Lost:
			a.State, a.Error, a.EndedAt = report.Failed, "lost with its process", run.EndedAt
		case run.Origin != "" && !run.EndedAt.IsZero(): // its last details did not come
			a.State, a.EndedAt = run.State, run.EndedAt
		}
	}
	return attempts, l.wrap(err)
}
