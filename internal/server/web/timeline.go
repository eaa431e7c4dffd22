package web

import (
	"cmp"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
)

const mostLanes = 100

// A timeline has a lane for each split, with a bar for each attempt.
type timeline struct {
	Lanes       []*lane
	Pauses      []timeBar
	Middle, End string
	// Omitted counts the splits that are left out, each done at its first attempt if possible.
	Omitted, OmittedWritten int64
	// Unassigned is what the run has written beyond its splits' counts, so that the column adds up to Written.
	Unassigned, Written int64
	Failed              []report.Attempt
}

type lane struct {
	Split int
	Label string
	// Written is the last attempt's count, which includes those before it.
	Written int64
	Bars    []timeBar
}

type timeBar struct{ X, Width, Tone, Title string }

var attemptTones = map[report.State]string{
	report.Running:  "live",
	report.Finished: "good",
	report.Failed:   "bad",
	report.Canceled: "idle",
}

// newTimeline takes attempts by split and then by number. It returns nil if there are none.
func newTimeline(run *report.Document, attempts []report.Attempt) *timeline {
	if len(attempts) == 0 {
		return nil
	}
	axis := newTimeAxis(run)
	t := &timeline{Middle: humanize.Duration(axis.length / 2), End: humanize.Duration(axis.length)}
	for _, pause := range run.Pauses {
		t.Pauses = append(t.Pauses, axis.bar(pause.From, pause.To, "pause", humanize.Pause(run, pause)))
	}
	var lanes []*lane
	for _, a := range attempts {
		if len(lanes) == 0 || lanes[len(lanes)-1].Split != a.Split {
			lanes = append(lanes, &lane{Split: a.Split})
		}
		l := lanes[len(lanes)-1]
		l.Label, l.Written = a.Label, a.NumWrites
		l.Bars = append(l.Bars, axis.bar(a.StartedAt, a.EndedAt, attemptTones[a.State], attemptTitle(&a)))
		if a.Error != "" && len(t.Failed) < mostLanes {
			t.Failed = append(t.Failed, a)
		}
	}
	t.addLanes(lanes)
	if run.State != report.Running { // a live run's count and its attempts' are read at different moments
		t.Unassigned = run.NumWrites - t.Written
		t.Written = run.NumWrites
	}
	return t
}

// addLanes shows up to mostLanes, and counts them all.
func (t *timeline) addLanes(lanes []*lane) {
	excess := int64(len(lanes) - mostLanes)
	for _, l := range lanes {
		t.Written += l.Written
		uneventful := len(l.Bars) == 1 && l.Bars[0].Tone == attemptTones[report.Finished]
		if uneventful && t.Omitted < excess || len(t.Lanes) == mostLanes {
			t.Omitted++
			t.OmittedWritten += l.Written
		} else {
			t.Lanes = append(t.Lanes, l)
		}
	}
}

func attemptTitle(a *report.Attempt) string {
	state := string(a.State)
	if a.Lost() {
		state = "LOST"
	}
	return fmt.Sprintf("Attempt %d: %s, %s", a.Attempt, state, humanize.Took(a.StartedAt, a.EndedAt))
}

// A timeAxis goes from a run's start to its end, or to now.
type timeAxis struct {
	start  time.Time
	length time.Duration
}

func newTimeAxis(run *report.Document) timeAxis {
	end := cmp.Or(run.EndedAt, time.Now())
	return timeAxis{run.StartedAt, max(end.Sub(run.StartedAt), time.Millisecond)}
}

// bar places a span of time so that it can be seen, however short it is. A zero end is the axis's.
func (x timeAxis) bar(from, to time.Time, tone, title string) timeBar {
	const leastWidth = 0.006
	left := min(x.share(from), 1-leastWidth)
	right := x.share(cmp.Or(to, x.start.Add(x.length)))
	return timeBar{percentage(left), percentage(max(right-left, leastWidth)), tone, title}
}

func (x timeAxis) share(at time.Time) float64 {
	return min(max(float64(at.Sub(x.start))/float64(x.length), 0), 1)
}
