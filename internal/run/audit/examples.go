package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/transform"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// A run that ends in a mismatch looks for examples for so long, among so many differences.
const examplesPatience, examplesAmong = 30 * time.Second, 200

// FindExamples puts a few of a mismatch's rows in its document, if they are soon found.
// It reads the source again, so not through row functions, which run once for a row.
func (a *Auditor) FindExamples(ctx context.Context, records *journal.Journal) {
	if a.pipe.Sinks == nil || a.pipe.Sinks[0].Staged() || transform.HasFunctions(a.Job) {
		return
	}
	if a.pipe.TablesWithStaging() != nil { // whose wrong rows were never put in place
		return
	}
	ctx, cancel := context.WithTimeout(ctx, examplesPatience)
	defer cancel()
	var wanting, extra []report.Difference
	unverified := a.Monitor.Document().UnverifiedColumns
	err := a.positions.Restore(ctx, records)
	var found findings
	if err == nil {
		found, err = a.compareAll(ctx, &Options{Show: func(d *report.Difference) error {
			list := &wanting
			if d.Kind == string(diff.Extra) {
				list = &extra
			}
			if len(*list) < examplesAmong {
				*list = append(*list, d.Abridged())
			}
			return nil
		}})
	}
	a.Monitor.Edit(func(d *report.Document) { d.UnverifiedColumns = unverified })
	if err != nil {
		a.Log.Info(fmt.Sprintf("no rows that differ are shown: %v", err))
		return
	}
	// Extra rows may be other writers', so they only help to explain the others.
	total := found.total()
	total.Rows = wanting[:min(len(wanting), exampleRows)]
	for i := range total.Rows {
		if len(total.Key) == 0 {
			total.Rows[i] = nearest(total.Rows[i], extra)
		}
	}
	a.Monitor.Edit(func(d *report.Document) { d.Comparison = total })
}

// nearest shows a missing row as changed, if an extra one has at least half of its values.
func nearest(missing report.Difference, extra []report.Difference) report.Difference {
	best := missing
	for _, other := range extra {
		changed := report.Difference{Table: missing.Table, Kind: string(diff.Changed)}
		for i := 0; i < len(missing.Key) && other.Table == missing.Table; i++ {
			if sent, held := missing.Key[i], other.Key[i]; sent.String() == held.String() {
				changed.Key = append(changed.Key, sent)
			} else {
				changed.Columns = append(changed.Columns, sent.Name)
				changed.Source = append(changed.Source, sent)
				changed.Target = append(changed.Target, held)
			}
		}
		if n := len(changed.Columns); n > 0 && n <= len(changed.Key) && (best.Kind == missing.Kind || n < len(best.Columns)) {
			best = changed
		}
	}
	return best
}
