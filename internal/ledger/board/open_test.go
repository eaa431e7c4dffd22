package board_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

// open checks today's open problems, each as its status and its run, with and without the cache.
func (s *site) open(want ...string) *board.Board {
	s.t.Helper()
	if s.Cache == nil {
		s.Cache = new(board.Cache)
	}
	var b *board.Board
	for _, calendar := range []board.Calendar{s.Calendar, {Ledger: s.Ledger, Zone: s.Zone}} {
		var err error
		b, err = calendar.Today(s.t.Context())
		check(s.t, err)
		var got []string
		for _, line := range b.Problems() {
			got = append(got, strings.TrimSpace(fmt.Sprint(line.Status, " ", line.RunID)))
		}
		if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			s.t.Errorf("the open problems, with a cache: %t\n got %q\nwant %q", calendar.Cache != nil, got, want)
		}
	}
	return b
}

func (s *site) judge(id string) *board.Slot {
	s.t.Helper()
	run, err := s.Ledger.Run(s.t.Context(), id)
	check(s.t, err)
	slot, err := s.JudgeOne(s.t.Context(), run)
	check(s.t, err)
	return slot
}

func (s *site) acknowledge(request board.Request) error {
	request.Note = "seen"
	_, err := s.Acknowledge(s.t.Context(), &request)
	return err
}

func (s *site) expectOnce(sync string, due time.Time) {
	e := &schedule.Expectation{Job: report.Job{TaskID: "t", Sync: sync}, Cron: due.Format("4 15 2 1 *"), Zone: due.Location().String()}
	e.Since = due.Add(-time.Hour)
	check(s.t, s.Ledger.Expect(s.t.Context(), e))
}

func work(name string) func(*report.Document) {
	return func(run *report.Document) { run.Work, run.Target, run.NumSplits = name, "orders", 1 }
}

func TestAMissingRunIsInSightInEveryPairOfZones(t *testing.T) {
	zones := []string{"Pacific/Kiritimati", "Asia/Shanghai", "UTC", "Pacific/Pago_Pago"}
	for _, expected := range zones {
		s := newSite(t)
		zone, err := time.LoadLocation(expected)
		check(t, err)
		s.expectOnce("a", time.Now().Add(-2*time.Minute).In(zone))
		for _, shown := range zones {
			s.Cache = nil
			s.Zone, err = time.LoadLocation(shown)
			check(t, err)
			if headline := s.open("missing").Headline(); !strings.Contains(headline, "attention") {
				t.Errorf("expected in %s and shown in %s: %s", expected, shown, headline)
			}
		}
	}
}

func TestAProblemStaysOpenUntilItIsAcknowledged(t *testing.T) {
	s, due := newSite(t), time.Now().UTC().AddDate(0, 0, -20).Truncate(time.Minute)
	s.expectOnce("a", due)
	s.open("missing")
	s.add("b FAILED", "10 02:00", "10 02:00")
	s.open("missing", "failed r1")

	check(t, s.acknowledge(board.Request{Job: report.Job{TaskID: "t"}, ScheduleTime: due.Format(time.DateOnly)}))
	s.open("failed r1")
	check(t, s.acknowledge(board.Request{RunID: "r1"}))
	s.open()
	if b := s.shows("10", true, "failed b 10 02:00 r1"); b.Headline() != "0 of 1 delivered, and 1 dealt with" {
		t.Errorf("its own day says %q", b.Headline())
	}

	s.runs--
	s.add("b FAILED", "10 02:00", "10 02:00", func(run *report.Document) { run.Resumes = 1 })
	s.open("failed r1")
}

func TestOnlyOneProblemThatTheSenderSawIsAcknowledged(t *testing.T) {
	s, due := newSite(t), time.Now().UTC().AddDate(0, 0, -2).Truncate(time.Minute)
	s.add("a VERIFIED", "10 02:00", "10 02:00")
	s.add("b FAILED", "10 02:00", "10 02:00")
	s.expectOnce("c", due)
	s.expectOnce("d", due)
	task := report.Job{TaskID: "t"}
	for why, request := range map[string]board.Request{
		"is no problem":  {RunID: "r1"},
		"has changed":    {RunID: "r2", Status: board.Hung},
		"name either":    {RunID: "r2", Job: task},
		"2 runs of t":    {Job: task, ScheduleTime: due.Format(time.RFC3339)},
		"no run of t is": {Job: task, ScheduleTime: "2020-01-01"},
	} {
		if err := s.acknowledge(request); !errors.Is(err, board.ErrNotAcknowledged) || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want a refusal with %q", err, why)
		}
	}
	if _, err := s.Acknowledge(t.Context(), &board.Request{RunID: "r2", Note: " "}); err == nil {
		t.Error("a blank note was taken")
	}
	s.open("missing", "missing", "failed r2")
}

func TestWhichLaterRunsCloseAProblem(t *testing.T) {
	incremental := func(run *report.Document) { run.Position = new(report.Position) }
	checked := func(unfit int64) func(*report.Document) {
		return func(run *report.Document) {
			run.Kind, run.Comparison = report.Repair, &report.Comparison{NumUnfit: unfit}
		}
	}
	after := func(run *report.Document) { run.After = "r1" }
	byHand := func(run *report.Document) { run.TaskID = "" }
	mismatch := func(run *report.Document) { run.Verdict = report.Mismatch }
	verified := func(run *report.Document) { run.Kind, run.Comparison = report.Verify, new(report.Comparison) }
	same := func(*report.Document) {}
	for name, c := range map[string]struct {
		verdict, scheduled, laterScheduled, laterStarted string
		change                                           func(*report.Document)
		want                                             board.Resolution
	}{
		"a retry after midnight":      {"FAILED", "", "", "11 00:10", same, board.Resolution{SupersededBy: "r2"}},
		"the next night":              {"FAILED", "", "", "11 23:50", same, board.Resolution{FollowedBy: "r2"}},
		"a late retry that names it":  {"FAILED", "", "", "14 09:00", after, board.Resolution{SupersededBy: "r2"}},
		"another schedule time":       {"FAILED", "10 23:00", "11 23:00", "11 23:00", same, board.Resolution{FollowedBy: "r2"}},
		"the next incremental night":  {"FAILED", "10 23:00", "11 23:00", "11 23:00", incremental, board.Resolution{SupersededBy: "r2"}},
		"other rows":                  {"FAILED", "", "", "11 00:10", work("other"), board.Resolution{}},
		"a copy after a mismatch":     {"MISMATCH", "", "", "11 00:10", same, board.Resolution{}},
		"a rerun by hand":             {"FAILED", "10 23:00", "", "11 00:10", byHand, board.Resolution{FollowedBy: "r2"}},
		"a retry with a mismatch":     {"FAILED", "", "", "11 00:10", mismatch, board.Resolution{FollowedBy: "r2"}},
		"a repair after a failure":    {"FAILED", "", "", "11 00:10", checked(0), board.Resolution{RepairedBy: "r2"}},
		"a verify after a failure":    {"FAILED", "", "", "11 00:10", verified, board.Resolution{}},
		"a repair of no night":        {"MISMATCH", "10 23:00", "", "12 09:00", checked(0), board.Resolution{}},
		"a repair":                    {"MISMATCH", "10 23:00", "10 23:00", "12 09:00", checked(0), board.Resolution{RepairedBy: "r2"}},
		"a repair that left rows out": {"MISMATCH", "10 23:00", "10 23:00", "12 09:00", checked(1), board.Resolution{}},
		"another night's repair":      {"MISMATCH", "10 23:00", "11 23:00", "12 09:00", checked(0), board.Resolution{}},
		"an earlier run":              {"FAILED", "", "", "09 23:50", same, board.Resolution{}},
	} {
		s := newSite(t)
		s.add("a "+c.verdict, c.scheduled, "10 23:50", work("w"))
		s.add("a VERIFIED", c.laterScheduled, c.laterStarted, work("w"), c.change)
		if slot := s.judge("r1"); slot.Resolution != c.want || slot.Open == c.want.Closed() {
			t.Errorf("%s: got %+v, open: %t; want %+v", name, slot.Resolution, slot.Open, c.want)
		}
	}
}

func TestARunThatWasResumedLastSpeaksForItsSlot(t *testing.T) {
	s := newSite(t)
	s.add("a VERIFIED", "10 02:00", "10 02:00", func(run *report.Document) { run.Resumes, run.ResumedAt = 1, at("10 04:00") })
	s.add("a FAILED", "10 02:00", "10 03:00", func(run *report.Document) { run.Lost = true })
	s.shows("10", false, "ok a 10 02:00 r1 r2")
	if slot := s.judge("r2"); slot.SupersededBy != "r1" || slot.Open {
		t.Errorf("the lost run is %+v", slot)
	}
}

func TestBareReportsOfOneTaskHideNoOther(t *testing.T) {
	s := newSite(t)
	bare := func(run *report.Document) { run.Origin, run.AppID = report.Bare, "application_1" }
	s.add(" MISMATCH", "10 02:00", "10 02:00", bare)
	s.add(" BALANCED", "10 02:00", "10 02:01", bare)
	s.shows("10", true, "mismatch 10 02:00 r1", "ok 10 02:00 r2")
}

func TestOtherSlicesIntoOneTableSupersedeNothing(t *testing.T) {
	s := newSite(t)
	s.add("a FAILED", "10 02:00", "10 02:00", work("shard 1"), func(run *report.Document) { run.Source = "db1" })
	s.add("a VERIFIED", "10 02:00", "10 02:01", work("shard 2"), func(run *report.Document) { run.Source = "db2" })
	s.shows("10", true, "failed a 10 02:00 r1", "ok a 10 02:00 r2")
	s.add("b FAILED", "", "11 02:00", work("day 1"), func(run *report.Document) {
		run.NumSplits, run.Invocation = 0, &report.Invocation{Flags: []report.Flag{{Name: "param"}}}
	})
	s.add("b VERIFIED", "", "11 02:01", work("day 2"))
	s.shows("11", true, "failed b 11 02:00 r3", "ok b 11 02:01 r4")
	if title := s.judge("r1").Title(); title != "t / a (db1)" {
		t.Errorf("the line is called %q", title)
	}
}

func TestEachTableOfOneJobFileHasItsOwnNameAndHistory(t *testing.T) {
	s := newSite(t)
	for day := 10; day <= 14; day++ {
		for i, table := range []string{"big", "big too", "big as well", "small"} {
			s.add("load VERIFIED", fmt.Sprint(day, " 02:00"), fmt.Sprint(day, " 02:0", i), func(run *report.Document) {
				run.Target, run.NumReads = table, map[bool]int64{true: 20, false: 9000}[table == "small"]
			})
		}
	}
	s.open()
	if title := s.judge("r20").Title(); title != "t / load (small)" {
		t.Errorf("the line is called %q", title)
	}
}

func TestARunHangsOnceItStandsStillForFarLongerThanItsJobTakes(t *testing.T) {
	for _, c := range []struct {
		usually, stalled time.Duration
		want             board.Status
	}{
		{time.Second, 4 * time.Minute, board.Running}, {time.Second, 6 * time.Minute, board.Hung},
		{time.Hour, 2 * time.Hour, board.Running}, {time.Hour, 4 * time.Hour, board.Hung},
		{0, 50 * time.Minute, board.Running}, {0, 70 * time.Minute, board.Hung},
	} {
		s := newSite(t)
		if c.usually > 0 {
			s.add("a VERIFIED", "", "10 02:00", func(run *report.Document) { run.EndedAt = run.StartedAt.Add(c.usually) })
		}
		s.add("a", "", "11 02:00", func(run *report.Document) {
			run.RunID, run.Origin, run.StartedAt = "live", report.Reported, time.Now().Add(-c.stalled)
		})
		b, err := s.Today(t.Context())
		check(t, err)
		if got := s.judge("live").Status; got != c.want || b.Bad() || (len(b.Problems()) == 1) != (c.want == board.Hung) {
			t.Errorf("after %s of a job that takes %s: %s, and %q", c.stalled, c.usually, got, b.Headline())
		}
	}
}

func TestAJobsHistoryHasItsMissedRuns(t *testing.T) {
	s, today := newSite(t), time.Now().UTC().Truncate(schedule.Day)
	e := &schedule.Expectation{Job: report.Job{TaskID: "t"}, Cron: "0 0 * * *", Zone: "UTC", Since: today.AddDate(0, 0, -2)}
	check(t, s.Ledger.Expect(t.Context(), e))
	run := &report.Document{RunID: "r", State: report.Finished, Verdict: report.Verified}
	run.Identity = report.Identity{TaskID: "t", Sync: "a", ScheduleTime: today.AddDate(0, 0, -1).Format(time.RFC3339)}
	check(t, s.Ledger.Save(t.Context(), ledger.Entry{Run: run}))
	for _, job := range []report.Job{e.Job, run.Of()} {
		slots, err := s.History(t.Context(), job, 60)
		check(t, err)
		var got []board.Status
		for _, slot := range slots {
			got = append(got, slot.Status)
		}
		if fmt.Sprint(got) != "[missing ok missing]" {
			t.Errorf("%s has %v", job.Name(), got)
		}
	}
}

func TestARepairLeavesOpenARunThatOwesItsPostSQL(t *testing.T) {
	s := newSite(t)
	s.add("a MISMATCH", "", "10 02:00", work("w"), func(run *report.Document) { run.Invocation = &report.Invocation{PostSQL: true} })
	s.add("a VERIFIED", "", "10 03:00", work("w"), func(run *report.Document) {
		run.Kind, run.Comparison = report.Repair, new(report.Comparison)
	})
	s.open("mismatch r1")
}

func TestAnotherTablesRunHidesNoJobThatCouldNotBeRead(t *testing.T) {
	s := newSite(t)
	variables := func(run *report.Document) { run.Invocation = &report.Invocation{Flags: []report.Flag{{Name: "param"}}} }
	s.add("load FAILED", "10 02:00", "10 02:00", variables)
	s.add("load VERIFIED", "10 02:00", "10 02:01", variables, work("w"))
	s.open("failed r1")
}

func TestACheckOfTheNextNightsFileClosesNothing(t *testing.T) {
	s := newSite(t)
	s.add("a VERIFIED", "10 02:00", "10 02:00", work("w"), dirty)
	s.add("a VERIFIED", "11 02:00", "11 02:00", work("w"))
	s.add("a VERIFIED", "10 02:00", "11 09:00", work("w"), func(run *report.Document) {
		run.Kind, run.Comparison = report.Repair, new(report.Comparison)
	})
	s.open("dirty r1")
}
