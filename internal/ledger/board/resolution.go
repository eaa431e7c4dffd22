package board

import (
	"context"
	"fmt"
	"slices"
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
	// FollowedBy is a later run whose rows this one's commands would double or undo. It may not have made up for this one.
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
	problems := slices.DeleteFunc(slices.Clone(lines), func(line *Line) bool { return !line.Status.Problem() })
	subjects := make([]string, len(problems))
	for i, line := range problems {
		subjects[i] = line.subject()
	}
	stamps, err := c.Ledger.Stamps(ctx, subjects)
	if err != nil {
		return err
	}
	memo := &c.cache().resolutions
	keyOf := func(line *Line) memoKey { return memoKey{line.subject(), line.Status, stamps[line.subject()]} }
	unknown := slices.DeleteFunc(problems, func(line *Line) (known bool) {
		line.Resolution, known = memo.get(keyOf(line))
		return known
	})
	return c.eachRun(ctx, unknown, func(line *Line, run *report.Document) (err error) {
		line.Resolution, err = c.resolutionOf(ctx, line, run)
		if err == nil {
			memo.put(keyOf(line), line.Resolution)
		}
		return err
	})
}

func (c Calendar) resolutionOf(ctx context.Context, line *Line, run *report.Document) (r Resolution, err error) {
	if line.RunID != "" && !line.live() {
		r, err = c.laterRuns(ctx, run, line.Status)
	}
	if err == nil {
		r.Acknowledgement, err = c.acknowledgementOf(ctx, line, run)
	}
	return r, err
}

func (c Calendar) laterRuns(ctx context.Context, run *report.Document, status Status) (r Resolution, _ error) {
	successor, err := c.Ledger.Successor(ctx, run, func(later *report.Document) bool { return replaces(later, run) })
	if successor != nil || err != nil {
		return Resolution{SupersededBy: idOf(successor)}, err
	}
	var delivered *report.Document
	if run.Copies() && status.Bad() {
		delivered, err = c.Ledger.DeliveredSince(ctx, run)
	}
	if err != nil || delivered != nil && status == Failed && makesUpFor(delivered, run) {
		return Resolution{SupersededBy: idOf(delivered)}, err
	}
	if status.Bad() && onlyLacksRows(run) {
		check, err := c.Ledger.VerifiedSince(ctx, run)
		if err != nil || check != nil && covers(check, delivered) {
			return Resolution{RepairedBy: idOf(check)}, err
		}
	}
	writer, err := c.Ledger.WrittenSince(ctx, run)
	return Resolution{FollowedBy: idOf(writer)}, err
}

// covers reports whether a check was of a run's own rows, given the next good copy of its job, if any.
// That copy's source may have had others, unless it only went on from a position.
func covers(check, next *report.Document) bool {
	return next == nil || next.Position != nil || check.LastActive().Before(next.LastActive())
}

// onlyLacksRows reports whether a target that equals its source would leave nothing of a run's problem.
func onlyLacksRows(run *report.Document) bool {
	owesPostSQL := run.Copies() && run.Invocation != nil && run.Invocation.PostSQL
	return !owesPostSQL && run.Checks == "" // which is about a run's rows, and not the source's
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

// makesUpFor reports whether a later good copy has brought the rows that a failed run did not.
func makesUpFor(later, run *report.Document) bool {
	sameTime := later.ScheduleTime == run.ScheduleTime
	switch {
	case run.Origin.Flink():
		return false
	case later.Position != nil && run.Work != "": // it went on from the position that the failure left as it was
		return true
	case run.ScheduleTime != "":
		return sameTime
	}
	return sameTime && later.LastActive().Sub(run.LastActive()) < retryWithin
}
