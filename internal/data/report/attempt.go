package report

import "time"

// An Attempt is one try at one split. Its totals include those of the receipt that
// it started from.
type Attempt struct {
	// Split counts from 0, and Attempt from 1.
	Split   int    `json:"split"`
	Attempt int    `json:"attempt"`
	Label   string `json:"label"`
	State   State  `json:"state"`
	Error   string `json:"error"`

	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	Totals
}

// lostError is stored, so its words must not change.
const lostError = "lost with its process"

// Lose ends an attempt at the time that its process was last heard from.
func (a *Attempt) Lose(lastHeard time.Time) {
	a.State, a.Error, a.EndedAt = Failed, lostError, lastHeard
	if lastHeard.Before(a.StartedAt) { // the two may be from different clocks
		a.EndedAt = a.StartedAt
	}
}

// Lost reports whether the attempt's process died under it.
func (a *Attempt) Lost() bool { return a.Error == lostError }

// Untimed reports whether the attempt has no duration, as when only its receipt tells of it.
func (a *Attempt) Untimed() bool { return a.EndedAt.Equal(a.StartedAt) }
