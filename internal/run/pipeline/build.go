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

// OpenSinks settles each target's columns, for the run with an id.
func (p *Pipeline) OpenSinks(ctx context.Context, run string) error {
	p.Sinks = make([]verify.Sink, len(p.Targets))
	for i, target := range p.Targets {
		columns, err := p.ColumnsFor(i)
		if err != nil {
			return err
		}
		sink := verify.Sink{Target: target, Channels: p.Job.Channels, Spool: p.SpoolOf(run), Progress: &p.Monitor.Found}
		if err := p.Retry.Do(ctx, func() (err error) {
			sink.Info, err = target.Open(ctx, run, columns)
			return err
		}); err != nil {
			return err
		}
		sink.Unverified = make([]bool, len(sink.Info.Columns))
		for _, route := range p.RoutesTo(i) {
			for column, from := range route.Transformers.Columns {
				sink.Unverified[column] = sink.Unverified[column] || !p.predictable(&from.Type, &sink.Info.Columns[column].Type)
			}
		}
		p.Sinks[i] = sink
	}
	return nil
}

// Build completes the routes, once the sinks are open. Each delivery has its target's baseline.
func (p *Pipeline) Build(deliveries []verify.Delivery) (err error) {
	for i, route := range p.Routes {
		target := p.TargetOf(i)
		sink := &p.Sinks[target]
		route.Target, route.TargetInfo, route.Unverified = sink.Target, sink.Info, sink.Unverified
		if deliveries[target].Baseline.Spooled {
			route.Spool = &sink.Spool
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
	p.Monitor.Edit(func(d *report.Document) { d.Staged = p.Sinks[0].Staged() })
}

// remarkOnColumns notes the columns that cannot be verified, and says where a time zone decides a value.
func (p *Pipeline) remarkOnColumns(route *Route) {
	for i, from := range route.Transformers.Columns {
		to := &route.Columns[i]
		if route.Unverified[i] {
			p.Monitor.NoteUnverified(to.Name)
		}
		if zone := record.CrossingZone(&from.Type, &to.Type, p.Job.Casts); zone != nil && zone.String() != time.UTC.String() {
			p.Log.Info(fmt.Sprintf("the column %s has a time zone in only one of the source and the target, "+
				"so its times are converted in the zone %s", to.Name, zone))
		}
	}
}
