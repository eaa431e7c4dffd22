package progress

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
)

// Interval is the time between the heartbeats of an attempt, and of a run in the ledger.
const Interval = time.Second

// A Status is a live run at one moment.
type Status struct {
	Counts counters.Counts
	// Expected is a guess at how many rows will be read, or 0.
	Expected int64
	// ReadingBack is set once the rows are copied. Found have been read back.
	ReadingBack bool
	Found       int64
	Tables      TableStatus
}

// status also returns a number that changes whenever the run does.
func (m *Monitor) status() (p Status, events int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p = Status{Counts: counters.Of(m.totalsLocked()), Expected: m.expected, ReadingBack: m.reading, Found: m.Found.Load()}
	p.Tables = m.Tables.now()
	return p, m.events
}

// Watch gives show, if it is set, the run's progress, and keeps the ledger current, until its result is called.
// It saves soon after a change, so that other processes see values little older than
// the heartbeat, and in any case each heartbeat, so that they see that it is alive.
func (m *Monitor) Watch(ctx context.Context, show func(Status)) (stop func()) {
	const ticksPerBeat = 4
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer panics.Cancel(ctx)
		ticker := time.NewTicker(Interval / ticksPerBeat)
		defer ticker.Stop()
		var saved int64
		var failing bool
		for tick := 1; ; tick++ {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			status, events := m.status()
			if show != nil {
				show(status)
			}
			if m.Unlisted.Load() || events == saved && tick%ticksPerBeat != 0 {
				continue
			}
			err := m.SaveLive(ctx)
			if err != nil && !failing && !errors.Is(err, connector.ErrFenced) {
				m.Log.Warn(fmt.Sprintf("live counts were not stored: %v", err))
			}
			saved, failing = events, err != nil
		}
	})
	return func() {
		close(done)
		watcher.Wait()
	}
}
