package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/outbox/chat"
)

const (
	// A message goes once no alert has been raised for gatherQuiet, or the oldest has waited for gatherMost.
	// gatherQuiet exceeds every chat's interval, so the pace holds even when the outbox has been emptied.
	gatherQuiet = 5 * time.Second
	gatherMost  = 30 * time.Second

	// The pause after a failure grows by retryStep with each try, up to retryMost.
	retryStep = 10 * time.Second
	retryMost = time.Minute
	// fullTries is how many tries a message gets before a chat that objects to its text is sent only the counts.
	fullTries = 3
)

// sendGathered sends a chat all the alerts that wait as one message, if that is due.
// Every pause is kept in the outbox, so it binds all the servers of a ledger, and outlasts a restart.
func (c *Sender) sendGathered(ctx context.Context, to *Webhook, board chat.Board) (dueIn time.Duration, err error) {
	backlog, err := c.Ledger.AlertBacklog(ctx)
	if err != nil || backlog.Count == 0 {
		return 0, err
	}
	dueIn = untilDue(backlog)
	if dueIn > 0 {
		return dueIn, nil
	}
	claimed, err := c.Ledger.ClaimAlerts(ctx, 2*lease) // deliver may make two requests
	if err != nil || len(claimed) == 0 {
		return 0, err
	}
	tries := claimed[0].Tries + 1
	failure := c.deliver(ctx, to, chat.NewDigest(c.decode(claimed), board), tries)

	ctx = context.WithoutCancel(ctx)
	if failure == nil {
		return 0, c.Ledger.AlertsDelivered(ctx, claimed, to.service.Interval)
	}
	pause := pauseAfter(failure, tries)
	c.Log.Warn(fmt.Sprintf("alerts did not reach the chat, and wait for %s: %v", pause.Round(time.Second), failure),
		"alerts", len(claimed))
	return pause, c.Ledger.AlertsUndelivered(ctx, claimed, c.Secrets.Scrub(failure.Error()), pause)
}

func untilDue(backlog ledger.Backlog) time.Duration {
	gathering := min(gatherQuiet-time.Since(backlog.Newest), gatherMost-time.Since(backlog.Oldest))
	return max(gathering, time.Until(backlog.HeldUntil))
}

func pauseAfter(failure error, tries int) time.Duration {
	pause := min(time.Duration(tries)*retryStep, retryMost)
	if refusal, ok := errors.AsType[*chat.RefusalError](failure); ok {
		return max(pause, refusal.Wait)
	}
	return pause
}

// decode keeps what it can read of an alert that has an odd field, so that the alert holds up no other.
func (c *Sender) decode(claimed []ledger.ClaimedAlert) []chat.Alert {
	alerts := make([]chat.Alert, len(claimed))
	for i, alert := range claimed {
		if err := json.Unmarshal(alert.Body, &alerts[i]); err != nil {
			c.Log.Warn(fmt.Sprintf("the alert %s could not be read in full: %v", alert.Key, err))
		}
	}
	return alerts
}

// deliver falls back on the counts alone, or one word that a chat's filter refuses would block every later alert.
func (c *Sender) deliver(ctx context.Context, to *Webhook, digest chat.Digest, tries int) error {
	uncancelled := context.WithoutCancel(ctx)
	failure := to.postText(uncancelled, digest.Text(to.service))
	refusal, refused := errors.AsType[*chat.RefusalError](failure)
	if !refused || !refusal.OfText || refusal.Wait > 0 || tries < fullTries {
		return failure
	}
	select {
	case <-ctx.Done():
		return failure
	case <-time.After(to.service.Interval):
	}
	c.Log.Warn(fmt.Sprintf("the chat keeps refusing a message, so it is sent only the counts: %v", failure))
	return to.postText(uncancelled, digest.Counts(to.service))
}
