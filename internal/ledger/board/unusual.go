package board

import (
	"context"
	"slices"
	"unique"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

const (
	// A job's history is its last good runs: two weeks of a daily one, so that weekends are in it.
	leastHistory, mostHistory = 3, 14
	// A count is unusual if it is this many times below or above its history, and by over so many rows or all of them.
	farFactor, fewRows = 2, 10
)

// A Range is the fewest and most rows that a job usually reads.
type Range struct {
	Least int64 `json:"least"`
	Most  int64 `json:"most"`
}

func (r *Range) String() string {
	if r.Least == r.Most {
		return humanize.Count(r.Least)
	}
	return humanize.Count(r.Least) + " to " + humanize.Count(r.Most)
}

// usualRange returns nil unless a count is far outside its history.
func usualRange(rows int64, history []int64) *Range {
	if len(history) < leastHistory {
		return nil
	}
	// A source that has been empty for some nights is not usual yet.
	filled := slices.IndexFunc(history, func(n int64) bool { return n == 0 })
	if rows == 0 && filled >= leastHistory && slices.Max(history[filled:]) == 0 {
		history = history[:filled]
	}
	// One odd run must not make the next look usual.
	sorted, odd := slices.Sorted(slices.Values(history)), 0
	if len(history) > leastHistory {
		odd = 1
	}
	usual := &Range{sorted[odd], sorted[len(sorted)-1-odd]}
	low := rows < usual.Least/farFactor && usual.Least-rows > fewRows || rows == 0 && usual.Least > 0
	if low || rows/farFactor > usual.Most && rows-usual.Most > fewRows {
		return usual
	}
	return nil
}

// historyOf reads that of the line's own target. If that is too short, the job may write to a new place each night,
// so the whole job's is taken, unless the job serves several tables.
func historyOf[T any](line *Line, read func(ledger.Series) ([]T, error)) ([]T, error) {
	series := ledger.Series{Job: line.Job, Target: line.target.Value(), Before: line.runDue}
	history, err := read(series)
	if err != nil || len(history) >= leastHistory || line.amongTables || series.Target == "" {
		return history, err
	}
	series.Target = ""
	return read(series)
}

func (c Calendar) flagUnusual(ctx context.Context, lines []*Line) (err error) {
	type key struct {
		report.Job
		target unique.Handle[string]
	}
	histories := map[key][]int64{}
	for _, line := range slices.SortedStableFunc(slices.Values(lines), func(a, b *Line) int {
		return a.runDue.Compare(b.runDue)
	}) {
		if !line.comparable {
			continue
		}
		own := key{line.Job, line.target}
		history := histories[own]
		if history == nil {
			history, err = historyOf(line, func(series ledger.Series) ([]int64, error) {
				return c.Ledger.Volumes(ctx, series, mostHistory)
			})
			if err != nil {
				return err
			}
		}
		line.usual = usualRange(line.NumReads, history)
		if line.usual != nil && !line.Status.Bad() {
			line.Status = Unusual
		}
		histories[own] = append(history[max(len(history)+1-mostHistory, 0):], line.NumReads)
	}
	return nil
}
