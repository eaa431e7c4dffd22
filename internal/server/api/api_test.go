package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A client holds every exchange to openapi.json.
type client struct {
	*API
	t       *testing.T
	mux     *http.ServeMux
	schemas *jsonschema.Compiler
	paths   map[string]map[string]struct {
		Responses map[string]struct {
			Ref     string `json:"$ref"`
			Content map[string]struct{}
		}
	}
	answered map[string]bool
}

func newClient(t *testing.T, db *testserver.DB) *client {
	t.Helper()
	l, err := ledger.Open(t.Context(), db.Ledger(), new(secret.Scrubber))
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	c := &client{t: t, mux: http.NewServeMux(), schemas: jsonschema.NewCompiler(), answered: map[string]bool{}}
	c.API = &API{Calendar: board.Calendar{Ledger: l, Zone: time.UTC}, Log: slog.New(slog.DiscardHandler)}
	c.Register(c.mux)
	file, err := jsonschema.UnmarshalJSON(bytes.NewReader(description))
	check(t, err)
	c.schemas.AssertFormat()
	check(t, c.schemas.AddResource("openapi.json", file))
	var parts map[string]json.RawMessage
	check(t, json.Unmarshal(description, &parts))
	check(t, json.Unmarshal(parts["paths"], &c.paths))
	return c
}

func (c *client) fits(pointer, text string) {
	c.t.Helper()
	schema, err := c.schemas.Compile("openapi.json" + pointer + "/content/application~1json/schema")
	check(c.t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	check(c.t, err)
	if err := schema.Validate(value); err != nil {
		c.t.Errorf("%s\n%v", text, err)
	}
}

// ask makes a request, which is a POST if it has a body, and checks that the reply has some texts.
func (c *client) ask(target, body string, status int, texts ...string) *httptest.ResponseRecorder {
	c.t.Helper()
	request := httptest.NewRequestWithContext(c.t.Context(), http.MethodGet, target, strings.NewReader(body))
	reply := httptest.NewRecorder()
	if body != "" {
		request.Method = http.MethodPost
	}
	c.Observe(c.mux)(c.mux).ServeHTTP(reply, request)
	if reply.Code != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(reply.Body.String(), text) }) {
		c.t.Fatalf("%s %.200s: got %d %s\nwant %d with %q", target, body, reply.Code, reply.Body, status, texts)
	}
	method, path, routed := strings.Cut(request.Pattern, " ")
	if !routed {
		return reply
	}
	method = strings.ToLower(method)
	operation := "#/paths/" + strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(path) + "/" + method
	media, _, _ := strings.Cut(reply.Header().Get("Content-Type"), ";")
	described, ok := c.paths[path][method].Responses[fmt.Sprint(status)]
	switch _, hasMedia := described.Content[media]; {
	case !ok || described.Ref == "" && media != "" && !hasMedia:
		c.t.Errorf("%s answered %d with %s, which is not described", request.Pattern, status, media)
	case described.Ref != "":
		c.fits(described.Ref, reply.Body.String())
	case media == "application/json":
		c.fits(fmt.Sprint(operation, "/responses/", status), reply.Body.String())
	}
	if status/100 == 2 && body != "" {
		c.fits(operation+"/requestBody", body)
	}
	c.answered[request.Pattern] = c.answered[request.Pattern] || status/100 == 2
	return reply
}

const reports = "/api/v1/reports"

func id(n int) string { return fmt.Sprintf("%032x", n) }

// document is a report with some keys replaced.
func document(n int, keys string) string {
	return fmt.Sprintf(`{"runId": %q, "taskId": "nightly", "scheduleTime": "2026-03-01T02:00:00Z", "sync": "s%d", "appId": "", "state": "FINISHED", "verdict": "VERIFIED", "error": "",
		"numReads": 91, "numWrites": 91, "numErrors": 0, "numFiltered": 0, "numAltered": 0, "fingerprint": {"sent": "9a", "found": "9a"}, "unverifiedColumns": [],
		"accumulators": {"numRead": 91, "revenue": "10233.50", "large": 9007199254740993}%s}`, id(n), n, keys)
}

func TestEveryRouteKeepsToItsDescription(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		c := newClient(t, db)
		c.ask("/api/v1/runs", "", 200, "[]")
		c.ask(reports, document(1, `, "state": "RUNNING", "verdict": "", "expectedRows": 100`), 200, `"stored":true`)
		c.ask(reports, document(1, `, "ending": 1`), 200, `"stored":true`)
		c.ask(reports, document(1, `, "ending": 1, "numAltered": 5`), 200, `"stored":false`)
		c.ask("/api/v1/runs/"+id(1), "", 200, `"numAltered":0`, `"revenue":"10233.50"`, "9007199254740993")
		c.ask(reports, document(2, `, "state": "FAILED", "verdict": "FAILED", "error": "<b>"`), 200)
		c.ask(reports+"?appId=app_1", `{"numReads": 5, "numWrites": 5, "numErrors": 0}`, 200)
		c.ask("/api/v1/runs/"+id(9), "", 404)

		details := `{"attempts": [{"split": 0, "attempt": 1, "state": "FAILED"}], "dirtyRows": [{"row": 1, "reason": "why", "values": ["x", null]}]}`
		c.ask("/api/v1/runs/"+id(2)+"/details", details, 204)
		c.ask("/api/v1/runs/"+id(9)+"/details", details, 404)
		c.ask("/api/v1/runs/"+id(2)+"/details", `{"attempts": [{"split": -1}]}`, 400)
		c.ask("/api/v1/runs/"+id(2)+"/details", "", 200, `"reason":"why"`, `"attempt":1`)

		check(t, c.Ledger.Expect(t.Context(), &schedule.Expectation{Job: report.Job{TaskID: "other"}, Cron: "0 2 * * *", Zone: "UTC"}))
		c.ask("/api/v1/expectations", "", 200, "other")
		c.ask("/api/v1/reconciliation?date=2026-03-01", "", 200, `[{"runId":"","kind":"copy","taskId":"other"`,
			`"verdict":"MISSING"`, `"status":"failed"`, `"status":"ok"`)
		c.ask("/api/v1/reconciliation?date=2026-02-28&tz=America/Chicago&format=csv", "", 200, "failed,FAILED,nightly,s2")
		for _, query := range []string{
			"reconciliation?date=2026-02-30", "reconciliation?tz=Mars", "reconciliation?format=xml", "runs?limit=1001",
			"runs?verdict=GOOD",
		} {
			c.ask("/api/v1/"+query, "", 400)
		}
		c.ask("/api/v1/problems", "", 200, `"status":"failed","open":true`)
		c.ask("/api/v1/acknowledgements", `{"runId": "`+id(2)+`", "note": "seen"}`, 200, `"open":false`, `"note":"seen"`)
		c.ask("/api/v1/acknowledgements", `{"taskId": "other", "scheduleTime": "2026-03-01", "note": "seen"}`, 200, `"MISSING"`)
		c.ask("/api/v1/acknowledgements", `{"runId": "`+id(1)+`", "note": "seen"}`, 400, "no problem")
		c.ask("/api/v1/acknowledgements", `{"runId": "`+id(9)+`", "note": "seen"}`, 404)
		c.ask(reports, "", 405)
		c.ask("/api/v2/runs", "", 404)
		c.ask("/api/v1/openapi.json", "", 200)
		c.ask("/healthz", "", 200)
		metrics := c.ask("/metrics", "", 200, `waybill_reports_total{outcome="stored"} 3`,
			`waybill_slots{day="today",status="ok"} 1`, `code="404",route="GET /api/v1/runs/{id}"} 1`)
		if text := metrics.Body.String(); strings.Contains(text, "nightly") || strings.Contains(text, id(1)) ||
			strings.Contains(text, "v2") {
			t.Errorf("a label has a user's text:\n%s", text)
		}

		described := map[string]bool{}
		for path, methods := range c.paths {
			for method := range methods {
				described[strings.ToUpper(method)+" "+path] = true
			}
		}
		if !maps.Equal(described, c.answered) || len(described) != len(c.routes()) {
			t.Errorf("of %d routes\ndescribed %v\n answered %v", len(c.routes()), described, c.answered)
		}
		check(t, c.Ledger.Close())
		c.ask(reports, document(3, ""), 503)
		c.ask("/healthz", "", 503)
		c.ask("/metrics", "", 503)
	})
}

func TestPagesOfRunsHoldEachOnce(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		c, seen := newClient(t, db), map[string]int{}
		for n := range 8 {
			c.ask(reports, document(n, fmt.Sprintf(`, "startedAt": "2026-03-01T02:00:0%dZ", "taskId": "a&%d"`, n/4, n/7)), 200)
		}
		for link, pages := "/api/v1/runs?limit=3&taskId=a%260&verdict=verified", 0; link != ""; pages++ {
			reply := c.ask(link, "", 200)
			var runs []report.Document
			check(t, json.Unmarshal(reply.Body.Bytes(), &runs))
			for _, run := range runs {
				seen[run.RunID]++
			}
			c.ask(reports, document(100+pages, `, "taskId": "a&0"`), 200)
			link, _, _ = strings.Cut(strings.TrimPrefix(reply.Header().Get("Link"), "<"), ">")
		}
		if len(seen) != 7 || slices.Max(slices.Collect(maps.Values(seen))) != 1 {
			t.Errorf("the pages had %v", seen)
		}
	})
}

func TestWhatAReportIsTakenToSay(t *testing.T) {
	c := newClient(t, testserver.SQLite(t))
	bare := func(read, written, dirty int) string {
		return fmt.Sprintf(`{"appId": "a", "numReads": %d, "numWrites": %d, "numErrors": %d}`, read, written, dirty)
	}
	for body, verdict := range map[string]report.Verdict{
		bare(10, 10, 2): report.Balanced, bare(10, 8, 2): report.Balanced, bare(10, 9, 2): report.Mismatch, bare(1, 1, 2): report.Mismatch,
		document(1, `, "numWrites": 90`): report.Mismatch, document(2, `, "fingerprint": {"sent": "1", "found": "2"}`): report.Mismatch,
		document(3, `, "verdict": ""`): report.Balanced, document(4, `, "kind": "verify", "numWrites": 0`): report.Verified,
		document(5, `, "state": "CANCELED", "verdict": ""`): report.Failure,
	} {
		var taken acknowledgement
		check(t, json.Unmarshal(c.ask(reports, body, 200, `"stored":true`).Body.Bytes(), &taken))
		c.ask(reports, body, 200, `"stored":false`, taken.RunID)
		c.ask("/api/v1/runs/"+taken.RunID, "", 200, fmt.Sprintf(`"verdict":%q`, verdict))
	}
	for body, want := range map[string]string{
		"{":    "not JSON",
		"[]":   "one JSON object",
		"null": "needs numReads",
		`{"numReads": 1, "numWrites": 1, "numErrors": 0}`: "appId",
		bare(-1, 0, 0):                                          "negative",
		document(9, `, "numReads": "91"`):                       "numReads must be",
		document(9, `, "numReads": 1e30`):                       "numReads must be",
		document(9, `, "runId": "../x"`):                        "32 hex",
		document(9, `, "state": "DONE"`):                        "state must",
		document(9, `, "state": "FAILED"`):                      "cannot have",
		document(9, `, "verdict": "MISSING"`):                   "cannot have",
		document(9, `, "scheduleTime": "soon"`):                 "schedule time",
		document(9, `, "startedAt": "x"`):                       "a time is not",
		document(9, `, "version": 2`):                           "version 2",
		document(9, `, "numSplits": 99999999`):                  "limit",
		document(9, `, "sync": "`+strings.Repeat("x", 513)+`"`): "sync is longer",
		strings.Repeat("[", 100_000):                            "not JSON",
	} {
		c.ask(reports, body, 400, want)
	}
	c.ask(reports, strings.Repeat(" ", MaxBody+1), 413, "4 MiB")
}
