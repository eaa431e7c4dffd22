package coordinator_test

import (
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/test/property"
)

var unlimited = job.ErrorLimit{Rows: -1}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func counted(tag accumulator.Tag, seq, read, dirty int64) accumulator.Snapshot {
	r := counters.NewReporter()
	r.Read(read, 0)
	for range dirty {
		r.Dirty(record.CauseOther, 0)
	}
	tag.Seq = seq
	return r.Snapshot(tag)
}

func beat(tag accumulator.Tag, seq, read, dirty int64) coordinator.Heartbeat {
	return must(coordinator.NewHeartbeat(counted(tag, seq, read, dirty)))
}

func read(c *coordinator.Coordinator) int64 { return counters.Of(must(c.Totals())).Read }

// Each split has attempts that fail part-way, then one that finishes. Their
// events come late, out of order and twice, and some belong to another run.
func TestNoOrderOfEventsGivesAWrongTotal(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.Int64Range(0, 100), 1, 5).Draw(t, "rows of each split")
		c := coordinator.New("run", len(sizes), unlimited)
		var want int64
		var pending []func()
		deliver := func(n int) {
			pending = rapid.Permutation(pending).Draw(t, "order")
			for _, event := range pending[:n] {
				before := read(c)
				event()
				if read(c) < before || read(c) > want {
					t.Fatalf("an event took the total from %d to %d of %d", before, read(c), want)
				}
			}
			pending = pending[n:]
		}
		for _, size := range sizes {
			want += size
		}
		for split, size := range sizes {
			receipt := int64(0)
			for failures := rapid.IntRange(0, 2).Draw(t, "failures"); failures >= 0; failures-- {
				tag := must(c.Start(split, counted(accumulator.Tag{}, 0, receipt, 0)))
				foreign := tag
				foreign.Run = "another"
				final, reached := coordinator.Final{}, size
				if failures > 0 {
					final.Err = errors.New("lost")
					reached = rapid.Int64Range(receipt, size).Draw(t, "reached")
				}
				final.Snapshot = counted(tag, 9, reached, 0)
				for seq := range int64(3) {
					for _, heartbeat := range []coordinator.Heartbeat{
						beat(tag, seq+1, receipt+(reached-receipt)*seq/3, 0), beat(foreign, 5, 1000, 0),
					} {
						send := func() { must(c.Heartbeat(heartbeat)) }
						pending = append(pending, send, send)
					}
				}
				end := func() { c.End(final) }
				pending = append(pending, end, end)
				deliver(rapid.IntRange(0, len(pending)).Draw(t, "delivered now"))
				receipt = rapid.Int64Range(receipt, reached).Draw(t, "committed")
			}
		}
		deliver(len(pending))
		if read(c) != want || c.Finished() != len(sizes) {
			t.Fatalf("%d rows in %d splits, want %d in %d", read(c), c.Finished(), want, len(sizes))
		}
	})
}

func TestRouting(t *testing.T) {
	c := coordinator.New("run", 2, unlimited)
	old := must(c.Start(0, accumulator.Snapshot{}))
	current := must(c.Start(0, counted(old, 0, 5, 0)))
	ended := must(c.Start(1, accumulator.Snapshot{}))
	c.End(coordinator.Final{Snapshot: counted(ended, 1, 100, 0)})
	for i, step := range []struct {
		beat  coordinator.Heartbeat
		route coordinator.Disposition
		total int64
	}{
		{beat(old, 9, 50, 0), coordinator.Replaced, 105},
		{beat(current, 2, 7, 0), coordinator.Accepted, 107},
		{beat(current, 1, 6, 0), coordinator.Stale, 107},
		{coordinator.Heartbeat{Tag: beat(current, 3, 0, 0).Tag}, coordinator.Accepted, 107},
		{beat(ended, 9, 50, 0), coordinator.Ended, 107},
		{beat(accumulator.Tag{Run: "other", Attempt: 2}, 9, 50, 0), coordinator.UnknownRun, 107},
		{beat(accumulator.Tag{Run: "run", Attempt: 3}, 9, 50, 0), coordinator.UnknownAttempt, 107},
		{beat(accumulator.Tag{Run: "run", Split: 2, Attempt: 1}, 9, 50, 0), coordinator.UnknownAttempt, 107},
	} {
		if route := must(c.Heartbeat(step.beat)); route != step.route || read(c) != step.total {
			t.Errorf("step %d: %s with a total of %d, want %s with %d", i, route, read(c), step.route, step.total)
		}
	}
	if _, err := c.Start(1, accumulator.Snapshot{}); err == nil {
		t.Error("a finished split was started again")
	}
}

type unserializable struct{ accumulator.Long }

func (u *unserializable) Clone() accumulator.Accumulator { return new(*u) }
func (*unserializable) MarshalBinary() ([]byte, error)   { return nil, errors.New("cannot") }

func TestABadSnapshotCostsOnlyAWarning(t *testing.T) {
	c := coordinator.New("run", 1, unlimited)
	tag := must(c.Start(0, accumulator.Snapshot{}))
	must(c.Heartbeat(beat(tag, 1, 3, 0)))

	var r accumulator.Registry
	must(accumulator.Register(&r, accumulator.User, "odd", new(unserializable)))
	tag.Seq = 2
	heartbeat, warning := coordinator.NewHeartbeat(r.Snapshot(tag))
	if route := must(c.Heartbeat(heartbeat)); warning == nil || route != coordinator.Accepted {
		t.Errorf("the warning is %v and the route %s", warning, route)
	}
	route, warning := c.Heartbeat(coordinator.Heartbeat{Tag: tag, Snapshot: []byte("junk")})
	if warning == nil || route != coordinator.Accepted || read(c) != 3 || c.Failure() != nil {
		t.Errorf("the warning is %v, the route %s and the total %d", warning, route, read(c))
	}
}

func TestOneNameWithTwoKindsFailsTheRun(t *testing.T) {
	c := coordinator.New("run", 2, unlimited)
	for split, value := range []accumulator.Accumulator{new(accumulator.Long), new(accumulator.Fingerprint)} {
		var r accumulator.Registry
		must(accumulator.Register(&r, accumulator.User, "x", value))
		c.End(coordinator.Final{Snapshot: r.Snapshot(must(c.Start(split, accumulator.Snapshot{})))})
	}
	if _, err := c.Totals(); err == nil || c.Failure() == nil || !strings.Contains(c.Failure().Error(), "long and fingerprint") {
		t.Errorf("Totals says %v and Failure %v", err, c.Failure())
	}
}

func TestTheErrorLimit(t *testing.T) {
	c := coordinator.New("run", 2, job.ErrorLimit{Rows: 3, Share: big.NewRat(1, 100)})
	want := func(step string, want error) {
		t.Helper()
		if !errors.Is(c.Failure(), want) {
			t.Errorf("%s: the failure is %v, want %v", step, c.Failure(), want)
		}
	}
	a, b := must(c.Start(0, accumulator.Snapshot{})), must(c.Start(1, accumulator.Snapshot{}))
	must(c.Heartbeat(beat(a, 1, 2, 2)))
	want("a share is not judged early", nil)
	must(c.Heartbeat(beat(b, 1, 2, 2)))
	want("the rows of all splits count", coordinator.ErrErrorLimit)
	b = must(c.Start(1, accumulator.Snapshot{}))
	want("a replaced attempt's do not", nil)
	c.End(coordinator.Final{Snapshot: counted(a, 2, 100, 2)})
	c.End(coordinator.Final{Snapshot: counted(b, 2, 99, 0)})
	want("2 of 199 is over 1%", coordinator.ErrErrorLimit)
}

// beatAfter returns what the coordinator does for each heartbeat, once so many splits are finished.
func beatAfter(finished int) func() {
	c := coordinator.New("run", finished+1, unlimited)
	for split := range finished {
		c.End(coordinator.Final{Snapshot: counted(must(c.Start(split, accumulator.Snapshot{})), 1, 10, 0)})
	}
	heartbeat := beat(must(c.Start(finished, accumulator.Snapshot{})), 1, 5, 0)
	return func() {
		heartbeat.Tag.Seq++
		if must(c.Heartbeat(heartbeat)) != coordinator.Accepted || c.Failure() != nil || read(c) != int64(10*finished+5) {
			panic("the heartbeat was not counted")
		}
	}
}

func TestAHeartbeatsWorkDoesNotGrowWithFinishedSplits(t *testing.T) {
	if few, many := testing.AllocsPerRun(20, beatAfter(1)), testing.AllocsPerRun(20, beatAfter(2000)); many > 1.1*few {
		t.Errorf("%g allocations after one split, and %g after 2,000", few, many)
	}
}

// BenchmarkHeartbeat takes a heartbeat and makes the totals, after 1 and after 10,000 splits.
func BenchmarkHeartbeat(b *testing.B) {
	beats := [2]func(){beatAfter(1), beatAfter(10_000)}
	var took [2]time.Duration
	for b.Loop() {
		for i, beat := range beats {
			start := time.Now()
			beat()
			took[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(took[0].Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(took[1])/float64(took[0]), "growth")
}
