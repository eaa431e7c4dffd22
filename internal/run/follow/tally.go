package follow

import (
	"maps"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// A tally counts the changes to one table. Each that is read is written, dirty or filtered.
type tally struct {
	report.Changes
	Written  int64                  `json:"written"`
	Filtered int64                  `json:"filtered,omitempty"`
	Dirty    map[record.Cause]int64 `json:"dirty,omitempty"`
	// Absent counts the rows to be changed or deleted that the target lacked.
	Absent int64 `json:"absent,omitempty"`
	// Altered counts values, by column.
	Altered map[string]int64 `json:"altered,omitempty"`
}

func (t *tally) count(kind connector.ChangeKind) {
	switch kind {
	case connector.Insert:
		t.NumInserts++
	case connector.Update:
		t.NumUpdates++
	default:
		t.NumDeletes++
	}
}

func (t *tally) addDirty(cause record.Cause) {
	t.Dirty = sum(t.Dirty, map[record.Cause]int64{cause: 1})
}

func (t *tally) addAltered(column string) {
	if t.Altered == nil {
		t.Altered = map[string]int64{}
	}
	t.Altered[column]++
}

func (t tally) read() int64 { return t.NumInserts + t.NumUpdates + t.NumDeletes }

func (t tally) dirty() (rows int64) {
	for _, n := range t.Dirty {
		rows += n
	}
	return rows
}

// plus changes neither.
func (t tally) plus(other tally) tally {
	t.Add(other.Changes)
	t.Written += other.Written
	t.Filtered += other.Filtered
	t.Absent += other.Absent
	t.Dirty, t.Altered = sum(t.Dirty, other.Dirty), sum(t.Altered, other.Altered)
	return t
}

// sum changes neither.
func sum[K comparable](a, b map[K]int64) map[K]int64 {
	if len(b) == 0 {
		return a
	}
	total := maps.Clone(b)
	for key, n := range a {
		total[key] += n
	}
	return total
}

func (r *runRecord) total() (total tally) {
	for _, t := range r.Tables {
		total = total.plus(t)
	}
	return total
}

// totals returns the run's counts as its accumulators.
func (r *runRecord) totals() accumulator.Snapshot {
	total, counts := r.total(), counters.NewReporter()
	counts.Read(total.read(), 0)
	counts.Written(total.Written, 0, new(accumulator.Fingerprint))
	counts.Filtered(total.Filtered)
	for cause, rows := range total.Dirty {
		counts.DirtyRows(cause, rows, 0)
	}
	for column, values := range total.Altered {
		counts.Column(column, values, 0)
	}
	return counts.Snapshot(accumulator.Tag{})
}
