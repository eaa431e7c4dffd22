package progress

import (
	"slices"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// Warn logs a warning, and puts it in the run's document.
func (m *Monitor) Warn(text string) {
	text = m.secrets.Scrub(text)
	m.Log.Warn(text)
	m.Edit(func(d *report.Document) { d.Warnings = append(slices.Clip(d.Warnings), text) })
}

// WarnOnce logs a warning, unless this run has had one of those that could be repeated without end.
func (m *Monitor) WarnOnce(text string) {
	m.change(func() { m.warnOnce(text) })
}

// NoteUnverified names a column that the fingerprint leaves out.
func (m *Monitor) NoteUnverified(column string) {
	m.Edit(func(d *report.Document) {
		if !slices.Contains(d.UnverifiedColumns, column) {
			d.UnverifiedColumns = append(d.UnverifiedColumns, column)
		}
	})
}
