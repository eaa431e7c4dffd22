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

	Fingerprint Fingerprint `json:"fingerprint"`
}

// WorseThan orders the verdicts as [Verdicts] lists them.
func (v Verdict) WorseThan(other Verdict) bool {
	return slices.Index(Verdicts, v) > slices.Index(Verdicts, other)
}
