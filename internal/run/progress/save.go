package progress

import (
	"context"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// SetJobKey has the run stored under a key, so that it counts when the same command is given again.
func (m *Monitor) SetJobKey(key string) {
	m.change(func() { m.jobKey = key })
}

// Entry returns what the ledger lacks. Its cost does not grow with the splits that are done.
func (m *Monitor) Entry() ledger.Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	totals := m.totalsLocked()
	return ledger.Entry{
		Run:      m.documentLocked(totals),
		JobKey:   m.jobKey,
		Totals:   totals,
		Attempts: m.history.unsaved(m.liveTotals),
	}
}

// Save stores the last result of Entry.
func (m *Monitor) Save(ctx context.Context, entry ledger.Entry) error {
	if err := m.ledger.Save(ctx, entry); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.history.saved(entry.Attempts)
	return nil
}

// SaveLive stores the run as it stands.
func (m *Monitor) SaveLive(ctx context.Context) error {
	m.saving.Lock()
	defer m.saving.Unlock()
	return m.Save(ctx, m.Entry())
}

// SaveDirty stores the dirty rows of one chunk.
func (m *Monitor) SaveDirty(ctx context.Context, split, seq int, rows []report.DirtyRow) error {
	return m.ledger.SaveDirty(ctx, m.Identity(), split, seq, m.Scrubbed(rows))
}

// Scrubbed masks the passwords in some rows, and returns them.
func (m *Monitor) Scrubbed(rows []report.DirtyRow) []report.DirtyRow {
	for i := range rows {
		row := &rows[i]
		row.Position, row.Reason = m.secrets.Scrub(row.Position), m.secrets.Scrub(row.Reason)
		for _, value := range row.Values {
			if value != nil {
				*value = m.secrets.Scrub(*value)
			}
		}
	}
	return rows
}
