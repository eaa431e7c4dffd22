package report

import "slices"

// A Table is the outcome for one source table, query or set of files.
type Table struct {
	Source  string  `json:"source"`
	Target  string  `json:"target"`
	Verdict Verdict `json:"verdict"`
	// Reason says why it is not verified.
	Reason string `json:"reason"`

	NumReads    int64 `json:"numReads"`
	NumWrites   int64 `json:"numWrites"`
	NumErrors   int64 `json:"numErrors"`
	NumFiltered int64 `json:"numFiltered"`
	// NumDeleted is set by a mirror.
	NumDeleted int64 `json:"numDeleted,omitempty"`

	Fingerprint Fingerprint `json:"fingerprint"`
	// Comparison is set if the table is one of several that were compared with their sources.
	*Comparison
}

// An Omission is something of the source that a copy does not carry over.
type Omission struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// WorseThan orders the verdicts as [Verdicts] lists them.
func (v Verdict) WorseThan(other Verdict) bool {
	return slices.Index(Verdicts, v) > slices.Index(Verdicts, other)
}
