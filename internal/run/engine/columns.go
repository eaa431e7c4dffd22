package engine

import (
	"context"
	"slices"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

func (e *ends) fitTransformers(ctx context.Context) (err error) {
	e.transformers = map[connector.Source]*transform.Plan{}
	for _, source := range e.sources {
		e.transformers[source], err = transform.NewPlan(e.job, source.Columns())
		if err != nil {
			return err
		}
	}
	if len(e.sources) == 0 {
		return nil
	}
	return e.transformers[e.sources[0]].Try(ctx)
}

// columnsFor describes the rows that a target gets.
func (e *ends) columnsFor(target int) ([]record.Column, error) {
	sources := e.sourcesOf(target)
	columns := slices.Clone(e.transformers[sources[0]].Columns)
	for _, other := range sources[1:] {
		if first, n := len(sources[0].Columns()), len(other.Columns()); n != first {
			return nil, config.Place{}.Errorf("%s gives %d columns, but %s gives %d", sources[0].Name(), first, other.Name(), n)
		}
		if !e.job.Reader.ListsColumns && inAnotherOrder(sources[0].Columns(), other.Columns()) {
			return nil, config.Place{}.Errorf(`%s has the columns of %s in another order, and "*" pairs them by position; list the columns`, other.Name(), sources[0].Name())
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

func (e *ends) checkTarget(ctx context.Context, index int) error {
	given, err := e.columnsFor(index)
	if err != nil {
		return err
	}
	taken, err := e.targets[index].Check(ctx, given)
	if err != nil {
		return blame("target", err)
	}
	for _, source := range e.sourcesOf(index) {
		if taken == nil { // until preSql has run
			break
		}
		if _, err := e.fitTotals(source, taken); err != nil {
			return err
		}
	}
	return nil
}

// fitTotals also sees to it that each control total has one kind in all tables.
func (e *ends) fitTotals(source connector.Source, target []record.Column) ([]transform.Total, error) {
	totals, err := transform.FitTotals(e.job, e.transformers[source].Columns, target, e.secrets)
	for i := range totals {
		if _, err := accumulator.Register(&e.emptyTotals, accumulator.User, totals[i].Name, totals[i].Empty()); err != nil {
			return nil, e.job.Totals[i].Column.Place.Errorf("the column's type differs between tables: %w", err)
		}
	}
	return totals, err
}
