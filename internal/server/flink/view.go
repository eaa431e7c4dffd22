package flink

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

const (
	// vertexID names the one vertex of every job. Like Flink's, it is the same in each run.
	vertexID = "77617962696c6c20636f707920310000"
	// endpoint stands for the task manager, of which a run has none.
	endpoint = "waybill"
	// created is the state of a split that has not been started.
	created report.State = "CREATED"
)

// A view is a run as one request sees it.
type view struct {
	*report.Document
	// live is nil if the run is not this process's.
	live     Live
	attempts []report.Attempt
	query    url.Values
	// chosen is the attempt that the path names, if it names one.
	chosen report.Attempt
}

// subtasks returns the latest attempt at each split.
func (v *view) subtasks() []report.Attempt {
	latest := make([]report.Attempt, v.NumSplits)
	for split := range latest {
		latest[split] = report.Attempt{Split: split, Attempt: 1, State: created}
		switch v.State {
		case report.Finished:
			latest[split].State = report.Finished
		case report.Failed, report.Canceled:
			latest[split].State = report.Canceled
		}
	}
	for _, a := range v.attempts {
		if a.Split < len(latest) {
			latest[a.Split] = a
		}
	}
	return latest
}

// narrow checks the vertex, subtask and attempt in a request's path.
func (v *view) narrow(r *http.Request) error {
	v.query = r.URL.Query()
	if r.PathValue("vertex") == "" {
		return nil
	}
	if id, err := pathID(r, "vertex"); err != nil {
		return err
	} else if id != vertexID {
		return refuse(http.StatusNotFound, "No vertex with ID '%s' exists.", id)
	}
	split, given, err := pathNumber(r, "subtask")
	if !given || err != nil {
		return err
	}
	if split >= v.NumSplits {
		return refuse(http.StatusNotFound, "Invalid subtask index for vertex %s", vertexID)
	}
	v.chosen = v.subtasks()[split]
	number, given, err := pathNumber(r, "attempt")
	if !given || err != nil || number == v.chosen.Attempt-1 {
		return err
	}
	for _, a := range v.attempts {
		if a.Split == split && a.Attempt-1 == number {
			v.chosen = a
			return nil
		}
	}
	return refuse(http.StatusNotFound, "Invalid attempt num %d", number)
}

func pathNumber(r *http.Request, name string) (n int, given bool, err error) {
	text := r.PathValue(name)
	n, err = strconv.Atoi(text)
	if text != "" && (err != nil || n < 0) {
		return 0, true, badParameter("path", name, text)
	}
	return n, text != "", nil
}

func (v *view) name() string { return cmp.Or(v.Sync, v.RunID) }

func (v *view) vertexName() string { return "Source: " + v.Source + " -> Sink: " + v.Target }

// A period is milliseconds since 1970, with -1 for what has not happened.
type period struct {
	Start    int64 `json:"start-time"`
	End      int64 `json:"end-time"`
	Duration int64 `json:"duration"`
}

func periodOf(start, end time.Time) period {
	switch {
	case start.IsZero():
		return period{-1, -1, -1}
	case end.IsZero():
		return period{start.UnixMilli(), -1, time.Since(start).Milliseconds()}
	}
	return period{start.UnixMilli(), end.UnixMilli(), end.Sub(start).Milliseconds()}
}

func (v *view) period() period { return periodOf(v.StartedAt, v.EndedAt) }

func zeros[K ~string](names ...K) map[K]int64 {
	counts := make(map[K]int64, len(names))
	for _, name := range names {
		counts[name] = 0
	}
	return counts
}

func taskStates() map[report.State]int64 {
	return zeros(created, "SCHEDULED", "DEPLOYING", "INITIALIZING", report.Running, "CANCELING", "RECONCILING",
		report.Finished, report.Canceled, report.Failed)
}

func (v *view) taskCounts() map[report.State]int64 {
	counts := taskStates()
	for _, a := range v.subtasks() {
		counts[a.State]++
	}
	return counts
}
