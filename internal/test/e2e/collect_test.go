package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestCollectingFromARealFlink(t *testing.T) {
	flink, u := testserver.Flink(t, "testdata/flink/Counting.java"), newUser(t)
	s := u.serve(u.path("server.db"))
	u.env = []string{"WAYBILL_TOKEN=" + token}
	collector := u.start("collect", "--flink", flink.URL(), "--server", s.url, "--every", "1s")
	modes := []string{"plain", "early", "restart", "fail", "clash"}
	submit := exec.CommandContext(t.Context(), "java",
		append([]string{"-cp", flink.ClassPath, "Counting", fmt.Sprint(flink.Port), s.url + "/api/v1/reports", token}, modes...)...)
	if output, err := submit.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	got := map[string]string{}
	for deadline := time.Now().Add(2 * time.Minute); len(got) < len(modes) && time.Now().Before(deadline); time.Sleep(time.Second) {
		for _, run := range s.runs("") {
			if run.Origin == report.Collected {
				got[run.Sync] = fmt.Sprintf("%s %s %s; inexact %t, disputed %t; %s",
					run.Verdict, run.AppID, run.Claim(), run.Inexact != "", run.Disputed(), run.Error)
			}
		}
	}
	collector.signal(syscall.SIGTERM).wait().exits(0)
	for mode, want := range map[string]string{
		"plain":   "BALANCED app_plain 1000 read, 990 written, 10 dirty; inexact false, disputed false",
		"early":   "BALANCED app_early 1000 read, 990 written, 10 dirty; inexact false, disputed true",
		"restart": "BALANCED app_restart 1000 read, 990 written, 10 dirty; inexact true",
		"fail":    "IllegalStateException: planned failure with ***",
		"clash":   "two different types",
	} {
		if !strings.Contains(fmt.Sprint(got[mode], got[""]), want) {
			t.Errorf("%s\n got %s\nwant %s\n%s", mode, got, want, collector.output())
		}
	}
	equal(t, "runs on the server", len(s.runs("")), len(modes))
	equal(t, "a password is stored", strings.Contains(u.read("server.db*")+u.read(".local/state/waybill/ledger.db"), "Fig-8"), false)
	u.waybill("collect", "--flink", flink.URL(), "--once", "--json").exits(0, "[]")
}

func TestCollectingOnce(t *testing.T) {
	const id = "c76a8f8925149ade4f70031f3ce070a8"
	u := parallelUser(t)
	flink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { // with one reply for every route
		fmt.Fprintf(w, `{"jobs": [{"id": %q}], "name": "orders", "state": "FINISHED", "execution-config": {"user-config": {"appId": "app_7"}},
			"user-task-accumulators": [{"name": "numRead", "type": "LongCounter", "value": "7"}, {"name": "numWrite", "type": "LongCounter", "value": "7"}]}`, id)
	}))
	s := u.serve(u.path("server.db"))
	u.env = []string{"WAYBILL_TOKEN=" + token, "WAYBILL_SERVER=" + s.url}
	s.ask("/api/v1/reports?appId=app_7", encode(report.Claim{NumReads: 4, NumWrites: 4}))
	u.waybill("collect", "--flink", flink.URL, "--once").exits(0, "BALANCED  c76a8f89  orders: 7 read")
	u.waybill("collect", "--flink", flink.URL, "--once", "--json").exits(0, "[]")
	u.waybill("reconcile", "--ledger", "server.db").exits(0, "1 of 1 is worth a look", "the job reported 4 read")
	flink.Close()
	u.waybill("collect", "--flink", strings.Replace(flink.URL, "//", "//etl:"+testserver.Password+"@", 1), "--once").
		exits(1, "the cluster "+flink.URL)
}
