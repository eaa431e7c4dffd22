package position_test

import (
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/position"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

// incremental returns a job whose source has 20 rows.
func incremental(t *testing.T) *runtest.Fixture {
	f := runtest.New(t, 20, "t")
	f.Reader.Increment = &connector.Increment{Column: config.Phrase{Text: "id"}}
	return f
}

// nextWindow returns the bounds of a new run, and how many rows it would read.
func nextWindow(t *testing.T, f *runtest.Fixture) string {
	pipe := f.Pipeline()
	runtest.Check(t, pipe.Open(t.Context()))
	windows, err := position.New(pipe).Freeze(t.Context())
	runtest.Check(t, err)
	sum, err := pipeline.SumOf(t.Context(), pipe.Routes[0].Source)
	runtest.Check(t, err)
	return fmt.Sprintf("%d rows in (%s, %s]", sum.Rows(), windows[0].From.Value, windows[0].To.Value)
}

func TestOnlyAGoodRunMovesThePosition(t *testing.T) {
	f := incremental(t)
	f.Run(report.Verified)
	f.Source.Put("t", runtest.Columns, runtest.Rows(1, 50))
	f.Target.Fault = runtest.FailAfter(memory.Commit, 1)
	f.Run(report.Failure)
	if got := nextWindow(t, f); got != "30 rows in (20, 50]" {
		t.Errorf("the next run has %s", got)
	}
}

func TestAStartLocationOutranksThePosition(t *testing.T) {
	f := incremental(t)
	f.Run(report.Verified)
	f.Reader.Increment.Start.Text = "15"
	if got := nextWindow(t, f); got != "5 rows in (15, 20]" {
		t.Errorf("the next run has %s", got)
	}
}

func TestAResumedRunKeepsItsWindowAlthoughTheSourceHasGrown(t *testing.T) {
	f := incremental(t)
	f.Planned().Release(t.Context())
	f.Source.Put("t", runtest.Columns, runtest.Rows(1, 50))
	c := f.Claimed()
	runtest.Check(t, position.New(c.Pipeline()).Restore(t.Context(), c.Journal))
	if sum, err := pipeline.SumOf(t.Context(), c.Pipeline().Routes[0].Source); err != nil || sum.Rows() != 20 {
		t.Errorf("it reads %d rows, %v", sum.Rows(), err)
	}
}

func TestAPollIsIdleUntilThereAreNewRows(t *testing.T) {
	f := incremental(t)
	f.Run(report.Verified)
	for rows, want := range map[int]bool{20: true, 21: false} {
		f.Source.Put("t", runtest.Columns, runtest.Rows(1, rows))
		pipe := f.Pipeline()
		runtest.Check(t, pipe.Open(t.Context()))
		if idle, err := position.New(pipe).Idle(t.Context()); err != nil || idle != want {
			t.Errorf("with %d rows, idle is %t, %v", rows, idle, err)
		}
	}
}
