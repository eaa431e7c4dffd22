package web_test

import (
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/server/web"
)

func delivered(id string) *report.Document {
	return &report.Document{
		RunID: id, Identity: report.Identity{Sync: id, ScheduleTime: "2026-03-01T02:00:00Z"},
		State: report.Finished, Verdict: report.Verified,
	}
}

// wantPage checks that a page of a ledger with some runs has some texts, in their order.
func wantPage(t *testing.T, runs []*report.Document, path string, texts ...string) {
	t.Helper()
	l, err := ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), new(secret.Scrubber))
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	for _, run := range runs {
		if err := l.Save(t.Context(), ledger.Entry{Run: run}); err != nil {
			t.Fatal(err)
		}
	}
	mux, reply := http.NewServeMux(), httptest.NewRecorder()
	web.New(board.Calendar{Ledger: l, Zone: time.UTC}, advice.Site{}, slog.New(slog.DiscardHandler)).Register(mux, http.NotFoundHandler())
	mux.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	_, page, _ := strings.Cut(reply.Body.String(), "<main")
	rest := page
	for _, text := range texts {
		var found bool
		_, rest, found = strings.Cut(rest, text)
		if !found {
			t.Fatalf("%s lacks %q in its place:\n%s", path, text, page)
		}
	}
}

func TestAWarningIsOnTheBoardAndOnTheRunsPage(t *testing.T) {
	run := delivered("aa")
	run.Warnings = []string{"the position is <ahead> of the clock"}
	runs := []*report.Document{run}
	wantPage(t, runs, "/?date=2026-03-01", "worth a look", "Problems", "The position is &lt;ahead&gt; of the clock")
	wantPage(t, runs, "/runs/aa", "VERIFIED", "Doubtful", "The position is &lt;ahead&gt; of the clock")
}

func TestARunsTablesAreShownWorstFirst(t *testing.T) {
	run := delivered("aa")
	run.Tables = []report.Table{
		{Target: "films", Verdict: report.Verified},
		{Target: "staff", Verdict: report.Balanced, Reason: "it cannot be read"},
		{Target: "rentals", Verdict: report.Mismatch, NumReads: 1234},
	}
	wantPage(t, []*report.Document{run}, "/runs/aa", "Tables", "rentals", "1,234", "staff", "It cannot be read", "films")
}

func TestTheDaysTotalDoesNotOverflow(t *testing.T) {
	runs := []*report.Document{delivered("aa"), delivered("bb")}
	for _, run := range runs {
		run.NumWrites = math.MaxInt64
	}
	wantPage(t, runs, "/?date=2026-03-01", "<p>9,223,372,036,854,775,807 rows written")
}

func TestATableIsFoundAmongThousands(t *testing.T) {
	run := delivered("aa")
	for n := range 2000 {
		run.Tables = append(run.Tables, report.Table{Target: fmt.Sprint("t", n), Verdict: report.Verified})
	}
	run.Tables[1500].Verdict = report.Failure
	runs := []*report.Document{run}
	wantPage(t, runs, "/runs/aa", ">t1500<", ">t0<", "1 to 100 of 2000")
	wantPage(t, runs, "/runs/aa?page=999", ">t1999<", "1901 to 2000 of 2000")
	wantPage(t, runs, "/runs/aa?table=T1777", "<tbody>\n    <tr>\n      <td><span class=\"badge good\">", "/table?name=t1777")
	wantPage(t, runs, "/runs/aa?table=nothing", "No table of this run fits")
}

func TestATablesPageSaysWhenAndByWhichJobItWasLastVerified(t *testing.T) {
	whole, alone := delivered("aa"), delivered("bb")
	whole.Tables = []report.Table{
		{Target: "films", Address: "db films", Verdict: report.Verified, NumWrites: 5},
		{Target: "staff", Address: "db staff", Verdict: report.Balanced},
	}
	whole.StartedAt, whole.EndedAt = whole.Due(), whole.Due().Add(time.Minute)
	alone.Target, alone.Verdict, alone.StartedAt = "db films", report.Failure, whole.Due().Add(time.Hour)
	runs := []*report.Document{whole, alone}
	wantPage(t, runs[:1], "/table?name=db+films", `class="hero good"`, "last verified at 2026-03-01 02:01:00", ">aa</a>")
	wantPage(t, runs, "/table?name=db+films", "last verified at 2026-03-01 02:01:00", "Since then", "FAILED", "bb", "VERIFIED")
	wantPage(t, runs, "/table?name=db+staff", "No run in this ledger has verified it")
	wantPage(t, runs, "/search?q=FILMS", "Tables", "/table?name=db&#43;films")
}

// nights returns a job's runs up to the first of March, each of which read some rows.
func nights(rows ...int64) (runs []*report.Document) {
	for i, n := range rows {
		run := delivered(fmt.Sprintf("a%df00d", i))
		run.TaskID, run.Sync, run.NumReads = "orders", "load", n
		run.AppID = fmt.Sprintf("application_17_004%d", i)
		run.ScheduleTime = run.Due().AddDate(0, 0, i+1-len(rows)).Format(time.RFC3339)
		run.StartedAt = run.Due()
		runs = append(runs, run)
	}
	return runs
}

func TestEveryPageGivesARunTheBoardsStatus(t *testing.T) {
	runs := nights(900, 900, 900, 0)
	for _, path := range []string{
		"/?date=2026-03-01", "/job?task=orders&sync=load", "/job?task=orders", "/runs/a3",
		"/search", "/search?q=orders+/+load", "/search?q=3F00D", "/search?q=_0043",
	} {
		wantPage(t, runs, path, ">Unusual<")
	}

	lost := new(*runs[0])
	lost.RunID, lost.Verdict, lost.Lost, lost.StartedAt = "bb", report.Failure, true, lost.StartedAt.Add(-time.Minute)
	for _, path := range []string{"/job?task=orders&sync=load", "/runs/bb", "/search?q=bb"} {
		wantPage(t, append(runs, lost), path, ">Superseded<", "a0f00d")
	}
}

func TestTheHeadlineCountsWhatTheListHas(t *testing.T) {
	runs := []*report.Document{delivered("aa"), delivered("bb"), delivered("cc")}
	runs[0].Verdict = report.Failure
	runs[1].Warnings = []string{"look"}
	wantPage(t, runs, "/?date=2026-03-01", "2 of 3 runs need attention", `Problems <span class="muted">2<`)
	wantPage(t, runs, "/", "2 runs of other days need attention", `Problems <span class="muted">2<`)
}
