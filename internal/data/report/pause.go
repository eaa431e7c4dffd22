package report

import (
	"slices"
	"time"
)

// MostPauses is how many of its latest pauses a run keeps.
const MostPauses = 20

// A Pause lasts from when one process of a run ended, or was last heard from, until the next resumed the run.
type Pause struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// LatestPauses returns up to [MostPauses] of them, in a slice of their own.
func LatestPauses(pauses []Pause) []Pause {
	return slices.Clone(pauses[max(len(pauses)-MostPauses, 0):])
}
