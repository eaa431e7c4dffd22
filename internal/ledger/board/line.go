package board

import (
	"context"
	"iter"
	"time"
	"unique"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// A Line is the little that a board keeps of a [Slot], since a day may have a great many.
// [Calendar.Slots] gives the rest.
type Line struct {
	// RunID is empty if the run never came.
	RunID string
	report.Job
	// Key is the same each time that the day is loaded.
	Key     string
	DueAt   time.Time
	Status  Status
	Verdict report.Verdict
	report.Claim

	superseded []string
	usual      *Range
	// runDue and startedAt are the run's own times. DueAt may be the expected time that it is for.
	runDue, startedAt time.Time
	target            unique.Handle[string]
	// deadline is when a run that has not come is missing.
	deadline *time.Time

	// scheduled is set if DueAt is more than the run's start, and hasScheduleTime if the run itself says so.
	scheduled, hasScheduleTime bool
	syncGiven                  bool
	// nameless is set for a collected Flink job without a task.
	nameless bool
	// comparable is set if its count is judged by those of its job's other runs.
	comparable bool
}

func lineOf(run *report.Document) *Line {
	polled := run.Position != nil && run.ScheduleTime == ""
	return &Line{
		RunID: run.RunID, Job: run.Of(), DueAt: run.Due(), Status: Of(run).Status, Verdict: run.Verdict, Claim: run.Claim(),
		runDue: run.Due(), startedAt: run.StartedAt, target: unique.Make(run.Brief().Target),
		hasScheduleTime: run.ScheduleTime != "",
		syncGiven:       run.SyncGiven(),
		nameless:        run.Origin == report.Collected && run.TaskID == "",
		comparable:      run.Copies() && run.Verdict.Good() && !polled && run.Of() != report.Job{},
	}
}

// Supersedes returns the ids of the slot's earlier runs.
func (l *Line) Supersedes() []string { return l.superseded }

// Slots yields the slot of each line, with its run as it now stands. A run that has left the ledger is passed over.
func (c Calendar) Slots(ctx context.Context, lines []*Line) iter.Seq2[*Slot, error] {
	ids := make([]string, len(lines))
	for i, line := range lines {
		ids[i] = line.RunID
	}
	return func(yield func(*Slot, error) bool) {
		next := 0
		for run, err := range c.Ledger.Documents(ctx, ids) {
			line := lines[next]
			next++
			if err != nil {
				yield(nil, err)
				return
			}
			if line.RunID == "" {
				run = line.absentRun()
			}
			if run != nil && !yield(line.slot(run), nil) {
				return
			}
		}
	}
}

// Briefs is [Calendar.Slots] for a list that is kept in memory. Each slot has only the brief of its run.
func (c Calendar) Briefs(ctx context.Context, lines []*Line) ([]*Slot, error) {
	var slots []*Slot
	for slot, err := range c.Slots(ctx, lines) {
		if err != nil {
			return nil, err
		}
		slot.Document = slot.Brief()
		if slot.Status != "" {
			slot.judge()
		}
		slots = append(slots, slot)
	}
	return slots, nil
}

func (l *Line) slot(run *report.Document) *Slot {
	s := &Slot{Document: run, DueAt: l.DueAt, Superseded: append([]string{}, l.superseded...), Usual: l.usual}
	if l.Status != "" { // a run that is still awaited has none
		s.judge()
	}
	return s
}

// absentRun returns the document that stands for an expected run.
func (l *Line) absentRun() *report.Document {
	run := &report.Document{
		Identity: report.Identity{TaskID: l.TaskID, Sync: l.Sync, ScheduleTime: l.DueAt.Format(time.RFC3339)},
		Verdict:  l.Verdict,
	}
	if l.Status == Missing {
		run.Reason = "no run had come by " + l.deadline.Format("2006-01-02 15:04 MST")
	}
	run.Complete()
	return run
}
