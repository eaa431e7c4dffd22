package alert_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/board/alert"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

type site struct {
	*ledger.Ledger
	t *testing.T
}

var yesterday = time.Now().UTC().Truncate(schedule.Day).Add(-schedule.Day)

func (s site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func newSite(t *testing.T) site {
	l, err := ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), new(secret.Scrubber))
	s := site{l, t}
	s.check(err)
	t.Cleanup(func() { s.check(l.Close()) })
	return s
}

func (s site) report(due time.Time, state report.State, verdict report.Verdict) {
	id := report.Identity{TaskID: "t", Sync: "orders", ScheduleTime: due.Format(time.RFC3339)}
	s.check(s.Save(s.t.Context(),
		ledger.Entry{Run: &report.Document{RunID: "r", Identity: id, State: state, Verdict: verdict, StartedAt: time.Now()}}))
}

// sent empties the outbox.
func (s site) sent() (alerts []alert.Alert) {
	s.t.Helper()
	ctx := s.t.Context()
	letters, err := s.WaitingAlerts(ctx)
	s.check(err)
	for _, letter := range letters {
		var a alert.Alert
		body, err := s.Claim(ctx, letter, time.Minute)
		s.check(err)
		s.check(json.Unmarshal(body, &a))
		s.check(s.Delivered(ctx, letter))
		alerts = append(alerts, a)
	}
	return alerts
}

// alerts checks what a server that has just started in a zone sends.
func (s site) alerts(zone *time.Location, want ...string) {
	s.t.Helper()
	s.check((&alert.Watcher{Calendar: board.Calendar{Ledger: s.Ledger, Zone: zone}}).Look(s.t.Context()))
	var got []string
	for _, a := range s.sent() {
		got = append(got, fmt.Sprint(a.Event, " ", a.Status))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Errorf("got %q, want %q", got, want)
	}
}

func (s site) expectOnce(due time.Time) {
	s.check(s.Expect(s.t.Context(), &schedule.Expectation{Job: report.Job{TaskID: "t"}, Cron: due.Format("4 15 2 1 *"), Zone: "UTC"}))
}

func TestAMissingRunClearsOnlyWhenItHasDelivered(t *testing.T) {
	s, due := newSite(t), yesterday.Add(2*time.Hour)
	s.expectOnce(due)
	s.alerts(time.UTC, "problem missing")
	s.report(due, report.Running, "")
	s.alerts(time.UTC)
	s.report(due, report.Finished, report.Verified)
	s.alerts(time.UTC, "cleared missing")
}

func TestAnOutageIsCaughtUpOn(t *testing.T) {
	s := newSite(t)
	s.check(s.NoteLook(t.Context(), yesterday.AddDate(0, 0, -9)))
	s.expectOnce(yesterday.AddDate(0, 0, -5))
	s.alerts(time.UTC, "problem missing")
}

func TestNeitherPruningNorAnotherZoneRepeatsAnAlert(t *testing.T) {
	s, east := newSite(t), time.FixedZone("", 8*3600)
	s.report(yesterday.Add(20*time.Hour), report.Failed, report.Failure)
	s.alerts(time.UTC, "problem failed")
	s.alerts(east, "problem failed")
	_, err := s.Prune(t.Context(), yesterday.Add(time.Hour), time.Time{}, false)
	s.check(err)
	s.alerts(time.UTC)
	s.alerts(east)
}

func TestAnAlertHasTheAdviceAndClearsOnceAcknowledged(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	calendar := board.Calendar{Ledger: s.Ledger, Zone: time.UTC, Cache: new(board.Cache)}
	watcher := &alert.Watcher{Calendar: calendar}
	s.check(s.Expect(ctx, &schedule.Expectation{
		Job: report.Job{TaskID: "t"}, Cron: yesterday.AddDate(0, 0, -9).Format("4 15 2 1 *"), Zone: "UTC",
	}))
	s.check(s.NoteLook(ctx, time.Now().AddDate(0, 0, -20)))
	s.check(watcher.Look(ctx))
	raised := s.sent()
	if len(raised) != 1 || !strings.Contains(raised[0].Next[0].Why, "scheduler") {
		t.Fatalf("the alerts are %+v", raised)
	}

	_, err := calendar.Acknowledge(ctx, &board.Request{Job: raised[0].Of(), ScheduleTime: raised[0].Date, Note: "a holiday"})
	s.check(err)
	s.check(watcher.Look(ctx))
	cleared := s.sent()
	if len(cleared) != 1 || cleared[0].Event != "cleared" || cleared[0].Acknowledgement.Note != "a holiday" || cleared[0].Next != nil {
		t.Errorf("the alerts are %+v", cleared)
	}
	s.alerts(time.UTC)
}

func TestARunThatHangsIsAlertedUntilItMovesAgain(t *testing.T) {
	s := newSite(t)
	run := &report.Document{RunID: "r", State: report.Running, Origin: report.Reported, StartedAt: time.Now().Add(-2 * time.Hour)}
	s.check(s.Save(t.Context(), ledger.Entry{Run: run}))
	s.alerts(time.UTC, "problem hung")
	s.check(s.Save(t.Context(), ledger.Entry{Run: run}))
	s.alerts(time.UTC)
	run.NumReads++
	s.check(s.Save(t.Context(), ledger.Entry{Run: run}))
	s.alerts(time.UTC, "cleared hung")
}
