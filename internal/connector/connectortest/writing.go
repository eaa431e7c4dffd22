package connectortest

import (
	"context"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A writing is a store with a prepared target.
type writing struct {
	Store
	Target          connector.Target
	t               *testing.T
	info            connector.TargetInfo
	columns, stored []record.Column
	state           connector.StateStore
}

// attach opens a store as a process does that has not claimed the job.
func attach(t *testing.T, store Store, key string, source []record.Column) *writing {
	t.Helper()
	w := &writing{Store: store, Target: store.open(t, key), t: t}
	_, err := w.Target.Check(t.Context(), source)
	check(t, err)
	if provider, ok := w.Target.(connector.StateProvider); ok {
		w.state, err = provider.StateStore(t.Context())
		check(t, err)
	}
	return w
}

// prepare takes a store as far as a run does before it writes.
func prepare(t *testing.T, store Store, source []record.Column) *writing {
	t.Helper()
	w := attach(t, store, Key, source)
	if w.state != nil {
		check(t, w.state.Claim(t.Context()))
	}
	pre, _ := connector.HookSlots(0)
	if provider, ok := w.Target.(connector.SchemaProvider); ok {
		editor := provider.Schema([]connector.TablePair{{Target: w.Target, Columns: source}})
		plans, err := editor.Plan(t.Context())
		check(t, err)
		check(t, editor.Create(t.Context(), plans, 1, func(context.Context) error { return nil }))
	}
	check(t, w.Target.Prepare(t.Context(), source, connector.HookMarker{Store: w.state, Slot: pre}))
	w.openTarget(source)
	return w
}

func (w *writing) openTarget(source []record.Column) {
	w.t.Helper()
	var err error
	w.info, err = w.Target.Open(w.t.Context(), Key, source)
	check(w.t, err)
	w.columns = w.info.Columns
}

func (w *writing) begin() connector.Tx {
	w.t.Helper()
	tx, err := w.Target.Begin(w.t.Context(), 0)
	check(w.t, err)
	return tx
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
		w.t.Fatal("nothing has been made in the store")
	}
	defer source.Close()
	w.stored = source.Columns()
	return ReadAll(w.t, source, 1)
}
