package phases_test

import (
	"errors"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/phases"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

func TestARunGoesThroughEveryPhase(t *testing.T) {
	f := runtest.New(t, 30, "t")
	f.Writer.Truncate = true
	f.Target.Put("t", runtest.Columns, runtest.Rows(25, 40))
	c := f.Begun()
	runtest.Check(t, phases.New(c, phases.Options{}).Deliver(t.Context()))
	c.Release(t.Context())

	f.WantRows("t", runtest.Rows(1, 30))
	if stored := f.Claimed().Journal.State; stored.Phase != journal.Posted || stored.Judgement.Verdict != report.Verified {
		t.Errorf("the stored run is in phase %d, with %+v", stored.Phase, stored.Judgement)
	}
}

func TestAResumedRunKeepsItsCountsAndDoesNotRepeatItsPreSQL(t *testing.T) {
	f := runtest.New(t, 50, "t")
	f.Writer.Truncate = true
	f.Target.Fault = runtest.FailAfter(memory.Commit, 2)
	first := f.Begun()
	if err := phases.New(first, phases.Options{CommitRows: 10}).Deliver(t.Context()); !errors.Is(err, runtest.ErrStopped) {
		t.Fatalf("got %v", err)
	}
	first.Release(t.Context())

	f.Target.Fault = runtest.FailAfter(memory.Write, 3) // which is enough only for the rows that are left
	c := f.Claimed()
	runtest.Check(t, c.Pipeline().OpenSinks(t.Context(), c.Journal.State.Run))
	resumed := phases.New(c, phases.Options{CommitRows: 10})
	runtest.Check(t, resumed.Restore(t.Context()))
	if written := c.Monitor.Document().NumWrites; written != 20 {
		t.Errorf("it goes on from %d rows written, want 20", written)
	}
	runtest.Check(t, resumed.Deliver(t.Context()))
	f.WantRows("t", runtest.Rows(1, 50))
}
