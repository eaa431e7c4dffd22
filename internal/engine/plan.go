package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/record"
	"github.com/waybill-sync/waybill/internal/task"
)

// prepare runs preSql, and settles each target's columns.
func (r *run) prepare(ctx context.Context) error {
	r.channels = r.job.Channels
	for i, target := range r.targets {
		columns, err := r.columnsFor(i)
		if err != nil {
			return err
		}
		d := delivery{target: target}
		if d.layout, err = target.Prepare(ctx, r.document.RunID, columns); err != nil {
			return err
		}
		d.unverified = make([]bool, len(d.layout.Columns))
		for _, source := range r.sourcesOf(i) {
			r.compareColumns(&d, source.Columns())
		}
		if d.layout.Serial != "" && r.channels > 1 {
			r.channels = 1
			r.Log.Info(fmt.Sprintf("using one channel for %s, as %s", target.Name(), d.layout.Serial))
		}
		r.deliveries = append(r.deliveries, d)
	}
	return nil
}

// compareColumns notes the columns that cannot be verified, and says where a
// time zone decides a value.
func (r *run) compareColumns(d *delivery, source []record.Column) {
	for i := range source {
		from, to := &source[i].Type, &d.layout.Columns[i]
		if !record.Predictable(from, &to.Type) {
			d.unverified[i] = true
			r.noteUnverified(to.Name)
		}
		if zone := record.CrossingZone(from, &to.Type, r.job.Casts); zone != nil && zone.String() != time.UTC.String() {
			r.Log.Info(fmt.Sprintf("the column %s has a time zone at one end only, so its clock times are those of %s", to.Name, zone))
		}
	}
}

func (r *run) noteUnverified(column string) {
	if !slices.Contains(r.document.UnverifiedColumns, column) {
		r.document.UnverifiedColumns = append(r.document.UnverifiedColumns, column)
	}
}

// plan splits the sources. It follows preSql, which may be what fills them.
func (r *run) plan(ctx context.Context) error {
	var expected int64
	for i, d := range r.deliveries {
		for _, source := range r.sourcesOf(i) {
			// Many tables keep the channels busy without being split.
			options := connector.PlanOptions{Channels: r.channels, FindKey: !d.layout.FilePerSplit && len(r.sources) < r.channels}
			splits, err := source.Plan(ctx, options)
			if err != nil {
				return err
			}
			leg := &task.Leg{Source: source, Target: d.target, Columns: d.layout.Columns, Unverified: d.unverified}
			for _, split := range splits {
				r.splits = append(r.splits, plannedSplit{split, leg})
			}
			if estimator, ok := source.(connector.Estimator); ok {
				expected += estimator.EstimateRows(ctx)
			}
		}
	}
	r.Log.Debug(fmt.Sprintf("planned %d splits for %d channels, and about %d rows", len(r.splits), r.channels, expected))
	r.monitor.begin(r.document.RunID, len(r.splits), r.job.ErrorLimit, expected)
	return nil
}
