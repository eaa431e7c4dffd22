package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// Progress is a live run at one moment.
type Progress struct {
	Counts counters.Counts
	// Expected is a guess at how many rows will be read, or 0.
	Expected int64
	// ReadingBack is set once the rows are copied. Found have been read back.
	ReadingBack bool
	Found       int64
}

// progress also returns a number that changes whenever the run does.
func (m *monitor) progress() (p Progress, events int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p = Progress{Counts: counters.Of(m.totalsLocked()), Expected: m.expected, ReadingBack: m.reading, Found: m.found.Load()}
	return p, m.events
}

func (r *run) save(ctx context.Context, entry ledger.Entry) error {
	if r.state != nil {
		entry.JobKey = r.state.JobKey
	}
	err := r.ledger.Save(ctx, entry)
	if err == nil {
		r.monitor.saved(entry)
	}
	return err
}

// saveLive stores the run as it stands.
func (r *run) saveLive(ctx context.Context) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	return r.save(ctx, r.monitor.entry())
}

// watch shows progress and keeps the ledger current, until its result is called.
// It saves soon after a change, so that other processes see values little older than
// the heartbeat, and in any case each heartbeat, so that they see that it is alive.
func (r *run) watch(ctx context.Context) (stop func()) {
	const ticksPerBeat = 4
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer panics.Cancel(ctx)
		ticker := time.NewTicker(heartbeatInterval / ticksPerBeat)
		defer ticker.Stop()
		var saved int64
		var failing bool
		for tick := 1; ; tick++ {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			progress, events := r.monitor.progress()
			if r.options.Progress != nil {
				r.options.Progress(progress)
			}
			if r.unlisted.Load() || events == saved && tick%ticksPerBeat != 0 {
				continue
			}
			err := r.saveLive(ctx)
			if err != nil && !failing && !errors.Is(err, connector.ErrFenced) {
				r.log.Warn(fmt.Sprintf("live counts were not stored: %v", err))
			}
			saved, failing = events, err != nil
		}
	})
	return func() {
		close(done)
		watcher.Wait()
	}
}
