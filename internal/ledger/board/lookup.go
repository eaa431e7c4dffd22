package board

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

// datesAround returns the dates that a time may belong to in any zone, the likeliest first.
func datesAround(t time.Time) (dates []time.Time) {
	date := t.UTC().Truncate(schedule.Day)
	for _, days := range []int{0, -1, 1, -2} { // a run may also be for an expected time up to a day before
		dates = append(dates, date.AddDate(0, 0, days))
	}
	return dates
}

// A lookup finds runs on the boards of their days, so that a run has the same status wherever it is shown.
type lookup struct {
	Calendar
	// lines has the line of each run on the boards that have been loaded, and of each that such a run supersedes.
	lines  map[string]*Line
	loaded map[jobDate]bool
}

type jobDate struct {
	report.Job
	date time.Time
}

func (c Calendar) newLookup() *lookup {
	return &lookup{Calendar: c, lines: map[string]*Line{}, loaded: map[jobDate]bool{}}
}

func (k *lookup) note(b *Board) {
	for _, line := range b.Lines {
		k.lines[line.RunID] = line
		for _, id := range line.superseded {
			k.lines[id] = line
		}
	}
}

func (k *lookup) slotOf(ctx context.Context, run *report.Document) (*Slot, error) {
	job := run.Of()
	for _, date := range datesAround(run.Due()) {
		if k.lines[run.RunID] != nil || k.loaded[jobDate{job, date}] {
			continue
		}
		b, err := k.load(ctx, date, ledger.Scope{TaskID: &job.TaskID, Sync: &job.Sync})
		if err != nil {
			return nil, err
		}
		k.loaded[jobDate{job, date}] = true
		k.note(b)
	}
	switch line := k.lines[run.RunID]; {
	case line == nil: // it has just been pruned
		return Of(run), nil
	case line.RunID == run.RunID:
		return line.slot(run), nil
	default:
		earlier := &Line{Date: line.Date, DueAt: line.DueAt, Status: Failed, table: line.table}
		earlier.SupersededBy = line.RunID
		return earlier.slot(run), nil
	}
}

// JudgeOne returns a run's slot as the board has it. Even one with no problem says if a later run has replaced its rows.
func (c Calendar) JudgeOne(ctx context.Context, run *report.Document) (*Slot, error) {
	slot, err := c.newLookup().slotOf(ctx, run)
	if err != nil || slot.Status != OK {
		return slot, err
	}
	writer, err := c.Ledger.WrittenSince(ctx, run)
	slot.FollowedBy = idOf(writer)
	return slot, err
}

// Judge returns the slots of several runs as the board has them.
func (c Calendar) Judge(ctx context.Context, runs []*report.Document) ([]*Slot, error) {
	return c.newLookup().slotsOf(ctx, runs)
}

func (k *lookup) slotsOf(ctx context.Context, runs []*report.Document) (slots []*Slot, _ error) {
	for _, run := range runs {
		slot, err := k.slotOf(ctx, run)
		if err != nil {
			return nil, err
		}
		slots = append(slots, slot)
	}
	return slots, nil
}

// History returns the briefs of a job's last runs, and the runs that it has missed, the last that was due first.
// A job that has a task and no sync stands for the whole task.
func (c Calendar) History(ctx context.Context, job report.Job, limit int) ([]*Slot, error) {
	scope := ledger.Scope{TaskID: &job.TaskID, Sync: &job.Sync}
	if job.Sync == "" && job.TaskID != "" {
		scope.Sync = nil
	}
	runs, err := c.Ledger.RunsOf(ctx, scope, limit)
	if err != nil {
		return nil, err
	}
	var oldest time.Time
	if len(runs) == limit {
		oldest = runs[limit-1].Due()
	}
	k := c.newLookup()
	missed, err := k.missed(ctx, job, oldest, limit)
	if err != nil {
		return nil, err
	}
	slots, err := k.slotsOf(ctx, runs)
	slots = append(slots, missed...)
	slices.SortStableFunc(slots, func(a, b *Slot) int { return b.DueAt.Compare(a.DueAt) })
	return slots[:min(len(slots), limit)], err
}

// missed returns at least the last so many runs that a job or its task has missed since some time.
func (k *lookup) missed(ctx context.Context, job report.Job, since time.Time, limit int) (slots []*Slot, _ error) {
	concerns := func(other report.Job) bool {
		return other.TaskID == job.TaskID && (other.Sync == job.Sync || other.Sync == "" || job.Sync == "")
	}
	dates, err := k.expectedDates(ctx, concerns, since)
	for i := 0; i < len(dates) && len(slots) < limit && err == nil; i++ {
		var b *Board
		b, err = k.load(ctx, dates[i], ledger.Scope{TaskID: &job.TaskID})
		if err != nil {
			break
		}
		k.note(b)
		for _, line := range b.Lines {
			if line.Status == Missing && concerns(line.Job) && !line.DueAt.Before(since) {
				slots = append(slots, line.slot(line.absentRun()))
			}
		}
	}
	return slots, err
}

// expectedDates returns those of the last year on which some jobs were expected since some time, the last first.
func (c Calendar) expectedDates(ctx context.Context, concerns func(report.Job) bool, since time.Time) ([]time.Time, error) {
	expectations, err := c.Ledger.Expectations(ctx)
	if err != nil {
		return nil, err
	}
	now, dates := time.Now(), map[time.Time]bool{}
	for _, e := range expectations {
		if !concerns(e.Job) {
			continue
		}
		s, err := e.Compile()
		if err != nil {
			return nil, err
		}
		from := slices.MaxFunc([]time.Time{since, e.Since, now.AddDate(-1, 0, 0)}, time.Time.Compare)
		for at := s.Next(from.Add(-time.Second)); !at.IsZero() && at.Before(now); {
			date := dateOf(at)
			dates[date] = true
			at = s.Next(spanOf(date, s.Location).to.Add(-time.Second))
		}
	}
	return slices.SortedFunc(maps.Keys(dates), func(a, b time.Time) int { return b.Compare(a) }), nil
}
