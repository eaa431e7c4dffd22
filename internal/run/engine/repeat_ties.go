package engine

import (
	"bytes"
	"context"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/verify"
)

// repeatWindows confines each source as the run that is repeated did.
func (r *run) repeatWindows(ctx context.Context, repeat *journal.Repeat) (windows []connector.Window, _ error) {
	effects := r.job.Effects()
	for i, source := range r.incrementals() {
		first, err := r.ledger.KeptTies(ctx, repeat.Run, i)
		if err != nil {
			return nil, err
		}
		latest, err := r.ledger.KeptTies(ctx, repeat.Latest, i)
		if err != nil {
			return nil, err
		}
		w := repeat.Windows[i]
		w.Repeat = true
		var later []uint64
		if !effects.Empties && !effects.Upserts && !w.To.Closed && latest.End != nil { // so that what later nights copied would be doubled
			copied, err := r.copiedAtEnd(ctx, repeat, i)
			if err != nil {
				return nil, err
			}
			later = subtract(copied, latest.End)
		}
		w.AtStart = connector.TieClaim{Own: append([]uint64{}, latest.Taken...), Others: first.Seen}
		w.AtEnd = connector.TieClaim{Own: latest.End, Others: later}
		switch {
		case r.job.Increment().HoldBack: // no other night reads the rows at its start
			w.AtStart.Own = nil
		case !w.Moves:
			w.AtStart.Others = slices.Concat(first.Seen, later)
		}
		r.confine(i, source, w, first.Seen)
		windows = append(windows, w)
	}
	return windows, nil
}

// copiedAtEnd returns the hashes of all the rows that any night has copied at the end of a repeated window.
func (r *run) copiedAtEnd(ctx context.Context, repeat *journal.Repeat, table int) ([]uint64, error) {
	const mostSuccessors = 1000
	end := repeat.Windows[table].To.Value
	position, err := r.ledger.Position(ctx, r.runner.keys.position, table)
	if position == nil {
		return nil, err
	}
	if sameValue(position.Exact.Value, end) {
		return position.Ties, nil
	}
	first, err := r.ledger.Past(ctx, repeat.Run)
	if first == nil {
		return nil, err
	}
	successors, err := r.ledger.Successors(ctx, first.Run, mostSuccessors)
	for i := range successors {
		s := &successors[i]
		intakes := intakesOf(r.deliveriesOf(&ledger.Past{Delivered: s.Delivered}))
		if len(intakes) != len(r.sources) || !s.Run.Verdict.Good() ||
			s.JobKey != keysOf(r.job, s.Run.Identity).in(r.runner.namespace).job {
			continue
		}
		if w := intakes[table].Window; w.Moves && sameValue(w.From.Value, end) { // it moved the position on from there
			kept, err := r.ledger.KeptTies(ctx, s.Run.RunID, table)
			return slices.Concat(kept.Seen, kept.Taken), err
		}
	}
	return nil, err
}

// positionsAfterRepeat moves none. But one that is still at the night's end learns of any rows there that the repeat
// was first to copy.
func (r *run) positionsAfterRepeat(ctx context.Context) (positions []ledger.Position, _ error) {
	for i, window := range r.state.Windows {
		position, err := r.ledger.Position(ctx, r.runner.keys.position, i)
		if err != nil {
			return nil, err
		}
		if position == nil || position.Exact.Closed || !sameValue(position.Exact.Value, window.To.Value) {
			continue
		}
		copied, _, err := r.ledger.Ties(ctx, r.state.Run, i)
		if err != nil {
			return nil, err
		}
		position.Ties = append(position.Ties, subtract(copied, position.Ties)...)
		position.TiesOnly = true
		positions = append(positions, *position)
	}
	return positions, nil
}

func intakesOf(deliveries []verify.Delivery) (intakes []verify.Intake) {
	for i := range deliveries {
		intakes = append(intakes, deliveries[i].Sources...)
	}
	return intakes
}

func sameValue(a, b record.Value) bool {
	return a.Kind == b.Kind && a.N == b.N && bytes.Equal(a.B, b.B)
}

// subtract leaves out each hash as often as it is among some others.
func subtract(hashes, others []uint64) (rest []uint64) {
	left := map[uint64]int{}
	for _, hash := range others {
		left[hash]++
	}
	for _, hash := range hashes {
		if left[hash] > 0 {
			left[hash]--
		} else {
			rest = append(rest, hash)
		}
	}
	return rest
}
