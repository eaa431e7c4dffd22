package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// A comparison is of one target with its sources. It must be closed.
type comparison struct {
	*diff.Result
	index int
	slice slice
	// read is what the first reading made of the sources.
	read attempt.Rehearsal
	// strayed is set if rows like some that are missing are in the target, outside a slice that was guessed.
	strayed bool
	// extra, if set, has the extra rows, in place of those of the Result.
	extra *diff.Result
}

// Close frees the files of its results.
func (c *comparison) Close() error {
	if c.extra == nil {
		return c.Result.Close()
	}
	return errors.Join(c.Result.Close(), c.extra.Close())
}

// compare tries again with less assumed, if what it assumed may be why rows differ.
func (r *run) compare(ctx context.Context, target int, audit *Audit) (*comparison, error) {
	s, err := r.sliceOf(ctx, target, audit)
	if err != nil {
		return nil, err
	}
	omit := slices.Clone(r.sites[target].Unverified)
	c, err := r.compareSlice(ctx, &r.ends, target, audit, s, omit)
	if err != nil {
		return nil, err
	}
	if c.Differences()+c.Unsettled > 0 && widen(omit, c.read.Unforeseen) {
		_ = c.Close() // nothing in it is wanted
		c, err = r.compareSlice(ctx, &r.ends, target, audit, s, omit)
		if err != nil {
			return nil, err
		}
	}
	if s.guessed && c.Missing > 0 { // they may be outside the slice
		wider, err := r.compareSlice(ctx, &r.ends, target, audit, unknownSlice, omit)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		if wider.Missing < c.Missing && (r.isUnique(target, wider.Key) || wider.Missing == 0 && wider.Changed == 0) {
			wider.Doubtful += c.Extra
			c, wider = wider, c
		} else {
			c.strayed = wider.Missing+wider.Changed < c.Missing+c.Changed
		}
		_ = wider.Close()
	}
	if err := r.confirmExtra(ctx, c, audit); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	for column, omitted := range omit {
		if omitted {
			r.noteUnverified(c.Columns[column].Name)
		}
	}
	return c, nil
}

func widen(marks, more []bool) (widened bool) {
	for i := range marks {
		widened, marks[i] = widened || more[i] && !marks[i], marks[i] || more[i]
	}
	return widened
}

// compareSlice compares a slice of a target with the sources that e has for it.
func (r *run) compareSlice(
	ctx context.Context, e *ends, target int, audit *Audit, s slice, omit []bool,
) (c *comparison, err error) {
	info := &r.sites[target].Info
	from := &sourceSide{run: r.monitor.identity().RunID, casts: r.job.Casts, channels: r.job.Channels}
	for _, source := range e.sourcesOf(target) {
		from.routes = append(from.routes, &attempt.Route{Source: source, TargetInfo: *info, Transformers: e.transformers[source]})
	}
	to := &targetSide{name: r.targets[target].Name(), channels: r.job.Channels}
	to.contents, err = r.contents(ctx, target, s.Slice)
	if err != nil {
		return nil, err
	}
	defer to.contents.Close()
	defer e.closeSources()

	c = &comparison{index: target, slice: s}
	plan := &diff.Comparison{
		Source:   from,
		Target:   to,
		Columns:  info.Columns,
		Omit:     omit,
		Scope:    s.scope,
		Hides:    info.HidesAll,
		Channels: r.job.Channels,
		Pause:    audit.Pause,
		Progress: func(rows int) { r.monitor.found.Add(int64(rows)) },
		Alike:    r.alike(target),
		Excused: func() bool {
			c.read = from.seen
			return !r.job.ErrorLimit.PassedAtEnd(c.read.Dirty, c.read.Read)
		},
	}
	plan.Key, err = r.keyFor(target, audit.Key, s.scope, omit)
	if err != nil {
		return nil, err
	}
	if r.isUnique(target, plan.Key) {
		if plan.Scope == diff.Shared {
			plan.Scope = diff.Keys
		}
		switch {
		case info.Serial == "":
		case info.Overwrites:
			plan.Winner, from.channels = diff.Last, 1
		case info.Ignores:
			plan.Winner, from.channels = diff.First, 1
		}
	}
	r.monitor.beginReading()
	err = r.withRetries(ctx, func() (err error) {
		c.Result, err = plan.Run(ctx)
		return err
	})
	return c, err
}

func (r *run) isUnique(target int, key []int) bool {
	return key != nil && slices.Equal(slices.Sorted(slices.Values(key)),
		slices.Sorted(slices.Values(r.sites[target].Info.Unique)))
}

// keyFor chooses the columns by which rows are paired. The source's key will not do for a
// target that may have each of its rows from many nights.
func (r *run) keyFor(target int, named []string, scope diff.Scope, omit []bool) (key []int, _ error) {
	info := &r.sites[target].Info
	names := record.Names(info.Columns)
	for _, name := range named {
		i := slices.Index(names, name)
		if i < 0 {
			i = slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
		}
		if i < 0 {
			return nil, config.Place{Path: "--key"}.Errorf("the job writes no column %s; it writes %s",
				name, strings.Join(names, ", "))
		}
		if !slices.Contains(key, i) {
			key = append(key, i)
		}
	}
	var ofSource []int
	columns, err := r.columnsFor(target)
	for i := range columns {
		if columns[i].Key && scope == diff.Whole {
			ofSource = append(ofSource, i)
		}
	}
	for _, key := range [][]int{key, info.Unique, ofSource} {
		if key != nil && !slices.ContainsFunc(key, func(i int) bool { return omit[i] }) {
			return key, err
		}
	}
	return nil, err
}

// alike returns what a target may rightly hold in place of the values sent, or nil if nothing.
func (r *run) alike(target int) func(column int, sent, held record.Value) bool {
	switch info := &r.sites[target].Info; {
	case info.KeepsOnNull:
		return func(_ int, sent, _ record.Value) bool { return sent.Kind == record.Null }
	case !r.sites[target].Staged():
		return nil
	}
	// Another program may have spelled a number or a time in its own way.
	columns, _ := r.columnsFor(target) // the target was opened with them
	return func(column int, sent, held record.Value) bool {
		read := record.NewConversion(r.sites[target].Info.Columns[column].Type, columns[column].Type.Kind, r.job.Casts)
		pair := record.NewBatch(1)
		for _, text := range []record.Value{sent, held} {
			v, altered, err := read.Apply(text)
			pair.Append(v)
			if altered || err != nil || v.Kind == record.Null {
				return false
			}
		}
		hasher := record.NewHasher(columns[column:column+1], nil)
		_, a := hasher.Hash(pair.Rows(0, 2), 0)
		_, b := hasher.Hash(pair.Rows(0, 2), 1)
		return a == b
	}
}

// spell gives a difference for people and programs.
func (r *run) spell(c *comparison, d *diff.Difference) report.Difference {
	fields := func(row []record.Value, columns []int) (fields report.Fields) {
		if row == nil {
			return nil
		}
		if columns == nil {
			columns = c.AllColumns()
		}
		for _, column := range columns {
			f := report.Field{Name: c.Columns[column].Name}
			if v := row[column]; v.Kind != record.Null {
				text := v.String()
				f.Text = new(r.secrets.Scrub(strings.ToValidUTF8(text, "\ufffd")))
				f.Integer = v.Kind == record.Int && *f.Text == text
			}
			fields = append(fields, f)
		}
		return fields
	}
	row := report.Difference{
		Kind:    string(d.Kind),
		Columns: []string{},
		Source:  fields(d.Source, d.Columns),
		Target:  fields(d.Target, d.Columns),
		Reason:  r.secrets.Scrub(d.Unfit),
	}
	row.Key = fields(d.Source, c.Key)
	if d.Source == nil {
		row.Key = fields(d.Target, c.Key)
	}
	for _, column := range d.Columns {
		row.Columns = append(row.Columns, c.Columns[column].Name)
	}
	if len(r.targets) > 1 {
		row.Table = r.secrets.Scrub(r.targets[c.index].Name())
	}
	return row
}
