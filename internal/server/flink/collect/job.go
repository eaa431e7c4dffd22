package collect

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// A job is the reply of /jobs/ID. It comes from the same cache as the accumulators, so once it shows
// the end they are final. /jobs/ID/status does not, and shows the end up to three seconds sooner.
type job struct {
	ID, Name string
	State    report.State
	period
	Timestamps map[string]int64
	Vertices   []struct{ ID, Name string }
	// clash is set if the cluster cannot add the job's accumulators up, and so tells nothing else of it either.
	clash string
}

type period struct {
	Start int64 `json:"start-time"`
	End   int64 `json:"end-time"`
}

func moment(millis int64) time.Time {
	if millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

func ended(state report.State) bool {
	return state == report.Finished || state == report.Failed || state == report.Canceled
}

func (j *job) ended() bool  { return ended(j.State) }
func (j *job) path() string { return "/jobs/" + j.ID }

// runID is the job's own, unless that is the one which Flink gives every job of a highly available application.
func (j *job) runID() string {
	if strings.Trim(j.ID, "0") != "" && j.ID[8:24] != "0000000000000000" {
		return j.ID
	}
	sum := sha256.Sum256(fmt.Append(nil, j.ID, j.Name, j.Start))
	return hex.EncodeToString(sum[:16])
}

var errForgotten = errors.New("the cluster no longer has it")

func clashIn(err error) string {
	if refused, ok := errors.AsType[*refusal](err); ok &&
		strings.Contains(strings.Join(refused.Errors, " "), "two different types") {
		return cause(strings.Join(refused.Errors, "\n"))
	}
	return ""
}

func (c *Collector) read(ctx context.Context, id string) (*job, error) {
	j, err := get[job](ctx, c.Cluster, "/jobs/"+id)
	j.ID, j.clash = id, clashIn(err)
	switch {
	case notFound(err):
		return nil, errForgotten
	case j.clash != "":
		j.State = report.Failed
	case err != nil:
		return nil, err
	}
	return &j, nil
}

// describe makes a run of a job that has ended.
func (c *Collector) describe(ctx context.Context, j *job) (*report.Document, []report.Attempt, error) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	run := &report.Document{
		RunID: j.runID(), Origin: report.Collected, State: j.State, Source: "Flink at " + c.Cluster.String(), Ending: 1,
		StartedAt: cmp.Or(moment(j.Start), now), EndedAt: cmp.Or(moment(j.End), now),
	}
	secrets := new(secret.Scrubber)
	if err := c.identify(ctx, j, run, secrets); err != nil && j.clash == "" {
		return nil, nil, err
	}
	accumulators, err := get[struct {
		Items []item `json:"user-task-accumulators"`
	}](ctx, c.Cluster, j.path()+"/accumulators")
	if clash := cmp.Or(j.clash, clashIn(err)); clash != "" {
		run.State = report.Failed
		run.Verdict = report.Failure
		run.Error = "the cluster cannot give the job's totals: " + scrub(clash, secrets)
		run.Complete()
		return run, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	var doubt string
	run.Totals, doubt = totalsOf(accumulators.Items, secrets)
	attempts, restarted, err := c.subtasks(ctx, j, secrets)
	if err != nil {
		return nil, nil, err
	}
	run.NumSplits, run.Channels = len(attempts), len(attempts)
	run.Inexact = cmp.Or(restarted, doubt)
	if j.State == report.Finished {
		run.JudgeClaim("these are the cluster's final totals; the target was not read back")
	} else {
		run.Verdict, run.Error = report.Failure, scrub(c.failure(ctx, j), secrets)
	}
	run.Complete()
	return run, attempts, nil
}

// subtasks returns the last attempt of each, as one split, and says if any was not its first.
func (c *Collector) subtasks(
	ctx context.Context, j *job, secrets *secret.Scrubber,
) (attempts []report.Attempt, restarted string, _ error) {
	type vertex struct {
		Subtasks []struct {
			Subtask, Attempt int
			Status           report.State
			period
			Items []item `json:"user-accumulators"`
		}
	}
	restarts := j.Timestamps["RESTARTING"] > 0
	for _, v := range j.Vertices {
		times, timesErr := get[vertex](ctx, c.Cluster, j.path()+"/vertices/"+v.ID)
		values, valuesErr := get[vertex](ctx, c.Cluster, j.path()+"/vertices/"+v.ID+"/subtasks/accumulators")
		for _, err := range []error{timesErr, valuesErr} {
			if err != nil && !notFound(err) {
				return nil, "", err
			}
		}
		for i := range max(len(times.Subtasks), len(values.Subtasks)) {
			a := report.Attempt{
				Split:     len(attempts),
				Label:     scrub(fmt.Sprintf("%s, subtask %d", v.Name, i), secrets),
				State:     j.State,
				StartedAt: moment(j.Start),
				EndedAt:   moment(j.End),
			}
			if i < len(times.Subtasks) {
				s := &times.Subtasks[i]
				a.Attempt = s.Attempt
				if ended(s.Status) && s.Start > 0 && s.End > 0 {
					a.State, a.StartedAt, a.EndedAt = s.Status, moment(s.Start), moment(s.End)
				}
			}
			if i < len(values.Subtasks) {
				a.Totals, _ = totalsOf(values.Subtasks[i].Items, secrets)
				a.Attempt = max(a.Attempt, values.Subtasks[i].Attempt)
			}
			restarts, a.Attempt = restarts || a.Attempt > 0, max(a.Attempt, 0)+1
			attempts = append(attempts, a)
		}
	}
	// A new JobManager counts attempts from 0 again.
	checkpoints, err := get[struct{ Counts struct{ Restored int } }](ctx, c.Cluster, j.path()+"/checkpoints")
	if err != nil && !notFound(err) { // a job may have none
		return nil, "", err
	}
	if restarts || checkpoints.Counts.Restored > 0 {
		restarted = "the job was restarted or restored, and Flink counts only each subtask's last attempt"
	}
	return attempts, restarted, nil
}

// failure says why a job did not finish, as far as the cluster will.
func (c *Collector) failure(ctx context.Context, j *job) string {
	if j.State == report.Canceled {
		return "the job was cancelled"
	}
	exceptions, _ := get[struct { // the job is worth recording without
		Root    string                                          `json:"root-exception"`
		History struct{ Entries []struct{ Stacktrace string } } `json:"exceptionHistory"`
	}](ctx, c.Cluster, j.path()+"/exceptions")
	if entries := exceptions.History.Entries; len(entries) > 0 {
		exceptions.Root = entries[0].Stacktrace
	}
	return cmp.Or(cause(exceptions.Root), "the job failed")
}
