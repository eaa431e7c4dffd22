// Package outbox delivers the reports and alerts that wait in the ledger.
//
// A report leaves the outbox only after its destination has taken it, so it
// arrives at least once. Its Idempotency-Key tells an endpoint of a repeat.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/ledger"
)

const (
	sendTimeout = 10 * time.Second
	lease       = sendTimeout + 5*time.Second
	// mostRefusals is how often a run asks an endpoint that keeps saying no.
	mostRefusals = 3
)

// A Sender sends reports.
type Sender struct {
	Ledger *ledger.Ledger
	// Known is this process's own destination, whose secrets it has.
	Known  Destination
	Server Server
	// Rekey lets Known's secrets stand in for the others of the same URL.
	Rekey   bool
	Secrets *secret.Scrubber
	Log     *slog.Logger
}

// A Round is the outcome of one pass over the outbox.
type Round struct {
	Sent    int `json:"sent"`
	Waiting int `json:"waiting"`
}

// Drain tries each waiting report once, the one with the key first ahead of the
// others. If patience is not 0, it gives up sooner, and starts no other after
// that long. Its error is the ledger's; a destination that is down is only logged.
func (c *Sender) Drain(ctx context.Context, first string, patience time.Duration) (Round, error) {
	letters, err := c.Ledger.Waiting(ctx)
	if err != nil {
		return Round{}, err
	}
	if i := slices.IndexFunc(letters, func(letter ledger.Message) bool { return letter.Key == first }); i > 0 {
		letters = slices.Concat(letters[i:i+1], letters[:i], letters[i+1:])
	}
	var round Round
	refusals, down, started := map[string]int{}, map[string]bool{}, time.Now()
	for _, letter := range letters {
		tired := patience > 0 && (time.Since(started) > patience || refusals[letter.Destination] >= mostRefusals)
		if tired || down[letter.Destination] {
			continue
		}
		body, err := c.Ledger.Claim(ctx, letter, lease)
		if err != nil {
			return round, err
		}
		if body == nil {
			continue
		}
		failure := c.send(ctx, letter, body)
		crash.At("report.sent")
		if err := c.note(context.WithoutCancel(ctx), letter, failure); err != nil {
			return round, err
		}
		switch {
		case failure == nil:
			round.Sent++
		case errors.Is(failure, errAnswered):
			refusals[letter.Destination]++
		default:
			down[letter.Destination] = true
		}
	}
	letters, err = c.Ledger.Waiting(ctx)
	round.Waiting = len(letters)
	return round, err
}

func (c *Sender) note(ctx context.Context, letter ledger.Message, failure error) error {
	if failure == nil {
		c.Log.Debug(fmt.Sprintf("sent the report %s to %s", letter.Key, letter.Destination))
		return c.Ledger.Delivered(ctx, letter)
	}
	c.Log.Warn(fmt.Sprintf("the report %s did not reach %s: %v; it waits for the next run or `waybill outbox flush`",
		letter.Key, letter.Destination, failure))
	return c.Ledger.Undelivered(ctx, letter, c.Secrets.Scrub(failure.Error()))
}

func (c *Sender) send(ctx context.Context, letter ledger.Message, body []byte) error {
	address := letter.Destination
	shown, _, hasSecret := strings.Cut(address, secretMark)
	switch {
	case filepath.IsAbs(address):
		return appendLine(ctx, address, body)
	case address == c.Known.stored, hasSecret && c.Rekey && shown == c.Known.given:
		address = string(c.Known.full)
	case hasSecret:
		return errors.New("the URL's password is not stored, so give the same --report-path again")
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	r := request{method: http.MethodPost, address: address, key: letter.Key, body: body}
	if c.Server.trusts(address) {
		r.token = c.Server.token
	}
	answer, err := r.send(ctx)
	if base := baseOf(address); err == nil && answer.fromWaybill && base != "" {
		c.followUp(ctx, base, body)
	}
	return err
}
