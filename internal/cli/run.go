package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/rerun"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// runFlags are what run and copy share.
type runFlags struct {
	// named holds the flags that are global parameters, by their parameter's name.
	named         map[string]*string
	server        string
	after         string
	verify        string
	strict        bool
	commitRows    int
	resume, fresh bool
	retryFor      time.Duration
	liveServer    listenFlags
	temporal      temporalFlags
	sharedPaths   bool
}

// registerIdentity adds the flags that every kind of run has.
func (f *runFlags) registerIdentity(cmd *cobra.Command) {
	f.registerTask(cmd, runenv.DefaultRetryFor)
	afterFlag(cmd, &f.after)
}

// registerTask adds those of them that do not follow up an earlier run.
func (f *runFlags) registerTask(cmd *cobra.Command, retryFor time.Duration) {
	flags := cmd.Flags()
	f.verify = "content"
	flags.DurationVar(&f.retryFor, "retry-for", retryFor,
		"after a lost connection, keep trying for this much `time`; 0 turns retries off")
	serverFlag(cmd, &f.server)
	f.named = map[string]*string{
		params.TaskID: flags.String("task-id", "",
			"the scheduler's `id` for this task (default: from Airflow's environment)"),
		params.ScheduleTime: flags.String("schedule-time", "",
			"the scheduled `time` of this run, in UTC unless it has an offset (default: from Airflow's environment)"),
		params.Sync: flags.String("sync", "",
			"the `name` of this copy within its task (default: the name of the job or of its file)"),
		params.AppID: flags.String("app-id", "",
			"the application's `id` (default: the YARN application or Kubernetes pod)"),
		params.ReportPath: flags.String("report-path", "", "post the report to this `URL`, or append it to this file"),
	}
}

// putNamed adds the flags that are global parameters.
func (f *runFlags) putNamed(global params.Set) {
	for name, value := range f.named {
		global.Put(name, *value)
	}
}

func (f *runFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.registerIdentity(cmd)
	flags.StringVar(&f.verify, "verify", "content",
		"the `method` of checking: content reads the target back, and counts checks only the row counts")
	flags.BoolVar(&f.strict, "strict", false,
		"reject a row as dirty rather than round or otherwise alter one of its values")
	flags.IntVar(&f.commitRows, "commit-rows", 0, "commit every `N` rows (default: by size and time)")
	flags.BoolVar(&f.resume, "resume", false,
		"continue the job's unfinished run, even where waybill would stop and ask")
	flags.BoolVar(&f.fresh, "fresh", false, "make a new run, whatever the job's last one left in the target")
	f.liveServer.register(cmd)
	f.temporal.register(cmd, "run on the workers of the Temporal server at this `address`")
	flags.BoolVar(&f.sharedPaths, "shared-paths", false,
		"with --temporal: every worker has the job's local files at the same paths")
	completeFlag(cmd, "verify", "content", "counts")
}

func (a *app) runCommand() *cobra.Command {
	var reading jobFlags
	var running runFlags
	var errorLimit int64
	cmd := &cobra.Command{
		Use:   "run JOB",
		Short: "Run a job file, read its rows back, and report",
		Long:  "Run a DataX, FlinkX or ChunJun job, given as a path or an http(s) URL.",
		Example: `  waybill run orders.json
  waybill run orders.json -p day=2026-03-01 -p password="$DB_PASSWORD"
  waybill run orders.json --task-id nightly --schedule-time 2026-03-01T02:00:00Z --report-path reports.jsonl`,
		Args: arguments("JOB"),
		RunE: action(func(ctx context.Context, args []string) error {
			if err := a.checkAfter(ctx, &running.after); err != nil {
				return err
			}
			if a.command.Flag("error-limit").Changed {
				reading.errorLimit = &errorLimit
			}
			reading.forWorkers = running.temporal.Address != ""
			asked := &request{kind: report.Copy, job: a.unreadJob(args[0]), reading: &reading, running: &running}
			j, global, err := a.loadJob(ctx, args[0], &reading)
			if err != nil {
				return a.reportIfInvalid(ctx, asked, err)
			}
			if j.DryRun {
				a.log.Info("the job has dryRun, so it is only checked")
				return a.check(params.NewContext(ctx, global), j, false)
			}
			asked.job = j
			return a.reportIfInvalid(ctx, asked, a.run(ctx, j, global, &running))
		}),
	}
	reading.register(cmd)
	running.register(cmd)
	cmd.Flags().Int64Var(&errorLimit, "error-limit", 0, "allow up to `N` dirty rows, in place of the job's own limit; -1 allows any number")
	return cmd
}

func (a *app) newRunner(j *job.Job, global params.Set, f *runFlags) (*engine.Runner, error) {
	if f.verify != "content" && f.verify != "counts" {
		return nil, errors.New("--verify takes content or counts")
	}
	if f.commitRows < 0 {
		return nil, errors.New("--commit-rows must not be negative")
	}
	f.putNamed(global)
	server, err := a.trusted(f.server)
	if err != nil {
		return nil, err
	}
	return engine.New(j, engine.Options{
		Parameters: global, Server: server, CountsOnly: f.verify == "counts", Strict: f.strict, CommitRows: f.commitRows,
		Resume: f.resume, Fresh: f.fresh, RetryFor: f.retryFor, After: f.after, Invocation: a.invocation(),
		Ended:   func(result *engine.Result) { a.printSummaries(j, result) },
		Secrets: a.secrets, Log: a.log, Stdout: a.text(), Progress: a.newProgress().show,
	})
}

func (a *app) run(ctx context.Context, j *job.Job, global params.Set, f *runFlags) error {
	if f.temporal.Address != "" {
		return a.runOnCluster(ctx, j, global, f)
	}
	run, err := a.newRunner(j, global, f)
	if err != nil {
		return usageError{err}
	}
	defer a.copyLog(j)()
	return a.withLedger(ctx, func(l *ledger.Ledger) error {
		routes, err := a.listen(ctx, &f.liveServer, run, l)
		if err != nil {
			return err
		}
		defer routes.close()
		result, err := run.Execute(ctx, l)
		if question, ok := errors.AsType[*rerun.QuestionError](err); ok {
			return usageError{a.withAnswers(question)}
		}
		if result != nil {
			defer routes.linger(ctx)
		}
		return a.finish(j, result, err)
	})
}

// finish prints any result, and gives the command's status.
func (a *app) finish(j *job.Job, result *engine.Result, err error) error {
	if result == nil {
		return err
	}
	err = errors.Join(err, a.printResult(j, result))
	if err != nil {
		return err
	}
	return statusOf(result.Document.Verdict)
}

func (a *app) printResult(j *job.Job, result *engine.Result) error {
	if result != a.summarized {
		a.printSummaries(j, result)
	}
	if a.json {
		return a.printJSON(result.Document)
	}
	return nil
}

func (a *app) printSummaries(j *job.Job, result *engine.Result) {
	run := result.Document
	a.summarized = result
	if run.Error != "" {
		a.console.fail(errors.New(run.Error))
	} else if run.NumErrors > 0 {
		a.log.Warn(fmt.Sprintf("%s dirty and not written; see `%s`",
			humanize.RowsAre(run.NumErrors), advice.ListDirty(board.Of(run)).Command))
	}
	switch {
	case a.peer == nil:
	case a.peer.DataX:
		writeDataXSummary(a.text(), result, len(j.Transformers) > 0)
	default:
		writeFlinkXSummary(a.text(), result, j.Dialect)
	}
	if !a.json {
		a.writeSummary(board.Of(run), false) // an error is on standard error already
	}
}

// copyLog honours FlinkX's log setting. It fails no run: the log is on standard error too.
func (a *app) copyLog(j *job.Job) (stop func()) {
	if j.LogFolder == "" {
		return func() {}
	}
	var file *os.File
	err := os.MkdirAll(j.LogFolder, 0o777)
	if err == nil {
		name := fmt.Sprintf("waybill-%s-%d.log", time.Now().Format("20060102-150405"), os.Getpid())
		file, err = os.Create(filepath.Join(j.LogFolder, name))
	}
	if err != nil {
		a.log.Warn(fmt.Sprintf("the log is not copied to log.path: %v", err))
		return func() {}
	}
	a.console.copyLogTo(file)
	return func() {
		a.console.copyLogTo(nil)
		_ = file.Close()
	}
}
