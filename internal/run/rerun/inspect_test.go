package rerun_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/rerun"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

// actionOf returns what a new command comes to, once its guard has had the last word.
func actionOf(t *testing.T, f *runtest.Fixture) rerun.Action {
	guard := &rerun.Guard{Inspector: rerun.NewInspector(f.Claimed(), rerun.Flags{})}
	last, choice, err := guard.Decide(t.Context())
	runtest.Check(t, err)
	if choice.Action.Begins() {
		_, choice, err = guard.Begin(t.Context(), last, choice)
		runtest.Check(t, err)
	}
	return choice.Action
}

func night(t *testing.T) *runtest.Fixture {
	f := runtest.New(t, 50, "t")
	f.Identity.ScheduleTime = "2026-03-01"
	return f
}

func TestTheSameCommandGoesByWhatTheTargetStillHas(t *testing.T) {
	for _, c := range []struct {
		verdict  report.Verdict
		rowsLeft int
		want     rerun.Action
	}{
		{report.Verified, 50, rerun.Recall},
		{report.Verified, 49, rerun.Repair},
		{report.Verified, 0, rerun.New},
		{report.Failure, 20, rerun.Resume},
		{report.Failure, 19, rerun.Ask},
		{report.Failure, 0, rerun.StartOver},
	} {
		t.Run(fmt.Sprint(c.verdict, " with ", c.rowsLeft), func(t *testing.T) {
			f := night(t)
			if c.verdict == report.Failure {
				f.Target.Fault = runtest.FailAfter(memory.Commit, 2)
			}
			f.Run(c.verdict)
			f.Target.Put("t", runtest.Columns, runtest.Rows(1, c.rowsLeft))
			if got := actionOf(t, f); got != c.want {
				t.Errorf("the action is %d, want %d", got, c.want)
			}
		})
	}
}

func TestPreSQLIsUndoneUnlessItRemovesAllOfTheLastRunsRows(t *testing.T) {
	for deleted, want := range map[int64]struct {
		action rerun.Action
		rows   []memory.Row
	}{
		50: {rerun.New, nil},
		25: {rerun.Refuse, runtest.Rows(1, 50)},
	} {
		f := night(t)
		f.Writer.Deletes = func(row memory.Row) bool { return row[0].N <= deleted }
		f.Run(report.Verified)
		if got := actionOf(t, f); got != want.action {
			t.Errorf("if preSql deletes %d rows the action is %d, want %d", deleted, got, want.action)
		}
		f.WantRows("t", want.rows)
	}
}

func TestARunIsNotResumedIntoATargetWhoseColumnsHaveChanged(t *testing.T) {
	f := night(t)
	f.Target.Fault = runtest.FailAfter(memory.Commit, 2)
	f.Run(report.Failure)
	renamed := slices.Clone(runtest.Columns)
	renamed[1].Name = "title"
	f.Target.Put("t", renamed, f.Target.Rows("t"))
	if got := actionOf(t, f); got != rerun.Refuse {
		t.Errorf("the action is %d", got)
	}
}
