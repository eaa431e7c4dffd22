package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/board/alert"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

var march1 = time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)

// Each report is posted to two servers on one ledger at once, as a retry may be.
func TestAKilledServerHasEveryAcknowledgedReportOnce(t *testing.T) {
	t.Parallel()
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		var acknowledged, stored sync.Map
		var count atomic.Int64
		for kill := range scaled(3, 30) {
			servers := []*service{u.serve(db.Ledger()), u.serve(db.Ledger())}
			var posters sync.WaitGroup
			for i := range 8 {
				posters.Go(func() {
					for n := 0; ; n++ {
						run := delivery(kill<<20|i/2<<16|n, "nightly", fmt.Sprint("s", n), march1, 91)
						reply, err := servers[i%2].try("/api/v1/reports", encode(run))
						if err != nil {
							return
						}
						acknowledged.Store(run.RunID, count.Add(1))
						if strings.Contains(string(reply), `"stored":true`) {
							if _, twice := stored.LoadOrStore(run.RunID, true); twice {
								t.Errorf("both servers stored %s", run.RunID)
							}
						}
					}
				})
			}
			goal := count.Load() + 150
			eventually(t, "reports", func() bool { return count.Load() > goal })
			for _, s := range servers {
				s.stop(os.Kill)
			}
			posters.Wait()
		}
		var runs []report.Document
		u.waybill("runs", "--json", "--ledger", db.Ledger()).exits(0).decode(&runs)
		kept := map[string]int{}
		for _, run := range runs {
			kept[run.RunID]++
		}
		for id := range acknowledged.Range {
			equal(t, fmt.Sprint("copies of ", id), kept[fmt.Sprint(id)], 1)
		}
	})
}

func TestAStoppingServerFinishesTheReportUnderWay(t *testing.T) {
	u := parallelUser(t)
	s, body := u.serve(u.path("server.db")), encode(delivery(1, "nightly", "orders", march1, 91))
	in, out := io.Pipe()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/api/v1/reports", in)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Expect": {"100-continue"}}
	go func() {
		_, _ = out.Write(body[:10]) // which returns once the server is reading
		_ = s.cmd.Process.Signal(syscall.SIGTERM)
		for _, err := s.try("/healthz", nil); err == nil; _, err = s.try("/healthz", nil) {
			time.Sleep(10 * time.Millisecond)
		}
		_, _ = out.Write(body[10:])
		_ = out.Close()
	}()
	response, err := (&http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute}}).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	equal(t, "the status", response.StatusCode, http.StatusOK)
	equal(t, "the exit code", s.stop(syscall.Signal(0)), 0)
	u.waybill("runs", "--ledger", "server.db").exits(0, "orders")
}

func TestOnlyHealthNeedsNoTokenAndTLSIsServed(t *testing.T) {
	u, cert := parallelUser(t), testserver.PostgreSQL(t).RootCert
	s := u.serve(u.path("server.db"), "--tls-cert", cert, "--tls-key", filepath.Join(filepath.Dir(cert), "server.key"))
	roots := x509.NewCertPool()
	pem, _ := os.ReadFile(cert)
	roots.AppendCertsFromPEM(pem)
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	run := delivery(1, "nightly", "orders", march1, 91)
	s.post(run)
	for _, path := range []string{
		"/healthz", "/", "/metrics", "/api/v1/runs", "/api/v1/openapi.json", "/jobs/overview",
		"/v1/jobs/" + run.RunID + "/accumulators", "/runs/" + run.RunID + "/dirty.csv",
	} {
		s.ask(path, nil)
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+path, nil)
		response, err := s.client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		equal(t, path+" is open", response.StatusCode != http.StatusUnauthorized, path == "/healthz")
	}
	u.waybill("serve", "--listen", "0.0.0.0:0").exits(2, "set WAYBILL_TOKEN")
	u.waybill("serve", "--listen", "127.0.0.1:0", "--tls-cert", cert).exits(2, "--tls-key")
}

func TestARunElsewhereIsLiveOnItsServerWhichAloneGetsTheToken(t *testing.T) {
	u := parallelUser(t)
	s := u.serve(u.path("server.db"))
	db := testserver.SQLite(t).Exec("CREATE TABLE t (id int CHECK (id <> 2))")
	var heard sync.Map
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		heard.Store(r.Method+" "+r.URL.Path+r.Header.Get("Authorization"), true)
	}))
	defer other.Close()
	u.env = []string{"WAYBILL_TOKEN=" + token}
	file := u.job(counter("1000000"), into(db, "t"), "speed: {record: 100}")

	o := u.start(u.running(file, "--task-id", "live", "--server", s.url, "--report-path", other.URL+"/api/v1/reports")...)
	var live []report.Document
	eventually(t, "live progress", func() bool {
		live = s.runs("taskId=live")
		return len(live) == 1 && live[0].State == report.Running && live[0].NumWrites > 0 &&
			strings.Contains(string(s.ask("/api/v1/runs/"+live[0].RunID+"/details", nil)), `"state":"RUNNING"`)
	})
	equal(t, "Flink's status", strings.TrimSpace(string(s.ask("/jobs/"+live[0].RunID+"/status", nil))), `{"status":"RUNNING"}`)
	o.signal(syscall.SIGTERM).wait().parsed()
	ended, details := s.runs("taskId=live")[0], fetch[ledger.Details](s, "/api/v1/runs/"+o.RunID+"/details")
	equal(t, "the server's run", fmt.Sprint(ended.State, ended.NumWrites, len(details.Dirty), details.Attempts[0].State),
		fmt.Sprint(report.Canceled, o.NumWrites, 1, report.Canceled))
	for request := range heard.Range {
		if request != "GET /healthz" && request != "POST /api/v1/reports" {
			t.Errorf("the reportPath was sent %s", request)
		}
	}

	// A parameter cannot say whom to trust. The report waits until the user does.
	u.run(u.job(counter("3"), nowhere), "--task-id", "untrusted", "--report-path", s.url+"/api/v1/reports", "-p", "server="+s.url).
		exits(0, "401", "--server")
	equal(t, "runs without the token", len(s.runs("taskId=untrusted")), 0)
	u.waybill("outbox", "flush", "--server", s.url).exits(0, "1 sent")
	equal(t, "runs with it", len(s.runs("taskId=untrusted")), 1)
	u.waybill("verify", "--run", o.RunID, "--ledger", "server.db").exits(2)
}

func TestReconcileGivesTheServersAnswer(t *testing.T) {
	t.Parallel()
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		u.env = []string{"WAYBILL_LEDGER=" + db.Ledger()}
		s, target := u.serve(db.Ledger()), testserver.SQLite(t)
		reconcile := func(code int, want string) {
			t.Helper()
			var slots []board.Slot
			u.waybill("reconcile", "--date", "2026-03-01", "--json").exits(code).decode(&slots)
			equal(t, "the slots", fmt.Sprint(len(slots), " ", slots[0].Verdict), want)
			equal(t, "the server's", string(s.ask("/api/v1/reconciliation?date=2026-03-01", nil)), string(encode(slots))+"\n")
			equal(t, "its CSV", string(s.ask("/api/v1/reconciliation?date=2026-03-01&format=csv", nil)),
				u.waybill("reconcile", "--date", "2026-03-01", "--csv").stdout.String())
		}
		u.waybill("expect", "add", "--task-id", "nightly", "--cron", "0 10 * * *", "--tz", "Asia/Shanghai", "--since", "2026-03-01").
			exits(0)
		u.waybill("expect", "list").exits(0, "nightly", "Asia/Shanghai")
		reconcile(3, "1 MISSING")
		file := u.job(counter("3"), into(target, "t"))
		identity := []string{"--task-id", "nightly", "--schedule-time", "2026-03-01T02:00:00Z"}
		u.run(file, identity...).exits(1)
		reconcile(3, "1 FAILED")
		target.Exec("CREATE TABLE t (id int)")
		u.run(file, identity...).verified(3)
		reconcile(0, "1 VERIFIED")
		u.waybill("reconcile", "--date", "2026-03-02").exits(3, "MISSING", "no run had come by 2026-03-02 11:00 CST")

		u.waybill("expect", "remove", "--task-id", "nightly").exits(0)
		u.waybill("expect", "remove", "--task-id", "nightly").exits(2, "nothing is expected")
		u.waybill("reconcile", "--date", "2026-03-02").exits(0, "No runs")
		u.waybill("reconcile", "--date", "03/01/2026").exits(2)
		u.waybill("expect", "add", "--task-id", "t", "--cron", "0 0 2 * * ?").exits(2, "Quartz")
		u.waybill("prune").exits(2)
		u.waybill("prune", "--older-than", "0s").exits(0, "runs deleted: 2")
	})
}

func TestAProblemIsAlertedOnceAndOnceWhenItClears(t *testing.T) {
	t.Parallel()
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		var mu sync.Mutex
		var heard []string
		var refusals atomic.Int64
		hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var a alert.Alert
			if err := json.NewDecoder(r.Body).Decode(&a); err != nil || refusals.Add(1) == 1 {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			heard = append(heard, fmt.Sprint(a.Event, " ", a.Status, " ", a.Sync, " ", strings.Contains(a.Text, "<")))
		}))
		defer hook.Close()
		hears := func(want ...string) {
			t.Helper()
			eventually(t, want[len(want)-1], func() bool { mu.Lock(); defer mu.Unlock(); return len(heard) >= len(want) })
			mu.Lock()
			defer mu.Unlock()
			equal(t, "the alerts", fmt.Sprint(heard), fmt.Sprint(want))
		}
		u, due := newUser(t), time.Now().UTC().Add(-2*time.Hour).Truncate(time.Minute)
		u.waybill("expect", "add", "--ledger", db.Ledger(), "--task-id", "t", "--sync", "<!here>", "--cron",
			due.Format("4 15 * * *"), "--since", due.Format(time.RFC3339)).exits(0)
		flags := []string{"--webhook", hook.URL + "/Kiwi-2-example"}
		first, second := u.serve(db.Ledger(), flags...), u.serve(db.Ledger(), flags...)
		second.post(delivery(9, "t", "fine", due, 5))
		first.post(delivery(9, "t", "fine", due, 5))
		missing, failure := "problem missing <!here> false", "problem failed <!here> false"
		hears(missing)
		first.post(failed(delivery(1, "t", "<!here>", due, 5), "no"))
		hears(missing, failure)
		first.post(failed(delivery(2, "t", "<!here>", due, 5), "still no"))
		first.stop(syscall.SIGTERM)
		second.post(delivery(3, "t", "<!here>", due, 5))
		second.post(failed(delivery(4, "t", "old", march1, 5), "a backfill"))
		eventually(t, "all the alerts", func() bool { mu.Lock(); defer mu.Unlock(); return len(heard) >= 4 })
		second.stop(syscall.SIGTERM)
		equal(t, "the last two",
			strings.Count(fmt.Sprint(heard[2:]), "cleared failed <!here>")+strings.Count(fmt.Sprint(heard[2:]), "problem failed old"),
			len(heard)-2)
		db.Want("SELECT count(*) FROM "+map[testserver.System]string{testserver.PostgreSQLSystem: "waybill."}[db.System]+"outbox", "0")
	})
}

func TestARunOnALedgerInPostgreSQLResumesFromAnotherMachine(t *testing.T) {
	t.Parallel()
	ledgerDB := testserver.PostgreSQL(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE s AS SELECT generate_series(1, 100) id", "CREATE TABLE t (id int CHECK (id <> 5))")
	writer := into(db, "t", fmt.Sprintf("username: %q", db.Guest("SELECT, INSERT ON t"))) // whose receipts go to the ledger
	flags := []string{"--ledger", ledgerDB.Ledger(), "--commit-rows", "10"}
	first, second := newUser(t), newUser(t)
	first.crash("commit.unnoted", 3, first.running(first.job(from(db, "s"), writer), flags...)...)
	second.env = []string{"WAYBILL_LEDGER=" + ledgerDB.Ledger()}
	equal(t, "resumes", second.run(second.job(from(db, "s"), writer), flags...).is(report.Verified, 100, 99, 1).Resumes, 1)
	db.Want("SELECT count(*), count(DISTINCT id) FROM t", "99|99")
	second.waybill("show", "last", "--attempts", "--ledger", ledgerDB.Ledger()).exits(0, "lost with its process", "waybill dirty")
}
