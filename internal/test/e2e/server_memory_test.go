package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// peakMB returns the most memory that the server has had so far.
func (s *service) peakMB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	if err != nil {
		s.t.Skip("the system does not tell a process's peak memory")
	}
	kB, _ := strconv.ParseFloat(string(peakLine.FindSubmatch(status)[1]), 64)
	return kB / 1000
}

// BenchmarkServerMemory gives a server's peak memory with a crowded day, and with many large reports at once.
func BenchmarkServerMemory(b *testing.B) {
	everyList := func(s *service, date time.Time) {
		day := date.Format(time.DateOnly)
		for _, path := range []string{
			"/?date=" + day, "/api/v1/reconciliation?date=" + day, "/api/v1/reconciliation?format=csv&date=" + day,
			"/api/v1/runs", "/search", "/jobs/overview",
		} {
			s.ask(path, nil)
		}
	}
	b.Run("a day of 100000 runs", func(b *testing.B) {
		u, db := newUser(b), testserver.SQLite(b)
		template := u.run(u.job(counter("91"), into(testserver.SQLite(b).Exec("CREATE TABLE t (id int)"), "t")),
			"--ledger", db.Ledger(), "--task-id", "TASK")
		db.Exec(fmt.Sprintf(`INSERT INTO runs (id, task_id, schedule_time, sync, app_id, state, verdict, started_at, updated_at, due_at, volume, document, totals)
			SELECT printf('%%032x', n), 'task_' || (n %% 500), schedule_time, sync, app_id, state, verdict, started_at, updated_at, due_at, volume,
				replace(replace(document, '%s', printf('%%032x', n)), 'TASK', 'task_' || (n %% 500)), x''
			FROM (SELECT * FROM runs LIMIT 1), %s`, template.RunID, db.Numbers(99_999)))
		s := u.serve(db.Ledger())
		for b.Loop() {
			everyList(s, template.StartedAt)
		}
		b.ReportMetric(s.peakMB(), "peak-MB")
	})
	b.Run("60 reports of 3.9 MB at once", func(b *testing.B) {
		s := newUser(b).serve(testserver.SQLite(b).Ledger())
		for b.Loop() {
			var posting errgroup.Group
			for n := range 60 {
				run := delivery(n, fmt.Sprint("task_", n), "orders", march1, 91)
				run.Reason = strings.Repeat("x", 3_900_000)
				posting.Go(func() error {
					_, err := s.try("/api/v1/reports", encode(run))
					return err
				})
			}
			if err := posting.Wait(); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(s.peakMB(), "posting-MB")
			everyList(s, march1)
		}
		b.ReportMetric(s.peakMB(), "peak-MB")
	})
}
