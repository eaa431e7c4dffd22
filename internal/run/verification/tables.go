package verification

import (
	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
)

// receiptTotals adds up the standard accumulators of each source's receipts.
func (v *Verifier) receiptTotals() ([]accumulator.Snapshot, error) {
	receipts := make([][]accumulator.Snapshot, len(v.pipe.Routes))
	for i, split := range v.state.Splits {
		receipts[split.Source] = append(receipts[split.Source], counters.Standard(v.journal.Receipt(i).Snapshot.Snapshot))
	}
	totals := make([]accumulator.Snapshot, len(v.pipe.Routes))
	for i := range totals {
		var err error
		totals[i], err = accumulator.Merge(receipts[i]...)
		if err != nil {
			return nil, err
		}
	}
	return totals, nil
}

// tablesOf returns an entry for each source, without its verdict.
func (v *Verifier) tablesOf(totals []accumulator.Snapshot) []report.Table {
	tables := make([]report.Table, len(totals))
	for i := range tables {
		counts := counters.Of(totals[i])
		tables[i] = report.Table{
			Source:      v.Secrets.Scrub(pipeline.ShortName(v.pipe.Routes[i].Source)),
			Target:      v.Secrets.Scrub(pipeline.ShortName(v.pipe.Targets[v.pipe.TargetOf(i)])),
			Address:     v.Secrets.Scrub(v.pipe.Targets[v.pipe.TargetOf(i)].Name()),
			NumReads:    counts.Read,
			NumWrites:   counts.Written,
			NumErrors:   counts.Dirty,
			NumFiltered: counts.Filtered,
			Fingerprint: report.Fingerprint{Sent: counts.Sent.String(), Version: record.FingerprintVersion},
		}
	}
	return tables
}

// UnjudgedTables gives every table the same verdict, and the counts of its splits' last attempts.
func (v *Verifier) UnjudgedTables(verdict report.Verdict, reason string) []report.Table {
	totals, err := v.receiptTotals()
	if err != nil {
		return nil
	}
	tables := v.tablesOf(totals)
	last := map[int]report.Attempt{}
	for _, a := range v.Monitor.Attempts() {
		last[a.Split] = a
	}
	for split, a := range last {
		t := &tables[v.state.Splits[split].Source]
		committed := counters.Of(v.journal.Receipt(split).Snapshot.Snapshot)
		t.NumReads += a.NumReads - committed.Read
		t.NumWrites += a.NumWrites - committed.Written
		t.NumErrors += a.NumErrors - committed.Dirty
		t.NumFiltered += a.NumFiltered - committed.Filtered
	}
	for i := range tables {
		if mirrored := v.pipe.Routes[i].Mirrored; mirrored != nil {
			tables[i] = mirrored.Table
		}
		tables[i].Verdict, tables[i].Reason = verdict, reason
		if failure := v.pipe.Routes[i].Failure; failure != nil {
			tables[i].Reason = v.Secrets.Scrub(failure.Error())
		}
	}
	return tables
}
