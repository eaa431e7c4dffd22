package connectortest

import (
	"errors"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Store is an empty place to write to.
type Store struct {
	Target connector.Target
	// Rival, for a [connector.StateProvider], opens the place again as another process would.
	Rival func() connector.Target
	// Contents opens what the place holds for its users, or returns nil if that is nothing.
	Contents func() connector.Source
}

// A TargetSuite describes a target to test.
type TargetSuite struct {
	// Open returns a store that takes any columns.
	Open func(t *testing.T) Store
	// OpenPicky, if set, returns one for an id and a text, which refuses [Refused].
	OpenPicky func(t *testing.T) Store
	// Fits, if set, picks the values that the target is meant to give back.
	Fits func(record.Value) bool
	// AllocationsPerRow is what a client library costs that cannot be kept from allocating.
	AllocationsPerRow float64
}

// Key is the job key that targets are opened with.
const Key = "0123abcd0123abcd0123abcd0123abcd"

// Refused is the text that a picky store does not take.
const Refused = "refused\n"

var pair = []record.Column{idColumn, {Name: "v", Type: record.Type{Kind: record.Text}}}

// TestTarget checks the contract of [connector.Target]. Its tests count
// allocations, so it must not run in parallel with others.
func TestTarget(t *testing.T, suite TargetSuite) {
	t.Helper()
	t.Run("every kind arrives as it was", suite.testEveryKind)
	t.Run("checking changes nothing", func(t *testing.T) {
		store := suite.Open(t)
		_, err := store.Target.Check(t.Context(), pair)
		check(t, errors.Join(err, store.Target.Close()))
		if store.Contents() != nil {
			t.Error("the store is there")
		}
	})
	t.Run("only committed chunks arrive", func(t *testing.T) {
		w := prepare(t, suite.Open(t), pair)
		check(t, w.commit(0, w.numbered(1, 3)))
		undone, err := w.Target.Begin(t.Context(), 0)
		check(t, err)
		_, err = undone.Write(t.Context(), w.numbered(100, 105))
		check(t, err)
		undone.Rollback(t.Context())
		check(t, w.commit(0, w.numbered(4, 5)))
		wantIDs(t, w.finish(), 5)
	})
	t.Run("splits write at once", func(t *testing.T) {
		w := prepare(t, suite.Open(t), pair)
		var group errgroup.Group
		for split := range 4 {
			first, second := w.numbered(split*100+1, split*100+50), w.numbered(split*100+51, split*100+100)
			group.Go(func() error { return errors.Join(w.commit(split, first), w.commit(split, second)) })
		}
		check(t, group.Wait())
		wantIDs(t, w.finish(), 400)
	})
	t.Run("no allocation for each row", func(t *testing.T) {
		w := prepare(t, suite.Open(t), pair)
		rows := w.numbered(1, manyRows)
		wantFewAllocations(t, suite.AllocationsPerRow, func() { check(t, w.commit(0, rows)) })
	})
	if store := suite.Open(t); store.Rival != nil {
		t.Run("a claim fences the last owner out", func(t *testing.T) { testFencing(t, store) })
		t.Run("one process at a time has the lease", func(t *testing.T) { testLease(t, suite.Open(t)) })
	}
	if suite.OpenPicky != nil {
		t.Run("a refused write leaves nothing, and the chunk goes on", suite.testRefusal)
	}
}

func (suite TargetSuite) testEveryKind(t *testing.T) {
	columns, rows := everyKind(t, suite.Fits)
	w := prepare(t, suite.Open(t), columns)
	sent := cast(t, rows, columns, w.columns)
	check(t, w.commit(0, sent.Rows(0, sent.Len())))

	if verifiable, ok := w.Target.(connector.Verifiable); ok {
		source, err := verifiable.ReadBack(t.Context())
		check(t, err)
		found := batchOf(ReadAll(t, source, 2), len(columns))
		for i, column := range w.columns {
			if fingerprint(found, w.columns, i) != fingerprint(sent, w.columns, i) {
				t.Errorf("the column %s reads back with another fingerprint", column.Name)
			}
		}
	}

	stored := w.finish()
	wantIDs(t, stored, rows.Len())
	back := cast(t, batchOf(stored, len(columns)), w.stored, columns)
	for i, column := range columns {
		if fingerprint(back, columns, i) != fingerprint(rows, columns, i) {
			for row := range rows.Len() {
				t.Errorf("%s: wrote %s, read %s", column.Name, record.Excerpt(rows.Value(row, i)),
					record.Excerpt(back.Value(row, i)))
			}
		}
	}
}

// fingerprint covers the id and one column.
func fingerprint(rows *record.Batch, columns []record.Column, column int) (sum accumulator.Fingerprint) {
	omit := slices.Repeat([]bool{true}, len(columns))
	omit[0], omit[column] = false, false
	hasher := record.NewHasher(columns, omit)
	for row := range rows.Len() {
		sum.Add(hasher.Hash(rows.Rows(0, rows.Len()), row))
	}
	return sum
}

func (suite TargetSuite) testRefusal(t *testing.T) {
	w := prepare(t, suite.OpenPicky(t), pair)
	mixed := cast(t, batchOf([][]record.Value{
		{record.IntValue(7), record.TextValue([]byte("good"))},
		{record.IntValue(8), record.TextValue([]byte(Refused))},
		{record.IntValue(9), record.TextValue([]byte("good"))},
	}, 2), pair, w.columns)
	chunk, err := w.Target.Begin(t.Context(), 0)
	check(t, err)
	defer chunk.Rollback(t.Context())
	_, err = chunk.Write(t.Context(), w.numbered(1, 2))
	check(t, err)
	for _, rows := range []record.Rows{mixed.Rows(0, 3), mixed.Rows(1, 2)} {
		_, err := chunk.Write(t.Context(), rows)
		if refusal, ok := errors.AsType[*connector.RowError](err); !ok || refusal.Error() == "" || refusal.Cause == "" {
			t.Fatalf("a write of %d rows returned %#v, want a RowError with a reason and a cause", rows.Len(), err)
		}
	}
	_, err = chunk.Write(t.Context(), w.numbered(3, 4))
	check(t, errors.Join(err, chunk.Commit(t.Context(), nil)))
	wantIDs(t, w.finish(), 4)
}

// A writing is a prepared store.
type writing struct {
	Store
	t               *testing.T
	columns, stored []record.Column
	state           connector.StateStore
}

func prepare(t *testing.T, store Store, source []record.Column) *writing {
	t.Helper()
	t.Cleanup(func() { check(t, store.Target.Close()) })
	_, err := store.Target.Check(t.Context(), source)
	check(t, err)
	w := &writing{Store: store, t: t}
	if provider, ok := store.Target.(connector.StateProvider); ok {
		w.state, err = provider.StateStore(t.Context())
		check(t, err)
		check(t, w.state.Claim(t.Context()))
	}
	pre, _ := connector.HookSlots(0)
	check(t, store.Target.Prepare(t.Context(), source, connector.HookMarker{Store: w.state, Slot: pre}))
	layout, err := store.Target.Open(t.Context(), Key, source)
	check(t, err)
	w.columns = layout.Columns
	return w
}

func (w *writing) numbered(first, last int) record.Rows {
	rows := record.NewBatch(2)
	for id := first; id <= last; id++ {
		rows.Append(record.IntValue(int64(id)))
		rows.Append(record.TextValue([]byte("some text that is longer than a small buffer on the stack")))
	}
	return cast(w.t, rows, pair, w.columns).Rows(0, rows.Len())
}

func (w *writing) commit(split int, rows record.Rows) error { return w.commitWith(split, rows, nil) }

func (w *writing) commitWith(split int, rows record.Rows, receipt *connector.Entry) error {
	ctx := w.t.Context()
	chunk, err := w.Target.Begin(ctx, split)
	if err != nil {
		return err
	}
	defer chunk.Rollback(ctx)
	outcome, err := chunk.Write(ctx, rows)
	if err != nil {
		return err
	}
	if outcome.Written != int64(rows.Len()) || len(outcome.Skipped) > 0 {
		w.t.Errorf("a write of %d rows had the outcome %+v", rows.Len(), outcome)
	}
	return chunk.Commit(ctx, receipt)
}

func (w *writing) finish() [][]record.Value {
	w.t.Helper()
	_, post := connector.HookSlots(0)
	check(w.t, w.Target.Finish(w.t.Context(), connector.HookMarker{Store: w.state, Slot: post}))
	source := w.Contents()
	if source == nil {
		w.t.Fatal("the store is not there")
	}
	defer source.Close()
	w.stored = source.Columns()
	return ReadAll(w.t, source, 1)
}
