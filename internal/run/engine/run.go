package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/rerun"
	"github.com/waybill-sync/waybill/internal/verify"
)

// A run is one execution of a job, or the part of one that this process does.
type run struct {
	ends
	runner  *Runner
	options Options
	ledger  *ledger.Ledger
	monitor *monitor
	// polling has the run look for rows before it begins. established says that an earlier
	// poll got through, so that a server which is down is waited for.
	polling, established bool

	journal *journal.Journal
	// unlock gives up the job's lease.
	unlock func()
	// state is nil until the run has begun or been resumed.
	state *journal.RunState
	// borrowed is set if the run that was resumed is of another schedule time.
	borrowed bool
	// doneEarlier has the splits that other processes finished.
	doneEarlier map[int]bool
	// firstConversions is set while the run is one that the first release began.
	firstConversions bool
	// preSQLDone is set if a guard has run preSql for a run that has yet to begin.
	preSQLDone bool
	// distributed is set if the run has an executor, or is part of one. saving keeps its entries in order.
	distributed bool
	saving      sync.Mutex
	// unlisted keeps a live run out of the ledger.
	unlisted atomic.Bool

	// sites has one entry for each target, and routes one for each source, once they are open.
	sites    []verify.Site
	routes   []*attempt.Route
	channels int
}

func (s *Runner) newRun(j *job.Job, options Options, l *ledger.Ledger) *run {
	r := &run{
		ends:    ends{job: j, key: s.keys.records, secrets: options.Secrets},
		runner:  s,
		options: options,
		ledger:  l,
		unlock:  func() {},
	}
	r.monitor = newMonitor(options.Log, r.secrets, j.Totals, report.Document{
		RunID:             newRunID(),
		Kind:              report.Copy,
		JobFile:           r.secrets.Scrub(fileOf(j)),
		Identity:          s.identity,
		State:             report.Running,
		Version:           report.Version,
		Job:               r.secrets.Scrub(j.Path),
		Dialect:           string(j.Dialect),
		Parameters:        options.Parameters.Names(),
		ReportPath:        s.reportTo.String(),
		Fingerprint:       report.Fingerprint{Version: record.FingerprintVersion},
		UnverifiedColumns: []string{},
		StartedAt:         now(),
	})
	r.log = r.monitor.log
	r.distributed = options.Executor != nil
	if r.distributed {
		r.monitor.run.Workflow = options.Executor.Name()
	}
	return r
}

func fileOf(j *job.Job) string {
	path, err := filepath.Abs(j.Path)
	if info, missing := os.Stat(j.Path); err != nil || missing != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}

func newRunID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// execute returns what [Runner.Execute] does, or nothing if a poll finds no rows.
func (r *run) execute(ctx context.Context) (*Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer r.close()
	defer r.letGo(ctx)

	var last *lastRun
	var choice rerun.Choice
	var idle bool
	err := panics.Catch(func() (err error) {
		last, choice, err = r.takeOnAndDecide(ctx, cancel)
		if err != nil || r.options.Cancelled != nil {
			return err
		}
		if r.polling && choice.Action == rerun.New {
			idle, err = r.idle(ctx)
		}
		if err == nil && !idle && choice.Action.Begins() {
			last, choice, err = r.beginUnlessDoubling(ctx, last, choice)
		}
		return err
	})
	if idle {
		return nil, nil
	}

	_, invalid := errors.AsType[*config.Error](err)
	_, question := errors.AsType[*QuestionError](err)
	switch {
	case invalid && ctx.Err() == nil && !r.options.Succeeds && !r.preSQLDone, question, errors.Is(err, journal.ErrBusy),
		err != nil && r.polling && ctx.Err() != nil:
		return nil, err
	case err != nil:
		return r.end(ctx, err)
	case r.options.Cancelled != nil, last.ours && choice.Action.Stops():
		return r.abandon(ctx, cancel, last, choice)
	case choice.Action == rerun.Recall:
		return r.recall(ctx, last, choice)
	case choice.Action.Stops():
		return nil, r.question(last, choice)
	case choice.Action == rerun.Resume:
		if err := panics.Catch(func() error { return r.resume(ctx, choice) }); err != nil {
			return r.end(ctx, err)
		}
	}

	defer r.ledger.Hold(ctx, r.state.Run)()
	if err := r.withRetries(ctx, func() error { return r.saveLive(context.WithoutCancel(ctx)) }); err != nil {
		return nil, err
	}
	r.runner.shown.Store(r.monitor)
	stopWatching := r.watch(context.WithoutCancel(ctx))
	err = panics.Catch(func() error {
		err := r.deliver(ctx)
		if err == nil && r.state.Judgement.Verdict == report.Mismatch && !r.options.QuotesNoRows {
			r.findExamples(ctx)
		}
		return err
	})
	stopWatching()
	return r.end(ctx, err)
}

func (r *run) takeOnAndDecide(ctx context.Context, lost func(error)) (last *lastRun, choice rerun.Choice, err error) {
	unready := r.connect(ctx)
	// An unfinished run's postSql may have renamed the table.
	if unready != nil && (!errors.Is(unready, connector.ErrNoTable) || len(r.targets) == 0 || !r.job.Effects().Reworks) {
		return nil, choice, unready
	}
	if err := r.takeOn(ctx, lost); err != nil {
		return nil, choice, err
	}
	undo := func() error { return nil }
	if begunByFirstRelease(r.journal.State) {
		undo, err = r.useFirstConversions(ctx)
		if err != nil {
			return nil, choice, err
		}
	}
	last, choice, err = r.decide(ctx)
	if err == nil && choice.Action.Begins() {
		err = undo()
	}
	if owner := r.journal.State; err == nil && (owner == nil || owner.Phase < journal.Verified || choice.Action.Begins()) {
		err = unready
	}
	return last, choice, err
}

func (r *run) scheduled() bool { return r.runner.identity.ScheduleTime != "" && !r.polling }

// splitLog returns the log for what concerns one split.
func (r *run) splitLog(index int) *slog.Logger {
	source := r.sources[r.state.Splits[index].Source]
	return r.log.With(logs.Table, source.Name(), logs.Split, index)
}

// warn logs a warning, and puts it in the run's document.
func (r *run) warn(text string) {
	text = r.secrets.Scrub(text)
	r.log.Warn(text)
	r.monitor.edit(func(d *report.Document) { d.Warnings = append(slices.Clip(d.Warnings), text) })
}

func (r *run) connect(ctx context.Context) error {
	open := func() error {
		r.close()
		return r.open(ctx, r.options.Stdout)
	}
	var err error
	if r.established || r.options.Succeeds {
		err = r.withRetries(ctx, open)
	} else {
		err = open()
	}
	r.nameEnds()
	return err
}

func (r *run) nameEnds() {
	source := r.secrets.Scrub(describe(r.sources))
	target := r.secrets.Scrub(cmp.Or(describe(r.targets), r.job.Writer.Name))
	r.monitor.edit(func(d *report.Document) { d.Source, d.Target = source, target })
}

// takeOn makes the job this process's, and loads what its last run left. lost is told if
// another process takes it over in turn.
func (r *run) takeOn(ctx context.Context, lost func(error)) error {
	if err := r.withRetries(ctx, func() error { return r.openJournal(ctx) }); err != nil {
		return err
	}
	return r.withRetries(ctx, func() error {
		unlock, err := r.journal.Lock(ctx, lost)
		if err != nil {
			return err
		}
		err = r.journal.Claim(ctx)
		if err == nil {
			err = r.claimOldKeys(ctx)
		}
		if err != nil {
			unlock()
			return err
		}
		r.unlock = unlock
		return nil
	})
}

// letGo leaves no claim behind if there is no run to go with it.
func (r *run) letGo(ctx context.Context) {
	if r.journal != nil && r.journal.Vacant() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		defer cancel()
		_ = r.journal.Forget(ctx) // an empty claim means nothing
	}
	r.unlock()
}
