package alert_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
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

// alerts checks what a server that has just started in a zone sends.
func (s site) alerts(zone *time.Location, want ...string) {
	s.t.Helper()
	ctx, got := s.t.Context(), []string{}
	s.check((&alert.Watcher{Calendar: board.Calendar{Ledger: s.Ledger, Zone: zone}}).Look(ctx))
	letters, err := s.WaitingAlerts(ctx)
	s.check(err)
	for _, letter := range letters {
		var a alert.Alert
		body, err := s.Claim(ctx, letter, time.Minute)
		s.check(err)
		s.check(json.Unmarshal(body, &a))
		s.check(s.Delivered(ctx, letter))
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
