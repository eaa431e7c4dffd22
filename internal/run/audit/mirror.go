package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// Mirror makes the targets that are planned for it like their sources, which it reads in one snapshot. It gives
// their routes a verdict, or else a failure. Their dirty rows are kept under the numbers from firstSplit on.
func (a *Auditor) Mirror(ctx context.Context, firstSplit int) error {
	tables := a.pipe.Tables(func(i int) bool { return a.pipe.Plan(i).Mirror })
	if tables == nil {
		return nil
	}
	a.holdsSnapshot = true
	for _, i := range tables { // so that the snapshot has them all, if it has yet to be taken
		if _, err := a.pipe.Routes[i].Source.Plan(ctx, connector.PlanOptions{Channels: 1}); err != nil {
			return runenv.Blame("source", err)
		}
	}
	options := &Options{Key: a.Job.Copy().Key, DeleteExtra: true, exact: true}
	work := a.newCorrection(options, make(findings, len(a.pipe.Targets)))
	defer work.close()
	defer work.left.close()
	work.careful, work.firstSplit, work.check = true, firstSplit, work.checkUnreferenced
	work.compare = func(ctx context.Context, i int) (finding, error) {
		return a.compareToMirror(ctx, i, options, a.pipe.Sinks[i].Unverified)
	}
	if err := work.compareFirst(ctx, tables); err != nil {
		return err
	}
	err := work.run(ctx)
	a.Monitor.Include(work.refusals())
	if err != nil {
		return err
	}
	for _, i := range tables {
		work.concludeMirror(i)
	}
	return nil
}

// compareFirst also compares the columns that cannot be verified, or a change in one would never be written.
func (w *correction) compareFirst(ctx context.Context, tables []int) (err error) {
	w.Monitor.BeginReading()
	w.Monitor.Tables.Begin(progress.Comparing, len(tables))
	for _, i := range tables {
		name := pipeline.ShortName(w.pipe.Routes[i].Source)
		w.Monitor.Tables.Start(name)
		computed := make([]bool, len(w.pipe.Sinks[i].Unverified))
		for column, c := range w.pipe.Sinks[i].Info.Columns {
			computed[column] = w.pipe.Sinks[i].Unverified[column] && c.Type.Kind == record.Any
		}
		w.left[i], err = w.compareToMirror(ctx, i, w.options, computed)
		if err != nil && (ctx.Err() != nil || errors.Is(err, connector.ErrTransient) || !w.Job.ChoosesTables()) {
			return err
		}
		w.pipe.Routes[i].Failure = err
		w.Monitor.Tables.End(name)
	}
	return nil
}

func (a *Auditor) compareToMirror(ctx context.Context, target int, options *Options, omit []bool) (finding, error) {
	s := slice{Slice: connector.Slice{Where: a.Job.Reader.Where}}
	return a.compareToCorrect(ctx, a.pipe, target, options, s, omit)
}

// checkUnreferenced refuses, before anything is changed, to take away a row that a table which was not chosen refers to.
func (w *correction) checkUnreferenced(ctx context.Context, pending []*comparison) error {
	for _, c := range pending {
		checker, ok := w.writing.Targets[c.index].(connector.ReferenceChecker)
		if !ok || w.transactions > 0 {
			continue
		}
		err := c.eachDifference(ctx, []diff.Kind{diff.Extra, diff.Changed}, func(d *diff.Difference) error {
			return checker.CheckUnreferenced(ctx, connector.StoredRow{Slice: c.slice.Slice, Values: d.Target}, d.Columns)
		})
		if _, refused := errors.AsType[*connector.RowError](err); refused {
			return fmt.Errorf("nothing was mirrored, as a row of %s would have to go or change, and %w; choose that table too",
				pipeline.ShortName(w.pipe.Targets[c.index]), err)
		}
		if err != nil {
			return runenv.Blame("target", err)
		}
	}
	return nil
}

// concludeMirror counts the rows that needed no change as filtered.
func (w *correction) concludeMirror(target int) {
	route, f, counts := w.pipe.Routes[target], &w.left[target], w.counts[target]
	if route.Failure != nil {
		return
	}
	table := f.table
	table.Source = w.Secrets.Scrub(pipeline.ShortName(route.Source))
	table.Target = w.Secrets.Scrub(pipeline.ShortName(w.pipe.Targets[target]))
	table.NumWrites = counts.written
	table.NumErrors = counts.refused
	table.NumFiltered = max(f.comparison.NumSource-counts.written-counts.refused, 0)
	table.NumReads = table.NumWrites + table.NumErrors + table.NumFiltered
	table.NumDeleted = counts.deleted
	w.Monitor.Include(counters.Unchanged(table.NumFiltered, f.sent))
	w.Monitor.Include(f.altered)
	switch {
	case table.Verdict != report.Mismatch:
	case counts.kept != nil:
		route.Failure = fmt.Errorf("a row that the source lacks could not be deleted: %w", counts.kept)
	case w.Job.ErrorLimit.PassedBy(counts.refused):
		route.Failure = coordinator.ErrErrorLimit
	case counts.refused == f.comparison.Differences():
		table.Verdict = report.Balanced
		table.Reason = fmt.Sprintf("the target differs from the source only in the %s that it refused", humanize.Rows(counts.refused))
	default:
		table.Reason = "after the changes, rows still differ (" + table.Reason + "); does a trigger or another program change them?"
	}
	route.Mirrored = &pipeline.Mirrored{Table: table, Found: f.found}
}
