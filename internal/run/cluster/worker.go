package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/jobfile"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

// A Worker leads runs, and makes attempts for any leader.
type Worker struct {
	*Cluster
	Ledger *ledger.Ledger
	Server outbox.Server
	// Slots is the most attempts at a time. With none it only leads.
	Slots int
	// Drain is how long attempts and runs have to finish once the worker is told to stop.
	Drain  time.Duration
	Stdout io.Writer

	// leaving ends when all that is still running must be left to others.
	leaving    context.Context
	workerRuns workerRuns
}

// Work returns once ctx has ended, and its work is done or handed over. It calls ready when it has begun.
func (w *Worker) Work(ctx context.Context, ready func()) error {
	var leave context.CancelFunc
	w.leaving, leave = context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	defer w.workerRuns.closeIdle(0)

	fatal := make(chan error, 2)
	options := worker.Options{
		MaxHeartbeatThrottleInterval:     beatInterval,
		StickyScheduleToStartTimeout:     time.Second,
		WorkerStopTimeout:                w.Drain + time.Minute,
		MaxConcurrentActivityTaskPollers: 1, // each poll of a frozen worker swallows a task
		OnFatalError:                     func(err error) { fatal <- err },
	}
	leading := worker.New(w.temporal, w.queue, options)
	registerWorkflows(leading)
	leading.RegisterActivityWithOptions(w.lead, activity.RegisterOptions{Name: leadActivity})
	leading.RegisterActivityWithOptions(w.lead,
		activity.RegisterOptions{Name: concludeActivity, DisableAlreadyRegisteredCheck: true})
	options.MaxConcurrentActivityExecutionSize, options.DisableWorkflowWorker = w.Slots, true
	copying := worker.New(w.temporal, attemptQueue(w.queue), options)
	copying.RegisterActivityWithOptions(w.copy, activity.RegisterOptions{Name: attemptActivity})
	err := leading.Start()
	if err == nil && w.Slots > 0 {
		err = copying.Start()
	}
	if err == nil {
		ready()
	}
	for err == nil && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case err = <-fatal:
		case <-time.After(idleRun):
			w.workerRuns.closeIdle(idleRun)
		}
	}

	var stopping sync.WaitGroup
	stopping.Go(leading.Stop)
	defer time.AfterFunc(w.Drain, leave).Stop()
	copying.Stop()
	stopping.Wait()
	return err
}

// newRunner reads a request's job as the client did, with this worker's secrets and row functions.
func (w *Worker) newRunner(request *Request, options engine.Options) (*engine.Runner, error) {
	request.Parameters.Conceal(options.Secrets)
	j, err := jobfile.FromRecipe(request.Recipe, options.Secrets)
	if err == nil {
		j.Name, err = request.Name, transform.Check(j)
	}
	if err != nil {
		return nil, err
	}
	if request.Key != "" && request.Key != j.Key() {
		return nil, errors.New("a named connection of the job has another address here than where the run was started; " +
			"compare what `waybill connections list` shows on the two machines")
	}
	options.Parameters, options.Server, options.Stdout = request.Parameters, w.Server, w.Stdout
	options.CountsOnly = request.CountsOnly
	options.Strict = request.Strict
	options.CommitRows = request.CommitRows
	options.RetryFor = request.RetryFor
	options.Resume = request.Resume
	options.Fresh = request.Fresh
	options.After = request.After
	options.Invocation = request.Invocation
	options.Identity = &request.Identity
	options.Unheard = request.Unheard
	return engine.New(j, options)
}

func (w *Worker) optionsFor(log *slog.Logger) engine.Options {
	secrets := new(secret.Scrubber)
	return engine.Options{Secrets: secrets, Log: secrets.Logger(log), QuotesNoRows: !w.secret}
}

// own logs a fault of this worker's, and names the worker in it.
func (w *Worker) own(err error) error {
	w.log.Warn(err.Error())
	host, _ := os.Hostname() // the id may do
	return fmt.Errorf("on the worker %d@%s: %w", os.Getpid(), host, err)
}

// refuse ends a workflow with a message of waybill's own, as it is kept unsealed.
func refuse(err error) error {
	return temporal.NewNonRetryableApplicationError(err.Error(), "waybill", nil)
}
