package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestWhichLaterRunsMakeItUnsafeToFollowUpAFailure(t *testing.T) {
	type change = func(failed, later *report.Document)
	upserts := func(failed, _ *report.Document) { failed.Invocation.Overwrites = true }
	clears := func(first, second string) change {
		return func(failed, later *report.Document) {
			failed.Invocation.Clears, later.Invocation.Clears = first, second
		}
	}
	manyTables := func(failed, _ *report.Document) {
		failed.Tables = []report.Table{{Address: failed.Target}, {Address: "other"}}
		failed.Source, failed.Target = "shop", "warehouse"
	}
	byHand := func(_, later *report.Document) { later.TaskID = "" }
	cases := map[string]struct {
		unsafe  bool
		changes []change
	}{
		"the next slice":             {false, nil},
		"the next slice, upserted":   {true, []change{upserts}},
		"an earlier night, upserted": {false, []change{upserts, func(_, l *report.Document) { l.ScheduleTime = "2026-02-28T02:00:00Z" }}},
		"a shard of the same night":  {false, []change{upserts, func(f, l *report.Document) { l.ScheduleTime = f.ScheduleTime }}},
		"each clears its own slice":  {false, []change{clears("monday", "tuesday")}},
		"both clear the same rows":   {true, []change{clears("all", "all")}},
		"the same copy, by hand":     {true, []change{byHand}},
		"another source, by hand":    {false, []change{byHand, func(_, l *report.Document) { l.Source = "crm t" }}},
		"one of its tables, by hand": {true, []change{byHand, manyTables}},
		"the target, spelled anew":   {true, []change{func(f, l *report.Document) { l.Work, l.Target = f.Work, "/the/same" }}},
		"other tables of the database": {false, []change{upserts, manyTables, func(f, l *report.Document) {
			l.Target, l.Tables = f.Target, []report.Table{{Address: "x"}, {Address: "y"}}
		}}},
		"another file, before a repair": {true, []change{func(f, l *report.Document) { f.NumErrors, l.Source = 1, "2.csv" }}},
	}
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		l := open(t, db.Ledger())
		for name, c := range cases {
			night := func(day int) *report.Document {
				return &report.Document{
					RunID: fmt.Sprint(name, day), Work: fmt.Sprint(name, day), Source: "shop t", Target: name,
					Identity:  report.Identity{TaskID: "t", ScheduleTime: fmt.Sprintf("2026-03-0%dT02:00:00Z", day)},
					StartedAt: time.Now().Add(time.Duration(day-3) * time.Hour), Invocation: new(report.Invocation),
					State: report.Finished, Verdict: report.Verified,
				}
			}
			failed, later := night(1), night(2)
			failed.State, failed.Verdict = report.Failed, report.Failure
			for _, change := range c.changes {
				change(failed, later)
			}
			check(t, l.Save(t.Context(), ledger.Entry{Run: failed}))
			check(t, l.Save(t.Context(), ledger.Entry{Run: later}))
			if writer, err := l.WrittenSince(t.Context(), failed); err != nil || (writer != nil) != c.unsafe {
				t.Errorf("%s: got %v, %v", name, writer != nil, err)
			}
		}
	})
}
