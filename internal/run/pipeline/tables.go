package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// TableNames returns those of the sources, without their server or folder.
func (p *Pipeline) TableNames() []string {
	names := make([]string, len(p.Routes))
	for i, route := range p.Routes {
		names[i] = ShortName(route.Source)
	}
	return names
}

// Narrow keeps a choice of tables to some of them, in their order, or brings all back if those are nil.
// It has all of them if it fails.
func (p *Pipeline) Narrow(names []string) error {
	if slices.Equal(names, p.TableNames()) || names == nil && p.allRoutes == nil {
		return nil
	}
	if p.allRoutes != nil {
		p.Routes, p.Targets = p.allRoutes, p.allTargets
	}
	p.allRoutes, p.allTargets, p.Sinks, p.Plans, p.editor = nil, nil, nil, nil, nil
	if names == nil {
		return nil
	}
	places := map[string]int{}
	for i, name := range p.TableNames() {
		places[name] = i
	}
	var routes []*Route
	var targets []connector.Target
	for _, name := range names {
		i, found := places[name]
		if !found {
			return fmt.Errorf("the source no longer has its table %s", name)
		}
		routes = append(routes, p.Routes[i])
		if p.Targets != nil {
			targets = append(targets, p.Targets[i])
		}
	}
	p.allRoutes, p.allTargets = p.Routes, p.Targets
	p.Routes, p.Targets = routes, targets
	return nil
}

// TablesLeftOut returns those that a choice has been narrowed by.
func (p *Pipeline) TablesLeftOut() (names []string) {
	for _, route := range p.allRoutes {
		if !slices.Contains(p.Routes, route) {
			names = append(names, ShortName(route.Source))
		}
	}
	return names
}

// Whole returns a pipeline with the same targets, whose sources have no increment and may have another filter.
// Its sources must be closed, even if it fails.
func (p *Pipeline) Whole(ctx context.Context, filter connector.Filter) (*Pipeline, error) {
	wholeJob := *p.Job
	wholeJob.Reader.Increment = nil
	whole := p.Fork(&wholeJob)
	whole.filter = filter
	err := whole.OpenSources(ctx)
	if err == nil && p.Job.ChoosesTables() {
		err = whole.Narrow(p.TableNames())
	}
	if err != nil {
		return whole, err
	}
	whole.Targets = p.Targets
	return whole, whole.revealColumns(ctx)
}

// Editor returns nil unless the job is a copy into a database.
func (p *Pipeline) Editor() connector.SchemaEditor {
	provider, ok := p.Targets[0].(connector.SchemaProvider)
	if p.editor != nil || !ok || p.Job.Recipe.Copy == nil {
		return p.editor
	}
	p.editor = provider.Schema(p.TablePairs())
	return p.editor
}

// TablePairs returns the tables of a copy.
func (p *Pipeline) TablePairs() []connector.TablePair {
	tables := make([]connector.TablePair, len(p.Routes))
	for i, route := range p.Routes {
		tables[i] = connector.TablePair{Source: route.Source, Target: p.Targets[i], Columns: route.Transformers.Columns}
	}
	return tables
}

// PlanTables works out what a copy must do to its tables, once it has been checked. It changes nothing.
func (p *Pipeline) PlanTables(ctx context.Context) (err error) {
	if p.Job.Recipe.Copy == nil {
		return nil
	}
	p.Plans = make([]connector.TablePlan, len(p.Routes))
	if editor := p.Editor(); editor != nil {
		p.Plans, err = editor.Plan(ctx)
		if err != nil {
			return runenv.Blame("target", err)
		}
	}
	for i, name := range p.TableNames() {
		p.Plans[i].Source = name
		if creator, ok := p.Targets[i].(connector.TableCreator); ok {
			p.Plans[i].Create = creator.Missing()
		}
	}
	return nil
}

// Follow has the sinks that are opened from now on do as a run's plans say. A run of an earlier release has none.
func (p *Pipeline) Follow(plans []connector.TablePlan) {
	p.Plans = plans
	if plans == nil {
		p.Plans = make([]connector.TablePlan, len(p.Routes))
	}
	if editor := p.Editor(); editor != nil {
		editor.Follow(p.Plans)
	}
}

// Plan returns a route's, which is empty in a job file.
func (p *Pipeline) Plan(route int) *connector.TablePlan {
	if route >= len(p.Plans) {
		return new(connector.TablePlan)
	}
	return &p.Plans[route]
}

// Tables returns the indexes of the targets that meet a condition.
func (p *Pipeline) Tables(meets func(table int) bool) (tables []int) {
	for i := range p.Targets {
		if meets(i) {
			tables = append(tables, i)
		}
	}
	return tables
}

// TablesWithStaging returns those whose rows go to a staging table.
func (p *Pipeline) TablesWithStaging() []int {
	return p.Tables(func(i int) bool { return p.Plan(i).Group != 0 })
}

func (p *Pipeline) columnLabel(route int, column string) string {
	if p.Job.ChoosesTables() {
		return ShortName(p.Routes[route].Source) + "." + column
	}
	return column
}

// NoteUnverified names a column of a route that the fingerprint leaves out.
func (p *Pipeline) NoteUnverified(route int, column string) {
	p.Monitor.NoteUnverified(p.columnLabel(route, column))
}

// CheckExclusions fails if a copy leaves out a column that neither end has.
func (p *Pipeline) CheckExclusions(ctx context.Context) error {
	choice := &p.Job.Copy().Columns
	if choice.Exclude == nil || p.Job.Partial {
		return nil
	}
	columnsOf := map[string][]string{}
	for i, table := range p.TableNames() {
		source, err := allColumns(ctx, p.Routes[i].Source)
		if err != nil {
			return runenv.Blame("source", err)
		}
		target, err := allColumns(ctx, p.Targets[i])
		if err != nil {
			return runenv.Blame("target", err)
		}
		columnsOf[table] = slices.Concat(source, target)
	}
	if err := choice.CheckExclusions(columnsOf); err != nil {
		return config.Place{}.Errorf("%w", err)
	}
	return nil
}

func allColumns(ctx context.Context, end interface{ Name() string }) ([]string, error) {
	if lister, ok := end.(connector.ColumnLister); ok {
		return lister.AllColumns(ctx)
	}
	return nil, nil
}

// SpareColumns returns those of an open sink that a copy neither writes nor leaves out on purpose.
func (p *Pipeline) SpareColumns(ctx context.Context, table int) ([]string, error) {
	choice := &p.Job.Copy().Columns
	if p.Job.Recipe.Copy == nil || choice.Keep != nil {
		return nil, nil
	}
	written, source := record.Names(p.Sinks[table].Info.Columns), ShortName(p.Routes[table].Source)
	all, err := allColumns(ctx, p.Targets[table])
	return slices.DeleteFunc(all, func(name string) bool { return slices.Contains(written, name) || choice.Excludes(source, name) }), err
}

// NotCopied returns some omissions as a run's document has them, each once.
func NotCopied(omissions []connector.Omission, secrets *secret.Scrubber) (notCopied []report.Omission) {
	seen := map[connector.Omission]bool{}
	for _, o := range omissions {
		if !seen[o] {
			notCopied = append(notCopied, report.Omission{Kind: o.Kind, Name: secrets.Scrub(o.Name), Reason: secrets.Scrub(o.Reason)})
		}
		seen[o] = true
	}
	return notCopied
}
