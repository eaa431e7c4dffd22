package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestAnAttemptOfAnEarlierProcessStaysLostAtItsLastHeartbeat(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		ctx, l := t.Context(), open(t, db.Ledger())
		start := time.Now().Add(-time.Minute).UTC().Truncate(time.Second)
		run := &report.Document{RunID: "r", Origin: report.Reported, State: report.Running, StartedAt: start}
		running := report.Attempt{Attempt: 1, State: report.Running, StartedAt: start.Add(time.Second)}
		_, _, err := l.Receive(ctx, ledger.Entry{Run: run, Attempts: []report.Attempt{running}})
		check(t, err)
		lastHeard, err := l.LastHeard(ctx, "r")
		check(t, err)

		run.State, run.Resumes, run.EndedAt = report.Finished, 1, start.Add(time.Hour)
		_, _, err = l.Receive(ctx, ledger.Entry{Run: run})
		check(t, err)

		untimed := report.Attempt{Attempt: 1, StartedAt: start}
		untimed.Lose(start)
		for _, step := range []struct {
			name   string
			posted []report.Attempt
		}{
			{"no details", nil},
			{"details that were delayed", []report.Attempt{running}},
			{"details from a machine that has only the receipt", []report.Attempt{untimed}},
		} {
			_, err = l.ReceiveDetails(ctx, "r", &ledger.Details{Attempts: step.posted})
			check(t, err)
			attempts, err := l.Attempts(ctx, run)
			check(t, err)
			a := attempts[0]
			equal(t, "the attempt after "+step.name, fmt.Sprint(a.State, a.Lost(), a.StartedAt, a.EndedAt),
				fmt.Sprint(report.Failed, true, running.StartedAt, lastHeard))
		}
	})
}

func TestTheAttemptsOfARunThatPublishedNothingHaveWrittenNothing(t *testing.T) {
	l := open(t, testserver.SQLite(t).Ledger())
	run := &report.Document{RunID: "r", State: report.Canceled}
	staged := report.Attempt{Attempt: 1, State: report.Finished, Totals: report.Totals{NumReads: 5, NumWrites: 5}}
	check(t, l.Save(t.Context(), ledger.Entry{Run: run, Attempts: []report.Attempt{staged}}))
	attempts, err := l.Attempts(t.Context(), run)
	check(t, err)
	equal(t, "read and written", fmt.Sprint(attempts[0].NumReads, attempts[0].NumWrites), "5 0")
}
