package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/verify/diff"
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

	// otherRows has an entry for each target, if they have been looked for.
	otherRows []otherRows
	// repaired is set for the comparison that follows a repair.
	repaired bool
}

func (a *Audit) neighboursOf(target int) otherRows {
	if a.otherRows == nil {
		return otherRows{}
	}
	return a.otherRows[target]
}

// Audit returns what [Runner.Execute] does.
func (s *Runner) Audit(ctx context.Context, l *ledger.Ledger, audit *Audit) (*Result, error) {
	return s.look(ctx, l, audit.Kind, func(ctx context.Context, r *run) error {
		if err := r.openToCompare(ctx); err != nil {
			return err
		}
		if audit.Kind == report.Repair {
			return r.repair(ctx, *audit)
		}
		return r.audit(ctx, *audit)
	})
}

func (r *run) audit(ctx context.Context, audit Audit) (err error) {
	audit.otherRows, err = r.findOtherRows(ctx, nil)
	if err != nil {
		return err
	}
	found, err := r.compareAll(ctx, &audit, nil)
	if err != nil {
		return err
	}
	r.monitor.include(counters.Compared(found.NumSource))
	r.showFindings(found)
	return nil
}

// look makes a run of work that copies no job. work gives the document its verdict.
func (s *Runner) look(
	ctx context.Context, l *ledger.Ledger, kind report.Kind, work func(context.Context, *run) error,
) (*Result, error) {
	ctx, cancel := panics.WithCancel(s.withParameters(ctx))
	defer cancel(nil)
	r := s.newRun(s.job, s.options, l)
	defer r.close()
	r.monitor.edit(func(d *report.Document) { d.Kind = cmp.Or(kind, report.Verify) })
	r.unlisted.Store(true)
	defer l.Hold(ctx, r.monitor.identity().RunID)()
	stopWatching := r.watch(context.WithoutCancel(ctx))
	failure := panics.Catch(func() error { return work(ctx, r) })
	stopWatching()
	_, invalid := errors.AsType[*config.Error](failure)
	_, tooSoon := errors.AsType[*RunFirstError](failure)
	if failure != nil && (kind == "" || (invalid || tooSoon) && r.unlisted.Load()) {
		return nil, failure
	}
	state, failure := stateOf(ctx, failure)
	totals := r.monitor.totals()
	r.conclude(totals, func(d *report.Document) {
		d.State = state
		if failure != nil {
			d.Verdict, d.Error = report.Failure, r.secrets.Scrub(failure.Error())
		}
	})
	if kind == "" {
		return &Result{Document: r.monitor.document(), Totals: totals}, nil
	}
	return r.record(context.WithoutCancel(ctx), failure, carryOver{})
}

// openToCompare opens both ends, and changes neither.
func (r *run) openToCompare(ctx context.Context) error {
	err := r.openEnds(ctx, io.Discard)
	r.nameEnds()
	if err != nil {
		return err
	}
	if len(r.sources[0].Columns()) == 0 {
		return config.Place{}.Errorf("%s is empty, so it has no columns to compare", r.sources[0].Name())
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
			window.From, _, err = r.startOf(ctx, i, source)
			if err != nil {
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
			window.To = position.Exact
			window.Moves = position.Exact.Value.Kind != record.Null
			window.Review = true
			ties = position.Ties
		}
		if err != nil {
			return blame("source", err)
		}
		source.Restrict(window, ties, func(context.Context, connector.TieSet, []uint64) error { return nil })
		if i == 0 {
			r.showPosition(&window)
		}
	}
	return nil
}

// positionOf also finds the position that the job has under another task's id, if there is just one.
func (r *run) positionOf(ctx context.Context, table int) (*ledger.Position, error) {
	if position, err := r.ledger.Position(ctx, r.runner.keys.position, table); position != nil || err != nil {
		return position, err
	}
	all, err := r.ledger.Positions(ctx)
	if err != nil {
		return nil, err
	}
	// The first release stored every position under the key without a namespace.
	for _, namespace := range []string{r.runner.namespace, ""} {
		own := slices.DeleteFunc(slices.Clone(all), func(p ledger.Position) bool {
			return p.Table != table || p.ID != keyIn(r.job.Key(p.TaskID, p.Sync), namespace)
		})
		if len(own) == 1 {
			return r.ledger.Position(ctx, own[0].ID, table)
		}
		if len(own) > 1 {
			break
		}
	}
	return nil, nil
}

// compareAll compares each target in turn, and gives then, if it is set, each comparison that has differences.
// It passes over a target that cannot be read, unless none can.
func (r *run) compareAll(ctx context.Context, audit *Audit, then func(*comparison) error) (*findings, error) {
	all := new(findings)
	compared := 0
	var unread string
	for i := range r.targets {
		why, err := r.whyUnreadable(ctx, i)
		if err != nil {
			return nil, err
		}
		if why != "" {
			unread = cmp.Or(unread, why)
			r.addSkipped(all, i, why)
			continue
		}
		if err := r.compareOne(ctx, i, audit, all, then); err != nil {
			return nil, err
		}
		compared++
	}
	if compared == 0 {
		return nil, fmt.Errorf("the target: %s", unread)
	}
	return all, nil
}

func (r *run) compareOne(ctx context.Context, target int, audit *Audit, all *findings, then func(*comparison) error) (err error) {
	c, err := r.compare(ctx, target, audit)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if audit.DeleteExtra && !audit.repaired {
		if err := r.checkDeletable(c); err != nil {
			return err
		}
	}
	r.addComparison(all, c, audit)
	if err := r.showDifferences(ctx, c, audit.Show, &all.Comparison); err != nil {
		return err
	}
	if then == nil || c.Differences() == 0 {
		return nil
	}
	return then(c)
}

// whyUnreadable returns why the account cannot read a target, or "" if it can.
func (r *run) whyUnreadable(ctx context.Context, target int) (string, error) {
	finder, ok := r.targets[target].(connector.Finder)
	if !ok {
		return "", nil
	}
	err := r.withRetries(ctx, func() error {
		_, err := finder.Count(ctx, 1)
		return err
	})
	if refusal, ok := errors.AsType[*connector.UnverifiableError](err); ok {
		return refusal.Reason, nil
	}
	if err != nil {
		return "", blame("target", err)
	}
	return "", nil
}

// exampleRows is how many differences a run's document has.
const exampleRows = 5

var errEnough = errors.New("enough rows have been seen")

func (r *run) showDifferences(
	ctx context.Context, c *comparison, show func(*report.Difference) error, all *report.Comparison,
) error {
	err := c.eachDifference(ctx, func(d *diff.Difference) error {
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
