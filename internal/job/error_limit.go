package job

import (
	"math/big"
)

// An ErrorLimit is how many dirty rows a whole run may have. The zero value
// allows none.
type ErrorLimit struct {
	// Rows is the most dirty rows. A negative number is no limit.
	Rows int64
	// Share, if set, is the greatest fraction of the rows read.
	Share *big.Rat
	// Setting names where the limit came from, for messages.
	Setting string
}

// Unset reports whether the job says nothing of a limit, and so has none.
func (l ErrorLimit) Unset() bool { return l.Rows < 0 && l.Share == nil && l.Setting == "" }

// PassedBy reports whether so many dirty rows fail a run however it goes on.
func (l ErrorLimit) PassedBy(dirty int64) bool {
	return l.Rows >= 0 && dirty > l.Rows || l.Share != nil && l.Share.Sign() == 0 && dirty > 0
}

// PassedAtEnd reports whether a run that has read everything fails.
func (l ErrorLimit) PassedAtEnd(dirty, read int64) bool {
	return l.PassedBy(dirty) || l.Share != nil && read > 0 && big.NewRat(dirty, read).Cmp(l.Share) > 0
}
