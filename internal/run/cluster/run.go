package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// Run has the workers run a job, or attaches if they are at it, and returns what [engine.Runner.Execute]
// does. key is the job's. The end of ctx cancels the run; the end of this process does not.
func (c *Cluster) Run(ctx context.Context, key string, request *Request, watcher Watcher) (*engine.Result, error) {
	waiting, stop := outlasting(ctx, time.Minute)
	defer stop()
	run, err := c.attachInTurn(waiting, c.queue+"-"+key, *request)
	if err != nil {
		return nil, err
	}
	l := &listener{Cluster: c, Watcher: watcher, heard: time.Now()}
	var foreign bool
	box, err := c.follow(waiting, run, ctx.Done(), func(box sealed) {
		switch _, err := l.hear(box); {
		case err == nil:
		case len(box) > 0:
			foreign = true
			stop()
		case l.silence() > 2*lostAfter && ctx.Err() != nil: // it would take a worker to cancel it
			_ = c.temporal.TerminateWorkflow(waiting, run.GetID(), run.GetRunID(), "cancelled") // the next beat tries again
		}
	})
	switch refusal, refused := errors.AsType[*temporal.ApplicationError](err); {
	case foreign:
		return nil, fmt.Errorf("the job is running as the workflow %s, but %w", run.GetID(), errOtherToken)
	case refused:
		return nil, errors.New(refusal.Message())
	case ctx.Err() != nil && temporal.IsTerminatedError(err):
		return nil, errors.New("the run was cancelled while no worker had it")
	case err != nil:
		return nil, errors.Join(context.Cause(ctx), fmt.Errorf("the workflow %s has no result: %w", run.GetID(), err))
	}
	n, err := l.hear(box)
	if err != nil {
		return nil, err
	}
	return l.resultOf(n.Last), n.failure()
}

func (c *Cluster) attach(ctx context.Context, id string, request Request) (client.WorkflowRun, error) {
	last, status, err := c.newest(ctx, id)
	if status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		c.log.Info(fmt.Sprintf("attaching to the workflow %s, which goes on with the flags that it was started with", id))
		return last, nil
	}
	if status == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		request.Unheard, err = c.unheard(ctx, last)
	}
	if err != nil {
		return nil, fmt.Errorf("asking Temporal: %w", err)
	}
	input, err := seal(c.sealer, &request)
	if err != nil {
		return nil, config.Place{}.Errorf("%w", err)
	}
	c.log.Info(fmt.Sprintf("starting the workflow %s, which goes on if this process is killed", id))
	return c.start(ctx, runWorkflow, id, input, request.Login)
}

// unheard returns the id of the run that a workflow finished, if no command has given its result.
func (c *Cluster) unheard(ctx context.Context, completed client.WorkflowRun) (run string, _ error) {
	var box sealed
	if err := untilReachable(ctx, func() error { return completed.Get(ctx, &box) }); err != nil {
		return "", err
	}
	n, _ := unseal[status](c.sealer, box) // the token may have changed since
	if n == nil || n.Last == nil || n.Last.Document.State != report.Finished {
		return "", nil
	}
	if note, _, err := c.newest(ctx, heardID(n.Last.Document)); note != nil || err != nil {
		return "", err
	}
	return n.Last.Document.RunID, nil
}

func heardID(run *report.Document) string { return "waybill-" + run.RunID + "-heard" }

// Heard notes that a run's result has been given, so that the same command makes a new run.
func (c *Cluster) Heard(ctx context.Context, run *report.Document) {
	if run.State != report.Finished {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), runenv.DefaultRetryFor)
	defer cancel()
	if _, err := c.start(ctx, heardWorkflow, heardID(run), nil, ""); err != nil {
		c.log.Warn(fmt.Sprintf("Temporal was not told that this command has ended, "+
			"so the same command may give this result again: %v", err))
	}
}
