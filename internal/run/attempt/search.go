package attempt

import "math"

// A search chooses the rows of each write, so that few are needed to leave each bad row alone.
// It remembers from chunk to chunk how far apart they are.
type search struct {
	// window is the most rows to write while none is known to be bad, or 0 for all.
	window int
	// gap is the usual number of good rows between bad ones, and run the number since the last.
	gap, run int
	// bad is where rows that were refused together end, and suspect the one that the target named.
	bad, suspect int
}

func (s *search) restart() { s.bad, s.suspect = 0, -1 }

func (s *search) next(lo, total int) span {
	hi := total
	switch {
	case s.suspect >= lo:
		hi = s.suspect
	case s.bad > lo:
		hi = (lo + s.bad) / 2
	}
	if s.window > 0 {
		hi = min(hi, lo+s.window)
	}
	return span{lo, max(hi, lo+1)}
}

func (s *search) accepted(rows span) {
	s.run += rows.len()
	if rows.len() == s.window && s.run > s.gap {
		s.window = min(2*s.window, math.MaxInt32/2)
	}
}

// refused takes the target's hint, which counts from the first of the rows and may be wrong.
func (s *search) refused(rows span, hint int) {
	s.bad, s.suspect = rows.hi, -1
	if hint >= 0 && hint < rows.len() {
		s.suspect = rows.lo + hint
	}
}

func (s *search) found() {
	if s.gap == 0 {
		s.gap = s.run
	}
	s.gap, s.run = (3*s.gap+s.run)/4, 0
	s.window = s.gap + 1
	s.restart()
}
