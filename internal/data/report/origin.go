package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/waybill-sync/waybill/internal/data/counters"
)

// An Origin is how a run that was made elsewhere came to a ledger.
type Origin string

// The origins.
const (
	// Reported is a run document that was posted.
	Reported Origin = "report"
	// Bare is the three counts that a FlinkX job posts as it closes.
	Bare Origin = "flinkx"
	// Collected is a job that was read from a Flink cluster after its end.
	Collected Origin = "flink"
)

// Flink reports whether such a run was Flink's, and not waybill's.
func (o Origin) Flink() bool { return o == Bare || o == Collected }

// A Claim is a bare report's counts.
type Claim struct {
	NumReads  int64 `json:"numReads"`
	NumWrites int64 `json:"numWrites"`
	NumErrors int64 `json:"numErrors"`
}

// Claim returns the counts that a bare report would have.
func (d *Document) Claim() Claim { return Claim{d.NumReads, d.NumWrites, d.NumErrors} }

func (c Claim) String() string {
	return fmt.Sprintf("%d read, %d written, %d dirty", c.NumReads, c.NumWrites, c.NumErrors)
}

// Balances accepts either arithmetic: FlinkX counts dirty rows as written, and ChunJun does not.
func (c Claim) Balances() bool {
	return c.NumReads-c.NumErrors == c.NumWrites || c.NumReads == c.NumWrites && c.NumErrors <= c.NumWrites
}

// SyncGiven reports whether the sync was named, and is not just the job's name, which other work may share.
func (d *Document) SyncGiven() bool { return slices.Contains(d.Parameters, "sync") }

// MayHaveSent reports whether nothing in a bare report tells it from a collected job with its appId.
func (d *Document) MayHaveSent(own *Document) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	return agree(d.TaskID, own.TaskID) && agree(d.ScheduleTime, own.ScheduleTime) && (!d.SyncGiven() || agree(d.Sync, own.Sync))
}

// Absorb has a collected run take in its job's own report.
func (d *Document) Absorb(own *Document) {
	d.OwnReport = new(own.Claim())
	d.TaskID = cmp.Or(d.TaskID, own.TaskID)
	d.ScheduleTime = cmp.Or(d.ScheduleTime, own.ScheduleTime)
	d.Sync = cmp.Or(own.Sync, d.Sync)
}

// Disputed reports whether a job's own report differs from the totals that were collected.
func (d *Document) Disputed() bool { return d.OwnReport != nil && *d.OwnReport != d.Claim() }

// Follows reports whether a report of a run is to take the place of another. Reports may come twice, or out of order.
func (d *Document) Follows(other *Document) bool {
	stages := map[State]int{Failed: 1, Canceled: 1, Finished: 2}
	order := cmp.Or(cmp.Compare(d.Resumes, other.Resumes), cmp.Compare(d.Ending, other.Ending),
		cmp.Compare(stages[d.State], stages[other.State]))
	// A run that writes to the ledger itself knows better than its reports.
	return order > 0 || order == 0 && d.State == Running && other.Origin != ""
}

// JudgeClaim gives a Flink job that finished its verdict, and a reason if its counts balance.
func (d *Document) JudgeClaim(reason string) {
	d.Verdict, d.Reason = Balanced, reason
	if !d.Claim().Balances() {
		d.Verdict, d.Reason = Mismatch, "the counts do not balance, whether or not dirty rows count as written: "+
			d.Claim().String()
	}
}

// Complete gives a document that was made elsewhere the fields that every one has.
func (d *Document) Complete() {
	if d.Accumulators == nil {
		d.Accumulators = map[string]json.RawMessage{}
		for name, n := range map[string]int64{
			counters.NumRead:   d.NumReads,
			counters.NumWrite:  d.NumWrites,
			counters.NumErrors: d.NumErrors,
		} {
			d.Accumulators[name] = strconv.AppendInt(nil, n, 10)
		}
	}
	if d.AlteredColumns == nil {
		d.AlteredColumns = map[string]int64{}
	}
	d.UnverifiedColumns, d.Parameters = append([]string{}, d.UnverifiedColumns...), append([]string{}, d.Parameters...)
	d.Kind, d.Version = cmp.Or(d.Kind, Copy), Version
}
