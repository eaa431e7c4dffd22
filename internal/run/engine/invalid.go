package engine

import (
	"context"
	"maps"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
)

// An InvalidRun is a command that made no run, since its job could not run as written.
// Someone may be waiting for its report all the same.
type InvalidRun struct {
	runner *Runner
	kind   report.Kind
	cause  error
}

// UnreadJob stands for a job file that could not be read. It is named after its file.
func UnreadJob(location string) *job.Job {
	if strings.Contains(location, "://") { // whose login and query may be secret
		address, err := url.Parse(location)
		if err != nil {
			return &job.Job{}
		}
		location = address.Scheme + "://" + address.Host + address.Path
	}
	_, file := filepath.Split(location)
	return &job.Job{Path: location, Name: strings.TrimSuffix(file, filepath.Ext(file))}
}

// NewInvalidRun takes as much of the job as is known, which may be only its path and name.
// It leaves out any parameter that is itself malformed.
func NewInvalidRun(j *job.Job, kind report.Kind, cause error, options Options) (*InvalidRun, error) {
	given := params.Set{}
	maps.Copy(given, options.Parameters)
	if _, err := params.NormalScheduleTime(given[params.ScheduleTime]); err != nil {
		delete(given, params.ScheduleTime)
	}
	if _, err := outbox.ParseDestination(given[params.ReportPath], options.Secrets); err != nil {
		delete(given, params.ReportPath)
	}
	options.Parameters = given
	options.Resume = false // so that it cannot clash with Fresh
	runner, err := New(j, options)
	if err != nil {
		return nil, err
	}
	return &InvalidRun{runner: runner, kind: kind, cause: cause}, nil
}

// Awaited reports whether it has a task id, a report path or a server.
func (v *InvalidRun) Awaited() bool {
	s := v.runner
	return s.keys.Identity.TaskID != "" || len(s.options.Server.And(s.reportTo)) > 0
}

// Record stores and reports it as a run that failed. That run has no job key, so it
// plays no part in deciding what the same command does.
func (v *InvalidRun) Record(ctx context.Context, l *ledger.Ledger) (*Result, error) {
	s := v.runner
	r := s.newRun(s.job, s.options, l)
	name, err := v.syncOf(ctx, l, r.Monitor.Identity())
	if err != nil {
		return nil, err
	}
	r.pipe.NameEnds()
	r.conclude(r.Monitor.Totals(), func(d *report.Document) {
		d.Kind = v.kind
		d.Sync = name
		d.State = report.Failed
		d.Verdict = report.Failure
		d.Error = r.Secrets.Scrub(v.cause.Error())
	})
	return r.record(ctx, v.cause, carryOver{})
}

// syncOf gives a job file that could not be read the name that its earlier runs took from inside it.
func (v *InvalidRun) syncOf(ctx context.Context, l *ledger.Ledger, run *report.Document) (string, error) {
	const recentRuns = 200
	if v.runner.job.Reader.Reader != nil || run.Job == "" || run.SyncGiven() {
		return run.Sync, nil
	}
	earlier, err := l.Briefs(ctx, ledger.Filter{TaskID: run.TaskID, Limit: recentRuns})
	for _, other := range earlier {
		if other.Job == run.Job && other.TaskID == run.TaskID && !other.SyncGiven() {
			return other.Sync, nil
		}
	}
	return run.Sync, err
}
