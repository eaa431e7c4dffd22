package engine

import (
	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// receiptTotals adds up the standard accumulators of each source's receipts.
func (r *run) receiptTotals() ([]accumulator.Snapshot, error) {
	receipts := make([][]accumulator.Snapshot, len(r.sources))
	for i, split := range r.state.Splits {
		receipts[split.Source] = append(receipts[split.Source], counters.Standard(r.journal.Receipt(i).Snapshot.Snapshot))
	}
	totals := make([]accumulator.Snapshot, len(r.sources))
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
func (r *run) tablesOf(totals []accumulator.Snapshot) []report.Table {
	tables := make([]report.Table, len(totals))
	for i := range tables {
		counts := counters.Of(totals[i])
		tables[i] = report.Table{
			Source: r.secrets.Scrub(shortName(r.sources[i])), Target: r.secrets.Scrub(shortName(r.targets[r.targetOf(i)])),
			NumReads: counts.Read, NumWrites: counts.Written, NumErrors: counts.Dirty, NumFiltered: counts.Filtered,
			Fingerprint: report.Fingerprint{Sent: counts.Sent.String(), Version: record.FingerprintVersion},
		}
	}
	return tables
}

func shortName(end interface{ Name() string }) string {
	if table, ok := end.(connector.Namespaced); ok {
		return table.TableName()
	}
	return end.Name()
}

// unjudgedTables gives every table the same verdict, and the counts of its splits' last attempts.
func (r *run) unjudgedTables(verdict report.Verdict, reason string) []report.Table {
	if r.state == nil {
		return nil
	}
	totals, err := r.receiptTotals()
	if err != nil {
		return nil
	}
	tables := r.tablesOf(totals)
	last := map[int]report.Attempt{}
	for _, a := range r.monitor.attempts() {
		last[a.Split] = a
	}
	for split, a := range last {
		t := &tables[r.state.Splits[split].Source]
		committed := counters.Of(r.journal.Receipt(split).Snapshot.Snapshot)
		t.NumReads += a.NumReads - committed.Read
		t.NumWrites += a.NumWrites - committed.Written
		t.NumErrors += a.NumErrors - committed.Dirty
		t.NumFiltered += a.NumFiltered - committed.Filtered
	}
	for i := range tables {
		tables[i].Verdict, tables[i].Reason = verdict, reason
	}
	return tables
}
