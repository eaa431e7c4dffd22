package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// The first release knew a table only by what the job says of it, so jobs whose sessions choose
// different schemas shared a key. What it stored goes to the first of them that asks.

// ClaimPositions moves any positions that the first release left under an old id, unless the new one has some.
func (l *Ledger) ClaimPositions(ctx context.Context, old, id string) error {
	return l.transact(ctx, old, func(tx session) error {
		stored, err := collect(ctx, tx, itsJSON[Position], "SELECT record FROM positions WHERE id IN (?, ?)", old, id)
		if err != nil || slices.ContainsFunc(stored, func(p Position) bool { return p.Resolved }) {
			return err
		}
		for _, p := range stored {
			p.ID, p.Resolved = id, true
			record, err := json.Marshal(p)
			if err != nil {
				return err
			}
			if err := tx.exec(ctx, "UPDATE positions SET id = ?, record = ? WHERE id = ? AND source = ?", id,
				string(record), old, p.Table); err != nil {
				return err
			}
		}
		return nil
	})
}

// ClaimRun moves the last finished run of an old job key, if the first release made it.
func (l *Ledger) ClaimRun(ctx context.Context, old, jobKey string) error {
	past, err := l.LastFinished(ctx, old)
	if past == nil || bytes.Contains(past.Delivered, []byte(`"sources":`)) {
		return err
	}
	return l.Rekey(ctx, past.Run.RunID, jobKey)
}

// Rekey gives a run another job key.
func (l *Ledger) Rekey(ctx context.Context, run, jobKey string) error {
	_, err := l.change(ctx, "UPDATE runs SET job_key = ? WHERE id = ?", jobKey, run)
	return err
}

// LastFinished returns the newest run of a job key that finished, or nil.
func (l *Ledger) LastFinished(ctx context.Context, jobKey string) (*Past, error) {
	return l.past(ctx, "job_key = ? AND state = '"+string(report.Finished)+"' ORDER BY started_at DESC, rowid DESC LIMIT 1",
		jobKey)
}
