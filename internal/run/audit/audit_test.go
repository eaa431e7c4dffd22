package audit_test

import (
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/audit"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

// damaged returns a job whose target lacks row 1, has row 2 changed, and has a row that the source lacks.
func damaged(t *testing.T) *runtest.Fixture {
	f := runtest.New(t, 20, "t")
	f.Target.Put("t", runtest.Columns, append(runtest.Rows(3, 21), runtest.Row(2, "changed")))
	return f
}

func compare(t *testing.T, f *runtest.Fixture, options audit.Options) *report.Document {
	pipe := f.Pipeline()
	runtest.Check(t, audit.New(pipe).Compare(t.Context(), options))
	return pipe.Monitor.Document()
}

func TestAComparisonShowsEachRowThatDiffers(t *testing.T) {
	var shown []string
	d := compare(t, damaged(t), audit.Options{Show: func(d *report.Difference) error {
		shown = append(shown, d.Kind+" "+*d.Key[0].Text)
		return nil
	}})
	if got := strings.Join(shown, ", "); d.Verdict != report.Mismatch || got != "missing 1, changed 2, extra 21" {
		t.Errorf("it is %s, and shows %s", d.Verdict, got)
	}
}

func TestARepairDeletesOnlyWhenAskedTo(t *testing.T) {
	f := damaged(t)
	if d := compare(t, f, audit.Options{Kind: report.Repair}); d.Verdict != report.Mismatch {
		t.Errorf("with an extra row left it is %s", d.Verdict)
	}
	f.WantRows("t", runtest.Rows(1, 21))
	if d := compare(t, f, audit.Options{Kind: report.Repair, DeleteExtra: true}); d.Verdict != report.Verified {
		t.Errorf("it is %s: %s", d.Verdict, d.Reason)
	}
	f.WantRows("t", runtest.Rows(1, 20))
}

func TestARecheckJudgesAPastRunWithoutItsSource(t *testing.T) {
	f := runtest.New(t, 20, "t")
	past, err := f.Ledger.Past(t.Context(), f.Run(report.Verified).RunID)
	runtest.Check(t, err)
	f.Source.Fault = runtest.FailAfter(memory.Read, 0)
	for rows, want := range map[int]report.Verdict{20: report.Verified, 19: report.Mismatch} {
		f.Target.Put("t", runtest.Columns, runtest.Rows(1, rows))
		pipe := f.Pipeline()
		runtest.Check(t, audit.New(pipe).Recheck(t.Context(), past))
		if d := pipe.Monitor.Document(); d.Verdict != want {
			t.Errorf("with %d rows it is %s (%s), want %s", rows, d.Verdict, d.Reason, want)
		}
	}
}
