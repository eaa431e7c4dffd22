package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/outbox/chat"
)

// SendAlerts sends the alerts that are due. If it knows when more will be, dueIn says how soon; otherwise it is 0.
// Its error is the ledger's; a webhook that fails is only logged.
//
// A request that is under way when ctx ends is seen through, or a server that stops would have it sent twice.
func (c *Sender) SendAlerts(ctx context.Context, to *Webhook, board chat.Board) (dueIn time.Duration, err error) {
	if to.service == nil {
		return 0, c.sendEach(ctx, to)
	}
	return c.sendGathered(ctx, to, board)
}

// sendEach sends the alerts in order, so that none is cleared before it is raised.
// One that fails holds up the rest, unless it has been refused again and again.
func (c *Sender) sendEach(ctx context.Context, to *Webhook) error {
	const patientTries = 10
	letters, err := c.Ledger.WaitingAlerts(ctx)
	if err != nil {
		return err
	}
	uncancelled := context.WithoutCancel(ctx)
	for _, letter := range letters {
		body, err := c.Ledger.Claim(ctx, letter, lease)
		if body == nil { // another server is sending them, or the webhook has asked for a pause
			return err
		}
		answer, failure := to.postAlert(uncancelled, letter.Key, body)
		if failure == nil {
			if err := c.Ledger.Delivered(uncancelled, letter); err != nil {
				return err
			}
			continue
		}
		if letter.Tries == 0 {
			c.Log.Warn(fmt.Sprintf("an alert did not reach the webhook, and waits: %v", failure))
		}
		failed := []ledger.ClaimedAlert{{Message: letter}}
		err = c.Ledger.AlertsUndelivered(uncancelled, failed, c.Secrets.Scrub(failure.Error()), answer.retryAfter)
		if err != nil || !answer.refusesBody() || letter.Tries < patientTries {
			return err
		}
	}
	return nil
}
