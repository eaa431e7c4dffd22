package cluster

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"
)

// Two jobs with one key may still copy different tables, as an account or a session can choose
// the schema, and only a worker can find that out. So a command attaches only to a workflow that
// has its own login, and otherwise waits for its turn.

const loginMemo = "login"

// attachInTurn returns a workflow of the request's own login.
func (c *Cluster) attachInTurn(ctx context.Context, id string, request Request) (client.WorkflowRun, error) {
	for {
		run, err := c.attach(ctx, id, request)
		if err != nil {
			return nil, err
		}
		login, err := c.loginOf(ctx, run)
		if err != nil || login == "" || login == request.Login {
			return run, err
		}
		c.log.Info(fmt.Sprintf("waiting for the workflow %s to end, since it has another account or session", id))
		_ = untilReachable(ctx, func() error { return run.Get(ctx, nil) }) // how it ends is its own command's concern
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// loginOf returns "" for a workflow that the first release started.
func (c *Cluster) loginOf(ctx context.Context, run client.WorkflowRun) (login string, err error) {
	err = untilReachable(ctx, func() error {
		description, err := c.temporal.DescribeWorkflow(ctx, run.GetID(), run.GetRunID())
		if err != nil || description.Memo.GetFields()[loginMemo] == nil {
			return err
		}
		return description.GetMemoValue(loginMemo, &login)
	})
	return login, err
}
