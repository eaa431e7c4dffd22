package board

import (
	"context"
	"errors"
	"iter"
	"strings"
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
	Key string
	// Date is that of its board.
	Date    string
	DueAt   time.Time
	Status  Status
	Verdict report.Verdict
	report.Claim
	Resolution
	// Following is set while it is the live run of a follower.
	Following *report.Following

	superseded []string
	usual      *Range
	// runDue is the run's own time. DueAt may be the expected time that it is for.
	runDue, lastActive, progressedAt time.Time
	source, target, work             unique.Handle[string]
	// table is what tells it from its job's other lines, if its name does not.
	table string
	// deadline is when a run that has not come is missing.
	deadline *time.Time

	// scheduled is set if DueAt is more than the run's start, and hasScheduleTime if the run itself says so.
	scheduled, hasScheduleTime bool
	syncGiven                  bool
	// selects is set if its command line, and not only its job, says which rows it copies.
	selects bool
	// nameless is set for a collected Flink job without a task, and for a bare report without a sync.
	nameless bool
	// planned is set if its job could be run as written, and amongTables if the job has other targets that day.
	planned, amongTables bool
	// comparable is set if its count is judged by those of its job's other runs.
	comparable bool
}

func lineOf(run *report.Document) *Line {
	polled := (run.Position != nil || run.Following != nil) && run.ScheduleTime == ""
	hasVariables := run.Invocation != nil && run.Invocation.Has("param")
	brief := run.Brief()
	line := &Line{
		RunID: run.RunID, Job: run.Of(), DueAt: run.Due(), Status: Of(run).Status, Verdict: run.Verdict, Claim: run.Claim(),
		runDue: run.Due(), lastActive: run.LastActive(), progressedAt: run.ProgressedAt,
		source: unique.Make(brief.Source), target: unique.Make(brief.Target), work: unique.Make(brief.Work),
		hasScheduleTime: run.ScheduleTime != "",
		syncGiven:       run.SyncGiven(),
		selects:         hasVariables || run.Invocation != nil && run.Invocation.Has("where"),
		nameless:        run.Origin == report.Collected && run.TaskID == "" || run.Origin == report.Bare && run.Sync == "",
		planned:         run.NumSplits > 0 || run.State == report.Finished,
		comparable:      run.Copies() && run.Verdict.Good() && !polled && run.Of() != report.Job{},
	}
	if run.State == report.Running {
		line.Following = brief.Following
	}
	// The night's first run of a job file with variables has no others yet to be told from.
	named := line.syncGiven || strings.HasSuffix(run.Target, " "+run.Sync)
	if !named && hasVariables {
		line.table = brief.Target
	}
	return line
}

// Open reports whether the line has a problem that has been neither fixed nor acknowledged.
func (l *Line) Open() bool { return l.Status.Problem() && !l.Closed() }

func (l *Line) live() bool { return l.Status == Running || l.Status == Hung }

// Supersedes returns the ids of the slot's earlier runs.
func (l *Line) Supersedes() []string { return l.superseded }

// eachRun calls use with each line's run as it now stands. A run that has left the ledger is passed over.
func (c Calendar) eachRun(ctx context.Context, lines []*Line, use func(*Line, *report.Document) error) error {
	ids := make([]string, len(lines))
	for i, line := range lines {
		ids[i] = line.RunID
	}
	next := 0
	for run, err := range c.Ledger.Documents(ctx, ids) {
		line := lines[next]
		next++
		if line.RunID == "" {
			run = line.absentRun()
		}
		if err == nil && run != nil {
			err = use(line, run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errStopped = errors.New("the caller has stopped")

// Slots yields the slot of each line whose run is still in the ledger.
func (c Calendar) Slots(ctx context.Context, lines []*Line) iter.Seq2[*Slot, error] {
	return func(yield func(*Slot, error) bool) {
		err := c.eachRun(ctx, lines, func(line *Line, run *report.Document) error {
			if !yield(line.slot(run), nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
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
		slots = append(slots, slot.Briefly())
	}
	return slots, nil
}

func (l *Line) slot(run *report.Document) *Slot {
	s := &Slot{
		Document: run, Date: l.Date, DueAt: l.DueAt, Table: l.table, Resolution: l.Resolution,
		Superseded: append([]string{}, l.superseded...), Usual: l.usual, hung: l.Status == Hung,
	}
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
