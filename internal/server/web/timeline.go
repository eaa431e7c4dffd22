package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
)

const mostLanes = 100

// A timeline has a lane for each split, with a bar for each attempt.
type timeline struct {
	Lanes       []*lane
	Middle, End string
	// Omitted counts the splits that are left out, each done at its first attempt if possible.
	Omitted int
	Failed  []report.Attempt
}

type lane struct {
	Split   int
	Label   string
	Written int64
	Bars    []attemptBar
}

type attemptBar struct{ X, Width, Tone, Title string }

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
	const leastWidth = 0.006
	now := time.Now()
	whole := max(cmp.Or(run.EndedAt, now).Sub(run.StartedAt), time.Millisecond)
	place := func(at time.Time) float64 {
		return min(max(float64(at.Sub(run.StartedAt))/float64(whole), 0), 1-leastWidth)
	}
	t := &timeline{Middle: humanize.Duration(whole / 2), End: humanize.Duration(whole)}
	for _, a := range attempts {
		if len(t.Lanes) == 0 || t.Lanes[len(t.Lanes)-1].Split != a.Split {
			t.Lanes = append(t.Lanes, &lane{Split: a.Split})
		}
		l, from, to := t.Lanes[len(t.Lanes)-1], place(a.StartedAt), place(cmp.Or(a.EndedAt, now))
		l.Label, l.Written = a.Label, a.NumWrites
		l.Bars = append(l.Bars, attemptBar{percentage(from), percentage(max(to-from, leastWidth)), attemptTones[a.State],
			fmt.Sprintf("Attempt %d: %s, %s", a.Attempt, a.State, humanize.Took(a.StartedAt, a.EndedAt))})
		if a.Error != "" && len(t.Failed) < mostLanes {
			t.Failed = append(t.Failed, a)
		}
	}
	t.Lanes = slices.DeleteFunc(t.Lanes, func(l *lane) bool {
		spare := len(t.Lanes)-t.Omitted > mostLanes && len(l.Bars) == 1 && l.Bars[0].Tone == attemptTones[report.Finished]
		if spare {
			t.Omitted++
		}
		return spare
	})
	t.Omitted, t.Lanes = t.Omitted+max(len(t.Lanes)-mostLanes, 0), t.Lanes[:min(len(t.Lanes), mostLanes)]
	return t
}
