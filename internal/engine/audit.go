package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/reconcile/diff"
	"github.com/waybill-sync/waybill/internal/record"
	"github.com/waybill-sync/waybill/internal/report"
	"github.com/waybill-sync/waybill/internal/tally"
)

// An Audit compares a job's source and target as they are now.
type Audit struct {
	// Kind is that of the run that is recorded. If it is empty, none is.
	Kind report.Kind
	// Key names the columns by which rows are paired, and TargetWhere picks the job's rows in the target.
	Key         []string
	TargetWhere string
	// Pause is the wait before differences are checked again.
	Pause time.Duration
	// DeleteExtra lets a repair delete.
	DeleteExtra bool
	// Show, if set, is given each difference, before any is repaired.
	Show func(*report.Difference) error
}

// Audit returns what [Series.Execute] does.
func (s *Series) Audit(ctx context.Context, l *ledger.Ledger, audit *Audit) (*Result, error) {
	return s.look(ctx, l, audit.Kind, func(ctx context.Context, r *run) error {
		if err := r.openToCompare(ctx); err != nil {
			return err
		}
		if audit.Kind == report.Repair {
			return r.repair(ctx, audit)
		}
		found, err := r.compareAll(ctx, audit, nil)
		if err == nil {
			r.monitor.include(tally.Looked(found.NumSource))
			r.judgeComparison(found)
		}
		return err
	})
}

// look makes a run of work that copies no job. work gives the document its verdict.
func (s *Series) look(ctx context.Context, l *ledger.Ledger, kind report.Kind, work func(context.Context, *run) error) (*Result, error) {
	ctx = s.withParameters(ctx)
	r := s.newRun(s.job, s.options, l)
	defer r.close()
	r.monitor.edit(func(d *report.Document) { d.Kind = cmp.Or(kind, report.Verify) })
	r.unlisted.Store(true)
	defer l.Hold(ctx, r.monitor.identity().RunID)()
	stopWatching := r.watch(context.WithoutCancel(ctx))
	failure := work(ctx, r)
	stopWatching()
	if _, invalid := errors.AsType[*job.Error](failure); failure != nil && (kind == "" || invalid && r.unlisted.Load()) {
		return nil, failure
	}
	state, failure := stateOf(ctx, failure)
	totals := r.monitor.totals()
	r.conclude(totals, func(d *report.Document) {
		if d.State = state; failure != nil {
			d.Verdict, d.Error = report.Failure, r.secrets.Scrub(failure.Error())
		}
	})
	if kind == "" {
		return &Result{Document: r.monitor.document(), Totals: totals}, nil
	}
	return r.record(context.WithoutCancel(ctx), failure, leavings{})
}

// openToCompare opens both ends, and changes neither.
func (r *run) openToCompare(ctx context.Context) error {
	err := r.openEnds(ctx, io.Discard)
	if r.nameEnds(); err != nil {
		return err
	}
	if len(r.sources[0].Columns()) == 0 {
		return job.Place{}.Errorf("%s is empty, so it has no columns to compare", r.sources[0].Name())
	}
	if err := r.openSites(ctx, r.monitor.identity().RunID); err != nil {
		return blame("target", err)
	}
	r.nameColumns()
	return r.reviewWindows(ctx)
}

// reviewWindows confines an incremental job's sources to what its runs have covered.
func (r *run) reviewWindows(ctx context.Context) error {
	for i, source := range r.incrementals() {
		var window connector.Window
		var err error
		if r.job.Increment().Start.Text != "" {
			if window.From, _, err = r.startOf(ctx, i, source); err != nil {
				return err
			}
		}
		position, err := r.positionOf(ctx, i)
		if err != nil {
			return err
		}
		var ties []uint64
		if position == nil {
			r.log.Warn("the ledger has no position for this job, so every row up to the newest is expected in the target")
			window, err = source.Freeze(ctx, window.From)
		} else {
			window.To, window.Moves, window.Review, ties = position.Exact, position.Exact.Value.Kind != record.Null, true, position.Ties
		}
		if err != nil {
			return blame("source", err)
		}
		source.Confine(window, ties, func(context.Context, []uint64) error { return nil })
		if i == 0 {
			r.showPosition(&window)
		}
	}
	return nil
}

// positionOf also finds the position that the job has under another task's id, if there is just one.
func (r *run) positionOf(ctx context.Context, table int) (*ledger.Position, error) {
	if position, err := r.ledger.Position(ctx, r.series.keys.position, table); position != nil || err != nil {
		return position, err
	}
	all, err := r.ledger.Positions(ctx)
	all = slices.DeleteFunc(all, func(p ledger.Position) bool { return p.Table != table || p.ID != r.job.Key(p.TaskID, p.Sync) })
	if len(all) != 1 {
		return nil, err
	}
	return r.ledger.Position(ctx, all[0].ID, table)
}

// compareAll compares each target in turn, and gives then, if it is set, each comparison that has differences.
func (r *run) compareAll(ctx context.Context, audit *Audit, then func(*comparison) error) (*report.Comparison, error) {
	all := new(report.Comparison)
	var sent, found tally.Sum
	for i := range r.targets {
		c, err := r.compare(ctx, i, audit)
		if err != nil {
			return nil, err
		}
		r.addTo(all, c)
		sent, found = sent.Plus(c.Counts.Source), found.Plus(c.Counts.Target)
		if err = r.showDifferences(ctx, c, audit.Show, all); err == nil && then != nil && c.Differences() > 0 {
			err = then(c)
		}
		if err = errors.Join(err, c.Close()); err != nil {
			return nil, err
		}
	}
	r.monitor.edit(func(d *report.Document) {
		if !d.Copies() {
			d.Fingerprint.Sent, d.Fingerprint.Found = sent.String(), found.String()
		}
	})
	return all, nil
}

// exampleRows is how many differences a run's document has.
const exampleRows = 5

var errEnough = errors.New("enough rows have been seen")

func (r *run) showDifferences(ctx context.Context, c *comparison, show func(*report.Difference) error, all *report.Comparison) error {
	err := c.Each(ctx, func(d *diff.Difference) error {
		row := r.spell(c, d)
		switch {
		case len(all.Rows) < exampleRows:
			all.Rows = append(all.Rows, row.Abridged())
		case show == nil:
			return errEnough
		}
		if show == nil {
			return nil
		}
		return show(&row)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (r *run) judgeComparison(c *report.Comparison) {
	r.monitor.edit(func(d *report.Document) {
		switch d.Comparison, d.Verdict = c, report.Balanced; {
		case c.Differences() > 0:
			d.Verdict, d.Reason = report.Mismatch, fmt.Sprintf("%d missing, %d extra, %d changed", c.NumMissing, c.NumExtra, c.NumChanged)
		case c.NumUndecided > 0:
			d.Reason = fmt.Sprintf("%d of the rows cannot be judged: they changed while they were compared, may be another job's, or may be hidden by a view or a policy", c.NumUndecided)
		case len(d.UnverifiedColumns) >= len(d.Columns):
			d.Reason = "the rows are all there, but no column's stored form can be predicted"
		default:
			d.Verdict = report.Verified
		}
	})
}
