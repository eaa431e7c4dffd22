package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify"
)

// prepare runs preSql, plans the splits, and notes what the targets hold. Planning follows
// preSql, which may be what fills the sources.
func (r *Run) prepare(ctx context.Context) error {
	for i := 0; i < len(r.pipe.Targets) && !r.state.PreSQLDone; i++ {
		if err := r.runPreSQL(ctx, i); err != nil {
			r.state.Failure.PreSQL = ctx.Err() == nil && !errors.Is(err, connector.ErrTransient)
			return runenv.Blame("target", err)
		}
	}
	crash.At("preSql.after")
	if err := r.pipe.OpenSinks(ctx, r.state.Run); err != nil {
		return runenv.Blame("target", err)
	}
	if err := r.Retry.Do(ctx, func() error { return r.plan(ctx) }); err != nil {
		return runenv.Blame("source", err)
	}
	r.state.Shape, r.state.Targets = r.pipe.Shape(), make([]verify.Delivery, len(r.pipe.Sinks))
	r.state.Settings = r.pipe.ValueSettings()
	for i := range r.pipe.Sinks {
		if err := r.Retry.Do(ctx, func() (err error) {
			r.state.Targets[i].Baseline, err = r.pipe.Sinks[i].Survey(ctx, r.state.Expected)
			return err
		}); err != nil {
			return runenv.Blame("target", err)
		}
	}
	return r.build()
}

func (r *Run) runPreSQL(ctx context.Context, target int) error {
	columns, err := r.pipe.ColumnsFor(target)
	if err != nil {
		return err
	}
	marker, _ := r.journal.Markers(target)
	return r.claim.RunHook(ctx, target, marker, func() error { return r.pipe.Targets[target].Prepare(ctx, columns, marker) })
}

func (r *Run) plan(ctx context.Context) (err error) {
	r.state.Splits, r.state.Expected = nil, 0
	if r.state.Repeat != nil {
		r.state.Windows, err = r.positions.Repeat(ctx, r.state.Repeat)
	} else {
		r.state.Windows, err = r.positions.Freeze(ctx)
	}
	if err != nil {
		return err
	}
	channels := r.Job.Channels
	if slices.ContainsFunc(r.pipe.Sinks, func(sink verify.Sink) bool { return sink.Info.Serial != "" }) {
		channels = 1
	}
	for i, route := range r.pipe.Routes {
		target := r.pipe.TargetOf(i)
		// Many tables keep the channels busy without being split.
		findKey := !r.pipe.Sinks[target].Info.FilePerSplit && len(r.pipe.Routes) < channels
		splits, err := route.Source.Plan(ctx, connector.PlanOptions{Channels: channels, FindKey: findKey})
		if err != nil {
			return err
		}
		for _, split := range splits {
			r.state.Splits = append(r.state.Splits, journal.Split{Split: split, Source: i, Target: target})
		}
		if estimator, ok := route.Source.(connector.Estimator); ok && len(splits) > 0 {
			r.state.Expected += estimator.EstimateRows(ctx)
		}
	}
	return nil
}

// build readies the routes and the coordinator for the plan.
func (r *Run) build() error {
	if err := r.pipe.Build(r.state.Targets); err != nil {
		return err
	}
	r.pipe.Show()
	r.chooseChannels()
	r.Log.Debug(fmt.Sprintf("planned %s for %s, and about %s",
		humanize.Plural(len(r.state.Splits), "split"), humanize.Plural(r.channels, "channel"), humanize.Rows(r.state.Expected)))
	r.Monitor.Begin(len(r.state.Splits), r.channels, r.Job.ErrorLimit, r.state.Expected)
	r.positions.Show(r.state)
	return nil
}

func (r *Run) chooseChannels() {
	r.channels = r.Job.Channels
	for i, sink := range r.pipe.Sinks {
		why := sink.Info.Serial
		if sink.Info.OneWriter && len(r.state.Splits) > 1 &&
			slices.ContainsFunc(r.state.Splits, func(s journal.Split) bool {
				return s.Target == i && s.Order == connector.Unordered
			}) {
			why = "it allows one writer at a time, and each split must be one transaction"
		}
		if sink.Info.OneWriter && r.Distributed {
			why = "it allows one writer at a time"
		}
		if r.journal.Apart() && r.Distributed {
			why = "workers cannot take turns to commit without _waybill_receipts"
		}
		if why != "" && r.channels > 1 {
			r.channels = 1
			r.Log.Info(fmt.Sprintf("using one channel for %s, as %s", sink.Target.Name(), why))
		}
	}
}
