// Package runtest gives the tests of the parts of a run a job on the connector in memory.
package runtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/claim"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/phases"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// Columns are those of every table: a key, and some text.
var Columns = []record.Column{
	{Name: "id", Type: record.Type{Kind: record.Int}, Key: true},
	{Name: "name", Type: record.Type{Kind: record.Text}},
}

// Row returns one with those columns.
func Row(id int, name string) memory.Row {
	return memory.Row{record.IntValue(int64(id)), record.TextValue([]byte(name))}
}

// Rows returns those that a source has with the ids from first to last.
func Rows(first, last int) (rows []memory.Row) {
	for id := first; id <= last; id++ {
		rows = append(rows, Row(id, "row "+strconv.Itoa(id)))
	}
	return rows
}

// A Fixture is a job, its two databases and its ledger. Its fields may be changed between runs.
type Fixture struct {
	Source, Target *memory.Database
	Reader         *memory.Reader
	Writer         *memory.Writer
	Channels       int
	Identity       report.Identity
	Ledger         *ledger.Ledger
	Secrets        *secret.Scrubber

	t *testing.T
}

// New returns a job that copies some tables, each with so many rows, to empty tables of the same names.
func New(t *testing.T, rows int, tables ...string) *Fixture {
	t.Helper()
	f := &Fixture{Source: new(memory.Database), Target: new(memory.Database), Channels: 1, Secrets: new(secret.Scrubber), t: t}
	f.Reader = &memory.Reader{DB: f.Source, Tables: tables}
	f.Writer = &memory.Writer{DB: f.Target, Tables: tables}
	f.Identity.Sync = "test"
	for _, table := range tables {
		f.Source.Put(table, Columns, Rows(1, rows))
		f.Target.Put(table, Columns, nil)
	}
	var err error
	f.Ledger, err = ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), f.Secrets)
	Check(t, err)
	t.Cleanup(func() { Check(t, f.Ledger.Close()) })
	return f
}

// Check fails the test on an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Job returns the job as the fields now describe it.
func (f *Fixture) Job() *job.Job {
	return &job.Job{Name: "test", Reader: job.NewReader(f.Reader), Writer: job.NewWriter(f.Writer), Channels: f.Channels}
}

// ErrStopped is the failure that [FailAfter] gives.
var ErrStopped = errors.New("the test has stopped this step")

// FailAfter returns a fault that lets a step succeed so many times, and then fails it for good.
func FailAfter(step memory.Step, times int64) func(memory.Step, string) error {
	var seen atomic.Int64
	return func(at memory.Step, _ string) error {
		if at == step && seen.Add(1) > times {
			return ErrStopped
		}
		return nil
	}
}

// Pipeline returns that of a new run, not yet opened.
func (f *Fixture) Pipeline() *pipeline.Pipeline {
	j := f.Job()
	options := runenv.Options{Ledger: f.Ledger, Log: logs.Discard, Secrets: f.Secrets, RetryFor: time.Minute}
	pipe := pipeline.New(runenv.New(j, jobkey.NewSet(j, f.Identity), options), io.Discard)
	f.t.Cleanup(pipe.Close)
	return pipe
}

// Claimed returns the claim of a new process that has connected and taken the job on.
func (f *Fixture) Claimed() *claim.Claim {
	f.t.Helper()
	pipe := f.Pipeline()
	Check(f.t, pipe.Open(f.t.Context()))
	Check(f.t, pipe.Check(f.t.Context()))
	c := claim.New(pipe)
	f.t.Cleanup(func() { c.Release(context.Background()) })
	Check(f.t, c.Take(f.t.Context(), func(error) {}))
	return c
}

// Begun returns the claim of a new run that has done nothing yet.
func (f *Fixture) Begun() *claim.Claim {
	f.t.Helper()
	c := f.Claimed()
	Check(f.t, c.Journal.Start(f.t.Context(), &journal.RunState{Run: c.Monitor.Identity().RunID, JobKey: c.Keys.Job}))
	Check(f.t, c.Monitor.SaveLive(f.t.Context()))
	return c
}

// Planned returns the claim of a new run that has its plan, and has copied nothing.
func (f *Fixture) Planned() *claim.Claim {
	f.t.Helper()
	c := f.Begun()
	f.Source.Fault = FailAfter(memory.Read, 0)
	defer func() { f.Source.Fault = nil }()
	if err := phases.New(c, phases.Options{}).Deliver(f.t.Context()); !errors.Is(err, ErrStopped) {
		f.t.Fatalf("the run ended with %v before it read a row", err)
	}
	for _, route := range c.Pipeline().Routes {
		route.Failure = nil
	}
	return c
}

// Runner returns the engine of one command, which commits ten rows at a time.
func (f *Fixture) Runner() *engine.Runner {
	f.t.Helper()
	runner, err := engine.New(f.Job(), engine.Options{
		Identity:   &f.Identity,
		CommitRows: 10,
		RetryFor:   time.Minute,
		Secrets:    f.Secrets,
		Log:        logs.Discard,
	})
	Check(f.t, err)
	return runner
}

// Run runs the job as a command does, and wants a verdict.
func (f *Fixture) Run(want report.Verdict) *report.Document {
	f.t.Helper()
	result, err := f.Runner().Execute(f.t.Context(), f.Ledger)
	Check(f.t, err)
	if d := result.Document; d.Verdict != want {
		f.t.Fatalf("the run is %s (%s%s), want %s", d.Verdict, d.Reason, d.Error, want)
	}
	return result.Document
}

// WantRows fails the test unless a table of the target has just these rows, which are in the order of their ids.
func (f *Fixture) WantRows(table string, want []memory.Row) {
	f.t.Helper()
	got := f.Target.Rows(table)
	slices.SortFunc(got, func(a, b memory.Row) int { return cmp.Compare(a[0].N, b[0].N) })
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Errorf("the target's %s has %v, want %v", table, got, want)
	}
}
