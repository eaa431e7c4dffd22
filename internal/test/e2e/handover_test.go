package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// slowRows is how many rows slowCopy has.
const slowRows = 1200

// slowCopy makes the tables s and t, and a job that takes some seconds between them.
func (s *site) slowCopy(source, target *testserver.DB, key string, keys ...string) (args []string) {
	source.Exec("CREATE TABLE s (id int "+key+")", "INSERT INTO s SELECT n FROM "+source.Numbers(slowRows))
	target.Exec("CREATE TABLE t (id int)")
	s.retryFor = "30s"
	return s.running(s.job(from(source, "s", keys...), into(target, "t"), "speed: {channel: 2, record: 150}"),
		s.flags("--commit-rows", "25")...)
}

func wantEachRowOnce(db *testserver.DB) {
	db.Want("SELECT count(*), count(DISTINCT id) FROM t", fmt.Sprintf("%d|%[1]d", slowRows))
}

func TestWorkersRideOutRestartsOfTheSourceAndTheLedger(t *testing.T) {
	t.Parallel()
	server, target := testserver.OwnPostgreSQL(t), testserver.MySQL(t)
	s := newSiteWith(newUser(t), testserver.SharedTemporal(t), server)
	args := s.slowCopy(server, target, "PRIMARY KEY", `splitPk: "id"`)
	target.Exec("ALTER TABLE t ADD PRIMARY KEY (id)", "INSERT INTO t VALUES (0)") // so that rows are spooled
	s.workers(2)
	client := s.start(args...)
	s.past(0)
	server.Restart()
	client.wait().parsed().verified(slowRows).exits(0, "ended with its session")
	target.Exec("DELETE FROM t WHERE id = 0")
	wantEachRowOnce(target)
}

func TestFreshHasItsEffectOnce(t *testing.T) {
	s, db := parallelSite(t), testserver.PostgreSQL(t)
	client, leader := s.withLeader(append(s.slowCopy(db, db, "PRIMARY KEY", `increColumn: "id", polling: true, pollingInterval: 50`),
		"--fresh"), "--drain", "0s")
	s.workers(2)
	s.past(0)
	leader.signal(syscall.SIGTERM).wait().exits(0)
	eventually(t, "the run ended", func() bool { return s.last().State == report.Finished })
	equal(t, "resumes", client.signal(syscall.SIGTERM).wait().parsed().Resumes, 1)
	wantEachRowOnce(db)
}

func TestCancellingARunWhoseLeaderDiedStopsItsRows(t *testing.T) {
	s, db := parallelSite(t), testserver.PostgreSQL(t).Exec("CREATE TABLE t (id bigint)")
	client, leader := s.withLeader(s.running(s.job(counter("[0]"), into(db, "t"), "speed: {record: 200}"), s.flags()...))
	copier := s.workers(1)[0]
	s.past(0)
	leader.signal(syscall.SIGKILL).wait()
	o := client.signal(syscall.SIGTERM).wait().parsed()
	copier.signal(syscall.SIGTERM).wait().exits(0) // which waits for any attempt that still runs
	equal(t, "the state", o.State, report.Canceled)
	db.Want("SELECT count(*) FROM t", fmt.Sprint(o.NumWrites))
}

func TestARunThatCannotBeHandedOverFailsWithItsCounts(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]string{
		"the source changed": "UPDATE s SET id = -id",
		"the target is gone": "ALTER TABLE t RENAME TO u",
	} {
		t.Run(name, func(t *testing.T) {
			s, db := parallelSite(t), testserver.PostgreSQL(t)
			client, leader := s.withLeader(s.slowCopy(db, db, ""), "--drain", "0s")
			copier := s.workers(1, "--drain", "0s")[0]
			written, run := s.past(0), s.last().RunID
			copier.signal(syscall.SIGTERM).wait()
			leader.signal(syscall.SIGTERM).wait()
			db.Exec(spoil)
			s.workers(1)
			o := client.wait().exits(1).parsed()
			if o.RunID != run || o.State != report.Failed || o.NumWrites < written || s.last().Error != o.Error {
				t.Errorf("after %d rows of %s:\n%s", written, run, o.output())
			}
		})
	}
}

func TestADrainingLeaderFinishesItsRun(t *testing.T) {
	s, db := parallelSite(t), testserver.PostgreSQL(t)
	client, leader := s.withLeader(s.slowCopy(db, db, "PRIMARY KEY"), "--drain", "5m")
	s.workers(1, "--slots", "2")
	leader.signal(syscall.SIGTERM).wait().exits(0)
	equal(t, "resumes", client.wait().parsed().verified(slowRows).Resumes, 0)
}

func TestAWorkerThatIsSetUpWronglyOnlyLosesItsAttempts(t *testing.T) {
	t.Parallel()
	for _, wrong := range []string{"WAYBILL_TOKEN=another-example", "WAYBILL_LEDGER=own.db"} {
		t.Run(wrong, func(t *testing.T) {
			s := parallelSite(t)
			client, _ := s.withLeader(s.running(s.job(counter("[3]"), nowhere), s.flags()...))
			wrongToken := s.worker(binary, []string{wrong})
			eventually(t, "an attempt was lost", func() bool {
				var shown struct{ Attempts []report.Attempt }
				s.waybill("show", "last", "--attempts", "--json").decode(&shown)
				return len(shown.Attempts) > 1
			})
			wrongToken.signal(syscall.SIGTERM).wait().exits(0, "the same")
			s.workers(1)
			client.wait().exits(0, fmt.Sprint("on the worker ", wrongToken.cmd.Process.Pid), `"numWrites": 3`)
		})
	}
}
