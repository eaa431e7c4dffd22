package e2e

import (
	"encoding/pem"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

const (
	readToken   = "Medlar-5-example-token"
	reportToken = "Damson-6-example-token"
)

var threeTokens = []string{
	"WAYBILL_TOKEN=" + token, "WAYBILL_READ_TOKEN=" + readToken, "WAYBILL_REPORT_TOKEN=" + reportToken,
}

// runWithADirtyRow makes a run of the task "payroll", one of whose dirty rows has the value "private".
func (u *user) runWithADirtyRow(flags ...string) *outcome {
	u.t.Helper()
	db := testserver.SQLite(u.t).Exec("CREATE TABLE t (id int, amount decimal(9, 2))")
	u.write("in/rows.csv", "1,12.50\n2,private\n")
	return u.run(u.job(fromFile("in", ""), into(db, "t")), append(flags, "--task-id", "payroll")...).exits(0)
}

func TestTwoServersOnPostgreSQLShareRunsAndSessions(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	first, second := u.serveWith(threeTokens, db.Ledger()), u.serveWith(threeTokens, db.Ledger())
	u.env = []string{"WAYBILL_REPORT_TOKEN=" + reportToken}
	run := u.runWithADirtyRow("--server", first.url)

	browser := visit(t, first.url).asBrowser()
	browser.get("/").is(http.StatusUnauthorized, "Sign in")
	reader, cookie := browser.signIn(readToken)
	owner, _ := browser.signIn(token)
	equal(t, "Secure without TLS", cookie.Secure, false)
	for _, path := range []string{"/", "/search?q=payroll", "/runs/" + run.RunID} {
		reader.at(second.url).get(path).is(http.StatusOK, "payroll")
	}
	reader.at(second.url).get("/runs/"+run.RunID+"/dirty.csv").is(http.StatusOK, "private")
	stored := strings.Join(db.Rows("SELECT * FROM waybill.sessions"), "\n")
	if strings.Contains(stored, cookie.Value) || strings.Contains(stored, "-example") {
		t.Errorf("the ledger has a cookie or a token:\n%s", stored)
	}

	reader.at(second.url).post("/sign-out", "").is(http.StatusSeeOther)
	reader.at(second.url).get("/").is(http.StatusUnauthorized, "Sign in")
	reader.get("/").is(http.StatusUnauthorized, "Sign in")

	first.stop(syscall.SIGTERM)
	restarted := u.serveWith(threeTokens, db.Ledger())
	reader.at(restarted.url).get("/").is(http.StatusUnauthorized, "Sign in")
	owner.at(restarted.url).get("/").is(http.StatusOK, "payroll")

	changed := u.serveWith([]string{"WAYBILL_TOKEN=Sloe-7-example-token"}, db.Ledger())
	owner.at(changed.url).get("/").is(http.StatusUnauthorized, "Sign in")

	db.Exec("DROP TABLE waybill.sessions")
	owner.at(restarted.url).get("/").is(http.StatusServiceUnavailable, "<h1>The ledger cannot be read")
}

var ownLink = regexp.MustCompile(`href="(/[^"]*)`)

// Following the links finds a page that has been added without saying that the read token may see it.
func TestTheReadTokenReadsEverythingAndTheReportTokenNothing(t *testing.T) {
	u := parallelUser(t)
	s := u.serveWith(threeTokens, u.path("server.db"))
	u.env = []string{"WAYBILL_TOKEN=" + reportToken}
	run := u.runWithADirtyRow("--server", s.url)
	reader, reporter := visit(t, s.url).bearing(readToken), visit(t, s.url).bearing(reportToken)
	reader.get("/api/v1/runs/"+run.RunID+"/details").is(http.StatusOK, "private")

	paths := []string{"/", "/jobs/overview", "/v1/jobs/" + run.RunID + "/accumulators"}
	type operations struct{ Get *struct{} }
	for path, described := range fetch[struct{ Paths map[string]operations }](s, "/api/v1/openapi.json").Paths {
		if described.Get != nil && path != "/healthz" {
			paths = append(paths, strings.ReplaceAll(path, "{id}", run.RunID))
		}
	}
	seen := map[string]bool{}
	for i := 0; i < len(paths); i++ {
		route, _, _ := strings.Cut(paths[i], "?")
		if seen[route] {
			continue
		}
		seen[route] = true
		reporter.get(paths[i]).is(http.StatusForbidden, "WAYBILL_READ_TOKEN")
		for _, link := range ownLink.FindAllStringSubmatch(reader.get(paths[i]).is(http.StatusOK).body, -1) {
			path, _, _ := strings.Cut(html.UnescapeString(link[1]), "#")
			paths = append(paths, path)
		}
	}
	equal(t, "the links led to the dirty rows", seen["/runs/"+run.RunID+"/dirty.csv"], true)
	reader.get("/api/v1/nothing").is(http.StatusNotFound)
	reader.post("/api/v1/runs/"+run.RunID+"/details", "{}").is(http.StatusForbidden, "WAYBILL_REPORT_TOKEN")
	reporter.asBrowser().submitToken(reportToken).is(http.StatusForbidden, "can only send reports")
}

func TestTheReportTokenIsNotToldTheIDOfAnotherRun(t *testing.T) {
	u := parallelUser(t)
	s := u.serveWith(threeTokens, u.path("server.db"))
	collected := delivery(1, "legacy", "clicks", time.Now().Add(-time.Minute), 90)
	collected.Origin, collected.AppID = report.Collected, "application_1"
	s.post(collected)

	const path = "/api/v1/reports?appId=application_1"
	counts := string(encode(collected.Claim()))
	reply := visit(t, s.url).bearing(reportToken).post(path, counts).is(http.StatusOK)
	equal(t, "the reply names the collected run", strings.Contains(reply.body, collected.RunID), false)
	visit(t, s.url).bearing(token).post(path, counts).is(http.StatusOK, collected.RunID)
}

func TestARefusedReportWaitsInTheOutbox(t *testing.T) {
	u := parallelUser(t)
	s := u.serveWith(threeTokens, u.path("server.db"))
	job := u.job(counter("3"), nowhere)
	u.env = []string{"WAYBILL_SERVER=" + s.url, "WAYBILL_TOKEN=" + readToken}
	u.run(job).exits(0, "403 Forbidden", "waits")
	u.env = append(u.env, "WAYBILL_REPORT_TOKEN="+reportToken)
	u.waybill("outbox", "flush").exits(0, "1 sent")

	visit(t, s.url).useUpGuesses()
	u.run(job, "--task-id", "later").exits(0, "429 Too Many Requests", "waits")
	u.waybill("outbox", "flush").exits(1, "1 waiting")
	s.stop(syscall.SIGTERM)
	equal(t, "the log's hints", strings.Count(s.log.String(), "--trusted-proxy"), 0)
	equal(t, "its warnings", strings.Count(s.log.String(), "too many wrong tokens have come from 127.0.0.1"), 1)
}

func TestALiveRunIsReadWithTheReadTokenAndCancelledOnlyWithTheFullOne(t *testing.T) {
	u := parallelUser(t)
	u.env = threeTokens
	address := fmt.Sprint("127.0.0.1:", testserver.SQLite(t).ClosedPort().Port)
	run := u.start("run", u.endless(), "--json", "--listen", address, "--linger", "200ms")
	job, v := "/jobs/"+u.writing().RunID, visit(t, "http://"+address)
	v.bearing(readToken).get(job).is(http.StatusOK, "RUNNING")
	v.bearing(reportToken).get(job).is(http.StatusForbidden, "WAYBILL_READ_TOKEN")
	v.bearing(readToken).send(http.MethodPatch, job, "").is(http.StatusForbidden, "WAYBILL_TOKEN")
	v.bearing(token).send(http.MethodPatch, job, "").is(http.StatusAccepted)
	equal(t, "the state", run.wait().parsed().State, report.Canceled)
}

func TestUnsoundSettingsOfAccessAreRefusedAtTheStart(t *testing.T) {
	u := parallelUser(t)
	u.waybill("serve", "--listen", "127.0.0.1:0", "--trusted-proxy", "nginx").exits(2, "--trusted-proxy", "10.0.0.0/24")
	u.env = []string{"WAYBILL_READ_TOKEN=" + token, "WAYBILL_REPORT_TOKEN=" + token + "\n"}
	u.waybill("serve", "--listen", "127.0.0.1:0").exits(2, "WAYBILL_READ_TOKEN and WAYBILL_REPORT_TOKEN are the same")
}

func TestAJobReportsAndABrowserSignsInOverTLS(t *testing.T) {
	u, cert := parallelUser(t), testserver.PostgreSQL(t).RootCert
	key := filepath.Join(filepath.Dir(cert), "server.key")
	s := u.serveWith(threeTokens, u.path("server.db"), "--tls-cert", cert, "--tls-key", key)
	u.env = []string{"WAYBILL_REPORT_TOKEN=" + reportToken, "WAYBILL_SERVER=" + s.url}
	run := u.run(u.job(counter("3"), nowhere), "--task-id", "payroll").exits(0, "certificate", "waits")
	u.env = append(u.env, "SSL_CERT_FILE="+cert)
	u.waybill("outbox", "flush").exits(0, "1 sent")

	reader, cookie := visit(t, s.url).trusting(cert).asBrowser().with("Origin", s.url).signIn(readToken)
	equal(t, "Secure", cookie.Secure, true)
	reader.get("/runs/"+run.RunID).is(http.StatusOK, "payroll")
	reader.post("/sign-out", "").is(http.StatusSeeOther)
	reader.get("/runs/"+run.RunID).is(http.StatusUnauthorized, "Sign in")
}

// behindProxy starts a reverse proxy that ends TLS, and returns its URL and the file of its certificate.
func (s *service) behindProxy() (address, certificate string) {
	s.t.Helper()
	target, err := url.Parse(s.url)
	if err != nil {
		s.t.Fatal(err)
	}
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		r.Out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"] // most proxies add to what the client sent
		r.SetXForwarded()
	}})
	s.t.Cleanup(proxy.Close)
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	return proxy.URL, s.path(s.write("proxy.pem", string(encoded)))
}

func TestAJobReportsAndABrowserSignsInBehindAProxy(t *testing.T) {
	u := parallelUser(t)
	address, certificate := u.serveWith(threeTokens, u.path("server.db")).behindProxy()
	u.env = []string{"WAYBILL_REPORT_TOKEN=" + reportToken, "SSL_CERT_FILE=" + certificate}
	run := u.runWithADirtyRow("--server", address)

	browser := visit(t, address).trusting(certificate).asBrowser().with("Origin", address)
	browser.with("Origin", "https://site.example").submitToken(token).is(http.StatusForbidden, "another site")
	owner, cookie := browser.signIn(token)
	equal(t, "Secure", cookie.Secure, true)
	owner.get("/runs/"+run.RunID).is(http.StatusOK, "payroll", "private")
	for _, path := range []string{"/acknowledge", "/sign-out"} {
		owner.with("Origin", "https://site.example").post(path, "").is(http.StatusForbidden, "another site")
	}
	equal(t, "where signing out leads", owner.post("/sign-out", "").is(http.StatusSeeOther).header.Get("Location"), "/")
	owner.get("/").is(http.StatusUnauthorized, "Sign in")
}

func TestBehindATrustedProxyEachClientHasItsOwnLimit(t *testing.T) {
	u := parallelUser(t)
	s := u.serveWith(threeTokens, u.path("server.db"), "--trusted-proxy", "127.0.0.1")
	address, certificate := s.behindProxy()
	v := visit(t, address).trusting(certificate)
	guesser, other := v.from("127.0.0.2"), v.from("127.0.0.3")

	guesser.useUpGuesses()
	reply := guesser.asBrowser().submitToken(token).is(http.StatusTooManyRequests, "<form", "Too many wrong tokens")
	equal(t, "Retry-After is set", reply.header.Get("Retry-After") != "", true)
	guesser.at(s.url).with("X-Forwarded-For", "127.0.0.3").bearing(token).get("/metrics").is(http.StatusTooManyRequests)
	other.bearing(readToken).get("/metrics").is(http.StatusOK)
}

func TestBehindAnUntrustedProxyAGuesserDoesNotHoldUpThoseSignedIn(t *testing.T) {
	u := parallelUser(t)
	s := u.serveWith(threeTokens, u.path("server.db"))
	address, certificate := s.behindProxy()
	v := visit(t, address).trusting(certificate)
	reader, _ := v.asBrowser().signIn(readToken)

	v.from("127.0.0.2").useUpGuesses()
	v.bearing(readToken).get("/metrics").is(http.StatusTooManyRequests)
	reader.get("/").is(http.StatusOK)
	s.stop(syscall.SIGTERM)
	equal(t, "the log's hints", strings.Count(s.log.String(), "name it with --trusted-proxy"), 1)
}
