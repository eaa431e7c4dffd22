package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/verify"
	"github.com/waybill-sync/waybill/internal/verify/spool"
)

// prepare runs preSql, plans the splits, and notes what the targets hold. Planning follows
// preSql, which may be what fills the sources.
func (r *run) prepare(ctx context.Context) error {
	for i := 0; i < len(r.targets) && !r.state.PreSQLDone; i++ {
		if err := r.runPreSQL(ctx, i); err != nil {
			r.state.Failure.PreSQL = ctx.Err() == nil && !errors.Is(err, connector.ErrTransient)
			return blame("target", err)
		}
	}
	crash.At("preSql.after")
	if err := r.openSites(ctx, r.state.Run); err != nil {
		return blame("target", err)
	}
	if err := r.withRetries(ctx, func() error { return r.plan(ctx) }); err != nil {
		return blame("source", err)
	}
	r.state.Shape, r.state.Targets = r.shape(), make([]verify.Delivery, len(r.sites))
	r.state.Settings = r.valueSettings()
	for i := range r.sites {
		if err := r.withRetries(ctx, func() (err error) {
			r.state.Targets[i].Baseline, err = r.sites[i].Survey(ctx, r.state.Expected)
			return err
		}); err != nil {
			return blame("target", err)
		}
	}
	return r.layOut()
}

func (r *run) runPreSQL(ctx context.Context, target int) error {
	columns, err := r.columnsFor(target)
	if err != nil {
		return err
	}
	marker, _ := r.journal.Markers(target)
	return r.persistHook(ctx, target, marker, func() error { return r.targets[target].Prepare(ctx, columns, marker) })
}

// persistHook repeats a statement of preSql that a failure left in doubt, as no row has been copied yet.
func (r *run) persistHook(ctx context.Context, target int, marker connector.HookMarker, run func() error) error {
	tried := false
	return r.withRetries(ctx, func() error {
		if tried {
			if _, err := r.journal.RecoverHook(ctx, target, marker); err != nil {
				return err
			}
		}
		tried = true
		return run()
	})
}

func (r *run) spoolOf(run string) spool.Spool {
	s := spool.Of(r.ledger.Spools(), run)
	if r.distributed {
		s.Shared = sharedSpool{r.ledger, r.monitor.identity}
	}
	return s
}

// openSites settles each target's columns, for the run with an id.
func (r *run) openSites(ctx context.Context, run string) error {
	r.sites = make([]verify.Site, len(r.targets))
	for i, target := range r.targets {
		columns, err := r.columnsFor(i)
		if err != nil {
			return err
		}
		site := verify.Site{Target: target, Channels: r.job.Channels, Spool: r.spoolOf(run), Progress: &r.monitor.found}
		if err := r.withRetries(ctx, func() (err error) {
			site.Info, err = target.Open(ctx, run, columns)
			return err
		}); err != nil {
			return err
		}
		site.Unverified = make([]bool, len(site.Info.Columns))
		for _, source := range r.sourcesOf(i) {
			for column, from := range r.transformers[source].Columns {
				site.Unverified[column] = site.Unverified[column] || !r.predictable(&from.Type, &site.Info.Columns[column].Type)
			}
		}
		r.sites[i] = site
	}
	return nil
}

func (r *run) plan(ctx context.Context) (err error) {
	r.state.Splits, r.state.Expected = nil, 0
	if r.state.Repeat != nil {
		r.state.Windows, err = r.repeatWindows(ctx, r.state.Repeat)
	} else {
		r.state.Windows, err = r.freezeWindows(ctx)
	}
	if err != nil {
		return err
	}
	channels := r.job.Channels
	if slices.ContainsFunc(r.sites, func(site verify.Site) bool { return site.Info.Serial != "" }) {
		channels = 1
	}
	for i, source := range r.sources {
		target := r.targetOf(i)
		// Many tables keep the channels busy without being split.
		splits, err := source.Plan(ctx,
			connector.PlanOptions{Channels: channels, FindKey: !r.sites[target].Info.FilePerSplit && len(r.sources) < channels})
		if err != nil {
			return err
		}
		for _, split := range splits {
			r.state.Splits = append(r.state.Splits, journal.Split{Split: split, Source: i, Target: target})
		}
		if estimator, ok := source.(connector.Estimator); ok && len(splits) > 0 {
			r.state.Expected += estimator.EstimateRows(ctx)
		}
	}
	return nil
}

// layOut readies the routes and the coordinator for the owner's plan.
func (r *run) layOut() error {
	if err := r.layLegs(); err != nil {
		return err
	}
	for _, route := range r.routes {
		r.remarkOnColumns(route)
	}
	r.nameColumns()
	r.chooseChannels()
	r.log.Debug(fmt.Sprintf("planned %d splits for %d channels, and about %d rows",
		len(r.state.Splits), r.channels, r.state.Expected))
	r.monitor.include(r.emptyTotals.Snapshot(accumulator.Tag{}))
	r.monitor.edit(func(d *report.Document) { d.Staged = r.sites[0].Staged() })
	r.monitor.begin(len(r.state.Splits), r.channels, r.job.ErrorLimit, r.state.Expected)
	r.showWindows()
	return nil
}

func (r *run) layLegs() (err error) {
	r.routes = make([]*attempt.Route, len(r.sources))
	for i, source := range r.sources {
		site := &r.sites[r.targetOf(i)]
		route := &attempt.Route{
			Source:       source,
			Target:       site.Target,
			TargetInfo:   site.Info,
			Unverified:   site.Unverified,
			Transformers: r.transformers[source],
		}
		route.Totals, err = r.fitTotals(source, route.Columns)
		if err != nil {
			return err
		}
		if r.state.Targets[r.targetOf(i)].Baseline.Spooled {
			route.Spool = &site.Spool
		}
		r.routes[i] = route
	}
	return nil
}

func (r *run) nameColumns() {
	var names []string
	if r.sites != nil {
		names = record.Names(r.sites[0].Info.Columns)
	}
	for i := 0; r.sites == nil && len(r.state.Targets) > 0 && i < len(r.state.Targets[0].Columns); i++ {
		names = append(names, r.state.Targets[0].Columns[i].Name)
	}
	r.monitor.edit(func(d *report.Document) { d.Columns = names })
}

func (r *run) chooseChannels() {
	r.channels = r.job.Channels
	for i, site := range r.sites {
		why := site.Info.Serial
		if site.Info.OneWriter && len(r.state.Splits) > 1 &&
			slices.ContainsFunc(r.state.Splits, func(s journal.Split) bool {
				return s.Target == i && s.Order == connector.Unordered
			}) {
			why = "it takes one writer, and a split must commit whole"
		}
		if site.Info.OneWriter && r.distributed {
			why = "it takes one writer"
		}
		if r.journal.Apart() && r.distributed {
			why = "workers cannot take turns to commit without _waybill_receipts"
		}
		if why != "" && r.channels > 1 {
			r.channels = 1
			r.log.Info(fmt.Sprintf("using one channel for %s, as %s", site.Target.Name(), why))
		}
	}
}

// remarkOnColumns notes the columns that cannot be verified, and says where a time zone decides a value.
func (r *run) remarkOnColumns(route *attempt.Route) {
	for i, from := range route.Transformers.Columns {
		to := &route.Columns[i]
		if route.Unverified[i] {
			r.noteUnverified(to.Name)
		}
		if zone := record.CrossingZone(&from.Type, &to.Type, r.job.Casts); zone != nil && zone.String() != time.UTC.String() {
			r.log.Info(fmt.Sprintf("the column %s has a time zone at one end only, so its clock times are those of %s",
				to.Name, zone))
		}
	}
}

func (r *run) noteUnverified(column string) {
	r.monitor.edit(func(d *report.Document) {
		if !slices.Contains(d.UnverifiedColumns, column) {
			d.UnverifiedColumns = append(d.UnverifiedColumns, column)
		}
	})
}
