package engine

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
)

// A monitor lets the goroutines of a run, and those that watch it, share its
// coordinator and its document.
type monitor struct {
	log           *slog.Logger
	secrets       *secret.Scrubber
	controlTotals []job.Total
	// found counts the rows read back.
	found atomic.Int64
	id    runID

	mu          sync.Mutex
	run         report.Document          // without totals
	coordinator *coordinator.Coordinator // nil until the run is planned
	// base has every counter and control total, so that they show before any attempt reports.
	base     *counters.Reporter
	final    *accumulator.Snapshot // nil until the run has ended
	history  history
	expected int64
	reading  bool // the rows are being read back
	// events counts what has happened, so that a watcher can tell that nothing did.
	events int64
	warned bool
}

func newMonitor(log *slog.Logger, secrets *secret.Scrubber, controlTotals []job.Total, run report.Document) *monitor {
	m := &monitor{secrets: secrets, controlTotals: controlTotals, run: run, base: counters.NewReporter()}
	m.id.Store(run.RunID)
	m.log = logs.New(log.Handler()).With(logs.Run, &m.id)
	m.base.Written(0, 0, new(accumulator.Fingerprint))
	return m
}

// A runID gives the log the run's current id, which changes when an earlier run is resumed.
// It takes no lock, as the monitor logs while it holds its own.
type runID struct{ atomic.Value }

func (id *runID) LogValue() slog.Value { return slog.AnyValue(id.Load()) }

// change makes a change under the lock.
func (m *monitor) change(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.events++
	do()
}

func (m *monitor) edit(do func(*report.Document)) {
	m.change(func() {
		do(&m.run)
		m.id.Store(m.run.RunID)
	})
}

// include adds values that are no attempt's to the totals.
func (m *monitor) include(values accumulator.Snapshot) {
	m.change(func() { _ = m.base.Merge(values) }) // its names have been checked
}

// credit counts rows that were found, although the target had not counted them.
func (m *monitor) credit(rows int64) {
	m.change(func() { m.base.Written(rows, 0, new(accumulator.Fingerprint)) })
}

func (m *monitor) begin(splits, channels int, limit job.ErrorLimit, expected int64) {
	m.change(func() {
		m.coordinator, m.expected = coordinator.New(m.run.RunID, splits, limit), expected
		m.run.NumSplits, m.run.Channels = splits, channels
	})
}

func (m *monitor) restore(split, attempts int, receipt accumulator.Snapshot, done bool) {
	m.change(func() { m.coordinator.Restore(split, attempts, receipt, done) })
}

func (m *monitor) restoreHistory(attempts []report.Attempt) {
	m.change(func() { m.history.ended = attempts })
}

// failure returns why the run cannot succeed, or nil.
func (m *monitor) failure() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.coordinator.Failure()
}

func (m *monitor) start(split int, label string, from accumulator.Snapshot) (tag accumulator.Tag, err error) {
	m.change(func() {
		tag, err = m.coordinator.Start(split, from)
		if err == nil {
			m.history.start(tag, m.secrets.Scrub(label))
		}
	})
	return tag, err
}

// heartbeat returns why the run must stop, or nil. So does end.
func (m *monitor) heartbeat(beat coordinator.Heartbeat) (failure error) {
	m.change(func() {
		if route, err := m.coordinator.Heartbeat(beat); err != nil {
			m.warnOnce(fmt.Sprintf("live values of split %d are not available: %v", beat.Tag.Split, err))
		} else if route != coordinator.Accepted {
			m.log.Debug(fmt.Sprintf("dropped a heartbeat of split %d: %s", beat.Tag.Split, route))
		}
		failure = m.coordinator.Failure()
	})
	return failure
}

func (m *monitor) warnOnce(message string) {
	if !m.warned {
		m.warned = true
		m.log.Warn(message)
	}
}

// end takes an attempt's last state change. stopped says that it was told to stop.
func (m *monitor) end(final coordinator.Final, stopped bool) (failure error) {
	state, message, totals := report.Finished, "", report.TotalsOf(final.Snapshot, m.secrets)
	switch {
	case final.Err != nil && stopped:
		state = report.Canceled
	case final.Err != nil:
		state, message = report.Failed, m.secrets.Scrub(final.Err.Error())
	}
	m.change(func() {
		if m.coordinator.End(final) == coordinator.Accepted {
			m.history.end(final.Snapshot.Tag().Split, state, message, totals)
		}
		failure = m.coordinator.Failure()
	})
	return failure
}

func (m *monitor) beginReading() {
	m.found.Store(0)
	m.change(func() { m.reading = true })
}

// conclude fixes the totals in the same instant as it gives the run its last state.
func (m *monitor) conclude(totals accumulator.Snapshot, do func(*report.Document)) {
	m.edit(func(d *report.Document) {
		m.final = &totals
		do(d)
	})
}

func (m *monitor) totals() accumulator.Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.totalsLocked()
}

func (m *monitor) totalsLocked() accumulator.Snapshot {
	if m.final != nil {
		return *m.final
	}
	base := m.base.Snapshot(accumulator.Tag{Run: m.run.RunID})
	if m.coordinator == nil {
		return base
	}
	totals, err := m.coordinator.Totals(base)
	if err != nil { // it fails the run when the attempts end
		m.warnOnce(fmt.Sprintf("the totals are incomplete: %v", err))
	}
	return totals
}

// identity returns the document without its totals.
func (m *monitor) identity() *report.Document {
	m.mu.Lock()
	defer m.mu.Unlock()
	return new(m.run)
}

func (m *monitor) document() *report.Document {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.documentLocked(m.totalsLocked())
}

func (m *monitor) documentLocked(totals accumulator.Snapshot) *report.Document {
	d := m.run
	d.UnverifiedColumns = slices.Clone(d.UnverifiedColumns)
	d.SetTotals(totals, m.secrets)
	if d.State == report.Running && m.coordinator != nil {
		d.Expected, d.SplitsLeft = m.expected, d.NumSplits-m.coordinator.Finished()
	}
	for _, total := range m.controlTotals {
		if note, ok := d.Notes[total.Name.Text]; ok {
			note.Column = total.Column.Text
			d.Notes[total.Name.Text] = note
		}
	}
	return &d
}

func (m *monitor) liveTotals(split int) report.Totals {
	return report.TotalsOf(m.coordinator.Open(split), m.secrets)
}

func (m *monitor) attempts() []report.Attempt {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.history.all(m.liveTotals)
}

// entry returns what the ledger lacks. Its cost does not grow with the splits that are done.
func (m *monitor) entry() ledger.Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	totals := m.totalsLocked()
	return ledger.Entry{Run: m.documentLocked(totals), Totals: totals, Attempts: m.history.unsaved(m.liveTotals)}
}

func (m *monitor) saved(entry ledger.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.history.saved(entry.Attempts)
}
