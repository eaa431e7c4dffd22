package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func (u *user) timed(file string, rows int, flags ...string) float64 {
	began := time.Now()
	u.run(file, flags...).verified(rows)
	return time.Since(began).Seconds()
}

// BenchmarkWorkersOverhead copies one table locally and on two workers, by turns.
func BenchmarkWorkersOverhead(b *testing.B) {
	k := newTrack(b, scaled(20_000, 7_000_000))
	r := k.route(k.orders("orders", k.rows), testserver.MySQLSystem, testserver.PostgreSQLSystem)
	s := newSite(k.user, testserver.SharedTemporal(b))
	s.workers(2)
	file := r.jobFile(2)
	var local, shared float64
	for b.Loop() {
		for seconds, flags := range map[*float64][]string{&local: nil, &shared: s.flags()} {
			r.empty()
			*seconds += s.timed(file, k.rows, flags...)
		}
	}
	b.ReportMetric(local/float64(b.N), "s/local-run")
	b.ReportMetric(shared/local, "workers/local")
}

// BenchmarkWorkersGrowth has each worker copy one split at a time, at a fixed rate.
func BenchmarkWorkersGrowth(b *testing.B) {
	const splits, rate = 4, 2000
	s, each := newSite(newUser(b), testserver.SharedTemporal(b)), scaled(2, 5)*rate
	db := testserver.PostgreSQL(b).Exec("CREATE TABLE t (id bigint)")
	file := s.job(counter(fmt.Sprintf("[%d, %[1]d, %[1]d, %[1]d]", each)), into(db, "t", `preSql: ["TRUNCATE t"]`),
		fmt.Sprintf("speed: {channel: %d, record: %d}", splits, splits*rate))
	for b.Loop() {
		seconds := map[int]float64{}
		for _, n := range []int{1, 2, 4} {
			workers := s.workers(n)
			seconds[n] = s.timed(file, splits*each, s.flags()...)
			for _, w := range workers {
				w.signal(syscall.SIGTERM).wait().exits(0)
			}
			b.ReportMetric(seconds[1]/seconds[n], fmt.Sprint("speed/", n, "-workers"))
		}
	}
}
