package engine

import (
	"context"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/progress"
)

// Job returns the one that it runs.
func (s *Runner) Job() *job.Job { return s.job }

// Options returns those that it was made with.
func (s *Runner) Options() Options { return s.options }

// Pipeline returns one for its job that has opened nothing, and belongs to no run. It must be closed.
func (s *Runner) Pipeline() *pipeline.Pipeline { return s.newRun(s.job, s.options, nil).pipe }

// An OpenRun is a run whose work and counts are its caller's. It is stored, shown and reported like any other.
type OpenRun struct {
	*progress.Monitor
	run                   *run
	stopWatching, release func()
}

// Begin makes a run live until it is ended. describe may give it the id and the history of one that is resumed.
func (s *Runner) Begin(
	ctx context.Context, l *ledger.Ledger, totals accumulator.Snapshot, describe func(*report.Document),
) (*OpenRun, error) {
	r := s.newRun(s.job, s.options, l)
	r.Monitor.Edit(describe)
	r.Monitor.Replace(totals)
	detached := context.WithoutCancel(ctx)
	release := l.Hold(detached, r.Monitor.Identity().RunID)
	if err := r.Retry.Do(ctx, func() error { return r.Monitor.SaveLive(detached) }); err != nil {
		release()
		return nil, err
	}
	s.shown.Store(r.Monitor)
	stopWatching := r.Monitor.Watch(detached, nil)
	return &OpenRun{Monitor: r.Monitor, run: r, stopWatching: stopWatching, release: release}, nil
}

// End records and reports the run. judge completes its document, which has a verdict only if there is a failure. It returns what [Runner.Execute] does.
func (o *OpenRun) End(ctx context.Context, failure error, judge func(*report.Document)) (*Result, error) {
	defer o.release()
	o.stopWatching()
	state, failure := stateOf(ctx, failure)
	o.run.conclude(o.Totals(), func(d *report.Document) {
		d.State = state
		if failure != nil {
			d.Verdict, d.Error = report.Failure, o.run.Secrets.Scrub(failure.Error())
		}
		judge(d)
	})
	return o.run.record(context.WithoutCancel(ctx), failure, carryOver{})
}
