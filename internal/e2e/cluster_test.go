package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/report"
	"github.com/waybill-sync/waybill/internal/testserver"
)

// onSite moves a trial to a site whose workers share its paths.
func (r *trial) onSite(temporal *testserver.Temporal) *site {
	s := newSite(r.user, temporal)
	r.flags = s.flags("--shared-paths", "--commit-rows", "100", "--report-path", r.path("reports.jsonl"), "--schedule-time", "2026-03-01T02:00:00Z")
	return s
}

// last returns the newest run as it stands, which is zero if there is none.
func (u *user) last() (run report.Document) {
	if o := u.waybill("show", "last", "--json"); o.code == 0 {
		run = o.parsed().Document
	}
	return run
}

// past waits until the live run has written more than some rows, and returns how many.
func (u *user) past(rows int64) (written int64) {
	u.t.Helper()
	eventually(u.t, fmt.Sprint("more than ", rows, " rows were written"), func() bool {
		written = u.last().NumWrites
		return written > rows
	})
	return written
}

func TestWorkersDeliverToEveryTarget(t *testing.T) {
	eachDestination(t, nil, func(t *testing.T, d destination) {
		r := newTrial(t, d, 1000)
		r.onSite(testserver.SharedTemporal(t)).workers(2)
		r.check(r.again())
	})
}

func TestARunOutlivesWorkersTemporalAndItsClient(t *testing.T) {
	t.Parallel()
	r := newTrial(t, destinations["postgresql"], 12_000)
	local := r.check(r.again())
	r.reset()
	r.speed = "speed: {channel: 3, record: 600}"
	r.through(r.db)
	s := r.onSite(testserver.OwnTemporal(t))
	workers, client := s.workers(3), r.start(r.args()...)

	r.past(500)
	workers[0].signal(syscall.SIGKILL).wait()
	workers[1].signal(syscall.SIGSTOP)
	eventually(t, "both were given up", func() bool {
		return strings.Count(r.waybill("show", "last", "--attempts", "--json").output(), "lost or stopped") >= 2 || r.waybill("show", "last", "--json").parsed().Resumes > 0
	})
	workers[1].signal(syscall.SIGCONT)
	s.workers(1)
	written := r.past(r.past(0))
	s.temporal.Restart()
	if written = r.past(written); written > 11_000 || !client.signal(syscall.SIGKILL).wait().killed() {
		t.Fatalf("the run ended too soon:\n%s", client.output())
	}
	r.past(written)

	o := r.check(r.again())
	equal(t, "the fingerprint", o.Fingerprint.Sent, local.Fingerprint.Sent)
	var runs []report.Document
	r.waybill("runs", "--json").decode(&runs)
	equal(t, "the runs", len(runs), 1)
	s.checkHistories("INSERT INTO hooks", "not a valid")
}

func TestWorkersDieOrFreezeAtEachPoint(t *testing.T) {
	t.Parallel()
	points := []string{"freeze commit.before 2", "kill commit.after 2", "kill copied 1", "freeze commit.after 2", "kill begun 1", "freeze copied 1", "kill finished 1", "kill recorded 1"}
	unnoted := []string{"freeze commit.unnoted 2", "kill commit.unnoted 2", "freeze commit.before 2", "kill commit.before 2"}
	quick := map[string]int{"postgresql": 3, "mysql-guest": 1}
	for name, points := range map[string][]string{"postgresql": points, "mysql": points, "s3": points, "mysql-guest": unnoted, "postgresql-guest": unnoted} {
		for _, point := range points[:scaled(quick[name], len(points))] {
			t.Run(name+"/"+point, func(t *testing.T) {
				t.Parallel()
				r := newTrial(t, destinations[name], 1000)
				r.stopAWorker(r.onSite(testserver.SharedTemporal(t)), point)
			})
		}
	}
}

// stopAWorker has the conductor stop at one of its own points, and another worker at one of an attempt.
func (r *trial) stopAWorker(s *site, point string) {
	r.t.Helper()
	first, client := s.worker(crashing, []string{"WAYBILL_CRASH=" + point}, "--slots", "3"), r.start(r.args()...)
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(first.cmd.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil {
		r.t.Fatal(err)
	}
	s.workers(1, "--slots", "3")
	o := r.check(client.wait())
	if status.Stopped() { // it wakes into a run that is over
		first.signal(syscall.SIGCONT).signal(syscall.SIGTERM).wait().exits(0)
		r.checkTarget()
		equal(r.t, "the ledger's rows", r.waybill("show", o.RunID, "--json").parsed().NumWrites, o.NumWrites)
	}
}

func TestARunThatEndedUnheardIsNotMadeTwice(t *testing.T) {
	s := parallelSite(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id bigint)")
	file := s.job(counter("[20]"), into(db, "t"), "speed: {record: 10}")
	s.workers(1)
	abandon := func() (run string) {
		client := s.start(s.running(file, s.flags()...)...)
		eventually(t, "the run began", func() bool { return s.last().State == report.Running })
		client.signal(syscall.SIGKILL).wait()
		eventually(t, "the run ended", func() bool { return s.last().State == report.Finished })
		return s.last().RunID
	}
	first := abandon()
	equal(t, "the run", s.run(file, s.flags()...).verified(20).RunID, first)
	db.Want("SELECT count(*) FROM t", "20")

	abandon() // which is a new run, as the first has been heard of
	db.Want("SELECT count(*) FROM t", "40")
	eventually(t, "its workflow ended", func() bool { return !s.busy() })
	db.Exec("TRUNCATE t")
	s.run(file, s.flags()...).verified(20)
	db.Want("SELECT count(*) FROM t", "20")
}

func TestSIGTERMDrainsAWorker(t *testing.T) {
	t.Parallel()
	r := newTrial(t, destinations["mysql"], 3000)
	r.speed = "speed: {channel: 3, record: 600}"
	r.through(r.db)
	s := r.onSite(testserver.SharedTemporal(t))
	first, client := s.workers(1, "--slots", "3", "--drain", "200ms")[0], r.start(r.args()...)
	r.past(100)
	first.signal(syscall.SIGTERM).wait().exits(0)
	s.workers(1, "--slots", "3")
	equal(t, "resumes", r.check(client.wait()).Resumes, 1)
}

func TestARunOnWorkersIsLiveAndCancellingKeepsItsCounts(t *testing.T) {
	s := parallelSite(t)
	s.workers(2)
	client, server := s.start(s.running(s.endless(), s.flags()...)...), s.serve(s.ledger)
	written := s.past(s.past(0))
	for _, path := range []string{"/jobs/" + s.last().RunID + "/accumulators", "/runs/" + s.last().RunID} {
		if reply := string(server.ask(path, nil)); !strings.Contains(reply, "max id") {
			t.Errorf("%s gives %s", path, reply)
		}
	}
	watcher := s.start("show", "last", "--watch")
	defer func() { watcher.wait().exits(0, "CANCELED") }()
	o := client.signal(syscall.SIGINT).wait().parsed()
	if o.State != report.Canceled || o.NumWrites < written || o.total("max id") == "" {
		t.Errorf("after %d rows:\n%s", written, o.output())
	}
}

func TestTheErrorLimitIsTheWholeJobs(t *testing.T) {
	s := parallelSite(t)
	s.workers(2)
	failing := transformed(counter("[4, 4]"), `{name: "expr", parameter: {column: "id", value: "int('x' + string(id))"}}`)
	s.run(s.job(failing, nowhere, channels(2), "errorLimit: {record: 5}"), s.flags()...).exits(1, "limit")
	s.run(s.job(failing, nowhere, channels(2), "errorLimit: {record: 8}"), s.flags()...).exits(0, `"numErrors": 8`)
}

func TestManySplitsLeaveAShortHistory(t *testing.T) {
	s, splits := parallelSite(t), scaled(100, 5000)
	s.workers(2, "--slots", "8")
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id bigint)")
	s.run(s.job(counter("["+strings.Repeat("1,", splits-1)+"1]"), into(db, "t"), channels(16)), s.flags()...).verified(splits)
	var shown struct{ Attempts []report.Attempt }
	s.waybill("show", "last", "--attempts", "--json").decode(&shown)
	equal(t, "the last split", shown.Attempts[len(shown.Attempts)-1].Split, splits-1)
	db.Want("SELECT count(*) FROM t", fmt.Sprint(splits))
	s.checkHistories()
}

func TestWhatWorkersCannotDoIsRefused(t *testing.T) {
	s := parallelSite(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id bigint)")
	s.run(s.job(counter("[1]"), intoCSV()), s.flags()...).exits(2, "this machine's disk", "--shared-paths")
	s.run(s.job(from(testserver.SQLite(t), "s"), nowhere), s.flags()...).exits(2, "this machine's disk")
	s.workers(1)
	s.env = append(s.env, "WAYBILL_TOKEN=another-example")
	s.run(s.job(counter("[1]"), nowhere), s.flags()...).exits(1, "the same WAYBILL_TOKEN")
	s.env = append(s.env, "WAYBILL_TOKEN=")
	s.run(s.job(counter("[1]"), into(db, "t")), s.flags()...).exits(2, "the job has a password")
	db.Want("SELECT id FROM t")
}

func TestReferencesAreFilledWhereTheJobRuns(t *testing.T) {
	s := parallelSite(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id bigint)")
	byName := s.job(counter("[2]"), into(db, "t", `password: "${env:SHOP}", preSql: ["DELETE FROM t"]`))
	s.run(byName).exits(2, "SHOP is not set")
	s.run(s.job(counter("[2]"), into(db, "t", fmt.Sprintf(`password: "${file:%s}"`, s.write("secret", testserver.Password+"\n"))))).verified(2)
	s.run(s.job(counter("[2]"), into(db, "${env:HOME}"))).exits(2, "can be a reference")

	s.shared[0], s.env[0] = "SHOP="+testserver.Password, "WAYBILL_TOKEN="
	s.workers(1)
	s.run(byName, s.flags()...).verified(2)
}

func TestTemporalByTLSAndAPIKey(t *testing.T) {
	s := parallelSite(t)
	address, certificate, key := s.temporal.BehindTLS()
	secure := []string{"--temporal", address, "--temporal-ca", certificate, "--temporal-cert", certificate, "--temporal-key", key}
	s.workers(1, secure...)
	file := s.job(counter("[2]"), nowhere)
	s.run(file, s.flags(secure...)...).exits(0, `"numWrites": 2`)
	s.run(file, s.flags(secure[:4]...)...).exits(1, "reaching Temporal")
	s.run(file, s.flags("--temporal", address, "--temporal-tls")...).exits(1, "certificate")
	s.env = append(s.env, "TEMPORAL_API_KEY="+testserver.Password)
	s.run(file, s.flags(secure[:4]...)...).exits(0, `"numWrites": 2`)
	s.run(file, s.flags(append(secure, "--temporal-namespace", "absent")...)...).exits(1, "absent")
}

func TestEveryWayToStartARunTakesTheFlag(t *testing.T) {
	s := parallelSite(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id bigint)")
	s.workers(1)
	file := s.job(counter("[2]"), into(db, "t"))
	s.waybill(append([]string{file, "--jvm", "-Xmx1g"}, s.flags()...)...).exits(0, "VERIFIED", "starting the workflow")
	s.waybill(append([]string{"-mode", "local", "-job", file}, s.flags()...)...).exits(0, "numWrite", "starting the workflow")
	s.copy(s.flags("--shared-paths", s.path(s.write("t.csv", "id\n7\n")), db.Login(), "--table", "t")...).verified(1).exits(0, "starting the workflow")
	db.Want("SELECT count(*) FROM t", "5")
}

func TestACustomBinaryIsAWorker(t *testing.T) {
	s := parallelSite(t)
	build := exec.CommandContext(t.Context(), "go", "build", "-o", s.path("custom"), "../../examples/maskmail")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	s.worker(s.path("custom"), nil)
	file := s.job(transformed(plugin("streamreader", `sliceRecordCount: 2, column: [{name: "mail", type: "string", value: "a@example.com"}]`),
		`{name: "mask_mail", parameter: {column: "mail"}}`), nowhere, channels(2))
	s.launch(s.path("custom"), slices.Concat([]string{"run", file}, s.flags())).wait().exits(0, `{"example.com":4}`)
}
