// Package engine takes a run through its steps: connect and check, prepare, plan,
// copy, read back, finish, and report.
package engine

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/outbox"
	"github.com/waybill-sync/waybill/internal/params"
	"github.com/waybill-sync/waybill/internal/record"
	"github.com/waybill-sync/waybill/internal/report"
	"github.com/waybill-sync/waybill/internal/secret"
	"github.com/waybill-sync/waybill/internal/tally"
	"github.com/waybill-sync/waybill/internal/task"
)

// Options are what a run needs besides its job.
type Options struct {
	Identity report.Identity
	Report   outbox.Destination
	// CountsOnly leaves out the read-back.
	CountsOnly bool
	Strict     bool
	// CommitRows, if not 0, is the number of rows in a chunk.
	CommitRows int

	Ledger  *ledger.Ledger
	Secrets *secret.Scrubber
	Log     *slog.Logger
	// Stdout is where a stream writer prints.
	Stdout io.Writer
	// Progress, if set, is called from one goroutine while the run is live.
	Progress func(Progress)
}

// A Result is how a run ended.
type Result struct {
	Document *report.Document
	Totals   accumulator.Snapshot
}

type run struct {
	Options
	job *job.Job
	ends
	document report.Document
	// deliveries has one entry for each target.
	deliveries []delivery
	splits     []plannedSplit
	channels   int
	monitor    *monitor
	published  bool
}

// A delivery is a prepared target.
type delivery struct {
	target     connector.Target
	layout     connector.Layout
	unverified []bool
}

type plannedSplit struct {
	connector.Split
	leg *task.Leg
}

// Run runs a job whose global parameters are in ctx. A run that fails is a
// result, not an error. With an error and no result, nothing was touched; with
// both, the run ended but the ledger could not record that.
func Run(ctx context.Context, j *job.Job, options Options) (*Result, error) {
	r := &run{Options: options, job: j, document: report.Document{
		RunID: newRunID(), Identity: options.Identity, State: report.Running, Version: report.Version,
		Job: options.Secrets.Scrub(j.Path), Dialect: string(j.Dialect), Parameters: params.FromContext(ctx).Names(),
		Fingerprint: report.Fingerprint{Version: record.FingerprintVersion}, UnverifiedColumns: []string{},
		StartedAt: now(),
	}}
	r.monitor = newMonitor(r.Log)
	defer r.close(r.Log)

	failure := r.open(ctx, j, r.Stdout, r.Log)
	if _, invalid := errors.AsType[*job.Error](failure); invalid && ctx.Err() == nil {
		return nil, failure
	}
	r.document.Source, r.document.Target = r.Secrets.Scrub(describe(r.sources)), r.Secrets.Scrub(describe(r.targets))
	if failure == nil {
		if err := r.save(context.WithoutCancel(ctx), r.monitor.totals()); err != nil {
			return nil, err
		}
		r.Log.Info(fmt.Sprintf("run %s copies %s to %s", r.document.RunID, r.document.Source, r.document.Target))
		failure = r.execute(ctx)
	}
	return r.end(ctx, failure)
}

func newRunID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func (r *run) save(ctx context.Context, totals accumulator.Snapshot) error {
	r.document.SetTotals(totals)
	return r.Ledger.Save(ctx, &r.document, totals)
}

// execute does everything that may change the target.
func (r *run) execute(ctx context.Context) error {
	if err := r.prepare(ctx); err != nil {
		return blame("target", err)
	}
	if err := r.plan(ctx); err != nil {
		return blame("source", err)
	}
	stopWatching := r.watch(ctx)
	err := r.copy(ctx)
	r.closeSources(r.Log) // a snapshot held open could block postSql
	var found findings
	if err == nil {
		found, err = r.readBack(ctx)
	}
	stopWatching()
	if err != nil {
		return err
	}

	if r.judge(found); !r.document.Verdict.Good() {
		return nil
	}
	for _, d := range r.deliveries {
		if err := d.target.Finish(ctx); err != nil {
			return blame("target", err)
		}
	}
	r.published = true
	return nil
}

// end records how the run ended and reports it, even if it was cancelled.
func (r *run) end(ctx context.Context, failure error) (*Result, error) {
	d, totals := &r.document, r.monitor.totals()
	canceled := context.Cause(ctx)
	ctx = context.WithoutCancel(ctx)
	switch {
	case failure == nil:
		d.State = report.Finished
	case canceled != nil:
		d.State, d.Verdict, d.Reason, d.Error = report.Canceled, report.Failure, "", canceled.Error()
	default:
		d.State, d.Verdict, d.Reason, d.Error = report.Failed, report.Failure, "", r.explain(ctx, failure, totals)
	}
	if len(r.deliveries) > 0 && r.deliveries[0].layout.Staged && !r.published {
		if failure != nil {
			totals = tally.Unwritten(totals)
		}
		r.Log.Warn("the new files are discarded, and the old ones are as they were")
	}
	if _, table := r.job.Writer.(*job.DatabaseWriter); table && failure != nil && tally.Of(totals).Written > 0 {
		r.Log.Warn(fmt.Sprintf("the %d rows that were committed stay in the target, and another run starts from the first row", tally.Of(totals).Written))
	}
	d.Error, d.Reason = r.Secrets.Scrub(d.Error), r.Secrets.Scrub(d.Reason)
	d.EndedAt, d.Ending = now(), d.Ending+1
	d.SetTotals(totals)

	result := &Result{Document: d, Totals: totals}
	if err := r.Ledger.End(ctx, d, totals, r.Report.Stored()); err != nil {
		return result, err
	}
	r.exportDirty(ctx)
	r.report(ctx)
	return result, nil
}

// outboxPatience bounds how long the reports of other runs may hold this one up.
const outboxPatience = 10 * time.Second

func (r *run) report(ctx context.Context) {
	d := &r.document
	if r.Report.Stored() != "" && d.AppID != "" {
		r.Log.Log(ctx, LevelReport, fmt.Sprintf(`send result:{"numReads":%d,"numWrites":%d,"numErrors":%d} of appId:%s to %s`,
			d.NumReads, d.NumWrites, d.NumErrors, d.AppID, r.Report))
	}
	courier := outbox.Courier{Ledger: r.Ledger, Known: r.Report, Secrets: r.Secrets, Log: r.Log}
	if _, err := courier.Drain(ctx, d.IdempotencyKey(), outboxPatience); err != nil {
		r.Log.Warn(fmt.Sprintf("the outbox could not be drained: %v", err))
	}
}

// LevelReport is the level of the line that FlinkX sites search their logs for.
// It is above all others, so that no setting hides it.
const LevelReport = slog.LevelError + 1
