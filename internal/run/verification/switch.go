package verification

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// switchGroups moves the rows of each group of staging tables into their tables, and keeps them there only if all are right.
func (r *review) switchGroups(ctx context.Context) error {
	groups := map[int][]int{}
	for i := range r.pipe.Sinks {
		if group := r.pipe.Plan(i).Group; group != 0 {
			groups[group] = append(groups[group], i)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		tables := groups[group]
		if failed := slices.IndexFunc(tables, func(i int) bool { return r.pipe.Routes[i].Failure != nil }); failed >= 0 {
			r.failAll(tables, fmt.Errorf("it must be switched together with %s, which was not copied", r.tables[tables[failed]].Source))
			continue
		}
		err := r.Retry.Do(ctx, func() error { return r.switchGroup(ctx, group, tables) })
		if err != nil && !isRefusal(ctx, err) {
			return runenv.Blame("target", err)
		}
		if err != nil {
			r.failAll(tables, fmt.Errorf("the new rows could not be put in place, so the old ones are as they were: %w", err))
		}
		if err != nil && r.Job.Effects().Replaces { // so that the same command reads the source anew
			_ = r.pipe.Editor().Discard(ctx, tables) // or it meets the same failure
		}
	}
	return nil
}

func (r *review) failAll(tables []int, why error) {
	for _, i := range tables {
		r.pipe.Routes[i].Failure = cmp.Or(r.pipe.Routes[i].Failure, why)
	}
}

func (r *review) switchGroup(ctx context.Context, group int, tables []int) error {
	marker := r.journal.SwitchMarker(group)
	progress, err := marker.Load(ctx)
	if err != nil {
		return err
	}
	switched := progress.Done > 0
	for i := 0; i < len(tables) && !switched; i++ {
		if t := &r.tables[tables[i]]; t.NumErrors > 0 && t.NumWrites == 0 && r.Job.Effects().Replaces {
			return fmt.Errorf("every row of %s was dirty", t.Source)
		}
		if err := CheckStaged(ctx, r.pipe, tables[i], r.state.Targets[tables[i]].Written); err != nil {
			return err
		}
	}
	wrong := -1
	err = r.pipe.Editor().Switch(ctx, tables, marker, func(within []connector.Target) (bool, error) {
		for place, i := range tables {
			sink := r.pipe.Sinks[i]
			sink.Target, sink.Channels = within[place], 1
			if err := r.judge(ctx, i, sink); err != nil {
				return false, err
			}
		}
		wrong = slices.IndexFunc(tables, func(i int) bool { return !r.tables[i].Verdict.Good() })
		return wrong < 0, nil
	})
	if err == nil && wrong >= 0 && !switched {
		r.noteUndone(tables, r.tables[tables[wrong]])
	}
	crash.At("switched")
	return err
}

// noteUndone gives each table of a group that was rolled back the verdict of the one at fault.
func (r *review) noteUndone(tables []int, wrong report.Table) {
	for _, i := range tables {
		t := &r.tables[i]
		if t.Verdict.Good() {
			t.Verdict, t.Reason = wrong.Verdict, "it must be switched together with "+wrong.Source+", whose new rows are not right"
		}
		t.Reason += " (the table keeps its old rows)"
		r.state.Targets[i].AsSent = false
	}
}

// CheckStaged fails with an obstacle unless a staging table has as many rows as were written to it.
func CheckStaged(ctx context.Context, pipe *pipeline.Pipeline, table int, written int64) error {
	rows, err := pipe.Editor().StagedRows(ctx, table)
	name := pipeline.ShortName(pipe.Targets[table])
	switch {
	case errors.Is(err, connector.ErrNoTable):
		return journal.Obstacle(fmt.Errorf("the staging table of %s is gone", name))
	case err == nil && rows != written && !pipe.Sinks[table].Info.Overwrites:
		return journal.Obstacle(fmt.Errorf("the staging table of %s has %d rows, not the %d that were written to it", name, rows, written))
	}
	return err
}
