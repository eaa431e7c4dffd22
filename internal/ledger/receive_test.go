package ledger_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/test/property"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestTheLastEndingWinsInAnyOrder(t *testing.T) {
	life := []report.Document{
		{State: report.Running}, {State: report.Failed, Ending: 1}, {State: report.Running, Ending: 1, Resumes: 1},
		{State: report.Canceled, Ending: 2, Resumes: 1}, {State: report.Running, Ending: 2, Resumes: 2},
		{State: report.Finished, Ending: 3, Resumes: 2},
	}
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		l, runs := open(t, db.Ledger()), 0
		property.Check(t, func(rt *rapid.T) {
			runs++
			id, latest := fmt.Sprintf("%08d", runs), -1
			for _, step := range rapid.SliceOfN(rapid.IntRange(0, len(life)-1), 1, 6).Draw(rt, "steps") {
				run := life[step]
				run.RunID, run.Origin, run.NumReads = id, report.Reported, int64(step)
				_, fresh, err := l.Receive(t.Context(), ledger.Entry{Run: &run})
				if want := step > latest || step == latest && run.State == report.Running; err != nil || fresh != want {
					rt.Fatalf("step %d after %d: fresh is %t, %v", step, latest, fresh, err)
				}
				latest = max(latest, step)
			}
			if run, err := l.Run(t.Context(), id); err != nil || run.NumReads != int64(latest) {
				rt.Fatalf("the ledger has %+v, %v", run, err)
			}
		})
	})
}

func TestAJobsOwnReportYieldsToTheClustersTotals(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		l := open(t, db.Ledger())
		for app, order := range map[string][]report.Origin{
			"early": {report.Bare, report.Collected, report.Bare, report.Collected},
			"late":  {report.Collected, report.Bare, report.Bare, report.Collected},
		} {
			for i, origin := range order {
				run := &report.Document{
					RunID:     app + string(origin),
					Origin:    origin,
					State:     report.Finished,
					StartedAt: time.Now(),
					Identity:  report.Identity{AppID: app},
				}
				run.NumReads = 30
				if origin == report.Bare {
					run.NumReads, run.TaskID = 20, "nightly"
				}
				_, fresh, err := l.Receive(t.Context(), ledger.Entry{Run: run})
				equal(t, fmt.Sprint(app, " report ", i), fmt.Sprint(fresh, err), fmt.Sprint(i < 2, nil))
			}
			runs, err := l.Runs(t.Context(), ledger.Filter{TaskID: "nightly", AppID: app})
			equal(t, "the runs", ids(runs, err), app+"flink")
			equal(t, "the counts", fmt.Sprint(runs[0].NumReads, runs[0].OwnReport.NumReads, runs[0].Disputed()), "30 20 true")
		}
	})
}

func TestJobsThatShareAnAppIDKeepTheirOwnReports(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		l := open(t, db.Ledger())
		receive := func(id string, origin report.Origin, sync string, rows int64) {
			run := &report.Document{
				RunID:     id,
				Origin:    origin,
				State:     report.Finished,
				StartedAt: time.Now(),
				Identity:  report.Identity{AppID: "session", Sync: sync},
			}
			run.NumReads, run.Parameters = rows, []string{"sync"}
			_, _, err := l.Receive(t.Context(), ledger.Entry{Run: run})
			check(t, err)
		}
		receive("a", report.Bare, "users", 7)
		receive("b", report.Bare, "orders", 7)
		receive("c", report.Bare, "", 9)
		receive("d", report.Collected, "users", 7)
		receive("e", report.Bare, "users", 8)
		equal(t, "the runs", strings.ReplaceAll(ids(l.Runs(t.Context(), ledger.Filter{})), " ", ""), "edcb")
	})
}

func TestAReportLeavesARunOfTheLedgersOwnAlone(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		ctx, l, run := t.Context(), open(t, db.Ledger()), report.Document{RunID: "r", State: report.Running}
		check(t, l.Save(ctx, ledger.Entry{Run: &run, JobKey: "k"}))
		check(t, l.SaveDirty(ctx, &run, 0, 1, []report.DirtyRow{{Reason: "a"}, {Reason: "b"}}))
		run.Origin = report.Reported
		equal(t, "its live report", fmt.Sprintln(l.Receive(ctx, ledger.Entry{Run: &run})), "r false <nil>\n")
		equal(t, "its details", fmt.Sprint(l.ReceiveDetails(ctx, "r", &ledger.Details{Dirty: []report.DirtyRow{{Reason: "a"}}})),
			"true <nil>")
		equal(t, "its dirty rows", reasons(t, l, "r"), "a;b;")
	})
}
