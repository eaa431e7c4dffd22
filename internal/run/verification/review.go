package verification

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/verify"
)

// A TablesFailedError ends a run of which some tables have failed. The run's document has the verdicts of all.
type TablesFailedError struct{}

func (TablesFailedError) Error() string { return "some tables have failed" }

// A review is the verdicts of a run's tables, as they are made.
type review struct {
	*Verifier
	// totals and tables are by source, and found by target. It has nil for one that was not read back.
	totals []accumulator.Snapshot
	tables []report.Table
	found  []*counters.Sum
}

// Verify reads the targets back, and gives the run's state its judgement.
func (v *Verifier) Verify(ctx context.Context) error {
	v.noteDeliveries()
	if !v.countsOnly {
		v.Monitor.BeginReading()
	}
	totals, err := v.receiptTotals()
	if err != nil {
		return err
	}
	r := &review{Verifier: v, totals: totals, tables: v.tablesOf(totals), found: make([]*counters.Sum, len(v.pipe.Sinks))}
	v.Monitor.Tables.Begin(progress.Verifying, len(v.pipe.Sinks))
	// Switches come first, as their triggers may change the other tables.
	if err := r.switchGroups(ctx); err != nil {
		return err
	}
	if err := r.judgeOthers(ctx); err != nil {
		return err
	}
	r.noteFailures()
	v.Monitor.Edit(func(d *report.Document) { d.Tables = r.tables })
	if v.anyFailed() {
		return TablesFailedError{}
	}
	return r.conclude()
}

func (v *Verifier) anyFailed() bool {
	return slices.ContainsFunc(v.pipe.Routes, func(route *pipeline.Route) bool { return route.Failure != nil })
}

func (v *Verifier) noteDeliveries() {
	inputs := v.journal.Inputs(len(v.pipe.Routes), v.Job.Reader.Files)
	for i := range v.pipe.Sinks {
		d := v.journal.Delivery(i)
		if v.Job.ChoosesTables() {
			d.Table = v.pipe.Plan(i).Source
		}
		if !v.pipe.Plan(i).Mirror { // which keeps no list of its rows
			d.Columns = v.pipe.Sinks[i].Shape()
		}
		d.Sources = pipeline.Feeding(v.pipe, inputs, i)
		v.state.Targets[i] = *d
	}
}

// judgeOthers reads each large table on all channels, and then the small ones side by side.
func (r *review) judgeOthers(ctx context.Context) error {
	const smallRows = 100_000
	var small []int
	for i, sink := range r.pipe.Sinks {
		switch route := r.pipe.Routes[i]; {
		case route.Failure != nil, r.pipe.Plan(i).Group != 0:
		case route.Mirrored != nil:
			r.tables[i], r.found[i] = route.Mirrored.Table, &route.Mirrored.Found
		case r.Job.ChoosesTables() && r.state.Targets[i].Sent.Rows() < smallRows:
			small = append(small, i)
		default:
			if err := r.judgeAlone(ctx, i, sink); err != nil {
				return err
			}
		}
	}
	return panics.Each(ctx, r.Job.Channels, small, func(ctx context.Context, i int) error {
		sink := r.pipe.Sinks[i]
		sink.Channels = 1
		return r.judgeAlone(ctx, i, sink)
	})
}

// judgeAlone lets one of a choice of tables fail without the others.
func (r *review) judgeAlone(ctx context.Context, target int, sink verify.Sink) error {
	err := r.judge(ctx, target, sink)
	if r.Job.ChoosesTables() && isRefusal(ctx, err) {
		r.pipe.Routes[target].Failure = err
		return nil
	}
	return err
}

// isRefusal reports whether an error concerns only the tables that met it.
func isRefusal(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !errors.Is(err, connector.ErrTransient) && !errors.Is(err, connector.ErrFenced)
}

func (r *review) judge(ctx context.Context, target int, sink verify.Sink) (err error) {
	name := pipeline.ShortName(r.pipe.Routes[target].Source)
	r.Monitor.Tables.Start(name)
	defer r.Monitor.Tables.End(name)
	tables := pipeline.Feeding(r.pipe, r.tables, target)
	r.found[target], err = r.verifyTarget(ctx, target, &sink, pipeline.Feeding(r.pipe, r.totals, target), tables)
	for i, c := range pipeline.Feeding(r.pipe, r.confirmations, target) {
		tables[i].Verdict, tables[i].Reason = verify.Heed(c, tables[i].Verdict, tables[i].Reason)
	}
	return err
}

func (r *review) noteFailures() {
	if !r.anyFailed() {
		return
	}
	for i, table := range r.UnjudgedTables(report.Failure, "") {
		if r.pipe.Routes[i].Failure != nil {
			r.tables[i] = table
		}
	}
}

func (r *review) conclude() error {
	j := &journal.Judgement{Totals: journal.Snapshot{Snapshot: r.Monitor.Totals()}, Tables: r.tables}
	j.Verdict, j.Reason = worstOf(r.tables)
	if j.Verdict == report.Failure {
		source := slices.IndexFunc(r.tables, func(t report.Table) bool { return t.Verdict == report.Failure })
		return AllDirtyError{reason: j.Reason, Target: r.pipe.TargetOf(source)}
	}
	if !slices.Contains(r.found, nil) {
		var all counters.Sum
		for _, found := range r.found {
			all = all.Plus(*found)
		}
		j.Found = all.String()
	}
	r.warnOfFewerRows()
	d := r.Monitor.Document()
	j.Unverified, j.Warnings = d.UnverifiedColumns, d.Warnings
	r.state.Judgement = j
	return nil
}
