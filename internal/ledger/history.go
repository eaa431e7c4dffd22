package ledger

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// A Past is a stored run, with what is needed to go on from it.
type Past struct {
	Run *report.Document
	// Totals is empty if this binary lacks one of its kinds.
	Totals    accumulator.Snapshot
	Delivered []byte
	Released  bool
}

// LastOf returns the newest run of a job key, or nil.
func (l *Ledger) LastOf(ctx context.Context, jobKey string) (*Past, error) {
	return l.past(ctx, "job_key = ? ORDER BY started_at DESC, rowid DESC LIMIT 1", jobKey)
}

// Past returns the run with an id, or nil.
func (l *Ledger) Past(ctx context.Context, id string) (*Past, error) {
	return l.past(ctx, "id = ?", id)
}

// Copy returns a run by the names that [Ledger.Run] takes, but "last" is the last copy that finished.
func (l *Ledger) Copy(ctx context.Context, name string) (*Past, error) {
	if name == "last" {
		past, err := l.past(ctx, "job_key <> '' AND state = ? ORDER BY started_at DESC, rowid DESC LIMIT 1",
			string(report.Finished))
		if past != nil || err != nil {
			return past, err
		}
	}
	run, err := l.Run(ctx, name)
	if err != nil {
		return nil, err
	}
	return l.Past(ctx, run.RunID)
}

// A Writer is a copy, or a repair that changed rows.
type Writer struct {
	report.Document
	JobKey string
}

// WritersSince returns the runs that have changed, or may have, a run's target since some time.
func (l *Ledger) WritersSince(ctx context.Context, run *report.Document, since time.Time) ([]Writer, error) {
	target, _ := json.Marshal(run.Target) // text always encodes
	later, err := collect(ctx, l.session, func(w *Writer) []any { return []any{jsonOf(&w.Document), &w.JobKey} },
		"SELECT document, job_key FROM runs WHERE updated_at >= ? AND id <> ? AND document LIKE ? ESCAPE '!' ORDER BY started_at",
		since.UnixMilli(), run.RunID, `%"target":`+likeEscapes.Replace(string(target))+"%")
	return slices.DeleteFunc(later, func(w Writer) bool {
		repaired := w.Kind == report.Repair && (w.NumWrites > 0 || w.Repair == nil || w.Repair.NumDeleted > 0)
		return w.Target != run.Target || w.JobKey == "" && !repaired
	}), l.wrap(err)
}

func (l *Ledger) past(ctx context.Context, condition, value string) (*Past, error) {
	var p Past
	var totals []byte
	known, err := found(l.row(ctx, "SELECT document, totals, delivered, released <> 0 FROM runs WHERE "+condition, value).
		Scan(jsonOf(&p.Run), &totals, &p.Delivered, &p.Released))
	if !known {
		return nil, l.wrap(err)
	}
	p.Totals, _ = accumulator.DecodeSnapshot(totals) // the document has the values in any case
	return &p, nil
}

// Release notes that a finished run's records in the target mean nothing.
func (l *Ledger) Release(ctx context.Context, id string) error {
	_, err := l.change(ctx, "UPDATE runs SET released = 1 WHERE id = ?", id)
	return err
}
