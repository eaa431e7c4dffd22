// Package progress keeps a live run's document and totals, shows them, and stores them in the ledger.
package progress

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
)

// A Monitor lets the goroutines of a run, and those that watch it, share its
// coordinator and its document.
type Monitor struct {
	// Log gives each line the run's id.
	Log *slog.Logger
	// Found counts the rows read back.
	Found  atomic.Int64
	Tables Tables
	// Unlisted keeps a live run out of the ledger.
	Unlisted atomic.Bool

	ledger        *ledger.Ledger
	secrets       *secret.Scrubber
	controlTotals []job.Total
	id            runID
	// saving keeps the entries in order.
	saving sync.Mutex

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
	// jobKey is empty until the run has begun or been resumed.
	jobKey string
}

// NewMonitor returns that of a run with a new id.
func NewMonitor(j *job.Job, id report.Identity, l *ledger.Ledger, log *slog.Logger, secrets *secret.Scrubber) *Monitor {
	m := &Monitor{ledger: l, secrets: secrets, controlTotals: j.Totals, base: counters.NewReporter()}
	m.run = report.Document{
		RunID:             NewRunID(),
		Kind:              report.Copy,
		JobFile:           secrets.Scrub(fileOf(j)),
		Identity:          id,
		State:             report.Running,
		Version:           report.Version,
		Job:               secrets.Scrub(j.Path),
		Dialect:           string(j.Dialect),
		Fingerprint:       report.Fingerprint{Version: record.FingerprintVersion},
		UnverifiedColumns: []string{},
		StartedAt:         Now(),
	}
	m.id.Store(m.run.RunID)
	m.Log = logs.New(log.Handler()).With(logs.Run, &m.id)
	m.base.Written(0, 0, new(accumulator.Fingerprint))
	return m
}

func fileOf(j *job.Job) string {
	path, err := filepath.Abs(j.Path)
	if info, missing := os.Stat(j.Path); err != nil || missing != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}

// NewRunID returns one that no other run has.
func NewRunID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

// Now returns the time as a run's document has it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// A runID gives the log the run's current id, which changes when an earlier run is resumed.
// It takes no lock, as the monitor logs while it holds its own.
type runID struct{ atomic.Value }

func (id *runID) LogValue() slog.Value { return slog.AnyValue(id.Load()) }

// change makes a change under the lock.
func (m *Monitor) change(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.events++
	do()
}

// Edit changes the document.
func (m *Monitor) Edit(do func(*report.Document)) {
	m.change(func() {
		do(&m.run)
		m.id.Store(m.run.RunID)
	})
}

// Include adds values that are no attempt's to the totals.
func (m *Monitor) Include(values accumulator.Snapshot) {
	m.change(func() { _ = m.base.Merge(values) }) // its names have been checked
}

// Replace puts some values in place of all those that were included.
func (m *Monitor) Replace(values accumulator.Snapshot) {
	m.change(func() {
		m.base = counters.NewReporter()
		_ = m.base.Merge(values) // its names have been checked
	})
}

// Credit counts rows that were found, although the target had not counted them.
func (m *Monitor) Credit(rows int64) {
	m.change(func() { m.base.Written(rows, 0, new(accumulator.Fingerprint)) })
}

// Begin is told of the plan. expected is a guess at its rows, or 0.
func (m *Monitor) Begin(splits, channels int, limit job.ErrorLimit, expected int64) {
	m.change(func() {
		m.coordinator, m.expected = coordinator.New(m.run.RunID, splits, limit), expected
		m.run.NumSplits, m.run.Channels = splits, channels
	})
}

// Restore gives a split the state in which an earlier process left it.
func (m *Monitor) Restore(split, attempts int, receipt accumulator.Snapshot, done bool) {
	m.change(func() { m.coordinator.Restore(split, attempts, receipt, done) })
}

// RestoreHistory takes the attempts of earlier processes.
func (m *Monitor) RestoreHistory(attempts []report.Attempt) {
	m.change(func() { m.history.ended = attempts })
}

// Failure returns why the run cannot succeed, or nil.
func (m *Monitor) Failure() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.coordinator.Failure()
}

// Start begins an attempt at a split, from the totals of its last receipt.
func (m *Monitor) Start(split int, label string, from accumulator.Snapshot) (tag accumulator.Tag, err error) {
	m.change(func() {
		tag, err = m.coordinator.Start(split, from)
		if err == nil {
			m.history.start(tag, m.secrets.Scrub(label))
		}
	})
	return tag, err
}

// Heartbeat returns why the run must stop, or nil. So does End.
func (m *Monitor) Heartbeat(beat coordinator.Heartbeat) (failure error) {
	m.change(func() {
		if route, err := m.coordinator.Heartbeat(beat); err != nil {
			m.warnOnce(fmt.Sprintf("live values of split %d are not available: %v", beat.Tag.Split, err))
		} else if route != coordinator.Accepted {
			m.Log.Debug(fmt.Sprintf("dropped a heartbeat of split %d: %s", beat.Tag.Split, route))
		}
		failure = m.coordinator.Failure()
	})
	return failure
}

func (m *Monitor) warnOnce(message string) {
	if !m.warned {
		m.warned = true
		m.Log.Warn(message)
	}
}

// End takes an attempt's last state change. stopped says that it was told to stop.
func (m *Monitor) End(final coordinator.Final, stopped bool) (failure error) {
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

// BeginReading notes that rows are being read back.
func (m *Monitor) BeginReading() {
	m.Found.Store(0)
	m.change(func() { m.reading = true })
}

// Conclude fixes the totals in the same instant as it gives the run its last state.
func (m *Monitor) Conclude(totals accumulator.Snapshot, do func(*report.Document)) {
	m.Edit(func(d *report.Document) {
		m.final = &totals
		do(d)
	})
}

// Totals returns the run's accumulators.
func (m *Monitor) Totals() accumulator.Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.totalsLocked()
}

func (m *Monitor) totalsLocked() accumulator.Snapshot {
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

// Identity returns the document without its totals.
func (m *Monitor) Identity() *report.Document {
	m.mu.Lock()
	defer m.mu.Unlock()
	return new(m.run)
}

// Document returns the run as it stands.
func (m *Monitor) Document() *report.Document {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.documentLocked(m.totalsLocked())
}

func (m *Monitor) documentLocked(totals accumulator.Snapshot) *report.Document {
	d := m.run
	d.UnverifiedColumns = slices.Clone(d.UnverifiedColumns)
	d.SetTotals(totals, m.secrets)
	if d.State == report.Running && m.coordinator != nil {
		d.Expected, d.SplitsLeft = m.expected, d.NumSplits-m.coordinator.Finished()
	}
	if d.State == report.Running {
		d.Steps = m.Found.Load() + int64(m.Tables.now().Done)
	}
	for _, total := range m.controlTotals {
		if note, ok := d.Notes[total.Name.Text]; ok {
			note.Column = total.Column.Text
			d.Notes[total.Name.Text] = note
		}
	}
	return &d
}

func (m *Monitor) liveTotals(split int) report.Totals {
	return report.TotalsOf(m.coordinator.Open(split), m.secrets)
}

// Attempts returns those so far, by split and then by number.
func (m *Monitor) Attempts() []report.Attempt {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.history.all(m.liveTotals)
}

// DocumentAndAttempts returns both as of one moment, so that their counts agree.
func (m *Monitor) DocumentAndAttempts() (*report.Document, []report.Attempt) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.documentLocked(m.totalsLocked()), m.history.all(m.liveTotals)
}
