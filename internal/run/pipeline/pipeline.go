// Package pipeline opens a job's sources and targets, and builds the route of each source's rows.
package pipeline

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify"
)

// A Pipeline is the routes of one run. There is one target, or one for each route.
type Pipeline struct {
	*runenv.Env
	// Key names the job's records in its targets.
	Key    string
	stdout io.Writer

	// Routes has one for each source, once those are open.
	Routes  []*Route
	Targets []connector.Target
	// Sinks has each target with its columns, once those have been settled for a run.
	Sinks []verify.Sink

	// Plans has one for each table of a copy, once that has been checked.
	Plans []connector.TablePlan
	// editor is nil until it is needed.
	editor connector.SchemaEditor
	// allRoutes and allTargets are set while a run has only some of them.
	allRoutes  []*Route
	allTargets []connector.Target
	// Far is set once a copy has been readied for a server that is far away.
	Far bool
	// sourcesAtOnce and targetsAtOnce are how many tables of each end are prepared at a time.
	sourcesAtOnce, targetsAtOnce int
	// reserved is set once both ends are known to allow all the connections that the run may need.
	reserved bool
	// filter says what the sources make of the reader's where.
	filter connector.Filter
	// emptyTotals has each control total that has been fitted to a column.
	emptyTotals accumulator.Registry
	totalsMu    sync.Mutex
	// firstConversions is set while the run is one that the first release began.
	firstConversions bool
}

// A Route is the way of one source's rows. It has its Source and Transformers from the start, and
// the rest once it has been built.
type Route struct {
	attempt.Route
	// Failure is why its rows could not be copied, if the other routes went on without it.
	Failure error
	// Mirrored is set once its target has been mirrored, and has the verdict.
	Mirrored *Mirrored
}

// Mirrored is the outcome of mirroring one table.
type Mirrored struct {
	report.Table
	Found counters.Sum
}

// Name returns that of its source.
func (r *Route) Name() string { return r.Source.Name() }

// New returns a pipeline that has opened nothing. stdout is where a stream writer prints.
func New(env *runenv.Env, stdout io.Writer) *Pipeline {
	return &Pipeline{Env: env, Key: env.Keys.Records, stdout: stdout}
}

// Fork returns one for another look at a job's ends, which logs and prints nothing. It must be closed.
func (p *Pipeline) Fork(j *job.Job) *Pipeline {
	env := *p.Env
	env.Job, env.Log = j, logs.Discard
	return &Pipeline{Env: &env, stdout: io.Discard}
}

// TargetOf returns the index of a route's target.
func (p *Pipeline) TargetOf(route int) int { return min(route, len(p.Targets)-1) }

// RoutesTo returns the routes that feed a target.
func (p *Pipeline) RoutesTo(target int) []*Route { return Feeding(p, p.Routes, target) }

// Feeding returns those of a list, with one item for each route, that belong to a target.
func Feeding[T any](p *Pipeline, items []T, target int) []T {
	if len(p.Targets) == 1 {
		return items
	}
	return items[target : target+1]
}

// DeliveriesOf returns what a past run wrote, or nil unless the ledger has that for each target.
func (p *Pipeline) DeliveriesOf(past *ledger.Past) (deliveries []verify.Delivery) {
	if json.Unmarshal(past.Delivered, &deliveries) != nil {
		return nil
	}
	return p.Match(deliveries)
}

// Match returns a run's deliveries in the order of the targets, or nil if they do not fit. Of a choice of tables,
// one that the run did not have gets an empty one.
func (p *Pipeline) Match(deliveries []verify.Delivery) []verify.Delivery {
	if !p.Job.ChoosesTables() || p.Routes == nil || deliveries == nil {
		if len(deliveries) != len(p.Targets) {
			return nil
		}
		return deliveries
	}
	byName := map[string]verify.Delivery{}
	for _, d := range deliveries {
		byName[d.Table] = d
	}
	matched := make([]verify.Delivery, len(p.Routes))
	for i, name := range p.TableNames() {
		matched[i] = byName[name]
	}
	return matched
}

// CloseSources lets go of their connections and snapshots. They can still be read afterwards.
func (p *Pipeline) CloseSources() {
	for _, route := range p.Routes {
		if err := route.Source.Close(); err != nil {
			p.Log.Debug(fmt.Sprintf("closing %s: %v", route.Source.Name(), err))
		}
	}
}

// Close may be called more than once.
func (p *Pipeline) Close() {
	p.CloseSources()
	p.closeTargets()
}

func (p *Pipeline) closeTargets() {
	for _, target := range slices.Concat(p.Targets, p.allTargets) {
		if err := target.Close(); err != nil {
			p.Log.Debug(fmt.Sprintf("closing %s: %v", target.Name(), err))
		}
	}
}
