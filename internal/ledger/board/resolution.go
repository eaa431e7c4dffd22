package board

import (
	"context"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// retryWithin is how long after a failure a good run without a schedule time is taken for its retry,
// and not for the next night's.
const retryWithin = 12 * time.Hour

// A Resolution is what has happened since a slot had its problem. The zero value is nothing.
type Resolution struct {
	// SupersededBy is the run that took this one's place, and RepairedBy the check that found every row in its place.
	SupersededBy    string                  `json:"supersededBy,omitempty"`
	RepairedBy      string                  `json:"repairedBy,omitempty"`
	Acknowledgement *ledger.Acknowledgement `json:"acknowledgement,omitempty"`
	// FollowedBy is a later good copy, after which this one must not be repeated. It may not have made up for it.
	FollowedBy string `json:"followedBy,omitempty"`
}

// Closed reports whether nothing is left to do.
func (r *Resolution) Closed() bool {
	return r.SupersededBy != "" || r.RepairedBy != "" || r.Acknowledgement != nil
}

// Remarks says in words how the problem was closed.
func (r *Resolution) Remarks() (remarks []string) {
	if r.SupersededBy != "" {
		remarks = append(remarks, fmt.Sprintf("superseded by the run %.8s", r.SupersededBy))
	}
	if r.RepairedBy != "" {
		remarks = append(remarks, fmt.Sprintf("the run %.8s has found every row in its place", r.RepairedBy))
	}
	if r.Acknowledgement != nil {
		remarks = append(remarks, "acknowledged with the note: "+r.Acknowledgement.Note)
	}
	return remarks
}

// resolve gives each line that has a problem its resolution.
func (c Calendar) resolve(ctx context.Context, lines []*Line) error {
	var problems []*Line
	for _, line := range lines {
		if line.Status.Problem() {
			problems = append(problems, line)
		}
	}
	return c.eachRun(ctx, problems, func(line *Line, run *report.Document) (err error) {
		line.Resolution = Resolution{}
		if line.RunID != "" && line.Status.Bad() {
			line.Resolution, err = c.laterRuns(ctx, run)
		}
		if err == nil {
			line.Acknowledgement, err = c.acknowledgementOf(ctx, line, run)
		}
		return err
	})
}

func (c Calendar) laterRuns(ctx context.Context, run *report.Document) (r Resolution, _ error) {
	successor, err := c.Ledger.Successor(ctx, run, func(later *report.Document) bool { return replaces(later, run) })
	if successor != nil || err != nil {
		return Resolution{SupersededBy: idOf(successor)}, err
	}
	if run.Checks == "" { // else it is about a run's rows, and not the source's
		check, err := c.Ledger.VerifiedSince(ctx, run)
		if check != nil || err != nil {
			return Resolution{RepairedBy: idOf(check)}, err
		}
	}
	if !run.Copies() {
		return r, nil
	}
	later, err := c.Ledger.DeliveredSince(ctx, run)
	if later != nil && makesUpFor(later, run) {
		return Resolution{SupersededBy: later.RunID}, nil
	}
	return Resolution{FollowedBy: idOf(later)}, err
}

func idOf(run *report.Document) string {
	if run == nil {
		return ""
	}
	return run.RunID
}

// replaces reports whether a run that was made with --after has taken over the problem of the run that it named.
func replaces(later, run *report.Document) bool {
	if run.Copies() {
		return later.Copies() && run.Verdict == report.Failure
	}
	return !later.Copies() && later.Verdict != report.Failure && later.State != report.Running
}

// makesUpFor reports whether a later good copy has brought the rows that a run did not.
func makesUpFor(later, run *report.Document) bool {
	sameTime := later.ScheduleTime == run.ScheduleTime
	switch {
	case run.Verdict != report.Failure || run.Origin.Flink() || !run.MayShareWork(later):
		return false
	case later.Position != nil && run.Work != "": // it went on from the position that the failure left as it was
		return true
	case run.ScheduleTime != "":
		return sameTime
	}
	return sameTime && later.LastActive().Sub(run.LastActive()) < retryWithin
}
