package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/copier"
)

// refusalPause keeps a worker that is set up wrongly from using up a split's tries before another has a slot for it.
const refusalPause = 3 * time.Second

// copy makes one attempt. A failure is part of its result, so that it is sealed and comes with the counts.
func (w *Worker) copy(ctx context.Context, input sealed) (sealed, error) {
	a, err := unseal[assignment](w.sealer, input)
	if err != nil {
		time.Sleep(refusalPause)
		return nil, refuse(w.own(err))
	}
	var latest atomic.Pointer[coordinator.Heartbeat]
	work, stop := beating(ctx, w, latest.Load, copier.ErrLost)
	defer stop()

	tag := a.Order.Tag
	w.log.Debug(fmt.Sprintf("run %s, split %d, attempt %d", tag.Run, tag.Split, tag.Attempt))
	workerRun, release, err := w.workerRuns.take(fmt.Sprint(tag.Run, a.Order.Resumes, a.Order.Stores, a.Order.Snapshots),
		func() (*copier.WorkerRun, error) { return w.join(work, a) })
	outcome := new(copier.Outcome)
	switch {
	case err != nil && work.Err() != nil:
		outcome.Fail(copier.ErrLost)
	case err != nil:
		outcome.Fail(w.own(err))
		if errors.Is(err, copier.ErrLost) {
			time.Sleep(refusalPause)
		}
	default:
		outcome = workerRun.Attempt(work, a.Order, func(beat coordinator.Heartbeat) { latest.Store(&beat) })
	}
	release(outcome.Error != "")
	box, err := seal(w.sealer, outcome)
	if err != nil {
		return seal(w.sealer, new(copier.Outcome).Fail(err))
	}
	return box, nil
}

func (w *Worker) join(ctx context.Context, a *assignment) (*copier.WorkerRun, error) {
	options := w.optionsFor(w.log)
	runner, err := w.newRunner(a.Request, options)
	if err != nil {
		return nil, options.Secrets.Error(err)
	}
	workerRun, err := runner.Join(ctx, w.Ledger, a.Order)
	return workerRun, options.Secrets.Error(err)
}

// idleRun is how long a run's connections are kept for its next attempt.
const idleRun = 3 * time.Second

// workerRuns are the runs that a worker has open.
type workerRuns struct {
	mu    sync.Mutex
	byKey map[string]*openRun
}

type openRun struct {
	joining   sync.Mutex
	workerRun *copier.WorkerRun
	users     int
	used      time.Time
}

// take opens a workerRun if need be. release is told whether the attempt failed, after which the next opens another.
func (h *workerRuns) take(
	key string, open func() (*copier.WorkerRun, error),
) (_ *copier.WorkerRun, release func(failed bool), err error) {
	h.mu.Lock()
	if h.byKey == nil {
		h.byKey = map[string]*openRun{}
	}
	if h.byKey[key] == nil {
		h.byKey[key] = new(openRun)
	}
	o := h.byKey[key]
	o.users++
	h.mu.Unlock()

	o.joining.Lock()
	defer o.joining.Unlock()
	if o.workerRun == nil {
		o.workerRun, err = open()
	}
	return o.workerRun, func(failed bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		o.users, o.used = o.users-1, time.Now()
		if failed && h.byKey[key] == o {
			delete(h.byKey, key)
		}
		if o.users == 0 && h.byKey[key] != o && o.workerRun != nil {
			o.workerRun.Close()
		}
	}, err
}

func (h *workerRuns) closeIdle(after time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, o := range h.byKey {
		if o.users == 0 && time.Since(o.used) >= after {
			delete(h.byKey, key)
			if o.workerRun != nil {
				o.workerRun.Close()
			}
		}
	}
}
