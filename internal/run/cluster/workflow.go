// Package cluster has Temporal place a run's steps on workers, and notice when one is lost.
//
// A run is a workflow whose one activity leads it, and moves to another worker if it must.
// Each attempt at a split is a workflow of one activity too, so no history grows with the run.
// Workflows see only sealed bytes, and decide nothing that the engine decides.
package cluster

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// The names in Temporal. A workflow that is running when workers are upgraded must replay, so these never change.
const (
	runWorkflow, leadActivity        = "waybill.run", "waybill.conduct"
	attemptWorkflow, attemptActivity = "waybill.attempt", "waybill.copy"
	concludeActivity                 = "waybill.conclude"
	heardWorkflow                    = "waybill.heard"
)

const (
	// lostAfter is how long an activity may go without a heartbeat.
	lostAfter = 8 * time.Second
	// forever bounds an activity, as Temporal wants some bound and a job may poll.
	forever = 20 * 365 * 24 * time.Hour
	// decisionTimeout is how long a frozen worker can hold a workflow up.
	decisionTimeout = 5 * time.Second
)

// attemptQueue keeps attempts from waiting for the slots of the leaders that wait for them.
func attemptQueue(queue string) string { return queue + "-attempts" }

func registerWorkflows(r interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}) {
	r.RegisterWorkflowWithOptions(leadRun, workflow.RegisterOptions{Name: runWorkflow})
	r.RegisterWorkflowWithOptions(makeAttempt, workflow.RegisterOptions{Name: attemptWorkflow})
	r.RegisterWorkflowWithOptions(noteHeard, workflow.RegisterOptions{Name: heardWorkflow})
}

// leadRun tries for as long as it takes: its activity fails only if its worker is lost or stopped.
func leadRun(ctx workflow.Context, request sealed) (sealed, error) {
	options := workflow.ActivityOptions{RetryPolicy: &temporal.RetryPolicy{MaximumInterval: 2 * time.Second}}
	result, err := perform(ctx, leadActivity, request, options)
	if err == nil || ctx.Err() == nil {
		return result, err
	}
	// It was cancelled with no leader, so another must stop its attempts and keep its counts.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return perform(ctx, concludeActivity, request, options)
}

// makeAttempt tries once, since the leader must end one attempt before another may begin.
func makeAttempt(ctx workflow.Context, order sealed) (sealed, error) {
	return perform(ctx, attemptActivity, order, workflow.ActivityOptions{
		TaskQueue: attemptQueue(workflow.GetInfo(ctx).TaskQueueName), RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
}

// noteHeard only has to exist: its id says that a command has given a run's result.
func noteHeard(workflow.Context, sealed) error { return nil }

// perform waits for an activity that is cancelled, whose result has the counts.
func perform(ctx workflow.Context, activity string, input sealed, options workflow.ActivityOptions) (result sealed, err error) {
	options.StartToCloseTimeout = forever
	options.HeartbeatTimeout = lostAfter
	options.WaitForCancellation = true
	options.DisableEagerExecution = true
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activity, input).Get(ctx, &result)
	return result, err
}
