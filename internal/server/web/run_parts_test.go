package web_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/server/web"
)

// A postedRun is the pages of a server that has been sent one run, named aa, and its details.
type postedRun struct {
	t   *testing.T
	mux *http.ServeMux
}

func postRun(t *testing.T, run *report.Document, details ledger.Details) postedRun {
	t.Helper()
	l, err := ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), new(secret.Scrubber))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	run.RunID, run.Origin, run.State, run.Verdict = "aa", report.Reported, report.Finished, report.Balanced
	_, _, err = l.Receive(t.Context(), ledger.Entry{Run: run})
	if err == nil {
		_, err = l.ReceiveDetails(t.Context(), run.RunID, &details)
	}
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	pages := web.New(board.Calendar{Ledger: l, Zone: time.UTC}, advice.Site{}, slog.New(slog.DiscardHandler))
	pages.Register(mux, http.NotFoundHandler())
	return postedRun{t, mux}
}

func (p postedRun) get(path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	p.mux.ServeHTTP(reply, httptest.NewRequestWithContext(p.t.Context(), http.MethodGet, path, nil))
	return reply
}

// shows checks that a page has some texts, each with single spaces for its tags, and returns all its text.
func (p postedRun) shows(path string, texts ...string) string {
	p.t.Helper()
	_, html, _ := strings.Cut(p.get(path).Body.String(), "<main")
	page := regexp.MustCompile(`(\s|<[^>]*>)+`).ReplaceAllString(html, " ")
	page = strings.ReplaceAll(page, "&#39;", "'")
	for _, text := range texts {
		if !strings.Contains(page, text) {
			p.t.Errorf("%s lacks %q:\n%.4000s", path, text, page)
		}
	}
	return page
}

func (p postedRun) downloads(path, name, content string) {
	p.t.Helper()
	reply := p.get(path)
	disposition := reply.Header().Get("Content-Disposition")
	if !strings.Contains(disposition, `"`+name+`"`) || reply.Body.String() != humanize.ByteOrderMark+content {
		p.t.Errorf("%s is %s:\n%q\nwant %s:\n%q", path, disposition, reply.Body, name, content)
	}
}

func TestThePageAndTheDownloadsSayWhichDirtyRowsTheyLack(t *testing.T) {
	long, cut := strings.Repeat("长", 130), strings.Repeat("x", 100)+"…"
	run := &report.Document{Totals: report.Totals{NumErrors: 3}, Columns: []string{"a", "b"}}
	p := postRun(t, run, ledger.Details{Dirty: []report.DirtyRow{
		{Position: "line 1", Column: "a", Reason: "why", Values: []*string{new("+1+1"), &long}},
		{Position: "line 2", Column: "a", Reason: "why", Values: []*string{&cut, nil}},
	}})
	const lack = "This ledger has 2 of the run's 3 dirty rows. The others were over the limit on what a run sends. " +
		"An older release sent 1 row that may have values cut or missing. " +
		"Such rows are marked, and a CSV of only values leaves them out. For the rest, run "
	p.shows("/runs/aa", lack+"waybill dirty aa on the machine", "Export 1 of 3 for loading", "长… 30 more characters",
		"Sent cut a : why line 2")
	p.downloads("/runs/aa/dirty.csv", "waybill-dirty-aa-only-2-of-3.csv", "position,column,reason,a,b\n"+
		`NOTE,"","`+lack+"`waybill dirty aa` on the machine that ran the job.\",,\n"+
		"line 1,a,why,'+1+1,"+long+"\nline 2,a,[sent cut] why,"+cut+",\n")
	p.shows("/runs/aa/dirty.csv?raw", "Some of the dirty rows are not here", lack)
	p.downloads("/runs/aa/dirty.csv?raw&partial", "waybill-dirty-aa-raw-only-1-of-3.csv", "a,b\n+1+1,"+long+"\n")
}

func TestThePageSaysWhereDirtyRowsAreThatNeverArrived(t *testing.T) {
	p := postRun(t, &report.Document{Totals: report.Totals{NumErrors: 3}}, ledger.Details{})
	p.shows("/runs/aa", "only the count of the run's 3 dirty rows", "did not arrive", "waybill dirty aa on the machine")
}

func TestDirtyRowsOfAnotherTableAreNotPutUnderTheFirstTablesColumns(t *testing.T) {
	run := &report.Document{
		Totals:  report.Totals{NumErrors: 1},
		Columns: []string{"film_id"},
		Tables:  []report.Table{{Target: "films"}, {Target: "staff", NumErrors: 1}},
	}
	p := postRun(t, run, ledger.Details{Dirty: []report.DirtyRow{{Values: []*string{new("Lee")}}}})
	page := p.shows("/runs/aa", "Lee", "belong to several tables")
	if strings.Contains(page, "film_id") || strings.Contains(page, "for loading") {
		t.Errorf("the page is %s", page)
	}
	p.shows("/runs/aa/dirty.csv?raw", "cannot be loaded from one file")
}

func TestAJobsExportIsForASpreadsheet(t *testing.T) {
	p := postRun(t, &report.Document{Identity: report.Identity{TaskID: "t", Sync: "订单"}}, ledger.Details{})
	export := p.get("/job?task=t&sync=订单&format=csv").Body.String()
	if !strings.HasPrefix(export, humanize.ByteOrderMark+"status,") || !strings.Contains(export, "订单") {
		t.Errorf("the export is %q", export)
	}
}

func TestTheTimelinesRowsAddUpToTheRuns(t *testing.T) {
	var details ledger.Details
	for split := range 103 {
		attempt := report.Attempt{Split: split, Attempt: 1, State: report.Finished}
		attempt.NumWrites = 10
		details.Attempts = append(details.Attempts, attempt)
	}
	p := postRun(t, &report.Document{Totals: report.Totals{NumWrites: 1037}}, details)
	p.shows("/runs/aa", "Splits not shown: 3 30 Not in the splits' last known counts 7 Rows written 1,037")
}

func TestStructuredAccumulatorsAreChartsAndLists(t *testing.T) {
	var many []string
	for n := range 20_000 {
		many = append(many, fmt.Sprintf(`"v%05d": 9223372036854775807`, n))
	}
	for name, c := range map[string]struct {
		kind, value, want string
		bars              int
	}{
		"text by count":    {"histogram", `{"a": 1, "b": 2000, "": 3}`, "b 2,000 empty 3 a 1", 3},
		"numbers in order": {"histogram", `{"(others)": 7, "10": 5, "9": 1, "0": 2}`, "0 2 9 1 10 5 (others) 7", 4},
		"without a kind":   {"", `{"a": 0}`, "a 0", 1},
		"Flink's":          {"Histogram", `"{-1=4, 9=2, 10=1}"`, "-1 4 9 2 10 1", 3},
		"huge": {
			"histogram", "{" + strings.Join(many, ",") + "}",
			"not shown: 19,970, with a count of 9,223,372,036,854,775,807", 30,
		},
		"a long value":   {"histogram", `{"` + strings.Repeat("x", 9000) + `": 1}`, "8,900 more characters 1", 1},
		"empty":          {"histogram", `{}`, "histogram none", 0},
		"negative":       {"histogram", `{"a": -1}`, "histogram a -1", 0},
		"no counts":      {"histogram", `{"a": null, "b": "x"}`, "a none b x", 0},
		"no object":      {"histogram", `7`, "histogram 7", 0},
		"quantiles":      {"quantiles", `{"p25": 1.5, "p50": 2}`, "p25 1.5 p50 2", 0},
		"a long list":    {"list", "[" + strings.Repeat(`"x",`, 9000) + "1]", "29 x 30 x These are the first 30.", 0},
		"a kind of ours": {"own", `{"z": {"ids": [9007199254740993]}, "a": []}`, "z.ids.1 9007199254740993 a none", 0},
		"deep":           {"own", strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "nested too deeply", 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := postRun(t, &report.Document{Totals: report.Totals{
				Accumulators: map[string]json.RawMessage{"it": json.RawMessage(c.value)},
				Notes:        map[string]report.Note{"it": {Kind: c.kind}},
			}}, ledger.Details{})
			page := p.shows("/runs/aa", c.want)
			if strings.ContainsAny(page, "{[") {
				t.Errorf("the page has JSON: %.4000s", page)
			}
			html := p.get("/runs/aa").Body.String()
			bars := strings.Count(html, `data-key="bar `)
			if bars != c.bars || len(html) > 100_000 {
				t.Errorf("the page has %d bars in %d bytes, want %d bars", bars, len(html), c.bars)
			}
		})
	}
}
