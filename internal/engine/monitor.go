package engine

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/coordinator"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/reconcile"
	"github.com/waybill-sync/waybill/internal/tally"
)

// Progress is a live run at one moment.
type Progress struct {
	Counts tally.Counts
	// Expected is a guess at how many rows will be read, or 0.
	Expected int64
	// ReadingBack is set once the rows are copied. Found have been read back.
	ReadingBack bool
	Found       int64
}

// A monitor lets the goroutines of a run share its coordinator.
type monitor struct {
	log *slog.Logger

	mu          sync.Mutex
	coordinator *coordinator.Coordinator // nil until the run is planned
	expected    int64
	credited    int64              // rows that were found, although the target had not counted them
	reading     *reconcile.Reading // nil until the read-back
}

func newMonitor(log *slog.Logger) *monitor { return &monitor{log: log} }

func (m *monitor) begin(run string, splits int, limit job.ErrorLimit, expected int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.coordinator, m.expected = coordinator.New(run, splits, limit), expected
}

func (m *monitor) start(split int) (accumulator.Tag, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.coordinator.Start(split, accumulator.Snapshot{})
}

// heartbeat returns why the run must stop, or nil. So does end.
func (m *monitor) heartbeat(beat coordinator.Heartbeat) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if route, err := m.coordinator.Heartbeat(beat); err != nil {
		m.log.Warn(fmt.Sprintf("live values of split %d are not available: %v", beat.Tag.Split, err))
	} else if route != coordinator.Accepted {
		m.log.Debug(fmt.Sprintf("dropped a heartbeat of split %d: %s", beat.Tag.Split, route))
	}
	return m.coordinator.Failure()
}

func (m *monitor) end(final coordinator.Final) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.coordinator.End(final)
	return m.coordinator.Failure()
}

func (m *monitor) beginReading() *reconcile.Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reading = new(reconcile.Reading)
	return m.reading
}

func (m *monitor) credit(rows int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.credited += rows
}

// totals has every standard counter, even before any attempt has reported.
func (m *monitor) totals() accumulator.Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := tally.NewReporter()
	all.Written(m.credited, 0, new(accumulator.Fingerprint))
	if m.coordinator == nil {
		return all.Snapshot(accumulator.Tag{})
	}
	totals, err := m.coordinator.Totals()
	if err == nil {
		err = all.Merge(totals)
	}
	if err != nil { // it fails the run when the attempts end
		m.log.Warn(fmt.Sprintf("the totals are incomplete: %v", err))
		return totals
	}
	return all.Snapshot(totals.Tag())
}

func (m *monitor) progress(totals accumulator.Snapshot) Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := Progress{Counts: tally.Of(totals), Expected: m.expected, ReadingBack: m.reading != nil}
	if p.ReadingBack {
		found := m.reading.Found()
		p.Found = found.Rows()
	}
	return p
}

// watch shows progress and keeps the ledger current, until its result is called.
// Until then it owns the run's document.
func (r *run) watch(ctx context.Context) (stop func()) {
	const showsPerSave = 4
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		ticker := time.NewTicker(heartbeatInterval / showsPerSave)
		defer ticker.Stop()
		for tick := 1; ; tick++ {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			totals := r.monitor.totals()
			if r.Progress != nil {
				r.Progress(r.monitor.progress(totals))
			}
			if tick%showsPerSave != 0 {
				continue
			}
			if err := r.save(ctx, totals); err != nil && ctx.Err() == nil {
				r.Log.Warn(fmt.Sprintf("live counts were not stored: %v", err))
			}
		}
	})
	return func() {
		close(done)
		watcher.Wait()
	}
}
