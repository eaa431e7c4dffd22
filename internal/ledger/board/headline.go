package board

import (
	"fmt"
	"slices"
)

// Headline is the board in a sentence. Its number of problems is that of [Board.Problems].
func (b *Board) Headline() string {
	problems := b.Problems()
	open, all := len(problems), len(b.Lines)
	others := count(b.Others, (*Line).Open)
	serious := slices.ContainsFunc(problems, func(line *Line) bool { return line.Status.Serious() })
	switch {
	case others > 0 && others == open:
		return fmt.Sprintf("%d %s attention", open, oneOrMany(open, "run of another day needs", "runs of other days need"))
	case others > 0:
		return fmt.Sprintf("%d runs need attention, %d of them from %s", open, others, oneOrMany(others, "another day", "other days"))
	case serious && all == 1:
		return "The only run of this day needs attention"
	case serious:
		return fmt.Sprintf("%d of %d runs %s attention", open, all, oneOrMany(open, "needs", "need"))
	case open > 0 && b.Count(Missing, Failed, Mismatch, Hung, Dirty) == 0:
		return fmt.Sprintf("Nothing failed, but %d of %d %s worth a look", open, all, oneOrMany(open, "is", "are"))
	case open > 0:
		return fmt.Sprintf("%d of %d %s worth a look", open, all, oneOrMany(open, "is", "are"))
	}
	return b.quietHeadline()
}

// quietHeadline is for a board with no open problem.
func (b *Board) quietHeadline() string {
	all, delivered := len(b.Lines), b.Count(OK)
	running := b.Count(Running) + len(b.Others)
	closed := count(b.Lines, func(line *Line) bool { return line.Status.Problem() })
	switch {
	case running > 0:
		return fmt.Sprintf("%d of %d delivered, and %d still running", delivered, all+len(b.Others), running)
	case all == 0:
		return "No runs on this day"
	case len(b.Awaited) > 0:
		return fmt.Sprintf("%d delivered so far, and %d still to come", delivered, len(b.Awaited))
	case closed > 0:
		return fmt.Sprintf("%d of %d delivered, and %d dealt with", delivered, all, closed)
	case all == 1:
		return "The only run of this day delivered"
	}
	return fmt.Sprintf("All %d runs delivered", all)
}

func oneOrMany(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

func count(lines []*Line, counts func(*Line) bool) (n int) {
	for _, line := range lines {
		if counts(line) {
			n++
		}
	}
	return n
}
