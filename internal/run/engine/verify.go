package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/verify"
)

// An allDirtyError fails a run that wrote none of a table's rows, although its job sets no error limit.
type allDirtyError struct {
	reason string
	target int
}

func (e allDirtyError) Error() string { return e.reason }

// verify reads the targets back, and gives the owner its judgement.
func (r *run) verify(ctx context.Context) error {
	intakes := r.intakes()
	for i := range r.sites {
		d := r.journal.Delivery(i)
		d.Columns = r.sites[i].Shape()
		d.Sources = feeding(r, intakes, i)
		r.state.Targets[i] = *d
	}
	if !r.options.CountsOnly {
		r.monitor.beginReading()
	}
	totals, err := r.receiptTotals()
	if err != nil {
		return err
	}
	tables := r.tablesOf(totals)
	all := new(counters.Sum)
	for i := range r.sites {
		found, err := r.verifyTarget(ctx, i, feeding(r, totals, i), feeding(r, tables, i))
		if err != nil {
			return err
		}
		if found == nil || all == nil {
			all = nil
		} else {
			*all = all.Plus(*found)
		}
	}
	for i, c := range r.state.Confirmations {
		tables[i].Verdict, tables[i].Reason = verify.Heed(c, tables[i].Verdict, tables[i].Reason)
	}
	r.monitor.edit(func(d *report.Document) { d.Tables = tables })

	j := &journal.Judgement{Totals: journal.Snapshot{Snapshot: r.monitor.totals()}, Tables: tables}
	j.Verdict, j.Reason = worstOf(tables)
	if j.Verdict == report.Failure {
		source := slices.IndexFunc(tables, func(t report.Table) bool { return t.Verdict == report.Failure })
		return allDirtyError{reason: j.Reason, target: r.targetOf(source)}
	}
	if all != nil {
		j.Found = all.String()
	}
	r.warnOfFewerRows()
	d := r.monitor.document()
	j.Unverified, j.Warnings = d.UnverifiedColumns, d.Warnings
	r.state.Judgement = j
	return nil
}

// feeding returns those of a list, with one item for each source, that belong to a target.
func feeding[T any](r *run, items []T, target int) []T {
	if len(r.targets) == 1 {
		return items
	}
	return items[target : target+1]
}

// verifyTarget judges the tables that feed a target, and returns what it found there, if it was read back.
func (r *run) verifyTarget(
	ctx context.Context, target int, totals []accumulator.Snapshot, tables []report.Table,
) (*counters.Sum, error) {
	found, unread, err := r.readBack(ctx, target)
	if err != nil {
		return nil, err
	}
	total, err := accumulator.Merge(totals...)
	if err != nil {
		return nil, err
	}
	site := &r.sites[target]
	e := verify.Evidence{
		Counts: counters.Of(total), Unread: unread, Unforeseen: counters.UnforeseenColumns(total),
		ByContent: r.state.Targets[target].Baseline.Method == verify.Difference,
		Shared:    !site.Staged(),
		Blind:     !slices.Contains(site.Unverified, false),
		Unlimited: r.job.ErrorLimit.Unset() && r.job.Increment() == nil,
	}
	if site.Info.HidesAll {
		e.Hides = site.Info.Hides
	}
	if found != nil && found.Rows() > 0 && found.Fingerprint != e.Counts.Sent && r.readTwice(target) {
		lost, err := site.LacksKey(ctx, &r.state.Targets[target])
		if err != nil {
			return nil, blame("target", err)
		}
		if !lost {
			found = nil
			e.Unread = "the upsert wrote some rows twice, so which of their values are in the target is not judged"
		}
	}
	if found != nil {
		e.Found = &found.Fingerprint
	}
	matches := found != nil && *e.Found == e.Counts.Sent
	// A trigger that routes rows to child tables makes the target count none of
	// them. If every one is found, the target has spoken twice, and this is its last word.
	uncounted := matches && e.Counts.Written < e.Counts.Sent.Rows()
	if uncounted {
		r.monitor.credit(e.Counts.Sent.Rows() - e.Counts.Written)
		e.Counts.Written = e.Counts.Sent.Rows()
	}
	if found != nil && !matches {
		for _, column := range e.Unforeseen {
			r.noteUnverified(column)
		}
	}
	verdict, reason := verify.Judge(e)
	for i := range tables {
		t := &tables[i]
		t.Verdict, t.Reason = verdict, r.secrets.Scrub(reason)
		switch {
		case matches:
			t.Fingerprint.Found = t.Fingerprint.Sent
		case found != nil && len(tables) == 1:
			t.Fingerprint.Found = found.String()
		}
		if sent := counters.Of(totals[i]).Sent; uncounted {
			t.NumWrites = sent.Rows()
		}
	}
	return found, nil
}

// readTwice reports whether an upsert was given a key again, because its row moved between the splits of a source that
// had no snapshot.
func (r *run) readTwice(target int) bool {
	site := &r.sites[target]
	doubted := slices.ContainsFunc(feeding(r, r.state.Confirmations, target),
		func(c connector.Confirmation) bool { return c.Doubt != "" })
	return doubted && site.Info.Overwrites && site.RepeatsKeys(&r.state.Targets[target])
}

// readBack returns the fingerprint of the run's rows in a target, or why there is none.
func (r *run) readBack(ctx context.Context, target int) (_ *counters.Sum, unread string, _ error) {
	if r.options.CountsOnly {
		return nil, "--verify counts leaves out the read-back", nil
	}
	var found counters.Sum
	err := r.withRetries(ctx, func() (err error) {
		found, unread, err = r.sites[target].ReadBack(ctx, &r.state.Targets[target])
		return err
	})
	crash.At("readBack")
	switch {
	case err != nil:
		return nil, "", fmt.Errorf("reading back the target, %s: %w", r.targets[target].Name(), err)
	case unread != "":
		return nil, unread, nil
	}
	return &found, "", nil
}

// worstOf returns the run's verdict, and the reason of the first table that has it.
func worstOf(tables []report.Table) (report.Verdict, string) {
	worst, alike := tables[0], 0
	for _, t := range tables {
		if t.Verdict.WorseThan(worst.Verdict) {
			worst = t
		}
	}
	for _, t := range tables {
		if t.Verdict == worst.Verdict && t.Reason == worst.Reason {
			alike++
		}
	}
	if alike == len(tables) {
		return worst.Verdict, worst.Reason
	}
	return worst.Verdict, fmt.Sprintf("%s to %s: %s", worst.Source, worst.Target, worst.Reason)
}

// holds is the journal's way to ask a target about a chunk in doubt.
func (r *run) holds(ctx context.Context, target int, d *verify.Delivery, chunk verify.Doubt) (committed, known bool, err error) {
	return r.sites[target].Holds(ctx, d, chunk)
}
