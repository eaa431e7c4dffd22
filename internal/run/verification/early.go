package verification

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/verify"
)

// ReadBackDuring runs the copy, and meanwhile reads back what has been committed to each large table on a far server.
// A near one gains nothing by that, and would only be searched more often.
func (v *Verifier) ReadBackDuring(ctx context.Context, copyRows func(context.Context) error) error {
	readings := v.earlyReadings(ctx)
	if len(readings) == 0 {
		return copyRows(ctx)
	}
	reading, cancel := context.WithCancel(ctx)
	defer cancel()
	copied := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		defer panics.Cancel(ctx)
		v.readEarly(reading, readings, copied)
	})
	defer reader.Wait()
	defer close(copied)
	err := copyRows(ctx)
	if err != nil {
		cancel()
	}
	return err
}

// readEarly finishes the rows that it is reading when the copy ends.
func (v *Verifier) readEarly(ctx context.Context, readings map[int]*verify.EarlyReading, copied <-chan struct{}) {
	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-copied:
			return
		case <-ticks:
		}
		for target, reading := range readings {
			if err := reading.Advance(ctx, v.journal.Delivery(target).Sent.Rows()); err != nil && ctx.Err() == nil {
				v.Log.Debug(fmt.Sprintf("%s will be read back after the copy: %v", v.pipe.Targets[target].Name(), err))
			}
		}
	}
}

// earlyReadings returns none unless the servers have a connection to spare.
func (v *Verifier) earlyReadings(ctx context.Context) map[int]*verify.EarlyReading {
	const fewRows = 50_000
	oneServer := len(v.pipe.Targets) == 1 || v.Job.ChoosesTables()
	if v.countsOnly || v.Distributed || !oneServer || v.state.Expected < fewRows {
		return nil
	}
	readings := map[int]*verify.EarlyReading{}
	for i, target := range v.pipe.Targets {
		plan := v.pipe.Plan(i)
		small := v.Job.ChoosesTables() && plan.Rows < fewRows
		pool, pooled := target.(connector.Pool)
		if small || plan.Group != 0 || plan.Mirror || !pooled || !pool.Far(ctx) {
			continue
		}
		if reading := v.pipe.Sinks[i].ReadEarly(&v.state.Targets[i].Baseline); reading != nil {
			readings[i] = reading
		}
	}
	if len(readings) == 0 || !v.pipe.Reserve(ctx, v.Job.Channels) {
		return nil
	}
	return readings
}
