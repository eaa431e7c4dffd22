package cluster

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc/codes"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/base/retry"
)

// lookInterval is how often a workflow's heartbeat is read, and a request repeated.
const lookInterval = time.Second / 2

// unreachable reports whether a request may do better later, as after a restart of Temporal.
func unreachable(err error) bool {
	switch serviceerror.ToStatus(err).Code() {
	case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Canceled:
		return true
	default:
		return errors.Is(err, context.DeadlineExceeded)
	}
}

// untilReachable repeats a request for as long as Temporal cannot be reached.
func untilReachable(ctx context.Context, request func() error) error {
	policy := retry.Policy{Retryable: unreachable, FirstPause: lookInterval, LongestPause: lookInterval, For: retry.Forever}
	err := policy.Do(ctx, request)
	if err != nil && unreachable(err) { // so ctx has ended
		return context.Cause(ctx)
	}
	return err
}

// outlasting returns a context that ends some time after ctx does.
func outlasting(ctx context.Context, by time.Duration) (_ context.Context, stop func()) {
	later, end := context.WithCancel(context.WithoutCancel(ctx))
	stopWaiting := context.AfterFunc(ctx, func() { time.AfterFunc(by, end) })
	return later, func() {
		stopWaiting()
		end()
	}
}

// start returns the workflow with an id, which it starts unless one is running. Only a run's id may be used again.
func (c *Cluster) start(ctx context.Context, name, id string, input sealed, login string) (run client.WorkflowRun, err error) {
	options := client.StartWorkflowOptions{
		ID:                       id,
		TaskQueue:                c.queue,
		WorkflowTaskTimeout:      decisionTimeout,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	if login != "" {
		options.Memo = map[string]any{loginMemo: login}
	}
	if name != runWorkflow {
		options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	}
	err = untilReachable(ctx, func() (err error) {
		run, err = c.temporal.ExecuteWorkflow(ctx, options, name, input)
		return err
	})
	return run, err
}

// newest returns the last workflow with an id, or nil.
func (c *Cluster) newest(
	ctx context.Context, id string,
) (run client.WorkflowRun, status enums.WorkflowExecutionStatus, err error) {
	err = untilReachable(ctx, func() error {
		description, err := c.temporal.DescribeWorkflow(ctx, id, "")
		if err == nil {
			run = c.temporal.GetWorkflow(ctx, id, description.WorkflowExecution.RunID)
			status = description.Status
		}
		return err
	})
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		err = nil
	}
	return run, status, err
}

// follow waits for a workflow's result until ctx ends, and cancels the workflow once cancelled is closed.
// beat is given the last heartbeat again and again, or nil while no worker has the activity.
func (c *Cluster) follow(
	ctx context.Context, run client.WorkflowRun, cancelled <-chan struct{}, beat func(sealed),
) (result sealed, _ error) {
	id, runID, ended := run.GetID(), run.GetRunID(), make(chan error, 1)
	get := func() error { return panics.Catch(func() error { return run.Get(ctx, &result) }) }
	go func() { ended <- untilReachable(ctx, get) }()

	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-ended:
			return result, err
		case <-cancelled:
			cancelled = nil
			_ = untilReachable(ctx, func() error { return c.temporal.CancelWorkflow(ctx, id, runID) }) // it may have ended
		case <-ticker.C:
			c.look(ctx, id, runID, beat)
		}
	}
}

func (c *Cluster) look(ctx context.Context, id, runID string, beat func(sealed)) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	description, err := c.temporal.DescribeWorkflow(ctx, id, runID)
	if err != nil { // live values can wait
		return
	}
	var box sealed
	for _, activity := range description.RawResponse.GetPendingActivities() {
		if activity.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			_ = converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &box) // as if it had none
		}
	}
	beat(box)
}
