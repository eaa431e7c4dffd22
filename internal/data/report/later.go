package report

import "time"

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

// WouldUndo reports whether the run's job would now put older rows in the place of those that a later run wrote.
func (d *Document) WouldUndo(later *Document) bool {
	switch {
	case d.Invocation == nil || d.Work == later.Work:
		return false
	case d.Invocation.Empties:
		return true
	}
	// A source that both have read holds the newer rows. Runs for one schedule time are parts of one load.
	sameLoad := d.ScheduleTime != "" && d.ScheduleTime == later.ScheduleTime
	return d.Invocation.Overwrites && d.Source != later.Source && !sameLoad
}

// WouldDouble reports whether a copy that failed would, if it were run again, write the rows of a later run once more.
func (d *Document) WouldDouble(later *Document) bool {
	if !d.Copies() || d.Verdict != Failure || !d.MayShareWork(later) {
		return false
	}
	// The command takes up a later try of its own that did not finish.
	ownTry := later.Copies() && later.Of() == d.Of() && later.ScheduleTime == d.ScheduleTime
	return !ownTry || later.State == Finished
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
