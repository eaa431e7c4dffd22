package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/verify"
)

// OpenSinks settles each target's columns, for the run with an id.
func (p *Pipeline) OpenSinks(ctx context.Context, run string) error {
	if err := p.OpenPresentSinks(ctx, run); err != nil {
		return err
	}
	for i := range p.Sinks {
		if err := p.Sinks[i].Absent; err != nil {
			return err
		}
	}
	return nil
}

// OpenPresentSinks is OpenSinks, but only marks those of a copy's targets whose table or column is missing.
func (p *Pipeline) OpenPresentSinks(ctx context.Context, run string) error {
	p.Sinks = make([]verify.Sink, len(p.Targets))
	return p.EachTarget(func(i int) error {
		target := p.Targets[i]
		columns, err := p.ColumnsFor(i)
		if err != nil {
			return err
		}
		sink := verify.Sink{
			Target:    target,
			Channels:  p.Job.Channels,
			Spool:     p.SpoolOf(run),
			Progress:  &p.Monitor.Found,
			Exclusive: p.Job.Effects().Replaces,
		}
		err = p.Retry.Do(ctx, func() (err error) {
			sink.Info, err = target.Open(ctx, run, columns)
			return err
		})
		switch missing := errors.Is(err, connector.ErrNoTable) || errors.Is(err, connector.ErrNoColumn); {
		case missing && p.Job.Recipe.Copy != nil:
			sink.Absent = err
		case err != nil:
			return err
		default:
			sink.Unverified = p.unverified(i, sink.Info.Columns)
		}
		p.Sinks[i] = sink
		return nil
	})
}

func (p *Pipeline) unverified(target int, columns []record.Column) []bool {
	unverified := make([]bool, len(columns))
	for _, route := range p.RoutesTo(target) {
		for column, from := range route.Transformers.Columns {
			unverified[column] = unverified[column] || !p.predictable(&from.Type, &columns[column].Type)
		}
	}
	return unverified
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
	for i, route := range p.Routes {
		p.remarkOnColumns(i, route)
	}
	p.NameColumns()
	p.Monitor.Include(p.emptyTotals.Snapshot(accumulator.Tag{}))
	p.Monitor.Edit(func(d *report.Document) { d.Staged = p.Sinks[0].Staged() })
}

// remarkOnColumns notes the columns that cannot be verified, and says where a time zone decides a value.
func (p *Pipeline) remarkOnColumns(index int, route *Route) {
	for i, from := range route.Transformers.Columns {
		to := &route.Columns[i]
		if route.Unverified[i] {
			p.NoteUnverified(index, to.Name)
		}
		if zone := record.CrossingZone(&from.Type, &to.Type, p.Job.Casts); zone != nil && !strings.HasSuffix(zone.String(), "UTC") {
			p.Log.Info(fmt.Sprintf("the column %s has a time zone in only one of the source and the target, "+
				"so its times are converted in the zone %s", p.columnLabel(index, to.Name), zone))
		}
	}
}
