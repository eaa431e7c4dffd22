package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/verify"
)

// OpenSites settles each target's columns, for the run with an id.
func (p *Pipeline) OpenSites(ctx context.Context, run string) error {
	p.Sites = make([]verify.Site, len(p.Targets))
	for i, target := range p.Targets {
		columns, err := p.ColumnsFor(i)
		if err != nil {
			return err
		}
		site := verify.Site{Target: target, Channels: p.Job.Channels, Spool: p.SpoolOf(run), Progress: &p.Monitor.Found}
		if err := p.Retry.Do(ctx, func() (err error) {
			site.Info, err = target.Open(ctx, run, columns)
			return err
		}); err != nil {
			return err
		}
		site.Unverified = make([]bool, len(site.Info.Columns))
		for _, route := range p.RoutesTo(i) {
			for column, from := range route.Transformers.Columns {
				site.Unverified[column] = site.Unverified[column] || !p.predictable(&from.Type, &site.Info.Columns[column].Type)
			}
		}
		p.Sites[i] = site
	}
	return nil
}

// Build completes the routes, once the sites are open. Each delivery has its target's baseline.
func (p *Pipeline) Build(deliveries []verify.Delivery) (err error) {
	for i, route := range p.Routes {
		target := p.TargetOf(i)
		site := &p.Sites[target]
		route.Target, route.TargetInfo, route.Unverified = site.Target, site.Info, site.Unverified
		if deliveries[target].Baseline.Spooled {
			route.Spool = &site.Spool
		}
		route.Totals, err = p.fitTotals(route, route.Columns)
		if err != nil {
			return err
		}
	}
	return nil
}

// Show puts the columns and the control totals of the built routes in the run's document.
func (p *Pipeline) Show() {
	for _, route := range p.Routes {
		p.remarkOnColumns(route)
	}
	p.NameColumns()
	p.Monitor.Include(p.emptyTotals.Snapshot(accumulator.Tag{}))
	p.Monitor.Edit(func(d *report.Document) { d.Staged = p.Sites[0].Staged() })
}

// remarkOnColumns notes the columns that cannot be verified, and says where a time zone decides a value.
func (p *Pipeline) remarkOnColumns(route *Route) {
	for i, from := range route.Transformers.Columns {
		to := &route.Columns[i]
		if route.Unverified[i] {
			p.Monitor.NoteUnverified(to.Name)
		}
		if zone := record.CrossingZone(&from.Type, &to.Type, p.Job.Casts); zone != nil && zone.String() != time.UTC.String() {
			p.Log.Info(fmt.Sprintf("the column %s has a time zone at one end only, so its clock times are those of %s",
				to.Name, zone))
		}
	}
}
