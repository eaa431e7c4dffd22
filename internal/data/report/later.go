package report

import (
	"strings"
	"time"
)

// LastActive orders the runs of a job. It is a run's start, unless the run has been resumed since.
func (d *Document) LastActive() time.Time {
	switch {
	case !d.ResumedAt.IsZero():
		return d.ResumedAt
	case d.Resumes > 0 && !d.EndedAt.IsZero(): // the first release did not say when
		return d.EndedAt
	}
	return d.StartedAt
}

// MayShareWork reports whether two runs into one target may have copied the same rows.
func (d *Document) MayShareWork(other *Document) bool {
	if d.Work != "" && other.Work != "" {
		return d.Work == other.Work
	}
	sameSource := d.Source == "" || d.Source == other.Source
	return sameSource && d.Of() == other.Of() && d.ScheduleTime == other.ScheduleTime
}

// MayOverwrite reports whether the commands that follow up a run can change or remove rows. A repair always can.
func (d *Document) MayOverwrite() bool {
	v := d.Invocation
	return v != nil && (v.Empties || v.Overwrites || v.Clears != "" || d.NumErrors > 0 || d.Verdict == Mismatch)
}

// WouldUndo reports whether following up a run might put older rows in the place of those that a later run wrote.
func (d *Document) WouldUndo(later *Document) bool {
	v := d.Invocation
	scheduled := d.ScheduleTime != "" && later.ScheduleTime != ""
	switch {
	case !d.MayOverwrite() || d.Work == later.Work, scheduled && later.Due().Before(d.Due()):
		return false
	case v.Empties:
		return true
	case scheduled && d.ScheduleTime == later.ScheduleTime: // they are parts of one load
		return false
	case v.Overwrites, v.Clears == ClearsUnknown:
		return true
	case v.Clears != "": // each night may clear a slice of its own
		return later.Invocation == nil || later.Invocation.Clears == "" || later.Invocation.Clears == v.Clears
	}
	// Only a repair is left, and a source that both have read has the newer rows.
	return d.Source != later.Source
}

// WouldDouble reports whether a copy that failed might, if it were run again, write the rows of a later run once more.
func (d *Document) WouldDouble(later *Document) bool {
	switch {
	case !d.Copies() || d.Verdict != Failure:
		return false
	case later.Of() != d.Of(): // it may have spelled the same copy in another way, or have taken one of its tables
		return d.MayShareWork(later) || strings.HasPrefix(later.Source, d.Source) || strings.HasPrefix(d.Source, later.Source)
	}
	// The command takes up a later try of its own that did not finish.
	ownTry := later.Copies() && later.ScheduleTime == d.ScheduleTime && later.State != Finished
	return d.MayShareWork(later) && !ownTry
}

// Wrote reports whether the run has changed its target, or found that it had nothing to write.
func (d *Document) Wrote() bool { return d.NumWrites > 0 || d.Copies() && d.State == Finished }

// FoundNoDifference reports whether the run compared a source with its target, and every row had arrived exactly.
func (d *Document) FoundNoDifference() bool {
	c := d.Comparison
	if d.Copies() || d.Checks != "" || d.Verdict != Verified || c == nil {
		return false
	}
	return d.NumErrors == 0 && c.NumUnfit == 0 && len(c.Tolerances) == 0
}
