package ledger

import (
	"context"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// A scheduled run keeps three sets of ties for each table. Those at its end are under the table's own number.
func seenSlot(table int) int  { return -1 - 2*table }
func takenSlot(table int) int { return -2 - 2*table }

// KeptTies are the hashes of the rows at the two bounds of a finished run.
type KeptTies struct {
	// Seen were at its start and had been copied before it. Taken were there too, and it copied them.
	Seen, Taken []uint64
	// End had all been copied once it was over. It is nil if they are not known.
	End []uint64
}

// SaveTaken keeps the hashes of the rows that a run has read at its start.
func (l *Ledger) SaveTaken(ctx context.Context, run *report.Document, table int, ties []uint64) error {
	return l.SaveTies(ctx, run, takenSlot(table), ties)
}

// KeptTies returns those of one of a run's tables.
func (l *Ledger) KeptTies(ctx context.Context, run string, table int) (kept KeptTies, err error) {
	kept.Seen, _, err = l.Ties(ctx, run, seenSlot(table))
	if err != nil {
		return kept, err
	}
	kept.Taken, _, err = l.Ties(ctx, run, takenSlot(table))
	if err != nil {
		return kept, err
	}
	end, known, err := l.Ties(ctx, run, table)
	if known {
		kept.End = append([]uint64{}, end...)
	}
	return kept, err
}

// A Successor is a finished run, with what it delivered.
type Successor struct {
	Run       report.Document
	JobKey    string
	Delivered []byte
}

// Successors returns the first runs of the same task and sync that began after a run and have finished.
func (l *Ledger) Successors(ctx context.Context, run *report.Document, limit int) ([]Successor, error) {
	later, err := collect(ctx, l.session, func(s *Successor) []any { return []any{jsonOf(&s.Run), &s.JobKey, &s.Delivered} },
		"SELECT document, job_key, delivered FROM runs WHERE task_id = ? AND sync = ? AND started_at >= ? AND state = ? "+
			"AND job_key <> '' ORDER BY started_at LIMIT ?",
		run.TaskID, run.Sync, run.StartedAt.UnixMilli(), string(report.Finished), limit)
	return later, l.wrap(err)
}
