// Package outbox delivers the reports that wait in the ledger.
//
// A report leaves the outbox only after its destination has taken it, so it
// arrives at least once. Its Idempotency-Key tells an endpoint of a repeat.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/secret"
)

const (
	sendTimeout = 10 * time.Second
	lease       = sendTimeout + 5*time.Second
)

// A Courier sends reports.
type Courier struct {
	Ledger *ledger.Ledger
	// Known is this process's own destination, whose secrets it has.
	Known   Destination
	Secrets *secret.Scrubber
	Log     *slog.Logger
}

// A Round is the outcome of one pass over the outbox.
type Round struct {
	Sent    int `json:"sent"`
	Waiting int `json:"waiting"`
}

// Drain tries each waiting report once, the one with the key first ahead of the
// others. If patience is not 0, it starts no other after that long. Its error is
// the ledger's; a destination that is down is only logged.
func (c *Courier) Drain(ctx context.Context, first string, patience time.Duration) (Round, error) {
	letters, err := c.Ledger.Waiting(ctx)
	if err != nil {
		return Round{}, err
	}
	if i := slices.IndexFunc(letters, func(letter ledger.Letter) bool { return letter.Key == first }); i > 0 {
		letters = slices.Concat(letters[i:i+1], letters[:i], letters[i+1:])
	}
	var round Round
	down, started := map[string]bool{}, time.Now()
	for _, letter := range letters {
		if down[letter.Destination] || patience > 0 && time.Since(started) > patience {
			continue
		}
		sent, err := c.deliver(ctx, letter, down)
		if err != nil {
			return round, err
		}
		if sent {
			round.Sent++
		}
	}
	letters, err = c.Ledger.Waiting(ctx)
	round.Waiting = len(letters)
	return round, err
}

func (c *Courier) deliver(ctx context.Context, letter ledger.Letter, down map[string]bool) (sent bool, err error) {
	body, err := c.Ledger.Claim(ctx, letter, lease)
	if body == nil {
		return false, err
	}
	failure := c.send(ctx, letter, body)
	ctx = context.WithoutCancel(ctx) // what happened must be noted
	if failure == nil {
		c.Log.Debug(fmt.Sprintf("sent the report %s to %s", letter.Key, letter.Destination))
		return true, c.Ledger.Delivered(ctx, letter)
	}
	down[letter.Destination] = !errors.Is(failure, errRejected)
	c.Log.Warn(fmt.Sprintf("the report %s did not reach %s: %v; it waits for the next run or `waybill outbox flush`", letter.Key, letter.Destination, failure))
	return false, c.Ledger.Undelivered(ctx, letter, c.Secrets.Scrub(failure.Error()))
}

func (c *Courier) send(ctx context.Context, letter ledger.Letter, body []byte) error {
	address := letter.Destination
	switch {
	case filepath.IsAbs(address):
		return appendLine(address, body)
	case address == c.Known.stored:
		address = string(c.Known.full)
	case strings.Contains(address, ":"+masked+"@") || strings.Contains(address, "="+masked):
		return errors.New("its password is not stored, so give the same --report-path again")
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return post(ctx, address, letter.Key, body)
}
