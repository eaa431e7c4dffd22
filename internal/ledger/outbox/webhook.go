package outbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// A Webhook is where alerts go. Its whole URL is a secret.
type Webhook secret.Password

// ParseWebhook checks a URL, and tells secrets of it.
func ParseWebhook(address string, secrets *secret.Scrubber) (Webhook, error) {
	secrets.Add(address)
	if u, err := url.Parse(address); address != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "") {
		return "", errors.New("the webhook must be an http or https URL")
	}
	return Webhook(address), nil
}

// SendAlerts sends those that wait in order, so that none is cleared before it is raised.
// One that fails holds up the rest, unless it has been refused again and again.
func (c *Sender) SendAlerts(ctx context.Context, to Webhook) error {
	const patientTries = 10
	letters, err := c.Ledger.WaitingAlerts(ctx)
	for i := 0; i < len(letters) && err == nil; i++ {
		letter := letters[i]
		body, claimErr := c.Ledger.Claim(ctx, letter, lease)
		if body == nil { // another server is sending them
			return claimErr
		}
		// One that is under way is seen through, or a server that stops would have it sent twice.
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
		answer, failure := request{method: http.MethodPost, address: string(to), key: letter.Key, body: body}.send(bounded)
		cancel()
		if failure == nil {
			err = c.Ledger.Delivered(context.WithoutCancel(ctx), letter)
			continue
		}
		if letter.Tries == 0 {
			c.Log.Warn(fmt.Sprintf("an alert did not reach the webhook, and waits: %v", failure))
		}
		err = c.Ledger.Undelivered(context.WithoutCancel(ctx), letter, c.Secrets.Scrub(failure.Error()))
		if refused := answer.status == http.StatusBadRequest ||
			answer.status == http.StatusRequestEntityTooLarge; !refused || letter.Tries < patientTries {
			break
		}
	}
	return err
}
