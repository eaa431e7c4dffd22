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

// MayShareWork reports whether two runs of a job into one target may have copied the same rows.
func (d *Document) MayShareWork(other *Document) bool {
	if d.Work != "" && other.Work != "" {
		return d.Work == other.Work
	}
	sameSource := d.Source == "" || d.Source == other.Source
	return sameSource && d.ScheduleTime == other.ScheduleTime
}

// FoundNoDifference reports whether the run compared a source with its target, and every row had arrived exactly.
func (d *Document) FoundNoDifference() bool {
	c := d.Comparison
	if d.Copies() || d.Checks != "" || d.Verdict != Verified || c == nil {
		return false
	}
	return d.NumErrors == 0 && c.NumUnfit == 0 && len(c.Tolerances) == 0
}
