package attempt

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A placement is what the target made of a chunk's rows.
type placement struct {
	accepted []span
	written  int64
	skipped  int64
	// dirty has the rows that were refused, and those that could not be cast.
	dirty []dirtyRow
}

type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

// note records the outcome of a write.
func (a *attempt) note(placed *placement, rows span, outcome connector.WriteResult) {
	placed.written, placed.skipped = placed.written+outcome.Written, placed.skipped+int64(len(outcome.Skipped))
	leftOut := slices.Clone(outcome.Skipped)
	for i := range outcome.Refused {
		refusal := &outcome.Refused[i]
		leftOut = append(leftOut, refusal.Row)
		if !a.overLimit(placed) {
			a.noteRefused(placed, rows.lo+refusal.Row, refusal)
		}
	}
	slices.Sort(leftOut)
	from := rows.lo
	for _, row := range leftOut {
		if rows.lo+row > from {
			placed.accepted = append(placed.accepted, span{from, rows.lo + row})
		}
		from = rows.lo + row + 1
	}
	placed.accepted = append(placed.accepted, span{from, rows.hi})
}

func (a *attempt) noteRefused(placed *placement, row int, refusal *connector.RowError) {
	placed.dirty = append(placed.dirty, a.newDirtyRow(a.chunk.rows.Rows(row, row+1), a.chunk.positions[row], refusal))
}

// overLimit spares the search for more bad rows in a run that has already failed.
func (a *attempt) overLimit(placed *placement) bool {
	return a.ErrorLimit.PassedBy(a.dirty + int64(len(placed.dirty)))
}

// place writes the chunk's rows in order, narrowing down on each that the target refuses.
// A row is dirty only if it was refused on its own.
func (a *attempt) place(ctx context.Context, tx connector.Tx, placed *placement) error {
	total := a.chunk.rows.Len()
	a.search.restart()
	for lo := 0; lo < total && !a.overLimit(placed); {
		if time.Since(a.beaten) >= a.Interval {
			a.beat()
		}
		try := a.search.next(lo, total)
		outcome, err := tx.Write(ctx, a.chunk.rows.Rows(try.lo, try.hi))
		refusal, refused := errors.AsType[*connector.RowError](err)
		switch {
		case err == nil:
			a.note(placed, try, outcome)
			a.search.accepted(try)
			lo = try.hi
		case refused && try.len() == 1:
			a.noteRefused(placed, lo, refusal)
			a.search.found()
			lo = try.hi
		case refused:
			a.search.refused(try, refusal.Row)
		case errors.Is(err, connector.ErrWriteFewer) && try.len() > 1:
			a.search.window = try.len() / 2
		default:
			return err
		}
	}
	return nil
}
