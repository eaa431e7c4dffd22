package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func (s *service) shows(path string, texts ...string) {
	s.t.Helper()
	reply := string(s.ask(path, nil))
	for _, text := range texts {
		if !strings.Contains(reply, text) {
			s.t.Errorf("%s lacks %q:\n%s", path, text, reply[max(strings.Index(reply, "<main"), 0):])
		}
	}
}

func TestEveryViewHasAProblemUntilItIsAcknowledged(t *testing.T) {
	t.Parallel()
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		u, due := newUser(t), time.Now().UTC().AddDate(0, 0, -3).Truncate(time.Minute)
		c := &onCall{service: u.serve(db.Ledger(), "--tz", "Pacific/Pago_Pago")}
		u.env = []string{"WAYBILL_LEDGER=" + db.Ledger(), "WAYBILL_TOKEN=" + token}
		there := due.In(time.FixedZone("", 14*3600))
		u.waybill("expect", "add", "--task-id", "never", "--cron", there.Format("4 15 2 1 *"), "--tz", "Pacific/Kiritimati",
			"--since", due.AddDate(0, 0, -1).Format(time.DateOnly)).exits(0)
		run := failed(delivery(1, "shop", "orders", due, 5), "it broke")
		c.post(run)

		c.openProblems(board.Missing, board.Failed)
		c.shows("/", "2 runs of other days need attention", `href="/job?sync=&amp;task=never&amp;due=`)
		c.shows("/job?sync=&task=never", "Missing", `name="time" value="`+due.Format(time.RFC3339))
		c.shows("/search?q=never", "Missing runs")
		c.shows("/metrics", `waybill_open_problems{status="failed"} 1`, `waybill_open_problems{status="missing"} 1`)
		u.waybill("reconcile").exits(0, "2 runs of other days need attention", "MISSING", "it broke")
		u.waybill("reconcile", "--open", "--csv").exits(3, "\nmissing,", "\nfailed,")

		u.waybill("ack", run.RunID[:8]).exits(2, "a note")
		u.waybill("ack", "ffff", "--note", "x", "--server", c.url).exits(2, "no such run")
		u.waybill("ack", run.RunID[:8], "--note", "loaded <by> hand", "--server", c.url).exits(0, "shop / orders")
		u.waybill("ack", "--task-id", "never", "--schedule-time", there.Format(time.DateOnly), "--note", "a holiday").exits(0)

		c.openProblems()
		c.shows("/runs/"+run.RunID, "Acknowledged", "loaded &lt;by&gt; hand")
		c.shows("/job?sync=&task=never", "Acknowledged with the note: a holiday")
		c.shows("/metrics", `waybill_open_problems{status="failed"} 0`)
		u.waybill("show", run.RunID).exits(0, "acknowledged with the note: loaded <by> hand")
		u.waybill("reconcile", "--open").exits(0)
		u.waybill("reconcile", "--date", there.Format(time.DateOnly)).exits(3, "acknowledged with the note: a holiday")
	})
}

func TestARunThatWaitsForALockIsHung(t *testing.T) {
	u, db, ledger := parallelUser(t), testserver.PostgreSQL(t), testserver.PostgreSQL(t)
	c := &onCall{service: u.serve(ledger.Ledger())}
	u.env = []string{"WAYBILL_LEDGER=" + ledger.Ledger()}
	db.Exec("CREATE TABLE t (id int)",
		"CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NEW; END $$",
		"CREATE TRIGGER wait BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION wait()")
	lock, err := db.SQL.BeginTx(context.WithoutCancel(t.Context()), nil)
	if err == nil {
		_, err = lock.ExecContext(t.Context(), "SELECT pg_advisory_xact_lock(7)")
	}
	if err != nil {
		t.Fatal(err)
	}
	stuck := u.start(u.running(u.job(counter("100"), into(db, "t")))...)

	// Two hours go by. The status must outlast the heartbeats that follow.
	var hungSince time.Time
	eventually(t, "the run is hung", func() bool {
		if len(fetch[[]board.Slot](c.service, "/api/v1/problems")) == 0 {
			ledger.Exec(fmt.Sprint("UPDATE waybill.runs SET progressed_at = ", time.Now().Add(-2*time.Hour).UnixMilli()))
			hungSince = time.Now()
		}
		return time.Since(hungSince) > 2500*time.Millisecond
	})
	c.openProblems(board.Hung)
	u.waybill("show", "last").exits(0, "has got no further for 2h", "--attempts")

	equal(t, "unlocking", lock.Rollback(), nil)
	stuck.wait().parsed().is(report.Verified, 100, 100, 0)
	c.openProblems()
}
