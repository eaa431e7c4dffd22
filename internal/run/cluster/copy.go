package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/engine"
)

// misfitPause keeps a worker that is set up wrongly from using up a split's tries before another has a slot for it.
const misfitPause = 3 * time.Second

// copy makes one attempt. A failure is part of its result, so that it is sealed and comes with the counts.
func (w *Worker) copy(ctx context.Context, input sealed) (sealed, error) {
	a, err := unseal[assignment](w.sealer, input)
	if err != nil {
		time.Sleep(misfitPause)
		return nil, refuse(w.own(err))
	}
	var latest atomic.Pointer[coordinator.Heartbeat]
	work, stop := beating(ctx, w, latest.Load, engine.ErrLost)
	defer stop()

	tag := a.Order.Tag
	w.log.Debug(fmt.Sprintf("run %s, split %d, attempt %d", tag.Run, tag.Split, tag.Attempt))
	hand, release, err := w.hands.take(fmt.Sprint(tag.Run, a.Order.Resumes, a.Order.Books, a.Order.Snapshots), func() (*engine.WorkerRun, error) { return w.join(work, a) })
	outcome := new(engine.Outcome)
	switch {
	case err != nil && work.Err() != nil:
		outcome.Fail(engine.ErrLost)
	case err != nil:
		outcome.Fail(w.own(err))
		if errors.Is(err, engine.ErrLost) {
			time.Sleep(misfitPause)
		}
	default:
		outcome = hand.Attempt(work, a.Order, func(beat coordinator.Heartbeat) { latest.Store(&beat) })
	}
	release(outcome.Error != "")
	box, err := seal(w.sealer, outcome)
	if err != nil {
		return seal(w.sealer, new(engine.Outcome).Fail(err))
	}
	return box, nil
}

func (w *Worker) join(ctx context.Context, a *assignment) (*engine.WorkerRun, error) {
	options := w.optionsFor(w.log)
	series, err := w.newSeries(a.Request, options)
	if err != nil {
		return nil, options.Secrets.Error(err)
	}
	hand, err := series.Join(ctx, w.Ledger, a.Order)
	return hand, options.Secrets.Error(err)
}

// idleHand is how long a run's connections are kept for its next attempt.
const idleHand = 3 * time.Second

// hands are the runs that a worker has open.
type hands struct {
	mu    sync.Mutex
	byKey map[string]*openHand
}

type openHand struct {
	joining sync.Mutex
	hand    *engine.WorkerRun
	users   int
	used    time.Time
}

// take opens a hand if need be. release is told whether the attempt failed, after which the next opens another.
func (h *hands) take(key string, open func() (*engine.WorkerRun, error)) (_ *engine.WorkerRun, release func(failed bool), err error) {
	h.mu.Lock()
	if h.byKey == nil {
		h.byKey = map[string]*openHand{}
	}
	if h.byKey[key] == nil {
		h.byKey[key] = new(openHand)
	}
	o := h.byKey[key]
	o.users++
	h.mu.Unlock()

	o.joining.Lock()
	defer o.joining.Unlock()
	if o.hand == nil {
		o.hand, err = open()
	}
	return o.hand, func(failed bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		o.users, o.used = o.users-1, time.Now()
		if failed && h.byKey[key] == o {
			delete(h.byKey, key)
		}
		if o.users == 0 && h.byKey[key] != o && o.hand != nil {
			o.hand.Close()
		}
	}, err
}

func (h *hands) closeIdle(after time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, o := range h.byKey {
		if o.users == 0 && time.Since(o.used) >= after {
			delete(h.byKey, key)
			if o.hand != nil {
				o.hand.Close()
			}
		}
	}
}
