package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/audit"
)

// Audit compares the job's source and target as they are now. It returns what [Runner.Execute] does.
func (s *Runner) Audit(ctx context.Context, l *ledger.Ledger, options *audit.Options) (*Result, error) {
	return s.look(ctx, l, options.Kind, func(ctx context.Context, a *audit.Auditor) error { return a.Compare(ctx, *options) })
}

// Recheck compares the job's target with one of its finished runs. It returns what [Runner.Execute] does.
func (s *Runner) Recheck(ctx context.Context, l *ledger.Ledger, past *ledger.Past) (*Result, error) {
	return s.look(ctx, l, report.Verify, func(ctx context.Context, a *audit.Auditor) error { return a.Recheck(ctx, past) })
}

// look makes a run of work that copies no job. work gives the document its verdict.
func (s *Runner) look(
	ctx context.Context, l *ledger.Ledger, kind report.Kind, work func(context.Context, *audit.Auditor) error,
) (*Result, error) {
	ctx, cancel := panics.WithCancel(s.withParameters(ctx))
	defer cancel(nil)
	r := s.newRun(s.job, s.options, l)
	defer r.pipe.Close()
	if err := r.checkAfter(ctx, kind); err != nil {
		return nil, err
	}
	r.Monitor.Edit(func(d *report.Document) { d.Kind = cmp.Or(kind, report.Verify) })
	r.Monitor.Unlisted.Store(true)
	defer l.Hold(ctx, r.Monitor.Identity().RunID)()
	stopWatching := r.Monitor.Watch(context.WithoutCancel(ctx), r.options.Progress)
	failure := panics.Catch(func() error { return work(ctx, audit.New(r.pipe)) })
	stopWatching()
	_, invalid := errors.AsType[*config.Error](failure)
	_, tooSoon := errors.AsType[*audit.RunFirstError](failure)
	if failure != nil && (kind == "" || (invalid || tooSoon) && r.Monitor.Unlisted.Load()) {
		return nil, failure
	}
	state, failure := stateOf(ctx, failure)
	totals := r.Monitor.Totals()
	r.conclude(totals, func(d *report.Document) {
		d.State = state
		if failure != nil {
			d.Verdict, d.Error = report.Failure, r.Secrets.Scrub(failure.Error())
		}
	})
	if kind == "" {
		return &Result{Document: r.Monitor.Document(), Totals: totals}, nil
	}
	return r.record(context.WithoutCancel(ctx), failure, carryOver{})
}
