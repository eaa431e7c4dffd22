// Package audit compares a job's target with its source or with a past run, and repairs the rows that differ.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/position"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// Options say how a job's source and target are compared.
type Options struct {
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

func (o *Options) neighboursOf(target int) otherRows {
	if o.otherRows == nil {
		return otherRows{}
	}
	return o.otherRows[target]
}

// An Auditor does the work of one run that copies no job, and gives its document the verdict.
type Auditor struct {
	*runenv.Env
	pipe      *pipeline.Pipeline
	positions *position.Tracker
}

// New returns that of a pipeline.
func New(pipe *pipeline.Pipeline) *Auditor {
	return &Auditor{Env: pipe.Env, pipe: pipe, positions: position.New(pipe)}
}

// Compare opens the pipeline, and compares its ends as they are now. It repairs them if the options' kind says so.
func (a *Auditor) Compare(ctx context.Context, options Options) (err error) {
	if err := a.open(ctx); err != nil {
		return err
	}
	if options.Kind == report.Repair {
		return a.repair(ctx, options)
	}
	options.otherRows, err = a.findOtherRows(ctx, nil)
	if err != nil {
		return err
	}
	found, err := a.compareAll(ctx, &options, nil)
	if err != nil {
		return err
	}
	a.Monitor.Include(counters.Compared(found.NumSource))
	a.showFindings(found)
	return nil
}

// open opens both ends, and changes neither.
func (a *Auditor) open(ctx context.Context) error {
	err := a.pipe.Open(ctx)
	a.pipe.NameEnds()
	if err != nil {
		return err
	}
	if len(a.pipe.Routes[0].Source.Columns()) == 0 {
		return config.Place{}.Errorf("%s is empty, so it has no columns to compare", a.pipe.Routes[0].Source.Name())
	}
	if err := a.pipe.OpenSinks(ctx, a.Monitor.Identity().RunID); err != nil {
		return runenv.Blame("target", err)
	}
	a.pipe.NameColumns()
	return a.positions.Review(ctx)
}

// compareAll compares each target in turn, and gives then, if it is set, each comparison that has differences.
// It passes over a target that cannot be read, unless none can.
func (a *Auditor) compareAll(ctx context.Context, options *Options, then func(*comparison) error) (*findings, error) {
	all := new(findings)
	compared := 0
	var unread string
	for i := range a.pipe.Targets {
		why, err := a.whyUnreadable(ctx, i)
		if err != nil {
			return nil, err
		}
		if why != "" {
			unread = cmp.Or(unread, why)
			a.addSkipped(all, i, why)
			continue
		}
		if err := a.compareOne(ctx, i, options, all, then); err != nil {
			return nil, err
		}
		compared++
	}
	if compared == 0 {
		return nil, fmt.Errorf("the target: %s", unread)
	}
	return all, nil
}

func (a *Auditor) compareOne(
	ctx context.Context, target int, options *Options, all *findings, then func(*comparison) error,
) (err error) {
	c, err := a.compare(ctx, target, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if options.DeleteExtra && !options.repaired {
		if err := a.checkDeletable(c); err != nil {
			return err
		}
	}
	a.addComparison(all, c, options)
	if err := a.showDifferences(ctx, c, options.Show, &all.Comparison); err != nil {
		return err
	}
	if then == nil || c.Differences() == 0 {
		return nil
	}
	return then(c)
}

// whyUnreadable returns why the account cannot read a target, or "" if it can.
func (a *Auditor) whyUnreadable(ctx context.Context, target int) (string, error) {
	finder, ok := a.pipe.Targets[target].(connector.Finder)
	if !ok {
		return "", nil
	}
	err := a.Retry.Do(ctx, func() error {
		_, err := finder.Count(ctx, 1)
		return err
	})
	if refusal, ok := errors.AsType[*connector.UnverifiableError](err); ok {
		return refusal.Reason, nil
	}
	if err != nil {
		return "", runenv.Blame("target", err)
	}
	return "", nil
}

// exampleRows is how many differences a run's document has.
const exampleRows = 5

var errEnough = errors.New("enough rows have been seen")

func (a *Auditor) showDifferences(
	ctx context.Context, c *comparison, show func(*report.Difference) error, all *report.Comparison,
) error {
	err := c.eachDifference(ctx, func(d *diff.Difference) error {
		row := a.spell(c, d)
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
