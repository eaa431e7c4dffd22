package cluster

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/run/copier"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

var errCancelled = errors.New("cancelled through Temporal")

// lead is the same command as a local run's, so a worker that takes it over resumes the run.
func (w *Worker) lead(ctx context.Context, input sealed) (sealed, error) {
	request, err := unseal[Request](w.sealer, input)
	if err != nil {
		return nil, refuse(w.own(err))
	}
	info, recorder := activity.GetInfo(ctx), &statusRecorder{Handler: w.log.Handler()}
	options := w.optionsFor(logs.New(recorder))
	options.Progress, options.Ended = recorder.progress, recorder.ended
	options.Executor = &executor{Cluster: w.Cluster, name: info.WorkflowExecution.RunID, request: request, runLog: options.Log}
	options.Succeeds = info.Attempt > 1
	if info.ActivityType.Name == concludeActivity {
		options.Succeeds, options.Cancelled = true, errCancelled
	}

	var result *engine.Result
	recorder.runner, err = w.newRunner(request, options)
	if err != nil {
		err = w.own(options.Secrets.Error(err))
	} else {
		work, stop := beating(ctx, w, recorder.status, errCancelled)
		defer stop()
		result, err = recorder.runner.Execute(work, w.Ledger)
		// The last leader may not know yet that it was given up.
		if errors.Is(context.Cause(work), copier.ErrHandedOver) && (result == nil || err != nil) ||
			errors.Is(err, journal.ErrBusy) && options.Succeeds {
			return nil, copier.ErrHandedOver
		}
	}
	box, err := seal(w.sealer, recorder.last(result, options.Secrets.Error(err)))
	if err != nil {
		return nil, refuse(err)
	}
	return box, nil
}

// A statusRecorder gathers what a client is to know. It is the run's log, and passes that on.
type statusRecorder struct {
	slog.Handler
	runner *engine.Runner

	mu     sync.Mutex
	latest status
}

func (d *statusRecorder) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo || d.Handler.Enabled(ctx, level)
}

func (d *statusRecorder) Handle(ctx context.Context, record slog.Record) error {
	const mostLines = 100
	d.mu.Lock()
	if record.Level >= slog.LevelInfo {
		d.latest.Log = append(d.latest.Log[max(len(d.latest.Log)+1-mostLines, 0):],
			logLine{time.Now(), record.Level, record.Message})
	}
	d.mu.Unlock()
	if !d.Handler.Enabled(ctx, record.Level) {
		return nil
	}
	return d.Handler.Handle(ctx, record)
}

func (d *statusRecorder) progress(p progress.Status) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest.Progress = p
}

func (d *statusRecorder) ended(result *engine.Result) {
	const mostResults = 3 // a client that is attached reads them twice a second
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest.Earlier = append(d.latest.Earlier[max(len(d.latest.Earlier)+1-mostResults, 0):], endingOf(result))
}

func (d *statusRecorder) status() *status {
	d.mu.Lock()
	n := d.latest
	n.Log, n.Earlier = slices.Clone(n.Log), slices.Clone(n.Earlier)
	d.mu.Unlock()
	if d.runner != nil {
		n.Document = d.runner.Document()
	}
	return &n
}

func (d *statusRecorder) last(result *engine.Result, err error) *status {
	n := d.status()
	n.Document = nil
	if result != nil {
		n.Last = new(endingOf(result))
	}
	if err != nil {
		_, n.Invalid = errors.AsType[*config.Error](err)
		n.Question, _ = errors.AsType[*rerun.QuestionError](err)
		n.Error = err.Error()
	}
	return n
}
