package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// An Entry is a run as it stands.
type Entry struct {
	Run    *report.Document
	Totals accumulator.Snapshot
	// Attempts are those that are new or have changed.
	Attempts []report.Attempt
	// ReportTo has the places that the run's report is to be sent to.
	ReportTo []string
	// JobKey is set once the run has taken its job on.
	JobKey string
	// A finished run may leave what it delivered, for [Past], and positions.
	Delivered []byte
	Positions []Position
}

// Save stores a run and, in the same transaction, puts any report in the outbox.
// So a run cannot end without its report.
func (l *Ledger) Save(ctx context.Context, entry Entry) error {
	snapshot, err := entry.Totals.MarshalBinary()
	if err != nil { // a user's kind is at fault, and the document has the values
		snapshot, err = counters.Standard(entry.Totals).MarshalBinary()
	}
	if err != nil {
		return err
	}
	return l.transactFor(ctx, entry.Run, func(tx session) error {
		err := putRun(ctx, tx, &entry, snapshot,
			", totals = excluded.totals, delivered = excluded.delivered, "+
				"job_key = CASE WHEN runs.job_key = '' THEN excluded.job_key ELSE runs.job_key END")
		if err != nil {
			return err
		}
		return savePositions(ctx, tx, entry.Positions)
	})
}

// putRun stores an entry's document, attempts and letters. alsoSet has more assignments, for a run that is there.
func putRun(ctx context.Context, tx session, entry *Entry, snapshot []byte, alsoSet string) error {
	run := entry.Run
	document, err := json.Marshal(run)
	if err != nil {
		return err
	}
	if err := endEarlierProcess(ctx, tx, run); err != nil {
		return err
	}
	var volume *int64
	if run.Copies() && run.Verdict.Good() {
		volume = &run.NumReads
	}
	now := time.Now()
	progress, progressedAt := progressOf(run, now)
	err = tx.exec(ctx, `
		INSERT INTO runs (id, task_id, schedule_time, sync, app_id, state, verdict, started_at, updated_at, due_at,
			volume, origin, document, totals, job_key, resumes, delivered, target, work, after_run, progress, progressed_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET task_id = excluded.task_id, schedule_time = excluded.schedule_time,
			sync = excluded.sync, app_id = excluded.app_id,
			state = excluded.state, verdict = excluded.verdict,
			updated_at = excluded.updated_at, due_at = excluded.due_at, volume = excluded.volume,
			origin = excluded.origin, document = excluded.document, resumes = excluded.resumes,
			target = excluded.target, work = excluded.work, after_run = excluded.after_run, progress = excluded.progress,
			progressed_at = CASE WHEN runs.progress = excluded.progress THEN runs.progressed_at
				ELSE excluded.updated_at END`+alsoSet,
		run.RunID, run.TaskID, run.ScheduleTime, run.Sync, run.AppID, string(run.State), string(run.Verdict),
		run.StartedAt.UnixMilli(), now.UnixMilli(), run.Due().UnixMilli(), volume, string(run.Origin), string(document),
		snapshot, entry.JobKey, run.Resumes, entry.Delivered, indexed(run.Target), indexed(run.Work), indexed(run.After),
		progress, progressedAt.UnixMilli())
	if err == nil {
		err = saveTables(ctx, tx, run)
	}
	if err == nil {
		err = tx.exec(ctx, "INSERT INTO jobs VALUES (?, ?) ON CONFLICT DO NOTHING", run.TaskID, run.Sync)
	}
	if err == nil {
		err = saveAttempts(ctx, tx, run.RunID, entry.Attempts)
	}
	for i := 0; i < len(entry.ReportTo) && err == nil; i++ {
		err = post(ctx, tx, run.IdempotencyKey(), entry.ReportTo[i], document)
	}
	return err
}

// progressOf returns a mark that changes whenever a run gets any further, and the time to give it if the run is new here.
func progressOf(run *report.Document, now time.Time) (mark string, since time.Time) {
	mark = fmt.Sprint(run.Resumes, run.NumReads, run.NumWrites, run.NumErrors, run.SplitsLeft, run.Steps)
	if run.Origin != "" && run.NumReads == 0 && run.Steps == 0 && run.Resumes == 0 { // its first reports may have been lost
		return mark, run.StartedAt
	}
	return mark, now
}

// transactFor fails with [connector.ErrFenced] if another process has resumed the run.
func (l *Ledger) transactFor(ctx context.Context, run *report.Document, work func(session) error) error {
	return l.transact(ctx, run.RunID, func(tx session) error {
		var superseding int
		switch err := tx.row(ctx, "SELECT count(*) FROM runs WHERE id = ? AND resumes > ?", run.RunID, run.Resumes).
			Scan(&superseding); {
		case err != nil:
			return err
		case superseding > 0:
			return connector.ErrFenced
		}
		return work(tx)
	})
}
