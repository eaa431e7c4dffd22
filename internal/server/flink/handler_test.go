package flink_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/server/flink"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func added[A accumulator.Accumulator](r *counters.Reporter, name string, empty A) A {
	held, _ := accumulator.Register(&r.Registry, accumulator.User, name, empty)
	return held
}

func totals(rows int64) report.Totals {
	r := counters.NewReporter()
	r.Read(rows, 8*rows)
	r.Written(rows-36, 0, new(accumulator.Fingerprint))
	added(r, "amount", new(accumulator.Double)).Add(9000)
	added(r, "emptyAvg", new(accumulator.Average))
	added(r, "emptyMax", new(accumulator.Max[int64]))
	added(r, "emptyLeast", new(accumulator.Min[accumulator.Numeral]))
	_ = added(r, "revenue", new(accumulator.Decimal)).Add("10233.50")
	for _, key := range []string{"10", "9", "9"} {
		added(r, "mod", new(accumulator.Histogram)).Add(key)
		added(r, "bad", new(accumulator.List)).Add("id=" + key)
		added(r, "keys", new(accumulator.Distinct)).Add(key)
	}
	return report.TotalsOf(r.Snapshot(accumulator.Tag{}), new(secret.Scrubber))
}

// A run has two splits.
type run struct {
	report.Document
	attempts []report.Attempt
	canceled error
}

type live struct{ *run }

func (l live) Document() *report.Document { return &l.run.Document }
func (l live) Attempts() []report.Attempt { return l.attempts }
func (l live) Cancel(cause error)         { l.canceled = cause }

// idOf names the run that stands for each of the captured jobs.
func idOf(scenario string) string { return fmt.Sprintf("%x", fmt.Sprintf("%-16.16s", scenario)) }

func newRun(scenario string, state report.State, attempts ...report.State) *run {
	r := &run{Document: report.Document{
		RunID:      idOf(scenario),
		State:      state,
		NumSplits:  2,
		Channels:   2,
		StartedAt:  time.Now(),
		Totals:     totals(36000),
		Source:     "<a>",
		Target:     "b",
		Identity:   report.Identity{AppID: "application_1", Sync: scenario},
		Parameters: []string{"appId", "job", "password"},
		ReportPath: "reports.jsonl",
	}}
	if state != report.Running {
		r.EndedAt = time.Now()
	}
	for i, state := range attempts {
		r.attempts = append(r.attempts,
			report.Attempt{
				Split:     min(i, 1),
				Attempt:   max(i, 1),
				State:     state,
				StartedAt: r.StartedAt,
				EndedAt:   r.EndedAt,
				Totals:    totals(18000 + int64(i)),
			})
	}
	return r
}

type client struct {
	t       *testing.T
	handler http.Handler
	running *run
}

func newClient(t *testing.T) client {
	l, err := ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), new(secret.Scrubber))
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	for _, r := range []*run{
		newRun("finished", report.Finished, report.Finished, report.Finished),
		newRun("canceled", report.Canceled, report.Canceled),
		newRun("failed", report.Failed, report.Canceled, report.Failed),
		newRun("restart", report.Finished, report.Finished, report.Failed, report.Finished),
		newRun("elsewhere", report.Running),
	} {
		check(t, l.Save(t.Context(), ledger.Entry{Run: &r.Document, Attempts: r.attempts}))
	}
	running := newRun("running", report.Running, report.Running, report.Running)
	return client{t, flink.NewHandler(l, live{running}), running}
}

var scenarioInPath = regexp.MustCompile(`\{(\w+)\}`)

// ask fills in {vertex} and the {scenario} of a path.
func (c client) ask(method, path string) (status int, body string) {
	path = scenarioInPath.ReplaceAllStringFunc(path, func(name string) string {
		if name != "{vertex}" {
			return idOf(strings.Trim(name, "{}"))
		}
		var job struct{ Vertices []struct{ ID string } }
		_, text := c.ask(http.MethodGet, "/jobs/{running}")
		check(c.t, json.Unmarshal([]byte(text), &job))
		return job.Vertices[0].ID
	})
	recorder := httptest.NewRecorder()
	c.handler.ServeHTTP(recorder, httptest.NewRequestWithContext(c.t.Context(), method, path, nil))
	return recorder.Code, recorder.Body.String()
}

// dataKeyed finds the objects whose keys are data.
var dataKeyed = regexp.MustCompile(`(user-config|accumulator-results|serialized-user-task-accumulators)\.[^:]*`)

// shapeOf lists the path and JSON type of each value in a reply.
func shapeOf(t *testing.T, body string) string {
	var root any
	check(t, json.Unmarshal([]byte(body), &root))
	paths := map[string]bool{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, member := range v {
				walk(path+"."+key, member)
			}
		case []any:
			for _, item := range v {
				walk(path+"[]", item)
			}
		}
		kind := strings.NewReplacer("map[string]interface {}", "object", "[]interface {}", "array", "float64", "number").
			Replace(fmt.Sprintf("%T", value))
		if !strings.Contains(path, ".inputs") && path != "" { // a lone vertex has none
			paths[dataKeyed.ReplaceAllString(path[1:]+":"+kind, "$1.*")] = true
		}
	}
	walk("", root)
	return strings.Join(slices.Sorted(maps.Keys(paths)), " ")
}

// A capture is what a reply of Flink 2.2.0 looked like.
type capture struct {
	File, Method, Path string
	Status             int
	Shape              string
}

func captures(t *testing.T) (all []capture) {
	data, err := os.ReadFile("testdata/shapes.json")
	check(t, err)
	check(t, json.Unmarshal(data, &all))
	return all
}

func TestRepliesHaveFlinksShapes(t *testing.T) {
	c := newClient(t)
	for _, want := range captures(t) {
		for _, prefix := range []string{"", "/v1"} {
			if status, body := c.ask(want.Method, prefix+want.Path); status != want.Status || shapeOf(t, body) != want.Shape {
				t.Errorf("%s %s:\n got %d %s\nwant %d %s", want.Method, prefix+want.Path, status, shapeOf(t, body), want.Status, want.Shape)
			}
		}
	}
}

const captured = "../../../../shared/flink-rest/"

// The replies themselves lie beside the repository, where they are available.
func TestTheShapesAreThoseCaptured(t *testing.T) {
	index, err := os.ReadFile(captured + "index.tsv")
	if err != nil {
		t.Skip("there are no captured replies beside the repository")
	}
	for _, c := range captures(t) {
		body, err := os.ReadFile(captured + "2.2.0/" + c.File)
		check(t, err)
		if line := fmt.Sprintf(`(?m)^2.2.0/%s\t%s\t.*\t%d$`, c.File, c.Method, c.Status); shapeOf(t, string(body)) != c.Shape || !regexp.MustCompile(line).Match(index) {
			t.Errorf("%s was captured as %s", c.File, shapeOf(t, string(body)))
		}
	}
	var theirs, ours struct {
		Values map[string]string `json:"serialized-user-task-accumulators"`
	}
	body, err := os.ReadFile(captured + "2.2.0/finished.serialized.json")
	check(t, err)
	_, reply := newClient(t).ask(http.MethodGet, "/jobs/{finished}/accumulators?includeSerializedValue=true")
	check(t, json.Unmarshal(body, &theirs))
	check(t, json.Unmarshal([]byte(reply), &ours))
	for _, name := range []string{"numRead", "numWrite", "amount"} {
		if ours.Values[name] != theirs.Values[name] {
			got, _ := base64.StdEncoding.DecodeString(ours.Values[name])
			t.Errorf("%s is serialized as %q", name, got)
		}
	}
}

func TestValues(t *testing.T) {
	c := newClient(t)
	const vertex = "/jobs/{restart}/vertices/{vertex}"
	for path, wants := range map[string][]string{
		"/jobs/{running}/accumulators/": {
			`"numRead","type":"LongCounter","value":"36000"`, `"DecimalCounter","value":"10233.50"`, `"DoubleCounter","value":"9000.0"`,
			`"DistinctCountEstimate","value":"2"`, `"Histogram","value":"{9=2, 10=1}"`, `"ListAccumulator","value":"[id=10, id=9, id=9]"`,
			`"AverageAccumulator","value":"0.0"},{"name":"emptyMax","type":"LongMaximum","value":"-9223372036854775808"`,
		},
		"/jobs/{running}":                                {`"end-time":-1`, `"read-records":36000`, `Source: \u0026lt;a`},
		"/jobs/{running}/config":                         {`"appId":"application_1","job":"******","password":"******","reportPath":"reports.jsonl"`},
		"/jobs/{canceled}/execution-result":              {`"application-status":"CANCELED"`},
		"/overview":                                      {`"jobs-running":2,"jobs-finished":2,"jobs-cancelled":1,"jobs-failed":1`},
		"/jobs":                                          {`{"jobs":[{"id":"` + idOf("running")},
		vertex + "/subtasks/accumulators":                {`"subtask":1,"attempt":1,`, `"value":"18002"`},
		vertex + "/subtasks/1/attempts/0":                {`"status":"FAILED"`, `"read-records":18001`},
		vertex + "/metrics":                              {`[{"id":"0.numRecordsIn"},`},
		vertex + "/metrics?get=1.numBytesIn,nope":        {`[{"id":"1.numBytesIn","value":"144016"}]`},
		vertex + "/subtasks/0/metrics?get=numRecordsOut": {`[{"id":"numRecordsOut","value":"17964"}]`},
		vertex + "/subtasks/metrics?get=numRecordsIn":    {`[{"id":"numRecordsIn","min":18000,"max":18002,"avg":18001,"sum":36002}]`},
		vertex + "/subtasks/metrics?get=numRecordsIn&agg=sum&subtasks=1-5": {`[{"id":"numRecordsIn","sum":18002}]`},
		vertex + "/subtasks/x": {"Bad request"},
	} {
		for _, want := range wants {
			if _, body := c.ask(http.MethodGet, path); !strings.Contains(body, want) {
				t.Errorf("%s lacks %s:\n%s", path, want, body)
			}
		}
	}
}

func TestOnlyThisProcessesRunIsCancelled(t *testing.T) {
	c := newClient(t)
	if status, _ := c.ask(http.MethodPatch, "/jobs/{elsewhere}"); status != http.StatusConflict || c.running.canceled != nil {
		t.Errorf("got %d, and the cause %v", status, c.running.canceled)
	}
	if status, _ := c.ask(http.MethodPatch, "/jobs/{running}"); status != http.StatusAccepted || c.running.canceled == nil {
		t.Errorf("got %d, and the cause %v", status, c.running.canceled)
	}
}
