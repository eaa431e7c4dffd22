package released_test

import (
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/copier"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/run/rerun"
	"github.com/waybill-sync/waybill/internal/test/released"
	"github.com/waybill-sync/waybill/internal/verify"
)

func TestWhatWasGivenToWorkersOpensWhole(t *testing.T) {
	released.OpensWhole[connector.Copy](t, "copy.json")
	released.OpensWhole[job.Options](t, "options.json")
	released.OpensWhole[job.Recipe](t, "recipe.json")
	released.OpensWhole[counters.Counts](t, "counts.json")
	released.OpensWhole[progress.Status](t, "progress.json")
	released.OpensWhole[rerun.QuestionError](t, "question.json")
	released.OpensWhole[copier.Order](t, "order.json")
	released.OpensWhole[copier.Outcome](t, "outcome.json")
	released.OpensWhole[coordinator.Heartbeat](t, "heartbeat.json")
}

func TestWhatWasKeptInTheLedgerOpensWhole(t *testing.T) {
	released.OpensWhole[report.Document](t, "document.json")
	released.OpensWhole[report.Attempt](t, "attempt.json")
	released.OpensWhole[report.DirtyRow](t, "dirty_row.json")
	released.OpensWhole[[]verify.Delivery](t, "delivered.json")
	released.OpensWhole[ledger.Position](t, "position.json")
	released.OpensWhole[schedule.Expectation](t, "expectation.json")
}

func TestWhatWasKeptInTheTargetOpensWhole(t *testing.T) {
	owner, err := journal.Decode[journal.RunState](released.Sample(t, "owner.json"))
	if err != nil {
		t.Fatal(err)
	}
	released.IsWhole(t, "owner.json", owner)

	receipt, err := journal.Decode[journal.Receipt](released.Sample(t, "receipt.json"))
	if err != nil {
		t.Fatal(err)
	}
	released.IsWhole(t, "receipt.json", receipt)

	marker, err := connector.DecodeHookProgress(released.Sample(t, "marker.json"))
	if err != nil {
		t.Fatal(err)
	}
	released.IsWhole(t, "marker.json", &marker)

	released.OpensWhole[[]record.Kind](t, "kinds.json")
}

// A sample opens whole even if one of these has come to mean something else.
func TestStoredConstantsKeepTheirValues(t *testing.T) {
	pre, post := connector.HookSlots(1)
	for want, got := range map[string]string{
		"phases 0 1 2 3\n": fmt.Sprintln("phases", int(journal.Started), int(journal.Prepared),
			int(journal.Verified), int(journal.Posted)),
		"slots -1 -2 -5 -6\n":            fmt.Sprintln("slots", connector.RunStateSlot, connector.HeartbeatSlot, pre, post),
		"orders  repeatable keyed\n":     fmt.Sprintln("orders", connector.Unordered, connector.Repeatable, connector.Keyed),
		"methods whole key difference\n": fmt.Sprintln("methods", verify.Whole, verify.ByKey, verify.Difference),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
