package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/progress"
)

// A liveRun is the run that changes are counted in. Its counts are those of the last checkpoint.
type liveRun struct {
	*engine.OpenRun
	record *runRecord
	// tables has the names of each, by its target.
	tables []namedTable
}

// A namedTable has what a run's document says of a table, whatever its counts.
type namedTable struct {
	report.Table
	key string
}

// adoptRun goes on with the checkpoint's run, so that its counts are those of one that was never cut short.
func (s *session) adoptRun(ctx context.Context) error {
	if s.checkpoint == nil {
		s.checkpoint = new(checkpoint)
	}
	left := s.checkpoint.Run
	switch {
	case s.run != nil && left != nil && left.ID == s.run.record.ID && left.Resumes == s.run.record.Resumes:
		s.stored(s.checkpoint)
		s.nameTables()
	case s.run != nil:
		return connector.ErrFenced
	default:
		if err := s.resumeOrBeginRun(ctx, left); err != nil {
			return err
		}
	}
	if _, err := s.ledger.KeepDirty(ctx, s.run.Identity(), map[int]int{0: s.checkpoint.Run.DirtySeq}); err != nil {
		return err
	}
	if was, now := s.checkpoint.Run.Identity, s.runner.Identity(); was.Of() != now.Of() || was.ScheduleTime != now.ScheduleTime {
		return s.nextRun(ctx)
	}
	return nil
}

func (s *session) resumeOrBeginRun(ctx context.Context, left *runRecord) error {
	if left != nil {
		past, err := s.ledger.Past(ctx, left.ID)
		if err != nil {
			return err
		}
		if past == nil || past.Run.State != report.Finished {
			resumed := *left
			resumed.Resumes++
			return s.beginRun(ctx, &resumed)
		}
	}
	return s.beginRun(ctx, &runRecord{ID: progress.NewRunID(), Identity: s.runner.Identity(), StartedAt: progress.Now()})
}

// beginRun stores the run in the target first, so that the ledger never has one which no process would resume.
func (s *session) beginRun(ctx context.Context, r *runRecord) error {
	next := *s.checkpoint
	next.Run = r
	if err := s.saveCheckpoint(ctx, next); err != nil {
		return err
	}
	s.pipe.NameEnds()
	named := s.pipe.Monitor.Identity()
	opened, err := s.runner.Begin(ctx, s.ledger, r.totals(), func(d *report.Document) {
		d.RunID, d.Identity, d.StartedAt = r.ID, r.Identity, r.StartedAt
		d.Source, d.Target, d.NumSplits, d.Channels = named.Source, named.Target, 1, 1
		d.Following = &report.Following{Changes: r.total().Changes}
		d.Resumes, d.Ending = r.Resumes, r.Resumes // each process ends it at most once
		if r.Resumes > 0 {
			d.ResumedAt = progress.Now()
		}
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.run = &liveRun{OpenRun: opened, record: r}
	s.mu.Unlock()
	s.nameTables()
	return nil
}

func (s *session) nameTables() {
	s.run.tables = nil
	scrub := s.pipe.Secrets.Scrub
	for i, t := range s.chosen {
		s.run.tables = append(s.run.tables, namedTable{key: t.Target, Table: report.Table{
			Source:      scrub(pipeline.ShortName(s.pipe.Routes[i].Source)),
			Target:      scrub(pipeline.ShortName(s.pipe.Targets[i])),
			Address:     scrub(s.pipe.Targets[i].Name()),
			Fingerprint: report.Fingerprint{Version: record.FingerprintVersion},
		}})
	}
	if len(s.chosen) == 1 {
		s.run.Edit(func(d *report.Document) { d.Columns = record.Names(s.pipe.Routes[0].Source.Columns()) })
	}
}

// nextRun finishes the run and begins another, between two transactions.
func (s *session) nextRun(ctx context.Context) error {
	result, err := s.endRun(ctx, nil)
	if err != nil {
		return err
	}
	s.ended(result)
	return s.resumeOrBeginRun(ctx, nil)
}

// finishRun goes by what the target has, since a signal may have come in the middle of a commit.
func (s *session) finishRun(ctx context.Context) (*engine.Result, error) {
	if err := s.replica.KillSessions(ctx); err != nil {
		return nil, blame("target", err)
	}
	if err := s.store.Claim(ctx); err != nil { // which waits for any commit
		return nil, blame("target", err)
	}
	if err := s.reload(ctx); err != nil {
		return nil, err
	}
	s.stored(s.checkpoint)
	result, err := s.endRun(ctx, nil)
	if err == nil {
		crash.At("follow.finished")
		next := *s.checkpoint
		next.Run = nil
		_ = s.saveCheckpoint(ctx, next) // or the next process finds in the ledger that it has finished
	}
	return result, err
}

func (r *runRecord) withCopy(id string) *runRecord {
	const mostKept = 20
	next := *r
	next.CopyRuns = append(slices.Clone(r.CopyRuns[max(len(r.CopyRuns)-mostKept+1, 0):]), id)
	return &next
}

// showRun brings the live run's document up to date. It also logs when the follower falls behind, and when that is over.
func (f *Follower) showRun() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.run == nil {
		return
	}
	lag, retained := f.lag.read()
	r := f.run.record
	now := &report.Following{Changes: r.total().Changes, LagSeconds: lag.Seconds(), RetainedBytes: retained, CopyRuns: r.CopyRuns}
	now.Behind = f.behind(lag, retained)
	switch was := f.run.Identity().Behind; {
	case was == "" && now.Behind != "":
		f.log.Warn(now.Behind)
	case was != "" && now.Behind == "":
		f.log.Info("it is within its limits again")
	}
	f.run.Replace(r.totals())
	f.run.Edit(func(d *report.Document) { d.Following = now })
	f.run.Found.Add(1) // an idle follower is not hung; one that is stuck falls behind
}

const notReadBack = "changes are counted and not read back; `waybill verify` compares the tables exactly, also while they change"

// endRun records the run. One that has failed is resumed by the next process.
func (f *Follower) endRun(ctx context.Context, failure error) (*engine.Result, error) {
	f.showRun()
	f.mu.Lock()
	run := f.run
	f.run = nil
	f.mu.Unlock()
	return run.End(ctx, failure, func(d *report.Document) {
		_, d.OverErrorLimit = errors.AsType[*unfitError](failure)
		if failure == nil {
			d.Verdict, d.Reason = report.Balanced, notReadBack
		}
		if d.Behind != "" {
			d.Warnings = append(d.Warnings, d.Behind)
		}
		for _, named := range run.tables {
			t, counts := named.Table, run.record.Tables[named.key]
			t.Verdict, t.Reason, t.Changes = d.Verdict, d.Reason, &counts.Changes
			t.NumReads, t.NumWrites, t.NumErrors, t.NumFiltered = counts.read(), counts.Written, counts.dirty(), counts.Filtered
			d.Tables = append(d.Tables, t)
			if counts.Absent > 0 {
				d.Warnings = append(d.Warnings, fmt.Sprintf("%s lacked %s that the source changed or deleted, so it was not equal to its source; "+
					"`waybill verify` shows whether it is now", t.Target, humanize.Rows(counts.Absent)))
			}
		}
	})
}

func (s *session) runIsOver() bool {
	return time.Since(s.checkpoint.Run.StartedAt) >= s.options.RunLength
}
