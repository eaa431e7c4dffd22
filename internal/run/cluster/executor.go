package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/copier"
)

// An executor gives each attempt to whichever worker is free.
type executor struct {
	*Cluster
	name    string
	request *Request
	runLog  *slog.Logger
	queued  sync.Once
}

// An assignment is an attempt's input.
type assignment struct {
	Request *Request      `json:"request"`
	Order   *copier.Order `json:"order"`
}

func (c *executor) Name() string { return c.name }

func (c *executor) Attempt(ctx context.Context, order *copier.Order, beat func(coordinator.Heartbeat)) (*copier.Outcome, error) {
	input, err := seal(c.sealer, &assignment{c.request, order})
	if err != nil {
		return nil, err
	}
	waiting, stop := outlasting(ctx, lostAfter+decisionTimeout)
	defer stop()
	id := fmt.Sprintf("waybill-%s-%d-split-%d-attempt-%d", order.Tag.Run, order.Resumes, order.Tag.Split, order.Tag.Attempt)
	var box sealed
	heard := time.Now()
	run, err := c.start(waiting, attemptWorkflow, id, input, "")
	if err == nil {
		box, err = c.follow(waiting, run, ctx.Done(), func(box sealed) {
			if len(box) > 0 {
				heard = time.Now()
			} else if time.Since(heard) > 2*lostAfter {
				c.queued.Do(func() {
					c.runLog.Warn("a split is waiting, as no worker on the queue " + c.queue + " has a free slot")
				})
			}
			if heartbeat, err := unseal[coordinator.Heartbeat](c.sealer, box); err == nil && heartbeat.Snapshot != nil {
				beat(*heartbeat)
			}
		})
	}
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok && refusal.NonRetryable() {
		return nil, fmt.Errorf("%w (%s)", copier.ErrLost, refusal.Message())
	} else if err != nil {
		c.log.Debug(fmt.Sprintf("%s: %v", id, err))
		return nil, copier.ErrLost
	}
	return unseal[copier.Outcome](c.sealer, box)
}
