package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// eventually waits for a condition, for as long as the slowest machine could need.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; {
		looked := time.Now()
		if holds() {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
		// A look that starts a process slows what is awaited, so it is taken less often.
		time.Sleep(min(20*time.Millisecond+3*time.Since(looked), 300*time.Millisecond))
	}
}

// writing waits until the ledger's last run is live and has written rows, and returns it.
func (u *user) writing() (run report.Document) {
	u.t.Helper()
	eventually(u.t, "rows were written", func() bool {
		run = u.waybill("show", "last", "--json").parsed().Document
		return run.State == report.Running && run.NumWrites > 0
	})
	return run
}

func (u *user) endless() string {
	return u.job(counter("[0, 0]"), nowhere, "speed: {channel: 2, record: 200}", totals("max id"))
}

func TestFlinksRoutesServeALiveRunAndCancelIt(t *testing.T) {
	u := parallelUser(t)
	earlier := u.run(u.job(counter("[3]"), nowhere))
	u.env = []string{"WAYBILL_TOKEN=" + testserver.Password}
	address := "127.0.0.1:" + strconv.Itoa(testserver.SQLite(t).ClosedPort().Port)
	o := u.start("run", u.endless(), "--json", "--listen", address, "--app-id", "application_1", "-p", "day=private")
	id := u.writing().RunID
	ask := func(method, path, token string, status int, wants ...string) string {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), method, "http://"+address+path, nil)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		for _, want := range append(wants, "") {
			if response.StatusCode != status || !strings.Contains(string(body), want) {
				t.Errorf("%s %s gives %d %s, want %d with %s", method, path, response.StatusCode, body, status, want)
			}
		}
		return string(body)
	}
	get := func(path string, wants ...string) string {
		return ask(http.MethodGet, path, testserver.Password, http.StatusOK, wants...)
	}

	ask(http.MethodPatch, "/jobs/"+id, "wrong", http.StatusUnauthorized)
	get("/v1/jobs", fmt.Sprintf(`[{"id":%q,"status":"RUNNING"},{"id":%q,"status":"FINISHED"}]`, id, earlier.RunID))
	get("/jobs/"+earlier.RunID+"/accumulators", `"numWrite","type":"LongCounter","value":"3"`)
	get("/jobs/"+id+"/config", `"appId":"application_1","day":"******"`)
	var live struct {
		Items []struct{ Name, Value string } `json:"user-task-accumulators"`
	}
	_ = json.Unmarshal([]byte(get("/jobs/"+id+"/accumulators", "max id")), &live)
	for _, item := range live.Items {
		if n, err := strconv.ParseInt(item.Value, 10, 64); err != nil || item.Name == "max id" && n < 1 {
			t.Errorf("%s is %s", item.Name, item.Value)
		}
	}

	watcher := u.start("show", id, "--watch", "--attempts")
	ask(http.MethodPatch, "/jobs/"+id+"?mode=cancel", testserver.Password, http.StatusAccepted)
	eventually(t, "the routes showed the end", func() bool { return strings.Contains(get("/jobs/"+id+"/status"), "CANCELED") })
	final := get("/jobs/" + id + "/accumulators")
	o.wait().exits(1, "cancelled through the REST API").parsed()
	if want := fmt.Sprintf(`"numWrite","type":"LongCounter","value":"%d"`, o.NumWrites); o.State != report.Canceled || !strings.Contains(final, want) {
		t.Errorf("the run is %s, and the routes lacked %s", o.State, want)
	}
	watcher.wait().exits(0, "CANCELED", "SPLIT  ATTEMPT  STATE", "max id", "stream 2")
}

func TestListeningBeyondLoopbackNeedsAToken(t *testing.T) {
	u := parallelUser(t)
	u.waybill("run", u.job(counter("[1]"), nowhere), "--listen", "0.0.0.0:0").exits(2, "set WAYBILL_TOKEN")
	u.waybill("runs").exits(0, "No such runs")
}

func TestWatchingFollowsARunAndItsAttemptsAddUp(t *testing.T) {
	u := parallelUser(t)
	o := u.start("run", u.job(counter("[300, 500]"), nowhere, "speed: {channel: 2, record: 200}", totals("sum id")))
	var shown struct {
		report.Document
		Attempts []report.Attempt
	}
	u.waybill("show", u.writing().RunID, "--watch", "--attempts", "--json").exits(0, "0 dirty, 0 filtered; sum id ").decode(&shown)
	o.wait().exits(0)
	got := []string{fmt.Sprint(shown.State, " ", string(shown.Accumulators["sum id"]))}
	for _, a := range shown.Attempts {
		got = append(got, fmt.Sprint(a.Split, a.Attempt, " ", a.State, " ", a.NumWrites, " ", string(a.Accumulators["sum id"])))
	}
	equal(t, "the run and its attempts", strings.Join(got, "; "), "FINISHED 320400; 0 1 FINISHED 300 45150; 1 1 FINISHED 500 275250")
}

func TestAKilledRunShowsAsLost(t *testing.T) {
	u := parallelUser(t)
	o := u.start("run", u.endless())
	id := u.writing().RunID
	watcher := u.start("show", id, "--watch")
	_ = o.cmd.Process.Kill()
	o.wait()
	lost := u.waybill("show", id, "--json").exits(0, "its process died").parsed()
	equal(t, "the run", fmt.Sprint(lost.State, " ", lost.Verdict, " ", lost.Lost, lost.NumWrites > 0), "FAILED FAILED true true")
	watcher.wait().exits(0, "LOST")
	u.waybill("runs", "--verdict", "FAILED").exits(0, "LOST")
}

func TestALostRunHasWrittenNoFiles(t *testing.T) {
	u := parallelUser(t)
	o := u.start("run", u.job(counter("1000000"), intoCSV(), "speed: {record: 200}", totals("sum id")))
	u.writing()
	_ = o.cmd.Process.Kill()
	o.wait()
	lost := u.waybill("show", "last", "--json").exits(0, "hidden files").parsed()
	equal(t, "what it wrote", fmt.Sprint(lost.NumWrites, lost.total("numWrite"), lost.total("sum id")), "00null")
}

// The API's own tests and its example are compiled where nothing internal can be imported.
func TestTheAPIFromAnotherModule(t *testing.T) {
	u := parallelUser(t)
	root, _ := filepath.Abs("../../..")
	for _, name := range []string{
		"go.mod", "go.sum", "api_test.go", "example_test.go", "examples/maskmail/main.go",
		"examples/maskmail/job.json",
	} {
		content, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			t.Fatal(err)
		}
		u.write(name, string(content))
	}
	const module = "github.com/waybill-sync/waybill"
	var output []byte
	for _, args := range [][]string{
		{"mod", "edit", "-module", "example.com/site", "-require", module + "@v0.0.0", "-replace", module + "=" + root},
		{"test", "-vet=off", "-ldflags=-s -w", "."},
		{"run", "./examples/maskmail", "run", "examples/maskmail/job.json", "-p", "mask=xxx", "--ledger", "ledger.db"},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = u.folder, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
		var err error
		output, err = cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
	}
	if text := string(output); strings.Count(text, "\txxx@example.com\n") != 4 ||
		!strings.Contains(text, `domains      {"example.com":4}`) {
		t.Errorf("the custom binary printed:\n%s", text)
	}
	// The plain binary shows what it could not have run.
	u.waybill("show", "last", "--ledger", "ledger.db").exits(0, `{"example.com":4}`)
	u.waybill("check", "--offline", "examples/maskmail/job.json").exits(2, `the transformer "mask_mail" is not supported`)
}
