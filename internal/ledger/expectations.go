package ledger

import (
	"context"
	"encoding/json"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

// Expect stores an expectation, in place of any for the same task and sync.
func (l *Ledger) Expect(ctx context.Context, e *schedule.Expectation) error {
	record, err := json.Marshal(e)
	if err == nil {
		_, err = l.change(ctx, "INSERT INTO expectations VALUES (?, ?, ?) ON CONFLICT (task_id, "+
			"sync) DO UPDATE SET record = excluded.record", e.TaskID, e.Sync, string(record))
	}
	return err
}

// Expectations returns them by task and sync. The slice is never nil.
func (l *Ledger) Expectations(ctx context.Context) ([]schedule.Expectation, error) {
	all, err := collect(ctx, l.session, itsJSON[schedule.Expectation], "SELECT record FROM expectations ORDER BY task_id, sync")
	return all, l.wrap(err)
}

// Unexpect reports whether there was an expectation to remove.
func (l *Ledger) Unexpect(ctx context.Context, job report.Job) (bool, error) {
	removed, err := l.change(ctx, "DELETE FROM expectations WHERE task_id = ? AND sync = ?", job.TaskID, job.Sync)
	return removed > 0, err
}
