package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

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
		return strings.Count(r.waybill("show", "last", "--attempts", "--json").output(), "lost or stopped") >= 2 ||
			r.waybill("show", "last", "--json").parsed().Resumes > 0
	})
	workers[1].signal(syscall.SIGCONT)
	s.workers(1)
	written := r.past(r.past(0))
	s.temporal.Restart()
	written = r.past(written)
	if written > 11_000 || !client.signal(syscall.SIGKILL).wait().killed() {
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
	points := []string{
		"copier freeze commit.before 2", "copier kill commit.after 2", "leader kill commit.after 2",
		"leader kill copied 1", "copier freeze commit.after 2",
		"leader freeze commit.before 2", "leader kill begun 1", "leader freeze copied 1", "leader kill finished 1",
		"leader kill recorded 1",
	}
	unnoted := []string{
		"copier freeze commit.unnoted 2", "copier kill commit.unnoted 2", "copier freeze commit.before 2",
		"copier kill commit.before 2", "leader kill commit.unnoted 2",
	}
	quick := map[string]int{"postgresql": 4, "mysql-guest": 1, "s3": 1}
	for name, points := range map[string][]string{
		"postgresql":       points,
		"mysql":            points,
		"s3":               points,
		"mysql-guest":      unnoted,
		"postgresql-guest": unnoted,
	} {
		for _, point := range points[:scaled(quick[name], len(points))] {
			t.Run(name+"/"+point, func(t *testing.T) {
				t.Parallel()
				role, crash, _ := strings.Cut(point, " ")
				newTrial(t, destinations[name], 1000).stopAWorker(role == "leader", crash)
			})
		}
	}
}

// stopAWorker has the only one that copies stop at a point, and then starts another.
func (r *trial) stopAWorker(leads bool, crash string) {
	r.t.Helper()
	s := r.onSite(testserver.SharedTemporal(r.t))
	var client *outcome
	if leads {
		client = r.start(r.args()...)
	} else {
		client, _ = s.withLeader(r.args())
	}
	first := s.worker(crashing, []string{"WAYBILL_CRASH=" + crash}, "--slots", "3")
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(first.cmd.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil {
		r.t.Fatal(err)
	}
	s.workers(1, "--slots", "3")
	o := r.check(client.wait())
	if !leads {
		o.exits(0, "continues it from its last commit")
	}
	if status.Stopped() { // it wakes into a run that is over
		first.signal(syscall.SIGCONT).signal(syscall.SIGTERM).wait().exits(0)
		r.checkTotals(r.waybill("show", o.RunID, "--json"))
		equal(r.t, "the dirty rows", len(o.dirty()), int(o.NumErrors))
	}
}

func TestARunThatEndedUnheardIsNotMadeTwice(t *testing.T) {
	s := parallelSite(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id bigint)")
	file := s.job(counter("[20]"), into(db, "t"), "speed: {record: 5}")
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
