package position

import (
	"bytes"
	"context"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/verify"
)

// Repeat confines each source as the run that is repeated did.
func (t *Tracker) Repeat(ctx context.Context, repeat *journal.Repeat) (windows []connector.Window, _ error) {
	effects := t.Job.Effects()
	if err := t.findSlots(ctx); err != nil {
		return nil, err
	}
	for i, source := range t.Incrementals() {
		first, err := t.Ledger.KeptTies(ctx, repeat.Run, t.slot(i))
		if err != nil {
			return nil, err
		}
		latest, err := t.Ledger.KeptTies(ctx, repeat.Latest, t.slot(i))
		if err != nil {
			return nil, err
		}
		w := repeat.Windows[i]
		w.Repeat = true
		var later []uint64
		// In such a job, the rows that later nights copied would be doubled.
		if !effects.Empties && !effects.Upserts && !w.To.Closed && latest.End != nil {
			copied, err := t.copiedAtEnd(ctx, repeat, i)
			if err != nil {
				return nil, err
			}
			later = subtract(copied, latest.End)
		}
		w.AtStart = connector.TieClaim{Own: append([]uint64{}, latest.Taken...), Others: first.Seen}
		w.AtEnd = connector.TieClaim{Own: latest.End, Others: later}
		switch {
		case t.Job.Increment().HoldBack: // no other night reads the rows at its start
			w.AtStart.Own = nil
		case !w.Moves:
			w.AtStart.Others = slices.Concat(first.Seen, later)
		}
		t.confine(i, source, w, first.Seen)
		windows = append(windows, w)
	}
	return windows, nil
}

// copiedAtEnd returns the hashes of all the rows that any night has copied at the end of a repeated window.
func (t *Tracker) copiedAtEnd(ctx context.Context, repeat *journal.Repeat, table int) ([]uint64, error) {
	const mostSuccessors = 1000
	end := repeat.Windows[table].To.Value
	position, err := t.Ledger.Position(ctx, t.Keys.Position, t.slot(table))
	if position == nil {
		return nil, err
	}
	if sameValue(position.Exact.Value, end) {
		return position.Ties, nil
	}
	first, err := t.Ledger.Past(ctx, repeat.Run)
	if first == nil {
		return nil, err
	}
	successors, err := t.Ledger.Successors(ctx, first.Run, mostSuccessors)
	for i := range successors {
		s := &successors[i]
		inputs := verify.InputsOf(t.pipe.DeliveriesOf(&ledger.Past{Delivered: s.Delivered}))
		if len(inputs) != len(t.pipe.Routes) || !s.Run.Verdict.Good() ||
			s.JobKey != jobkey.Of(t.Job, s.Run.Identity).In(t.Keys.Namespace).Job {
			continue
		}
		if w := inputs[table].Window; w.Moves && sameValue(w.From.Value, end) { // it moved the position on from there
			kept, err := t.Ledger.KeptTies(ctx, s.Run.RunID, t.slot(table))
			return slices.Concat(kept.Seen, kept.Taken), err
		}
	}
	return nil, err
}

// positionsAfterRepeat moves none. But one that is still at the night's end learns of any rows there that the repeat
// was first to copy.
func (t *Tracker) positionsAfterRepeat(ctx context.Context, state *journal.RunState) (positions []ledger.Position, _ error) {
	for i, window := range state.Windows {
		position, err := t.Ledger.Position(ctx, t.Keys.Position, t.slot(i))
		if err != nil {
			return nil, err
		}
		if position == nil || position.Exact.Closed || !sameValue(position.Exact.Value, window.To.Value) {
			continue
		}
		copied, _, err := t.Ledger.Ties(ctx, state.Run, t.slot(i))
		if err != nil {
			return nil, err
		}
		position.Ties = append(position.Ties, subtract(copied, position.Ties)...)
		position.TiesOnly = true
		positions = append(positions, *position)
	}
	return positions, nil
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
