package engine

import (
	"context"
	"errors"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/audit"
	"github.com/waybill-sync/waybill/internal/run/claim"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/phases"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/position"
	"github.com/waybill-sync/waybill/internal/run/rerun"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// A run is one execution of a job, or the part of one that this process does.
type run struct {
	*runenv.Env
	runner  *Runner
	options Options
	pipe    *pipeline.Pipeline
	claim   *claim.Claim
	// established says that an earlier poll got through, so that a server which is down is waited for.
	established bool

	// guard is nil until the job has been claimed.
	guard *rerun.Guard
	// state and phases are nil until the run has begun or been resumed.
	state  *journal.RunState
	phases *phases.Run
}

func (s *Runner) newRun(j *job.Job, options Options, l *ledger.Ledger) *run {
	env := runenv.New(j, s.keys, runenv.Options{
		Ledger:   l,
		Log:      options.Log,
		Secrets:  options.Secrets,
		RetryFor: options.RetryFor,
		Strict:   options.Strict,
	})
	env.Distributed = options.Executor != nil
	env.Monitor.Edit(func(d *report.Document) {
		d.Parameters = options.Parameters.Names()
		d.Invocation, d.After = describe(options.Invocation, j), options.After
		if j.Reader.Reader != nil { // else the job could not be read
			d.Work = s.job.Key()
		}
		d.ReportPath = s.reportTo.String()
		if env.Distributed {
			d.Workflow = options.Executor.Name()
		}
	})
	pipe := pipeline.New(env, options.Stdout)
	return &run{Env: env, runner: s, options: options, pipe: pipe, claim: claim.New(pipe)}
}

// own makes the journal's run this one.
func (r *run) own() {
	r.state = r.claim.Journal.State
	r.Monitor.SetJobKey(r.state.JobKey)
	r.phases = phases.New(r.claim, phases.Options{
		CommitRows: r.options.CommitRows,
		CountsOnly: r.options.CountsOnly,
		Executor:   r.options.Executor,
	})
}

// borrowed reports whether the run was another schedule time's, so that the command's own is still to come.
func (r *run) borrowed() bool { return r.guard != nil && r.guard.Borrowed }

// execute returns what [Runner.Execute] does, or nothing if a poll finds no rows.
func (r *run) execute(ctx context.Context) (*Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer r.claim.Close(ctx)

	var last *rerun.LastRun
	var choice rerun.Choice
	var idle bool
	err := panics.Catch(func() (err error) {
		last, choice, err = r.claimAndDecide(ctx, cancel)
		if err != nil || r.options.Cancelled != nil {
			return err
		}
		if r.Polling && choice.Action == rerun.New {
			idle, err = position.New(r.pipe).Idle(ctx)
		}
		if err == nil && !idle && choice.Action.Begins() {
			last, choice, err = r.guard.Begin(ctx, last, choice)
			if err == nil && choice.Action.Begins() {
				r.own()
			}
		}
		return err
	})
	if idle {
		return nil, nil
	}

	_, invalid := errors.AsType[*config.Error](err)
	_, question := errors.AsType[*rerun.QuestionError](err)
	preSQLDone := r.guard != nil && r.guard.PreSQLDone
	switch {
	case invalid && ctx.Err() == nil && !r.options.Succeeds && !preSQLDone, question, errors.Is(err, journal.ErrBusy),
		err != nil && r.Polling && ctx.Err() != nil:
		return nil, err
	case err != nil:
		return r.end(ctx, err)
	case r.options.Cancelled != nil, last.Ours && choice.Action.Stops():
		return r.abandon(ctx, cancel, last, choice)
	case choice.Action == rerun.Recall:
		return r.recall(ctx, last, choice)
	case choice.Action.Stops():
		return nil, r.guard.Question(last, choice)
	case choice.Action == rerun.Resume:
		if err := panics.Catch(func() error { return r.resume(ctx, choice) }); err != nil {
			return r.end(ctx, err)
		}
	}

	defer r.Ledger.Hold(ctx, r.state.Run)()
	if err := r.Retry.Do(ctx, func() error { return r.Monitor.SaveLive(context.WithoutCancel(ctx)) }); err != nil {
		return nil, err
	}
	r.runner.shown.Store(r.Monitor)
	stopWatching := r.Monitor.Watch(context.WithoutCancel(ctx), r.options.Progress)
	err = panics.Catch(func() error {
		err := r.phases.Deliver(ctx)
		if err == nil && r.state.Judgement.Verdict == report.Mismatch && !r.options.QuotesNoRows {
			audit.New(r.pipe).FindExamples(ctx, r.claim.Journal)
		}
		return err
	})
	stopWatching()
	return r.end(ctx, err)
}

func (r *run) claimAndDecide(ctx context.Context, lost func(error)) (last *rerun.LastRun, choice rerun.Choice, err error) {
	// A command that has come too late must not even be recorded as a failure to connect.
	if err := r.checkCopyAfter(ctx); err != nil {
		return nil, choice, err
	}
	unready := r.connect(ctx)
	// An unfinished run's postSql may have renamed the table.
	if unready != nil && (!errors.Is(unready, connector.ErrNoTable) || len(r.pipe.Targets) == 0 || !r.Job.Effects().Reworks) {
		return nil, choice, unready
	}
	if err := r.claim.Take(ctx, lost); err != nil {
		return nil, choice, err
	}
	if r.options.Claimed != nil {
		if err := r.options.Claimed(ctx); err != nil {
			return nil, choice, err
		}
	}
	if err := r.checkCopyAfter(ctx); err != nil { // again, now that no other run of the job can end
		return nil, choice, err
	}
	flags := rerun.Flags{Resume: r.options.Resume, Fresh: r.options.Fresh, After: r.options.After, Unheard: r.options.Unheard}
	r.guard = &rerun.Guard{Inspector: rerun.NewInspector(r.claim, flags)}
	undo := func() error { return nil }
	if r.claim.Journal.State.BegunByFirstRelease() {
		undo, err = r.pipe.UseFirstConversions(ctx)
		if err != nil {
			return nil, choice, err
		}
	}
	last, choice, err = r.guard.Decide(ctx)
	if err == nil && choice.Action.Begins() {
		err = undo()
	}
	if owner := r.claim.Journal.State; err == nil && (owner == nil || owner.Phase < journal.Verified || choice.Action.Begins()) {
		err = unready
	}
	return last, choice, err
}

func (r *run) connect(ctx context.Context) error {
	open := func() error {
		r.pipe.Close()
		if err := r.pipe.Open(ctx); err != nil {
			return err
		}
		return Check(ctx, r.pipe)
	}
	var err error
	if r.established || r.options.Succeeds {
		err = r.Retry.Do(ctx, open)
	} else {
		err = open()
	}
	r.pipe.NameEnds()
	return err
}
