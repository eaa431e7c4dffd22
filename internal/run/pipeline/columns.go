package pipeline

import (
	"context"
	"slices"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

func (p *Pipeline) fitTransformers(ctx context.Context) (err error) {
	for _, route := range p.Routes {
		route.Transformers, err = transform.NewPlan(p.Job, route.Source.Columns())
		if err != nil {
			return err
		}
	}
	if len(p.Routes) == 0 {
		return nil
	}
	return p.Routes[0].Transformers.Try(ctx)
}

// ColumnsFor describes the rows that a target gets.
func (p *Pipeline) ColumnsFor(target int) ([]record.Column, error) {
	routes := p.RoutesTo(target)
	columns := slices.Clone(routes[0].Transformers.Columns)
	for i := 0; i < len(columns) && p.firstConversions; i++ {
		columns[i].Generated = false                                          // the first release left such columns out of the fingerprint
		if columns[i].Type.Kind == record.Array && p.Job.Effects().Stages() { // and gave files no lists
			columns[i].Type = record.Type{Kind: record.Text}
		}
	}
	first := routes[0].Source
	for _, route := range routes[1:] {
		other := route.Source
		if width, n := len(first.Columns()), len(other.Columns()); n != width {
			return nil, config.Place{}.Errorf("%s gives %d columns, but %s gives %d", first.Name(), width, other.Name(), n)
		}
		if !p.Job.Reader.ListsColumns && inAnotherOrder(first.Columns(), other.Columns()) {
			return nil, config.Place{}.Errorf(`%s has the columns of %s in another order, and "*" pairs them by position; `+
				"list the columns", other.Name(), first.Name())
		}
		for i := range columns {
			columns[i].Key = false // two tables can have one key
		}
	}
	return columns, nil
}

func inAnotherOrder(a, b []record.Column) bool {
	first, second := record.Names(a), record.Names(b)
	if slices.Equal(first, second) {
		return false
	}
	slices.Sort(first)
	slices.Sort(second)
	return slices.Equal(first, second)
}

// fitTotals also sees to it that each control total has one kind in all tables.
func (p *Pipeline) fitTotals(route *Route, target []record.Column) ([]transform.Total, error) {
	totals, err := transform.FitTotals(p.Job, route.Transformers.Columns, target, p.Secrets)
	p.totalsMu.Lock()
	defer p.totalsMu.Unlock()
	for i := range totals {
		if _, err := accumulator.Register(&p.emptyTotals, accumulator.User, totals[i].Name, totals[i].Empty()); err != nil {
			return nil, p.Job.Totals[i].Column.Place.Errorf("the column's type differs between tables: %w", err)
		}
	}
	return totals, err
}
