package board_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

type site struct {
	board.Calendar
	t    *testing.T
	runs int
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t *testing.T) *site {
	t.Helper()
	l, err := ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), new(secret.Scrubber))
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	return &site{Calendar: board.Calendar{Ledger: l, Zone: time.UTC}, t: t}
}

// at reads a day of March 2026 and a time, in UTC.
func at(text string) time.Time {
	t, _ := time.Parse("2006-01-02 15:04", "2026-03-"+text)
	return t
}

func (s *site) expect(sync, cron, zone string) {
	check(s.t, s.Ledger.Expect(s.t.Context(),
		&schedule.Expectation{Job: report.Job{TaskID: "t", Sync: sync}, Cron: cron, Zone: zone, Since: at("02 00:00")}))
}

// add takes "sync VERDICT", and a schedule time that may be empty.
func (s *site) add(what, scheduled, started string, changes ...func(*report.Document)) {
	s.runs++
	sync, verdict, _ := strings.Cut(what, " ")
	run := &report.Document{
		RunID:     fmt.Sprint("r", s.runs),
		Identity:  report.Identity{TaskID: "t", Sync: sync},
		Verdict:   report.Verdict(verdict),
		StartedAt: at(started),
		State:     cmp.Or(map[string]report.State{"": report.Running, "FAILED": report.Failed}[verdict], report.Finished),
	}
	if scheduled != "" {
		run.ScheduleTime = at(scheduled).Format(time.RFC3339)
	}
	for _, change := range changes {
		change(run)
	}
	check(s.t, s.Ledger.Save(s.t.Context(), ledger.Entry{Run: run}))
}

func (s *site) shows(day string, bad bool, want ...string) *board.Board {
	s.t.Helper()
	b, err := s.Load(s.t.Context(), at(day+" 00:00"))
	check(s.t, err)
	var got []string
	for slot, err := range s.Slots(s.t.Context(), b.Lines) {
		check(s.t, err)
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(slot.Status, slot.Sync, slot.DueAt.Format("02 15:04"),
			slot.RunID, strings.Join(slot.Superseded, " "))), " "))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) || b.Bad() != bad {
		s.t.Errorf("March %s is bad: %t\n got %q\nwant %q", day, b.Bad(), got, want)
	}
	return b
}

func dirty(run *report.Document) { run.NumErrors = 1 }

func TestTheLastRunOfASlotSpeaksForIt(t *testing.T) {
	s := newSite(t)
	s.add("a FAILED", "10 02:00", "10 02:00")
	s.shows("10", true, "failed a 10 02:00 r1")
	s.add("a", "10 02:00", "11 09:00")
	s.shows("10", false, "running a 10 02:00 r2 r1")
	s.add("a VERIFIED", "10 02:00", "11 10:00")
	s.add("b VERIFIED", "10 02:00", "10 02:00")
	s.add("b MISMATCH", "10 02:00", "10 03:00")
	s.add("b VERIFIED", "10 02:00", "10 04:00", func(run *report.Document) { run.Kind = report.Verify })
	s.add("c VERIFIED", "10 01:00", "10 01:00", dirty)
	s.shows("10", true, "mismatch b 10 02:00 r5 r4", "dirty c 10 01:00 r7", "ok a 10 02:00 r3 r1 r2", "ok b 10 02:00 r6")
	s.shows("11", false)
}

func TestWithoutAScheduleTimeOnlyARetrySupersedes(t *testing.T) {
	s := newSite(t)
	s.add("a FAILED", "", "10 01:00")
	s.add("a VERIFIED", "", "10 02:00", dirty)
	s.add("a VERIFIED", "", "10 03:00")
	s.add("a FAILED", "", "10 04:00")
	s.shows("10", true, "failed a 10 04:00 r4", "dirty a 10 01:00 r2 r1", "ok a 10 03:00 r3")
}

func TestOtherWorkUnderOneNameSupersedesNothing(t *testing.T) {
	s := newSite(t)
	into := func(table string, parameters ...string) func(*report.Document) {
		return func(run *report.Document) { run.Target, run.Parameters = table, parameters }
	}
	s.add("a FAILED", "10 02:00", "10 02:00", into("orders"))
	s.add("a VERIFIED", "10 02:00", "10 02:01", into("users"))
	s.shows("10", true, "failed a 10 02:00 r1", "ok a 10 02:00 r2")
	s.add("a VERIFIED", "10 02:00", "10 02:02", into("orders"))
	s.shows("10", false, "ok a 10 02:00 r3 r1", "ok a 10 02:00 r2")

	s.add("a FAILED", "11 02:00", "11 02:00", into("odrers", "sync"))
	s.add("a VERIFIED", "11 02:00", "11 02:01", into("orders", "sync"))
	s.shows("11", false, "ok a 11 02:00 r5 r4")

	nameless := func(run *report.Document) { run.Origin, run.TaskID = report.Collected, "" }
	s.add("Flink_Job FAILED", "", "12 02:00", nameless)
	s.add("Flink_Job BALANCED", "", "12 03:00", nameless)
	s.shows("12", true, "failed Flink_Job 12 02:00 r6", "ok Flink_Job 12 03:00 r7")
}

func TestADateIsThatDayInEveryZone(t *testing.T) {
	s := newSite(t)
	s.add("a FAILED", "10 00:00", "10 09:00")
	for _, hours := range []int{-12, -8, 0, 14} {
		s.Zone = time.FixedZone("", hours*3600)
		s.shows("09", false)
		s.shows("10", true, "failed a 10 00:00 r1")
	}
}

func TestPruningHidesNoMissingRunOfALaterDay(t *testing.T) {
	s := newSite(t)
	s.expect("a", "0 2 * * *", "UTC")
	_, err := s.Ledger.Prune(t.Context(), at("09 19:00"), time.Time{}, false)
	check(t, err)
	s.shows("10", true, "missing a 10 02:00")
}

func TestARunThatNeverCameIsMissing(t *testing.T) {
	s := newSite(t)
	s.expect("a", "0 2 * * *", "Asia/Shanghai")
	s.shows("02", false)
	s.shows("10", true, "missing a 09 18:00")
	s.add("a VERIFIED", "09 19:00", "09 19:00")
	s.add("b VERIFIED", "09 18:00", "09 18:00")
	s.add("a VERIFIED", "09 18:00", "09 18:00", func(run *report.Document) { run.Kind = report.Verify })
	s.shows("10", true, "missing a 09 18:00", "ok a 09 18:00 r3", "ok a 09 19:00 r1")

	s.add("a VERIFIED", "10 18:00", "12 00:00")
	s.add("a FAILED", "", "11 17:59")
	s.add("a VERIFIED", "", "12 17:00")
	s.add("a VERIFIED", "13 00:00", "12 18:00")
	s.shows("11", false, "ok a 10 18:00 r4")
	s.shows("12", false, "ok a 11 18:00 r6 r5")
	s.shows("13", false, "ok a 12 18:00 r7")
}

func TestAnySyncMeetsAnExpectationOfItsTask(t *testing.T) {
	s := newSite(t)
	s.expect("", "0 2,14 * * *", "UTC")
	s.expect("b", "0 2 * * *", "UTC")
	s.add("a BALANCED", "10 02:00", "10 02:00")
	s.shows("10", true, "missing b 10 02:00", "missing 10 14:00", "ok a 10 02:00 r1")
}

func TestNoRunIsMissedInItsGraceOrAfterPruning(t *testing.T) {
	s, ctx, due := newSite(t), t.Context(), time.Now().UTC().Add(-30*time.Minute)
	for grace, missing := range map[time.Duration]int{time.Hour: 0, time.Minute: 1} {
		check(t, s.Ledger.Expect(ctx,
			&schedule.Expectation{
				Job:   report.Job{TaskID: "t"},
				Cron:  due.Format("4 15 * * *"),
				Zone:  "UTC",
				Grace: schedule.Duration{Duration: grace},
			}))
		if b, err := s.Load(ctx, due.Truncate(schedule.Day)); err != nil || len(b.Lines) != missing || len(b.Awaited) != 1-missing {
			t.Errorf("with a grace of %s: %+v, %v", grace, b, err)
		}
	}
	_, err := s.Ledger.Prune(ctx, at("20 00:00"), time.Time{}, false)
	check(t, err)
	if !s.shows("10", false).Pruned {
		t.Error("the board does not say that it was pruned")
	}
}

func TestCountsFarFromTheJobsHistory(t *testing.T) {
	week := []int64{900, 1000, 1100, 950, 1050, 90, 100}
	for _, c := range []struct {
		history []int64
		rows    int64
		want    board.Status
	}{
		{week, 0, board.Unusual}, {week, 30, board.Unusual}, {week, 95, board.OK}, {week, 1900, board.OK},
		{week, 5000, board.Unusual},
		{[]int64{1000, 1000}, 0, board.OK}, {[]int64{2, 1, 2}, 0, board.Unusual}, {[]int64{2, 1, 2}, 9, board.OK},
		{[]int64{0, 0, 5, 0}, 0, board.OK},
		{[]int64{1000, 1000, 1000, 0}, 0, board.Unusual}, {[]int64{1000, 1000, 1000, 0, 0, 0}, 0, board.Unusual},
		{[]int64{9, 9, 9, 0, 0, 9}, 0, board.OK},
	} {
		s := newSite(t)
		for day, rows := range append(c.history, c.rows) {
			when := fmt.Sprintf("%d 02:00", 20-len(c.history)+day)
			s.add("a VERIFIED", when, when, func(run *report.Document) { run.NumReads = rows })
			s.add("b FAILED", "19 02:00", "19 02:00")
		}
		if b, err := s.Load(t.Context(), at("20 00:00")); err != nil || b.Lines[0].Status != c.want || b.Bad() {
			t.Errorf("%d rows after %v: %+v, %v", c.rows, c.history, b.Lines[0], err)
		}
	}
}

func TestNamesStayTextInCSV(t *testing.T) {
	s, out := newSite(t), new(strings.Builder)
	s.add("=HYPERLINK(1) FAILED", "10 02:00", "10 02:00", func(run *report.Document) { run.Error = "-2+cmd|' /C\ncalc'!A0" })
	check(t, board.WriteCSV(out, s.Slots(t.Context(), s.shows("10", true, "failed =HYPERLINK(1) 10 02:00 r1").Lines)))
	want := "failed,FAILED,t,'=HYPERLINK(1),2026-03-10T02:00:00Z,,r1,0,0,0,0,2026-03-10T02:00:00Z,,\"'-2+cmd|' /C\ncalc'!A0\"\n"
	if _, got, _ := strings.Cut(out.String(), "\n"); got != want {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestADeliveredRunWithAWarningIsWorthALook(t *testing.T) {
	const warning = "the position is ahead of the source's clock"
	s := newSite(t)
	s.add("a VERIFIED", "10 02:00", "10 02:00")
	s.add("b VERIFIED", "10 03:00", "10 03:00", func(run *report.Document) { run.Warnings = []string{warning} })
	b := s.shows("10", false, "doubtful b 10 03:00 r2", "ok a 10 02:00 r1")
	slots, err := s.Briefs(t.Context(), b.Lines)
	check(t, err)
	if got := strings.Join(slots[0].Problems, "; "); got != warning || !strings.Contains(b.Headline(), "worth a look") {
		t.Errorf("the board says %q, with the problems %q", b.Headline(), got)
	}
}

func TestLargeRunsAreListedWholeOrBriefly(t *testing.T) {
	s, long := newSite(t), strings.Repeat("x", 1<<20)
	for _, name := range []string{"a", "b", "c"} {
		s.add(name+" FAILED", "10 02:00", "10 02:00", func(run *report.Document) { run.Error = long })
	}
	b := s.shows("10", true, "failed a 10 02:00 r1", "failed b 10 02:00 r2", "failed c 10 02:00 r3")
	for slot, err := range s.Slots(t.Context(), b.Lines) {
		check(t, err)
		if slot.Error != long {
			t.Errorf("the slot has an error of %d bytes", len(slot.Error))
		}
	}
	briefs, err := s.Briefs(t.Context(), b.Lines)
	check(t, err)
	if size := len(briefs[0].Error) + len(briefs[0].Problems[0]); size > 5000 {
		t.Errorf("the brief keeps %d bytes of the error", size)
	}
}
