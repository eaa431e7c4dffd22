package report

// Changes count those of a source that a follower has read, so a changed key is one update.
type Changes struct {
	NumInserts   int64 `json:"numInserts"`
	NumUpdates   int64 `json:"numUpdates"`
	NumDeletes   int64 `json:"numDeletes"`
	NumTruncates int64 `json:"numTruncates"`
}

// Add adds another's counts.
func (c *Changes) Add(other Changes) {
	c.NumInserts += other.NumInserts
	c.NumUpdates += other.NumUpdates
	c.NumDeletes += other.NumDeletes
	c.NumTruncates += other.NumTruncates
}

// Following is what the run of a follower adds to its document.
type Following struct {
	Changes
	// LagSeconds is how long ago the source had the state that the target has.
	LagSeconds float64 `json:"lagSeconds"`
	// RetainedBytes is how much of its log the source keeps only for this follower.
	RetainedBytes int64 `json:"retainedBytes"`
	// Behind, while the run is live, says which of the two is over its limit.
	Behind string `json:"behind,omitempty"`
	// CopyRuns are the runs that copied whole tables meanwhile.
	CopyRuns []string `json:"copyRuns,omitempty"`
}
