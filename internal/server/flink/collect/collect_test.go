package collect_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/server/flink/collect"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A cluster answers each path with its reply: with 500 if that has errors, and 404 if there is none.
type cluster struct {
	*collect.Collector
	t       *testing.T
	replies sync.Map
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{t: t}
	flink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, ok := c.replies.Load(r.URL.Path)
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		} else if strings.Contains(fmt.Sprint(reply), `"errors"`) {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(flink.Close)
	l, err := ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), new(secret.Scrubber))
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	c.Collector = &collect.Collector{Ledger: l, Log: slog.New(slog.DiscardHandler)}
	c.Cluster, err = collect.ParseCluster(flink.URL+"/#/overview", new(secret.Scrubber))
	check(t, err)
	return c
}

// collects checks that a round records so many runs, each with the texts in its document.
func (c *cluster) collects(runs int, texts ...string) {
	c.t.Helper()
	round, err := c.Collect(c.t.Context())
	check(c.t, err)
	all, _ := json.Marshal(round.Runs)
	if len(round.Runs) != runs {
		c.t.Fatalf("want %d runs, got %s", runs, all)
	}
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "no "); strings.Contains(string(all), text) == absent {
			c.t.Errorf("%s, absent: %t, in\n%s", text, absent, all)
		}
	}
}

const id, job = "c76a8f8925149ade4f70031f3ce070a8", "/jobs/c76a8f8925149ade4f70031f3ce070a8"

func counts(read, written int) string {
	return fmt.Sprintf(`{"user-task-accumulators": [{"name": "numRead", "type": "LongCounter", "value": "%d"}, {"name": "numWrite", "type": "LongCounter", "value": "%d"}]}`, read, written)
}

func (c *cluster) has(state string, more ...string) *cluster {
	more = append([]string{
		"/jobs", `{"jobs": [{"id": "` + id + `", "status": "FINISHED"}]}`, job + "/status", `{"status": "FINISHED"}`,
		job + "/config", "{}", job + "/accumulators", counts(7, 7),
		job,
		`{"name": "orders", "state": "` + state +
			`", "start-time": 1772330400000, "end-time": 1772330460000, "vertices": [{"id": "v", "name": "writer"}]}`,
	}, more...)
	for i := 0; i < len(more); i += 2 {
		c.replies.Store(more[i], more[i+1])
	}
	return c
}

func TestTotalsAreReadOnlyOnceTheJobItselfShowsItsEnd(t *testing.T) {
	c := newCluster(t)
	c.has("RUNNING", job+"/accumulators", counts(2, 2)).collects(0)
	c.has("RESTARTING").collects(0)
	c.has("FINISHED").collects(1, `"numReads":7`, `"verdict":"BALANCED"`, `"sync":"orders"`, "no inexact")
	c.collects(0)
	c.Collector = &collect.Collector{Cluster: c.Cluster, Ledger: c.Ledger}
	c.collects(0)
}

func TestWhatIsSaidOfAJob(t *testing.T) {
	for name, c := range map[string]struct {
		state          string
		replies, texts []string
	}{
		"rows lost":   {"FINISHED", []string{job + "/accumulators", counts(7, 6)}, []string{`"verdict":"MISMATCH"`}},
		"no counters": {"FINISHED", []string{job + "/accumulators", "{}"}, []string{`"inexact":"the job has no accumulators`}},
		"overflow":    {"FINISHED", []string{job + "/accumulators", counts(-5, -5)}, []string{"overflowed"}},
		"restarted": {
			"FINISHED", []string{job + "/vertices/v", `{"subtasks": [{"attempt": 0}, {"attempt": 2}]}`},
			[]string{`"inexact":"the job was restarted`, `"numSplits":2`},
		},
		"restored": {
			"FINISHED", []string{job + "/checkpoints", `{"counts": {"restored": 1}}`},
			[]string{`"inexact":"the job was restarted`},
		},
		"passwords": {"FAILED", []string{
			job + "/config",
			`{"execution-config": {"user-config": {"dag": "nightly", "scheduleTime": "20260301020000", "other": "unnamed", "job": "%7B%22password%22%3A%22Fig-8-example%22%7D"}}}`,
			job + "/exceptions",
			`{"root-exception": "X\nCaused by: denied Fig-8-example at jdbc:mysql://u:Pear-9-example@db?password=Lime-1-example&a=b\n\tat y"}`,
		}, []string{`"error":"denied ***`, `"taskId":"nightly"`, `"scheduleTime":"2026-03-01T02:00:00Z"`, "no -example", "no unnamed"}},
	} {
		t.Run(name, func(t *testing.T) {
			flink := newCluster(t)
			flink.Names = map[string]string{"taskId": "dag"}
			flink.has(c.state, c.replies...).collects(1, c.texts...)
		})
	}
}

func TestAJobThatCannotBeReadIsTriedAgain(t *testing.T) {
	c := newCluster(t).has("FINISHED", job+"/vertices/v", `{"errors": ["busy"]}`)
	if round, err := c.Collect(t.Context()); !strings.Contains(fmt.Sprint(err), "answered 500: busy") || len(round.Runs) > 0 {
		t.Errorf("got %+v, %v", round, err)
	}
	c.has("FINISHED", job+"/vertices/v", "{}", "/jobs", `{"jobs": []}`).collects(1)
}

const captures = "../../../../../shared/flink-rest/"

// replay serves the replies that real clusters gave, each under its own path.
func replay(t *testing.T, version string, scenarios ...string) *cluster {
	t.Helper()
	index, err := os.ReadFile(captures + "index.tsv")
	if err != nil {
		t.Skip("the captured replies are not here")
	}
	c := newCluster(t)
	for line := range strings.Lines(string(index)) {
		fields := strings.Fields(line)
		for _, scenario := range scenarios {
			if strings.HasPrefix(fields[0], version+"/"+scenario+".") && fields[1] == "GET" {
				path, _, _ := strings.Cut(fields[2], "?")
				c.replies.LoadOrStore(path, captured(t, fields[0]))
				c.replies.Store("/jobs", fmt.Sprintf(`{"jobs": [{"id": %q}]}`, strings.Split(path, "/")[2]))
			}
		}
	}
	return c
}

func captured(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(captures + name)
	check(t, err)
	return string(data)
}

func TestCapturedReplies(t *testing.T) {
	for _, version := range []string{"1.18.0", "2.2.0"} {
		replay(t, version, "running").collects(0)
		replay(t, version, "finished").collects(1, `"verdict":"BALANCED"`,
			`"numReads":36000,"numWrites":35964,"numErrors":36`, `"appId":"application_0000000000000_0001"`,
			`"mod3":"{0=12000, 1=12000, 2=12000}"`, `"amount":9000.0`, "no dummy-value", "no reports.example", "no inexact")
	}
	replay(t, "2.2.0", "failed").collects(1, `"verdict":"FAILED"`, `"numReads":10268`,
		`"error":"java.lang.IllegalStateException: planned failure"`)

	with := func(replies ...string) *cluster {
		for i := 1; i < len(replies); i += 2 {
			replies[i] = captured(t, "2.2.0/"+replies[i]+".json")
		}
		return newCluster(t).has("FINISHED", replies...)
	}
	with(job, "canceled.job", job+"/accumulators", "canceled.accumulators").collects(1, `"state":"CANCELED"`, `"verdict":"FAILED"`)
	with(job+"/accumulators", "edge.accumulators").collects(1, `"bigLong":9007199254740994`, `"nanDouble":"NaN"`,
		`"emptyMax":null`, `"bigDouble":2.4691357E7`, "no inexact")
	with(job, "clash.accumulators", job+"/accumulators", "clash.accumulators").
		collects(1, `"verdict":"FAILED"`, "'clash' was created with two different types")
	for _, restart := range []string{"restart-checkpoint", "restart-plain"} {
		with(job+"/accumulators", restart+".accumulators", job+"/vertices/v/subtasks/accumulators", restart+".subtasks-accumulators").
			collects(1, `"inexact":"the job was restarted`)
	}
}
