package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
)

const (
	beatEvery = time.Second
	// frozenAfter is how long a process may miss its beats before it is taken over.
	frozenAfter = 20 * time.Second
	beatTimeout = 10 * time.Second
)

// ErrBusy means that a live process has the job.
var ErrBusy = errors.New("another process is running this job; wait for it to end, or stop it")

// Lock is [Hold] for the job's records.
func (j *Journal) Lock(ctx context.Context, lost func(error)) (release func(), err error) {
	if !j.Durable() {
		return func() {}, nil
	}
	return Hold(ctx, j.stores[0], j.log, lost)
}

// Hold takes a lease, at once if its holder has died, and after a wait if that is frozen.
// It then beats until release is called, and tells lost if the lease is taken in turn.
func Hold(ctx context.Context, lease connector.Lease, log *slog.Logger, lost func(error)) (release func(), err error) {
	unlock := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		lease.Unlock(ctx)
	}
	if err := acquire(ctx, lease, log); err != nil {
		unlock()
		return nil, err
	}
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	var beater sync.WaitGroup
	beater.Go(func() { beat(beating, lease, lost) })
	return sync.OnceFunc(func() {
		stop()
		beater.Wait()
		unlock()
	}), nil
}

func acquire(ctx context.Context, lease connector.Lease, log *slog.Logger) error {
	var first string
	for start, warned, try := time.Now(), false, 0; time.Since(start) < frozenAfter; try++ {
		if locked, err := lease.TryLock(ctx); locked || err != nil {
			return err
		}
		switch heartbeat, err := lease.LastHeartbeat(ctx); {
		case err != nil:
			return err
		case try == 0:
			first = heartbeat
		case heartbeat != first && heartbeat != "":
			return ErrBusy
		case !warned && time.Since(start) > 3*beatEvery:
			warned = true
			log.Warn(fmt.Sprintf("another process has this job but does not respond; "+
				"this one takes over once it has been silent for %s", frozenAfter))
		}
		select {
		case <-time.After(beatEvery / 10):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return lease.ForceLock(ctx)
}

func beat(ctx context.Context, lease connector.Lease, lost func(error)) {
	defer panics.Cancel(ctx)
	ticker := time.NewTicker(beatEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := beatOnce(ctx, lease) // any other failure is the attempts' to meet
		if errors.Is(err, connector.ErrFenced) {
			lost(err)
			return
		}
	}
}

// beatOnce is given a moment to finish once ctx ends. A server may still carry out a beat that has been
// given up, and would then show a live holder after the lease's release.
func beatOnce(ctx context.Context, lease connector.Lease) error {
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), beatTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	return lease.Heartbeat(bounded)
}
