package cluster

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/run/copier"
)

const beatInterval = time.Second / 2

// beating sends an activity's newest details from a ticker, so that a slow query is not taken for a lost worker.
// Its context ends with the cause cancelled if the workflow is, and with [copier.ErrHandedOver] if Temporal has
// given the activity up or the worker leaves.
func beating[T any](ctx context.Context, w *Worker, details func() *T, cancelled error) (_ context.Context, stop func()) {
	work, end := panics.WithCancel(context.WithoutCancel(ctx))
	beat := func() {
		box, _ := seal(w.sealer, details()) // without them it is still a heartbeat
		activity.RecordHeartbeat(ctx, box)
		switch {
		case ctx.Err() != nil && temporal.IsCanceledError(context.Cause(ctx)):
			end(cancelled)
		case ctx.Err() != nil, w.leaving.Err() != nil:
			end(copier.ErrHandedOver)
		}
	}
	beat() // a worker that was frozen learns here that its task is stale

	stopped := make(chan struct{})
	var beater sync.WaitGroup
	beater.Go(func() {
		defer panics.Cancel(work)
		for {
			select {
			case <-stopped:
				return
			case <-time.After(beatInterval / 2): // the library sends one each interval
				beat()
			}
		}
	})
	return work, func() {
		close(stopped)
		beater.Wait()
		end(nil)
	}
}
