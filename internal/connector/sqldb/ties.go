package sqldb

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// More rows may come that have the value at which a window ends. So the rows at either end,
// its ties, are splits of their own, and are told from those copied before by their hashes.

// These stand in a tie's Spec.
const (
	startTie = "-- at the start"
	endTie   = "-- at the end"
)

func isTie(split connector.Split) bool { return split.Spec == startTie || split.Spec == endTie }

// withTies puts the splits of the rows at the window's two ends around the others.
func (i *increment) withTies(name string, splits []connector.Split) []connector.Split {
	if i == nil {
		return splits
	}
	if w := &i.window; w.From.Value.Kind != record.Null && !w.From.Closed && (w.Moves || !i.holdBack) {
		splits = slices.Insert(splits, 0, connector.Split{Label: name + ", at the last position", Spec: startTie})
	}
	if i.hasEndTie() {
		splits = append(splits, connector.Split{Label: name + ", at the new position", Spec: endTie})
	}
	return splits
}

func (i *increment) hasEndTie() bool { return i.window.Moves && !i.window.To.Closed && !i.holdBack }

// sifts reports whether a split leaves out some of the rows that its statement gives.
func (i *increment) sifts(split connector.Split) bool {
	return split.Spec == startTie || split.Spec == endTie && i.window.Repeat
}

func (s *source) readTies(ctx context.Context, split connector.Split, out *connector.Emitter) error {
	i := s.increment
	taken, err := s.siftTies(ctx, split, out)
	switch {
	case err != nil || i.window.Review:
		return err
	case split.Spec == endTie:
		return i.keep(ctx, connector.CopiedAtEnd, taken)
	}
	err = i.keep(ctx, connector.TakenAtStart, taken)
	if err != nil || i.window.Moves {
		return err
	}
	return i.keep(ctx, connector.CopiedAtEnd, slices.Concat(i.seen, taken))
}

// claimOf returns the value of a tie, and whose its rows are.
func (i *increment) claimOf(split connector.Split) (record.Value, connector.TieClaim) {
	switch w := &i.window; {
	case split.Spec == endTie && w.Review:
		return w.To.Value, connector.TieClaim{Own: append([]uint64{}, i.seen...)}
	case split.Spec == endTie:
		return w.To.Value, w.AtEnd
	case w.Review, w.Repeat:
		return w.From.Value, w.AtStart
	default:
		return w.From.Value, connector.TieClaim{Others: i.seen}
	}
}

// siftTies emits the rows of a tie that belong to the window, and returns their marks.
func (s *source) siftTies(ctx context.Context, split connector.Split, out *connector.Emitter) (taken []uint64, _ error) {
	i := s.increment
	at, claim := i.claimOf(split)
	query := s.query(i.compare("=", at))
	own, err := s.recognize(ctx, query, claim.Own, i.window.Repeat)
	if err != nil {
		return nil, err
	}
	onlyOwn := claim.Own != nil
	if i.window.Repeat && own.found < len(claim.Own)/(1+len(i.details)) {
		onlyOwn = false
		s.db.log.Warn(fmt.Sprintf("some rows of %s at the bound %s have changed or gone, "+
			"so every row with that value is read again, except those that another run is known to have copied", s.name, at))
	}
	if onlyOwn {
		claim.Others = nil
	}
	others, err := s.recognize(ctx, query, claim.Others, false)
	if err != nil {
		return nil, err
	}
	hasher := i.newTieHasher(s.columns)
	out.Filter(func(row record.Rows) bool {
		marks := hasher.marks(row, 0)
		if !own.take(marks) && (onlyOwn || others.take(marks)) {
			return false
		}
		taken = append(taken, marks...)
		return true
	})
	err = s.readQuery(ctx, query, out)
	return taken, err
}

// A tieHasher gives a row its marks. The first is a hash of the columns that are sure to stay as they
// are. Each other adds one that may differ at each reading, and so only helps to choose between like rows.
type tieHasher struct {
	steady  *record.Hasher
	details []*record.Hasher
	buf     []uint64
}

func (i *increment) newTieHasher(columns []record.Column) *tieHasher {
	h := &tieHasher{steady: record.NewHasher(columns, i.incidental)}
	for _, column := range i.details {
		h.details = append(h.details, record.HasherOf(columns, []int{column}))
	}
	return h
}

// marks returns a slice that the next call overwrites.
func (h *tieHasher) marks(rows record.Rows, row int) []uint64 {
	_, steady := h.steady.Hash(rows, row)
	h.buf = append(h.buf[:0], steady)
	for i, detail := range h.details {
		_, hash := detail.Hash(rows, row)
		h.buf = append(h.buf, combine(steady, uint64(i), hash))
	}
	return h.buf
}

func combine(hashes ...uint64) uint64 {
	packed, _ := binary.Append(nil, binary.BigEndian, hashes) // integers always encode
	return xxh3.Hash(packed)
}

// A markSet picks out, once each, the rows that some stored marks stand for.
type markSet struct {
	// stored counts the marks, and places how many rows of each signature are still to be picked.
	stored, places map[uint64]int
	// found is how many rows were assigned a place.
	found int
}

func newMarkSet(marks []uint64) *markSet {
	r := &markSet{stored: map[uint64]int{}}
	for _, mark := range marks {
		r.stored[mark]++
	}
	r.places = maps.Clone(r.stored)
	return r
}

// known returns those of a row's marks that are stored, and a signature of them.
func (r *markSet) known(marks []uint64) (known []uint64, signature uint64) {
	if len(marks) == 1 {
		return []uint64{marks[0]}, marks[0]
	}
	known = slices.DeleteFunc(slices.Clone(marks), func(mark uint64) bool { return r.stored[mark] == 0 })
	return known, combine(known...)
}

func (r *markSet) take(marks []uint64) bool {
	signature := marks[0]
	if r.stored[signature] == 0 {
		return false
	}
	if len(marks) > 1 {
		_, signature = r.known(marks)
	}
	r.places[signature]--
	return r.places[signature] >= 0
}

// A markGroup is the rows of a tie that have the same stored marks.
type markGroup struct {
	signature uint64
	marks     []uint64
	rows      int
}

// markGroups are by signature.
type markGroups map[uint64]*markGroup

func (all markGroups) add(r *markSet, marks []uint64) {
	if r.stored[marks[0]] == 0 {
		return
	}
	known, signature := r.known(marks)
	if all[signature] == nil {
		all[signature] = &markGroup{signature: signature, marks: known}
	}
	all[signature].rows++
}

// recognize reads a tie once more if it must count the rows that it finds, or choose between some that are alike in
// their steady columns.
func (s *source) recognize(ctx context.Context, query string, marks []uint64, count bool) (*markSet, error) {
	r := newMarkSet(marks)
	if len(marks) == 0 || len(s.increment.details) == 0 && !count {
		return r, nil
	}
	hasher, found := s.increment.newTieHasher(s.columns), markGroups{}
	out := connector.NewEmitter(connector.NewBlock(len(s.columns)), 0, nil)
	out.Filter(func(row record.Rows) bool {
		found.add(r, hasher.marks(row, 0))
		return false
	})
	err := s.readQuery(ctx, query, out)
	r.assign(found)
	return r, err
}

// assign gives the places to the rows that have the most stored marks, and any that are left to rows with only the first.
func (r *markSet) assign(all markGroups) {
	found := slices.SortedFunc(maps.Values(all), func(a, b *markGroup) int {
		return cmp.Or(len(b.marks)-len(a.marks), cmp.Compare(a.signature, b.signature))
	})
	r.places = map[uint64]int{}
	left := maps.Clone(r.stored)
	grant := func(l *markGroup, marks []uint64) {
		places := l.rows - r.places[l.signature]
		for _, mark := range marks {
			places = min(places, left[mark])
		}
		for _, mark := range marks {
			left[mark] -= places
		}
		r.places[l.signature] += places
		r.found += places
	}
	for _, l := range found {
		grant(l, l.marks)
	}
	for _, l := range found {
		grant(l, l.marks[:1])
	}
}
