package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

const nightlyJobs = 500

// stocked returns a server whose ledger has so many runs: one for each job each night, up to the first of March.
func stocked(u *user, db *testserver.DB, runs int) *service {
	s := u.serve(db.Ledger())
	for n := 0; n < nightlyJobs; n += 10 {
		u.waybill("expect", "add", "--ledger", db.Ledger(), "--task-id", fmt.Sprint("task_", n), "--cron", "0 2 * * *",
			"--since", "2020-01-01").exits(0)
	}
	db.SQL.SetMaxOpenConns(1)
	if db.System == testserver.PostgreSQLSystem {
		db.Exec("SET search_path = waybill")
	}
	// A real run's document, for its size.
	template := u.run(u.job(counter("91"), into(testserver.SQLite(u.t).Exec("CREATE TABLE t (id int)"), "t"))).Document
	for n := 0; n < runs; {
		var rows []string
		for ; n < runs && len(rows) < 1000; n++ {
			due := march1.AddDate(0, 0, n/nightlyJobs+1-runs/nightlyJobs)
			run, brief := template, delivery(n, fmt.Sprint("task_", n%nightlyJobs), "orders", due, 91)
			run.RunID = brief.RunID
			run.Identity = brief.Identity
			run.StartedAt = brief.StartedAt
			run.EndedAt = brief.EndedAt
			run.AppID = fmt.Sprintf("application_1_%07d", n)
			rows = append(rows, fmt.Sprintf("('%s', '%s', '%s', 'orders', '%s', 'FINISHED', 'VERIFIED', %d, %[5]d, %[5]d, 91, '%s', %s)",
				run.RunID, run.TaskID, run.ScheduleTime, run.AppID, due.UnixMilli(), encode(run),
				map[testserver.System]string{testserver.SQLiteSystem: "x''", testserver.PostgreSQLSystem: "''"}[db.System]))
		}
		db.Exec("INSERT INTO runs (id, task_id, schedule_time, sync, app_id, state, verdict, started_at, updated_at, due_at, volume, document, totals) VALUES " + strings.Join(rows, ", "))
	}
	db.Exec("INSERT INTO jobs SELECT DISTINCT task_id, sync FROM runs")
	if db.System == testserver.PostgreSQLSystem {
		db.Exec("VACUUM ANALYZE runs").Checkpoint()
	}
	return s
}

// BenchmarkBoard compares pages on a ledger of a hundred times the runs with those on a small one, and then posts
// reports to the large one.
func BenchmarkBoard(b *testing.B) {
	testserver.Durable = true
	for name, engine := range map[string]testserver.Engine{"SQLite": testserver.SQLite, "PostgreSQL": testserver.PostgreSQL} {
		b.Run(name, func(b *testing.B) {
			u := newUser(b)
			small, large := stocked(u, engine(b), 10_000), stocked(u, engine(b), scaled(20_000, 1_000_000))
			for b.Loop() {
				for page, c := range map[string][2]string{
					"board": {"/?date=2026-03-01", "All 500 runs delivered"},
					"task":  {"/search?q=task_77", "task_77 / orders"},
					"app":   {"/search?q=application_1_0000077", "task_77 / orders"},
				} {
					times := medians(b, c[0], c[1], small, large)
					b.ReportMetric(times[0].Seconds()*1000, page+"-ms")
					b.ReportMetric(float64(times[1])/float64(times[0]), page+"-growth")
				}
				b.ReportMetric(reportsPerSecond(b, large), "reports/s")
			}
		})
	}
}

func medians(b *testing.B, path, text string, servers ...*service) (middle []time.Duration) {
	b.Helper()
	const laps = 41
	times := make([][]time.Duration, len(servers))
	for lap := range laps * len(servers) {
		i, began := lap%len(servers), time.Now()
		page := servers[i].ask(path, nil)
		times[i] = append(times[i], time.Since(began))
		if !strings.Contains(string(page), text) {
			b.Fatalf("%s lacks %q", path, text)
		}
	}
	for _, each := range times {
		middle = append(middle, slices.Sorted(slices.Values(each))[laps/2])
	}
	return middle
}

func reportsPerSecond(b *testing.B, s *service) float64 {
	b.Helper()
	const reports, clients = 4000, 8
	var posting errgroup.Group
	posting.SetLimit(clients)
	began, task := time.Now(), fmt.Sprint("posted at ", time.Now().UnixNano())
	for n := range reports {
		posting.Go(func() error {
			_, err := s.try("/api/v1/reports",
				encode(delivery(int(began.UnixNano())+n, task, fmt.Sprint(n%nightlyJobs), march1.AddDate(0, 0, 5), 91)))
			return err
		})
	}
	err := posting.Wait()
	took := time.Since(began)
	if stored := fetch[[]report.Document](s, "/api/v1/reconciliation?date=2026-03-06"); err != nil || len(stored) < nightlyJobs {
		b.Fatalf("%d slots, %v", len(stored), err)
	}
	return reports / took.Seconds()
}
