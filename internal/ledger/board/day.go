package board

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

// A run with no schedule time is for an expected time if it starts between these.
const earliest, latest = -2 * time.Minute, schedule.Day

// A day sorts runs into the slots of one date.
type day struct {
	date time.Time
	span span
	// reach has the due times of every run that may belong to the date.
	reach     span
	timetable map[report.Job]*timetable
	// runs has a line for each run that belongs to the date.
	runs []*Line
}

// A timetable is an expectation's times around a date.
type timetable struct {
	*schedule.Schedule
	span  span
	times []time.Time
	met   map[int64]bool
}

func newDay(date time.Time, zone *time.Location, expectations []schedule.Expectation) (*day, error) {
	d := &day{date: date, span: spanOf(date, zone), timetable: map[report.Job]*timetable{}}
	d.reach = d.span.with(date, date.Add(time.Second))
	for _, e := range expectations {
		s, err := e.Compile()
		if err != nil {
			return nil, fmt.Errorf("the expectation of %s: %w", e.Name(), err)
		}
		t := &timetable{Schedule: s, span: spanOf(date, s.Location), met: map[int64]bool{}}
		t.times, d.timetable[e.Job] = s.Between(t.span.from.Add(-latest), t.span.to.Add(latest-earliest)), t
		d.reach = d.reach.with(t.span.from.Add(earliest), t.span.to.Add(latest))
	}
	return d, nil
}

// timeOf returns the expected time that a run is for.
func (t *timetable) timeOf(run *report.Document) (_ time.Time, ok bool) {
	due := run.Due().UTC()
	if run.ScheduleTime == "" {
		i, _ := slices.BinarySearchFunc(t.times, due.Add(time.Nanosecond), time.Time.Compare)
		// It may have started early by another clock, unless it is as close to the time before.
		if i < len(t.times) && due.Sub(t.times[i]) >= earliest && (i == 0 || due.Sub(t.times[i-1]) > 10*t.times[i].Sub(due)) {
			i++
		}
		if i > 0 && due.Sub(t.times[i-1]) < latest {
			return t.times[i-1], true
		}
		return due, false
	}
	if i, exact := slices.BinarySearchFunc(t.times, due.Truncate(time.Minute), time.Time.Compare); exact {
		return t.times[i], true
	}
	if onlyADate(run) {
		date := spanOf(due, t.Location)
		if times := t.Between(date.from, date.to); len(times) == 1 {
			return times[0], true
		}
	}
	return due, false
}

// onlyADate cannot tell a date from its midnight in UTC, which is how it is stored.
func onlyADate(run *report.Document) bool { return strings.HasSuffix(run.ScheduleTime, "T00:00:00Z") }

// place returns the time that a run is for, if that is on this day. scheduled is false if it is only its start.
func (d *day) place(run *report.Document) (due time.Time, scheduled, belongs bool) {
	due, scheduled, within := run.Due(), run.ScheduleTime != "", d.span
	dated := onlyADate(run)
	for _, job := range []report.Job{{TaskID: run.TaskID}, run.Of()} { // the one that names the sync has the last word
		t := d.timetable[job]
		if t == nil {
			continue
		}
		within = t.span
		if !run.Copies() {
			continue
		}
		if at, ok := t.timeOf(run); ok {
			due, scheduled, dated, t.met[at.Unix()] = at, true, false, true
		}
	}
	return due.UTC(), scheduled, dated && due.Equal(d.date) || !dated && within.has(due)
}

// add gives a run a line, if it belongs to the day.
func (d *day) add(run *report.Document) {
	due, scheduled, belongs := d.place(run)
	if !belongs {
		return
	}
	line := lineOf(run)
	line.Date = d.date.Format(time.DateOnly)
	line.DueAt = due
	line.scheduled = scheduled
	line.Key = keyOf(run, due, scheduled)
	d.runs = append(d.runs, line)
}

// merged returns one line for each slot: that of its last run.
func (d *day) merged() []*Line {
	slices.SortStableFunc(d.runs, func(a, b *Line) int { return a.lastActive.Compare(b.lastActive) })
	lines := []*Line{}
	byKey := map[string][]*Line{}
	for _, line := range d.runs {
		key := line.Key
		if earlier := supersededBy(line, byKey[key]); earlier != nil {
			line.Key = earlier.Key
			line.DueAt = earlier.DueAt
			line.superseded = append(earlier.superseded, earlier.RunID) //nolint:gocritic // the earlier line is replaced
			*earlier = *line
			continue
		}
		if !line.scheduled || byKey[key] != nil {
			line.Key += " " + line.RunID
		}
		lines = append(lines, line)
		byKey[key] = append(byKey[key], line)
	}
	nameTables(lines)
	return lines
}

// nameTables tells apart the lines of a job that has several targets, or else several sources.
func nameTables(lines []*Line) {
	byJob := map[report.Job][]*Line{}
	for _, line := range lines {
		byJob[line.Job] = append(byJob[line.Job], line)
	}
	for _, ofJob := range byJob {
		targets := differ(ofJob, func(line *Line) unique.Handle[string] { return line.target })
		sources := differ(ofJob, func(line *Line) unique.Handle[string] { return line.source })
		for _, line := range ofJob {
			line.amongTables = targets
			if targets {
				line.table = line.target.Value()
			} else if sources && line.source.Value() != "" {
				line.table = line.source.Value()
			}
		}
	}
}

// differ reports whether some lines have more than one text for an end, apart from the empty one.
func differ(lines []*Line, end func(*Line) unique.Handle[string]) bool {
	seen := map[unique.Handle[string]]bool{}
	for _, line := range lines {
		seen[end(line)] = true
	}
	delete(seen, unique.Make(""))
	return len(seen) > 1
}

// supersededBy returns the line whose place a later run with the same key takes, or nil.
func supersededBy(run *Line, earlier []*Line) *Line {
	for _, line := range slices.Backward(earlier) {
		if !sameWork(run, line) {
			continue
		}
		// Without a schedule time, only a run that follows a bad one is taken for another try at it.
		if !run.hasScheduleTime && (line.Status == Running || line.Verdict.Good()) {
			return nil
		}
		return line
	}
	return nil
}

// sameWork tells apart the runs of one job file that is used for several tables or slices, and Flink jobs that only share
// a name or a task.
func sameWork(run, earlier *Line) bool {
	known := run.work.Value() != "" && earlier.work.Value() != ""
	switch {
	case run.syncGiven && earlier.syncGiven, known && run.work == earlier.work:
		return true
	case run.nameless, earlier.target.Value() == "" && earlier.selects && run.table != "": // it may have been for any table
		return false
	case known && (earlier.planned || earlier.selects || !alike(run.source, earlier.source)): // else a mistake in its file has been put right
		return false
	}
	return alike(run.target, earlier.target)
}

// alike takes an end that a run never came to name for any other.
func alike(a, b unique.Handle[string]) bool { return a == b || a.Value() == "" || b.Value() == "" }

func keyOf(run *report.Document, due time.Time, scheduled bool) string {
	key := fmt.Sprintf("%q %q", run.TaskID, run.Sync)
	if run.Of() == (report.Job{}) {
		key = "application " + run.AppID
		if run.AppID == "" {
			key = "run " + run.RunID
		}
	}
	if !run.Copies() {
		key += " checked"
	}
	if scheduled {
		key += " " + due.Format(time.RFC3339Nano)
	}
	return key
}

// empty returns a line for each expected time that has no run, once all runs have been added.
func (d *day) empty(horizon time.Time) (lines []*Line) {
	for _, t := range d.timetable {
		for _, at := range t.times {
			// Its run may have been pruned, as due then or on its date.
			if !t.span.has(at) || t.met[at.Unix()] || at.Before(t.Since) || at.Add(earliest).Before(horizon) ||
				d.date.Before(horizon) {
				continue
			}
			line := &Line{Job: t.Job, Date: d.date.Format(time.DateOnly), DueAt: at.UTC(), deadline: new(at.Add(t.Grace.Duration))}
			line.Key = keyOf(line.absentRun(), line.DueAt, true)
			lines = append(lines, line)
		}
	}
	return lines
}
