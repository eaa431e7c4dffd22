package waybill

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/jobfile"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/run/transform"
	"github.com/waybill-sync/waybill/internal/server"
)

// A Job is a job file and what the command line would add to it. Fields may be added,
// so name those that you set.
type Job struct {
	// Path is the job's file or http(s) URL. With Text, it only names the job.
	Path string
	// Text, if set, is the content of the job file.
	Text string
	// Params are the global job parameters, as -p gives them. They fill the job's
	// variables, and taskId, scheduleTime, sync, appId and reportPath have their usual meaning.
	Params map[string]string

	// Strict and CountsOnly are --strict and --verify counts.
	Strict, CountsOnly bool
	// Resume and Fresh are --resume and --fresh, the answers to [ErrUndecided].
	Resume, Fresh bool
	// Ledger is the ledger's file or postgres:// URL. If empty, it is the command's default.
	Ledger string
	// Log gets what the command would log. If nil, nothing is logged.
	Log *slog.Logger
	// Stdout is where a stream writer prints. If nil, it is standard output.
	Stdout io.Writer
}

// Run runs a job to its end, or until ctx ends.
//
// The error is nil only if the verdict is [Verified] or [Balanced]. The result is nil
// if no run was made, as when the error is [ErrInvalidJob] or [ErrUndecided]. Like the
// command, Run goes on with the job's unfinished run if it has one. A polling job ends
// only with an error, and its result is that of its last run.
func Run(ctx context.Context, j Job) (*Result, error) {
	execution, err := Start(ctx, j)
	if err != nil {
		return nil, err
	}
	return execution.Wait()
}

// An Execution is a job that has been started. It is safe for concurrent use.
type Execution struct {
	run    *engine.Runner
	done   chan struct{}
	result *Result
	err    error
}

// Start reads a job and runs it in the background, until ctx ends. A fault that shows
// only on connecting comes from [Execution.Wait].
func Start(ctx context.Context, j Job) (*Execution, error) {
	secrets := new(secret.Scrubber)
	options := j.options(secrets)
	loaded, err := j.load(ctx, secrets)
	if err != nil {
		j.reportInvalid(ctx, engine.UnreadJob(j.Path), options, err)
		return nil, secrets.Error(invalidError{err})
	}
	run, err := newRunner(loaded, options)
	if err != nil {
		j.reportInvalid(ctx, loaded, options, err)
		return nil, secrets.Error(invalidError{err})
	}
	l, err := ledger.Open(ctx, j.Ledger, secrets)
	if err != nil {
		return nil, secrets.Error(err)
	}
	e := &Execution{run: run, done: make(chan struct{})}
	go func() {
		defer close(e.done)
		defer l.Close()
		e.result, e.err = resultOf(run.Execute(ctx, l))
		if errors.Is(e.err, ErrInvalidJob) {
			j.reportInvalid(ctx, loaded, options, e.err)
		}
		if e.result != nil && e.err != nil && ctx.Err() != nil && !errors.Is(e.err, ctx.Err()) {
			e.err = errors.Join(e.err, ctx.Err())
		}
		e.err = secrets.Error(e.err)
	}()
	return e, nil
}

func (j *Job) options(secrets *secret.Scrubber) engine.Options {
	options := engine.Options{
		Parameters: params.Set{}, Strict: j.Strict, CountsOnly: j.CountsOnly, Secrets: secrets,
		Resume: j.Resume, Fresh: j.Fresh, RetryFor: runenv.DefaultRetryFor,
		Log: secrets.Logger(cmp.Or(j.Log, slog.New(slog.DiscardHandler))), Stdout: j.Stdout,
	}
	if j.Stdout == nil {
		options.Stdout = os.Stdout
	}
	for name, value := range j.Params {
		options.Parameters.Put(name, value)
	}
	options.Parameters.Conceal(secrets)
	return options
}

func serverOf(secrets *secret.Scrubber) (outbox.Server, error) {
	token := server.TokensFromEnv().ForReporting()
	return outbox.ParseServer(os.Getenv("WAYBILL_SERVER"), string(token), secrets)
}

func newRunner(loaded *job.Job, options engine.Options) (*engine.Runner, error) {
	for _, warning := range loaded.Warnings {
		options.Log.Warn(warning)
	}
	trusted, err := serverOf(options.Secrets)
	if err != nil {
		return nil, err
	}
	options.Server = trusted
	return engine.New(loaded, options)
}

// reportInvalid records and reports a failed run, if someone awaits the job's outcome.
func (j *Job) reportInvalid(ctx context.Context, known *job.Job, options engine.Options, cause error) {
	if err := j.recordInvalid(ctx, known, options, cause); err != nil {
		options.Log.Warn("the failure was not recorded or reported: " + err.Error())
	}
}

func (j *Job) recordInvalid(ctx context.Context, known *job.Job, options engine.Options, cause error) error {
	options.Server, _ = serverOf(options.Secrets) // a malformed one is none, and may be the cause
	invalid, err := engine.NewInvalidRun(known, report.Copy, cause, options)
	if err != nil || !invalid.Awaited() {
		return err
	}
	l, err := ledger.Open(ctx, j.Ledger, options.Secrets)
	if err != nil {
		return err
	}
	defer l.Close()
	_, err = invalid.Record(ctx, l)
	return err
}

func (j *Job) load(ctx context.Context, secrets *secret.Scrubber) (loaded *job.Job, err error) {
	switch options := (job.Options{Variables: j.Params}); {
	case j.Text != "":
		loaded, err = jobfile.Parse(cmp.Or(j.Path, "job"), []byte(j.Text), options, secrets)
	case j.Path != "":
		loaded, err = jobfile.Load(ctx, j.Path, options, secrets)
	default:
		err = errors.New("the job has neither a Path nor a Text")
	}
	switch {
	case err != nil:
		return nil, err
	case loaded.DryRun:
		return nil, errors.New("the job has dryRun, so it must not be run; `waybill check` checks it")
	}
	return loaded, transform.Check(loaded)
}

// Totals returns the accumulators as they stand, at most about a second old. Once the
// run has ended they are final.
func (e *Execution) Totals() accumulator.Snapshot { return e.run.Totals() }

// Done is closed when the run has ended and been reported.
func (e *Execution) Done() <-chan struct{} { return e.done }

// Wait waits for the run, and returns what [Run] does.
func (e *Execution) Wait() (*Result, error) {
	<-e.done
	return e.result, e.err
}
