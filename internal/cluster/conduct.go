package cluster

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/waybill-sync/waybill/internal/engine"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/journal"
)

var errCancelled = errors.New("cancelled through Temporal")

// conduct is the same command as a local run's, so a worker that takes it over resumes the run.
func (w *Worker) conduct(ctx context.Context, input sealed) (sealed, error) {
	request, err := unseal[Request](w.sealer, input)
	if err != nil {
		return nil, refuse(err)
	}
	info, desk := activity.GetInfo(ctx), &newsDesk{Handler: w.log.Handler()}
	options := w.optionsFor(slog.New(desk))
	options.Progress, options.Crew = desk.progress, &crew{w.Cluster, info.WorkflowExecution.RunID, request}

	var result *engine.Result
	if desk.series, err = w.newSeries(request, options); err == nil {
		work, stop := beating(ctx, w, desk.news, errCancelled)
		defer stop()
		result, err = desk.series.Execute(work, w.Ledger)
		// The last conductor may not know yet that it was given up.
		if errors.Is(context.Cause(work), engine.ErrHandedOver) && (result == nil || err != nil) || errors.Is(err, journal.ErrBusy) && info.Attempt > 1 {
			return nil, engine.ErrHandedOver
		}
	}
	box, err := seal(w.sealer, desk.last(result, options.Secrets.Error(err)))
	if err != nil {
		return nil, refuse(err)
	}
	return box, nil
}

// A newsDesk gathers what a client is to know. It is the run's log, and passes that on.
type newsDesk struct {
	slog.Handler
	series *engine.Series

	mu     sync.Mutex
	latest News
}

func (d *newsDesk) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo || d.Handler.Enabled(ctx, level)
}

func (d *newsDesk) Handle(ctx context.Context, record slog.Record) error {
	const mostLines = 100
	if d.mu.Lock(); record.Level >= slog.LevelInfo {
		d.latest.Log = append(d.latest.Log[max(len(d.latest.Log)+1-mostLines, 0):], logLine{time.Now(), record.Level, record.Message})
	}
	if d.mu.Unlock(); !d.Handler.Enabled(ctx, record.Level) {
		return nil
	}
	return d.Handler.Handle(ctx, record)
}

func (d *newsDesk) progress(p engine.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest.Progress = p
}

func (d *newsDesk) news() *News {
	d.mu.Lock()
	news := d.latest
	news.Log = slices.Clone(news.Log)
	if d.mu.Unlock(); d.series != nil {
		news.Document = d.series.Document()
	}
	return &news
}

func (d *newsDesk) last(result *engine.Result, err error) *News {
	news := d.news()
	if news.Ended = result != nil; news.Ended {
		news.Document = result.Document
		news.Totals, _ = result.Totals.MarshalBinary() // the document has the values in any case
	}
	if err != nil {
		_, news.Invalid = errors.AsType[*job.Error](err)
		news.Question, _ = errors.AsType[*engine.QuestionError](err)
		news.Error = err.Error()
	}
	return news
}
