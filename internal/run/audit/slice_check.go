package audit

import (
	"context"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// CheckSlices fails if a copy would delete from a slice of one of some open sinks, and it is not known which rows those are.
func (a *Auditor) CheckSlices(ctx context.Context, tables []int) error {
	if !a.Job.Effects().Replaces || a.Job.Reader.Where == "" {
		return nil
	}
	refuse := func(why string) error {
		return config.Place{Path: "--where"}.Errorf("--mode %s would delete the target's rows that meet this condition, but %s",
			a.Job.Copy().Mode, why)
	}
	if a.Job.Reader.WhereVaries {
		return refuse("it has a subquery, the present time or a function that waybill does not know, " +
			"and so may pick other rows there; put plain values in it")
	}
	check := &sliceCheck{Auditor: a}
	defer check.close()
	for _, i := range tables {
		s, err := a.sliceByJob(ctx, i)
		if err != nil {
			return runenv.Blame("target", err)
		}
		if s.scope != diff.Whole {
			return refuse("it may pick other rows in " + pipeline.ShortName(a.pipe.Targets[i]) +
				" than in the source, as one of its columns is not copied, is renamed or compares differently there")
		}
		switch wider, err := check.isWider(ctx, i, s); {
		case err != nil:
			return err
		case wider:
			return refuse(a.whyWider(i))
		}
	}
	return nil
}

func (a *Auditor) whyWider(target int) string {
	return "in " + pipeline.ShortName(a.pipe.Targets[target]) + " it picks rows that it leaves out in the source; " +
		"the two may differ in their time zones, their collations, or how they read quotes and operators"
}

// checkWidth fails if a repair would delete rows that are extra only because the two ends read the job's where differently.
func (a *Auditor) checkWidth(ctx context.Context, c *comparison) error {
	if !c.slice.Borrowed || c.Extra == 0 {
		return nil
	}
	check := &sliceCheck{Auditor: a}
	defer check.close()
	wider, err := check.isWider(ctx, c.index, c.slice)
	if wider {
		return config.Place{Path: "--delete-extra"}.Errorf("the reader's where cannot say which rows are extra, as %s; give --target-where",
			a.whyWider(c.index))
	}
	return err
}

// A sliceCheck tests by the rows themselves whether the reader's where picks more in a target than in its source.
type sliceCheck struct {
	*Auditor
	// sources are opened when they are first needed.
	sources map[connector.Filter]*pipeline.Pipeline
}

func (k *sliceCheck) close() {
	for _, sources := range k.sources {
		sources.CloseSources()
	}
}

// isWider reports whether a slice has values, in the columns of its condition, that the source has outside the condition.
func (k *sliceCheck) isWider(ctx context.Context, target int, s slice) (bool, error) {
	columns, alike := k.columnsOfWhere(target)
	if alike {
		return false, nil
	}
	inside, err := k.compare(ctx, connector.RowsMeeting, target, s, columns)
	if err != nil {
		return false, err
	}
	defer inside.Close()
	if inside.unmatched() == 0 {
		return false, nil
	}
	s.sought, err = inside.unmatchedValues(ctx, columns)
	if err != nil {
		return false, err
	}
	outside, err := k.compare(ctx, connector.OtherRows, target, s, columns)
	if err != nil {
		return false, err
	}
	defer outside.Close()
	return outside.unmatched() < outside.Counts.Target.Rows(), nil
}

// columnsOfWhere also reports whether they have the very same types at both ends, and none has a collation or a zone.
func (k *sliceCheck) columnsOfWhere(target int) (columns []int, alike bool) {
	from, to := k.pipe.RoutesTo(target)[0].Source.Columns(), k.pipe.Sinks[target].Info.Columns
	alike = true
	for i := range to {
		if t := &to[i].Type; mentions(k.Job.Reader.Where, to[i].Name) {
			columns = append(columns, i)
			alike = alike && record.SameNative(&from[i].Type, t) && (t.Kind.Numeric() || t.Kind == record.Date || t.Kind == record.DateTime)
		}
	}
	return columns, alike
}

func (k *sliceCheck) compare(ctx context.Context, rows connector.Filter, target int, s slice, columns []int) (*comparison, error) {
	if k.sources == nil {
		k.sources = map[connector.Filter]*pipeline.Pipeline{}
	}
	if k.sources[rows] == nil {
		sources, err := k.pipe.Whole(ctx, rows)
		k.sources[rows] = sources
		if err != nil {
			return nil, err
		}
	}
	omit := make([]bool, len(k.pipe.Sinks[target].Info.Columns))
	for i := range omit {
		omit[i] = !slices.Contains(columns, i)
	}
	return k.compareSlice(ctx, k.sources[rows], target, &Options{exact: true}, s, omit)
}

// unmatched counts the target's rows that have no equal in the source.
func (c *comparison) unmatched() int64 { return c.Extra + c.Changed + c.Unsettled + c.Doubtful }

// unmatchedValues returns what those rows have in some columns, or nil if they are too many to look up.
func (c *comparison) unmatchedValues(ctx context.Context, columns []int) (*sought, error) {
	const mostSought = 10_000
	if c.unmatched() > mostSought || c.Extra+c.Changed < c.unmatched() {
		return nil, nil
	}
	values := record.NewBatch(len(columns))
	err := c.Each(ctx, func(d *diff.Difference) error {
		for i := 0; i < len(columns) && d.Target != nil; i++ {
			values.Append(d.Target[columns[i]])
		}
		return nil
	})
	return &sought{columns, values.Rows(0, values.Len())}, err
}
