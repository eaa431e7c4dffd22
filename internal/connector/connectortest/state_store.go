package connectortest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
)

func receipt(seq int) *connector.Entry {
	return &connector.Entry{Slot: 0, Seq: seq, After: seq - 1, Body: []byte(`{"text":"it's \\ \u4e2d"}`)}
}

func testStateStore(t *testing.T, suite TargetSuite) {
	t.Run("a claim fences the last owner out", func(t *testing.T) { testFencing(t, suite.Open(t)) })
	t.Run("one process at a time has the lease", func(t *testing.T) { testLease(t, suite.Open(t)) })
	t.Run("a worker commits under its leader's claim", func(t *testing.T) { testJoin(t, suite.Open(t)) })
	t.Run("jobs in one place see each other's runs", func(t *testing.T) { testOtherJobs(t, suite.Open(t)) })
}

func testJoin(t *testing.T, store Store) {
	ctx, leader := t.Context(), prepare(t, store, pair)
	check(t, leader.state.Reset(ctx, []byte(`"owner"`)))
	worker := attach(t, store, Key, pair)
	check(t, worker.state.Join(ctx, leader.state.Share()))
	worker.openTarget(pair)
	check(t, worker.commitWith(0, worker.numbered(1, 2), receipt(1)))

	entry, err := leader.state.Entry(ctx, 0)
	check(t, err)
	if entry.Seq != 1 {
		t.Errorf("the leader finds the receipt %+v", entry)
	}
	wantIDs(t, leader.finish(), 2)
}

func testOtherJobs(t *testing.T, store Store) {
	ctx, first := t.Context(), prepare(t, store, pair).state
	check(t, first.Reset(ctx, []byte(`"first"`)))
	second := attach(t, store, otherKey, pair).state
	check(t, second.Claim(ctx))
	check(t, second.Reset(ctx, []byte(`"second"`)))
	others, err := first.OtherRunStates(ctx)
	check(t, err)
	if got := fmt.Sprintf("%s", others); got != `["second"]` {
		t.Errorf("the other runs are %s", got)
	}
}

func testFencing(t *testing.T, store Store) {
	ctx, old := t.Context(), prepare(t, store, pair)
	check(t, old.state.Reset(ctx, []byte(`"owner"`)))
	check(t, old.commitWith(0, old.numbered(1, 2), receipt(1)))
	check(t, old.commitWith(0, old.numbered(3, 4), receipt(2)))

	successor := prepare(t, store, pair)
	_, reading := old.state.Entry(ctx, 0)
	for what, err := range map[string]error{
		"a commit": old.commitWith(0, old.numbered(5, 6), receipt(3)), "Entry": reading,
		"Put": old.state.Put(ctx, -3, []byte("{}")), "Reset": old.state.Reset(ctx, []byte("{}")), "Forget": old.state.Forget(ctx),
	} {
		if !errors.Is(err, connector.ErrFenced) {
			t.Errorf("%s by the old owner returned %v", what, err)
		}
	}
	entries, err := successor.state.Entries(ctx)
	check(t, err)
	if e := entries[0]; e.Seq != 2 || string(e.Body) != string(receipt(2).Body) ||
		string(entries[connector.RunStateSlot].Body) != `"owner"` {
		t.Errorf("the successor finds %+v", entries)
	}
	check(t, successor.commitWith(0, successor.numbered(5, 6), receipt(3)))
	if _, shared := successor.Target.(connector.Recoverer); shared { // where an attempt can outlive its process's knowledge of it
		for _, seq := range []int{1, 3} {
			if err := successor.commitWith(0, successor.numbered(5, 6), receipt(seq)); !errors.Is(err, connector.ErrConflict) {
				t.Errorf("a second receipt %d returned %v", seq, err)
			}
		}
	}
	wantIDs(t, successor.finish(), 6)
	check(t, successor.state.Forget(ctx))
	if entries, err := successor.state.Entries(ctx); err != nil || len(entries) > 0 {
		t.Errorf("after Forget there are %+v, %v", entries, err)
	}
}

func testLease(t *testing.T, store Store) {
	ctx, first := t.Context(), prepare(t, store, pair).state
	second := attach(t, store, Key, pair).state
	defer first.Unlock(ctx)
	defer second.Unlock(ctx)
	tries := func(lease connector.Lease, want bool) {
		t.Helper()
		if locked, err := lease.TryLock(ctx); err != nil || locked != want {
			t.Fatalf("TryLock returned %t, %v", locked, err)
		}
	}
	tries(first, true)
	tries(second, false)
	before, err := second.LastHeartbeat(ctx)
	check(t, errors.Join(err, first.Heartbeat(ctx)))
	if after, err := second.LastHeartbeat(ctx); err != nil || after == before {
		t.Errorf("the heartbeat went from %q to %q, %v", before, after, err)
	}
	check(t, errors.Join(second.ForceLock(ctx), second.Claim(ctx)))
	_ = first.Heartbeat(ctx) // which finds that its connection was ended
	if err := first.Heartbeat(ctx); !errors.Is(err, connector.ErrFenced) {
		t.Errorf("a beat after the lease was seized returned %v", err)
	}
}
