package claim_test

import (
	"errors"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/claim"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

func TestALiveProcessKeepsItsJob(t *testing.T) {
	f := runtest.New(t, 0, "t")
	f.Claimed()
	pipe := f.Pipeline()
	runtest.Check(t, pipe.Open(t.Context()))
	if err := claim.New(pipe).Take(t.Context(), func(error) {}); !errors.Is(err, journal.ErrBusy) {
		t.Errorf("a second claim returned %v", err)
	}
}

func TestTheNextClaimFindsTheUnfinishedRunAndFencesItsProcessOut(t *testing.T) {
	f := runtest.New(t, 0, "t")
	first := f.Begun()
	first.Release(t.Context())
	if found := f.Claimed().Journal.State; found == nil || found.Run != first.Journal.State.Run {
		t.Errorf("it finds %+v", found)
	}
	if err := first.Journal.Save(t.Context()); !errors.Is(err, connector.ErrFenced) {
		t.Errorf("a save by the first process returned %v", err)
	}
}

func TestAnotherNightHasRecordsOfItsOwn(t *testing.T) {
	own := runtest.New(t, 0, "t").Begun()
	other := own.As(report.Identity{ScheduleTime: "2026-03-02"}, logs.Discard)
	defer other.Close(t.Context())
	runtest.Check(t, other.Pipeline().Open(t.Context()))
	runtest.Check(t, other.Take(t.Context(), func(error) {}))
	if other.Journal.State != nil {
		t.Errorf("it finds the run %s", other.Journal.State.Run)
	}
}
