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
