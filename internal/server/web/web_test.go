package web_test

import (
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
	web.New(board.Calendar{Ledger: l, Zone: time.UTC}, false, slog.New(slog.DiscardHandler)).Register(mux, http.NotFoundHandler())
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
