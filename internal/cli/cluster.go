package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/cluster"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// temporalFlags are what worker, run and copy share.
type temporalFlags struct{ cluster.Config }

func (f *temporalFlags) register(cmd *cobra.Command, usage string) {
	flags := cmd.Flags()
	flags.StringVar(&f.Address, "temporal", "", usage)
	flags.StringVar(&f.Namespace, "temporal-namespace", "",
		"the Temporal `namespace` (default: $TEMPORAL_NAMESPACE, else the one named default)")
	flags.StringVar(&f.Queue, "temporal-queue", "waybill", "the workers' task `queue`")
	flags.BoolVar(&f.TLS, "temporal-tls", false,
		"connect to Temporal with TLS; $TEMPORAL_API_KEY or a certificate file implies this")
	flags.StringVar(&f.CA, "temporal-ca", "", "check Temporal's certificate against the authorities in this PEM `file`")
	flags.StringVar(&f.Cert, "temporal-cert", "", "log in to Temporal with the client certificate in this PEM `file`")
	flags.StringVar(&f.Key, "temporal-key", "", "the PEM `file` with the key of --temporal-cert")
}

func (a *app) withCluster(ctx context.Context, f *temporalFlags, use func(*cluster.Cluster, *ledger.Ledger) error) error {
	f.Namespace = cmp.Or(f.Namespace, os.Getenv("TEMPORAL_NAMESPACE"))
	f.APIKey = secret.Password(os.Getenv("TEMPORAL_API_KEY"))
	f.Token = secret.Password(os.Getenv("WAYBILL_TOKEN"))
	a.secrets.Add(string(f.APIKey))
	a.secrets.Add(string(f.Token))
	c, err := cluster.Dial(ctx, &f.Config, a.log)
	if err != nil {
		return err
	}
	defer c.Close()
	return a.withLedger(ctx, func(l *ledger.Ledger) error { return use(c, l) })
}

func (a *app) workerCommand() *cobra.Command {
	var temporal temporalFlags
	var server string
	w := &cluster.Worker{}
	cmd := &cobra.Command{
		Use:   "worker --temporal ADDR",
		Short: "Start a worker for the runs that are started with --temporal",
		Long: `Take runs and their splits from Temporal, until SIGTERM. All workers of a queue need
the same ledger, and the same $WAYBILL_TOKEN as the commands that start runs.`,
		Example: `  waybill worker --temporal temporal:7233 --ledger postgres://waybill@db/ledger`,
		Args:    arguments(),
		RunE: action(func(ctx context.Context, _ []string) (err error) {
			if temporal.Address == "" {
				return usageError{errors.New("--temporal is required")}
			}
			if w.Slots < 0 {
				return usageError{errors.New("--slots must not be negative")}
			}
			w.Server, err = a.trusted(server)
			if err != nil {
				return usageError{err}
			}
			return a.withCluster(ctx, &temporal, func(c *cluster.Cluster, l *ledger.Ledger) error {
				l.Share()
				if l.Local() {
					a.log.Warn("the ledger is a file, so only workers on this machine can share a run; " +
						"give all of them one --ledger postgres://…")
				}
				w.Cluster, w.Ledger, w.Stdout = c, l, a.text()
				return w.Work(ctx, func() {
					a.log.Info(fmt.Sprintf("working on the queue %s with %s and the ledger %s",
						temporal.Queue, humanize.Plural(w.Slots, "slot"), l.Path()))
				})
			})
		}),
	}
	temporal.register(cmd, "take work from the Temporal server at this `address`, such as localhost:7233")
	serverFlag(cmd, &server)
	cmd.Flags().IntVar(&w.Slots, "slots", 4,
		"copy up to `N` splits at a time; with 0, the worker only coordinates runs")
	cmd.Flags().DurationVar(&w.Drain, "drain", 10*time.Second,
		"after SIGTERM, give work this much `time` to finish before it moves to other workers")
	return cmd
}

// checkPortable refuses what would not be the same on a worker.
func checkPortable(j *job.Job, global params.Set, f *runFlags, hasSecrets bool) error {
	paths := j.LocalPaths()
	if to := global[params.ReportPath]; to != "" && !strings.HasPrefix(to, "http://") && !strings.HasPrefix(to, "https://") {
		paths = append(paths, strings.TrimPrefix(to, "file://"))
	}
	for _, path := range paths {
		if !f.sharedPaths || !filepath.IsAbs(path) {
			path, _ = filepath.Abs(path) // only to name it
			return fmt.Errorf("%s is on this machine's disk, where workers elsewhere cannot reach it; "+
				"if they all have it, write it as an absolute path and give --shared-paths", path)
		}
	}
	switch {
	case hasSecrets && os.Getenv("WAYBILL_TOKEN") == "":
		return errors.New("the job has a password, which Temporal would keep; " +
			"set the same WAYBILL_TOKEN here and on the workers to encrypt it, " +
			`or write "${env:NAME}" or a named connection such as @shop for the workers to fill in`)
	case f.liveServer.address != "" || f.server != "":
		return errors.New("--server and --listen cannot be used with --temporal; " +
			"give --server to the workers, and use waybill serve for Flink's routes")
	}
	return nil
}

// runOnCluster also copies the run to this ledger, if that is not the workers'.
func (a *app) runOnCluster(ctx context.Context, j *job.Job, global params.Set, f *runFlags) error {
	// This leaves out the passwords of named connections, since the recipe has only their names.
	hasSecrets := a.secrets.Any() || strings.ContainsAny(cmp.Or(*f.named[params.ReportPath], global[params.ReportPath]), "@?")
	runner, err := a.newRunner(j, global, f)
	if err == nil {
		err = checkPortable(j, global, f, hasSecrets)
	}
	if err != nil {
		return usageError{err}
	}
	defer a.copyLog(j)()
	request := &cluster.Request{
		Recipe:     j.Recipe,
		Name:       j.Name,
		Parameters: global,
		Identity:   runner.Identity(),
		Login:      j.Login(),
		CountsOnly: f.verify == "counts",
		Strict:     f.strict,
		Resume:     f.resume,
		Fresh:      f.fresh,
		After:      f.after,
		Invocation: a.invocation(),
		CommitRows: f.commitRows,
		RetryFor:   f.retryFor,
	}
	if j.Recipe.UsesConnections() {
		request.Key = j.Key()
	}
	return a.withCluster(ctx, &f.temporal, func(c *cluster.Cluster, l *ledger.Ledger) error {
		keep := func(run report.Document) {
			run.Origin = report.Reported
			_, _, _ = l.Receive(context.WithoutCancel(ctx), ledger.Entry{Run: &run}) // the workers' ledger has it in any case
		}
		line := a.newProgress()
		result, err := c.Run(ctx, runner.Key(), request, cluster.Watcher{
			Live: func(run *report.Document, state progress.Status) {
				line.show(state)
				keep(*run)
			},
			Ended: func(result *engine.Result) {
				a.printSummaries(j, result)
				keep(*result.Document)
			},
		})
		if question, ok := errors.AsType[*rerun.QuestionError](err); ok {
			return usageError{a.withAnswers(question)}
		}
		if result != nil {
			keep(*result.Document)
			defer c.Heard(ctx, result.Document)
		}
		return a.finish(j, result, err)
	})
}
