package verification_test

import (
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/run/copier"
	"github.com/waybill-sync/waybill/internal/run/verification"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

// verdictsAfter copies two tables, lets something happen, and returns the run's verdict and each table's.
func verdictsAfter(t *testing.T, countsOnly bool, happen func(*runtest.Fixture)) string {
	f := runtest.New(t, 20, "a", "b")
	c := f.Planned()
	v := verification.New(c.Pipeline(), c.Journal, countsOnly)
	runtest.Check(t, copier.New(c.Pipeline(), c.Journal, copier.Options{Channels: 1}).Copy(t.Context()))
	happen(f)
	runtest.Check(t, v.Confirm(t.Context()))
	runtest.Check(t, v.Verify(t.Context()))
	j := c.Journal.State.Judgement
	return fmt.Sprintf("%s: %s, %s", j.Verdict, j.Tables[0].Verdict, j.Tables[1].Verdict)
}

func TestARunHasTheWorstVerdictOfItsTables(t *testing.T) {
	leave := func(rows ...memory.Row) func(*runtest.Fixture) {
		return func(f *runtest.Fixture) { f.Target.Put("b", runtest.Columns, append(runtest.Rows(1, 19), rows...)) }
	}
	const mismatch = "MISMATCH: VERIFIED, MISMATCH"
	for name, c := range map[string]struct {
		happen func(*runtest.Fixture)
		want   string
	}{
		"every row is there":          {leave(runtest.Row(20, "row 20")), "VERIFIED: VERIFIED, VERIFIED"},
		"another writer adds a row":   {leave(runtest.Rows(20, 21)...), "VERIFIED: VERIFIED, VERIFIED"},
		"a row is lost":               {leave(), mismatch},
		"a row is changed":            {leave(runtest.Row(20, "row 2O")), mismatch},
		"a stranger replaces the row": {leave(runtest.Row(21, "row 20")), mismatch},
		"the source has another row": {
			func(f *runtest.Fixture) { f.Source.Put("a", runtest.Columns, runtest.Rows(1, 21)) },
			"BALANCED: BALANCED, VERIFIED",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := verdictsAfter(t, false, c.happen); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestCountsAloneAreNeverVerified(t *testing.T) {
	if got := verdictsAfter(t, true, func(*runtest.Fixture) {}); got != "BALANCED: BALANCED, BALANCED" {
		t.Errorf("got %s", got)
	}
}
