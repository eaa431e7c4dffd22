package audit

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// CheckSlices fails if a copy would delete from a slice of one of some open sinks, and it is not known which rows those are.
func (a *Auditor) CheckSlices(ctx context.Context, tables []int) error {
	if !a.Job.ReplacesSlice() {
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
				" than in the source, as one of its columns is not copied, is renamed, is rounded or has another kind of type there; " +
				"use other columns, or --mode upsert")
		}
		switch why, err := check.disagreement(ctx, i, s); {
		case err != nil:
			return err
		case why != "":
			return refuse(why)
		}
	}
	return nil
}

// checkWidth fails if a repair would delete rows that are extra only because the two ends read the job's where differently.
func (a *Auditor) checkWidth(ctx context.Context, c *comparison) error {
	if !c.slice.Borrowed || c.Extra == 0 {
		return nil
	}
	check := &sliceCheck{Auditor: a}
	defer check.close()
	why, err := check.disagreement(ctx, c.index, c.slice)
	if why != "" && err == nil {
		return config.Place{Path: "--delete-extra"}.Errorf("give --target-where, since the reader's where will not do: %s", why)
	}
	return err
}

// A sliceCheck tests by the rows themselves whether the reader's where picks the same in a target as in its source.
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

// disagreement says how the two ends read the condition differently, or returns "" if they show no sign of that.
func (k *sliceCheck) disagreement(ctx context.Context, target int, s slice) (string, error) {
	const causes = "; the two may differ in their collations, or in how they read quotes, operators and times"
	columns, alike := k.columnsOfWhere(target)
	if alike {
		return "", nil
	}
	if why := k.otherZone(target, columns); why != "" {
		return why, nil
	}
	inside, err := k.compare(ctx, connector.RowsMeeting, target, s, columns)
	if err != nil {
		return "", err
	}
	defer inside.Close()
	name := pipeline.ShortName(k.pipe.Targets[target])
	if inside.unmatched() > 0 {
		wider := s
		wider.sought, err = inside.unmatchedValues(ctx, columns)
		if err != nil {
			return "", err
		}
		if found, err := k.overlap(ctx, connector.OtherRows, target, wider, columns); found || err != nil {
			return "in " + name + " it picks rows that it leaves out in the source" + causes, err
		}
	}
	// Where there is a key, that refuses a row which seems to be missing.
	if inside.Missing > 0 && k.pipe.Sinks[target].Info.Unique == nil && k.Job.Copy().Mode == connector.Mirror {
		s.Outside = true
		if found, err := k.overlap(ctx, connector.RowsMeeting, target, s, columns); found || err != nil {
			return "in " + name + " it leaves out rows that it picks in the source" + causes, err
		}
	}
	return "", nil
}

// overlap reports whether a slice and some of the source's rows share a value of some columns.
func (k *sliceCheck) overlap(ctx context.Context, rows connector.Filter, target int, s slice, columns []int) (bool, error) {
	c, err := k.compare(ctx, rows, target, s, columns)
	if err != nil {
		return false, err
	}
	defer c.Close()
	return c.unmatched() < c.Counts.Target.Rows(), nil
}

var (
	timeWithOffset = regexp.MustCompile(`(?i)'[^']*:\d\d(?:\.\d+)? ?(Z|[-+]\d\d(?::?\d\d)?)'(?:::timestamptz)?`)
	// needsZone finds another time, a cast or a call.
	needsZone  = regexp.MustCompile(`'\d|::|\w\(`)
	notFromUTC = regexp.MustCompile(`[1-9]`)
)

// otherZone does not go by the rows, as the source may no longer have those that would show it.
func (k *sliceCheck) otherZone(target int, columns []int) string {
	from, to := k.pipe.RoutesTo(target)[0].Source.Columns(), k.pipe.Sinks[target].Info.Columns
	where := k.Job.Reader.Where
	local := needsZone.MatchString(timeWithOffset.ReplaceAllString(where, ""))
	shifted := slices.ContainsFunc(timeWithOffset.FindAllStringSubmatch(where, -1), func(match []string) bool {
		return notFromUTC.MatchString(match[1])
	})
	for _, i := range columns {
		was, is := cmp.Or(from[i].Type.Zone, time.UTC), cmp.Or(to[i].Type.Zone, time.UTC)
		switch {
		case to[i].Type.Kind != record.Instant:
		case shifted && to[i].Type.Has(record.NumericTimes):
			return "the target compares " + to[i].Name + " as text; write each time in UTC, as in '2026-03-01 00:00:00+00:00'"
		case local && !sameClock(was, is):
			return fmt.Sprintf("the source reads %s in the time zone %s, and the target in %s; write each time with its offset, "+
				"as in '2026-03-01 00:00:00+00:00', and use no other dates, casts or functions", to[i].Name, was, is)
		}
	}
	return ""
}

// sameClock goes by the twelve months to come, as one zone has many names.
func sameClock(a, b *time.Location) bool {
	for months := range 12 {
		at := time.Now().AddDate(0, months, 0)
		if at.In(a).Format(time.DateTime) != at.In(b).Format(time.DateTime) {
			return false
		}
	}
	return true
}

// columnsOfWhere also reports whether they have the very same types at both ends, and none has a collation or a zone.
func (k *sliceCheck) columnsOfWhere(target int) (columns []int, alike bool) {
	from, to := k.pipe.RoutesTo(target)[0].Source.Columns(), k.pipe.Sinks[target].Info.Columns
	alike = true
	for i := range to {
		if t := &to[i].Type; connector.Mentions(k.Job.Reader.Where, to[i].Name) {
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
