package outbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/ledger/outbox/chat"
)

// plainKind is the kind of a webhook that is no chat, and is sent each alert's JSON as it is.
const plainKind = "plain"

// A Webhook is where alerts go. Its whole URL is a secret.
type Webhook struct {
	address, signingKey secret.Password
	// service is nil for a plain webhook.
	service *chat.Service
}

// WebhookKinds lists in words the kinds that [ParseWebhook] takes.
func WebhookKinds() string {
	return strings.Join(chat.Kinds(), ", ") + " or " + plainKind
}

// ParseWebhook checks a webhook's settings, and tells secrets of them. If kind is empty, the URL decides.
func ParseWebhook(address, kind string, signingKey secret.Password, secrets *secret.Scrubber) (*Webhook, error) {
	secrets.Add(address)
	secrets.Add(string(signingKey))
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("the webhook must be an http or https URL")
	}
	maskTokens(u, secrets)

	service, err := serviceOf(u, strings.ToLower(kind))
	if err != nil {
		return nil, err
	}
	w := &Webhook{address: secret.Password(address), signingKey: signingKey, service: service}
	if w.Signs() && (service == nil || !service.Signs) {
		return nil, fmt.Errorf("WAYBILL_WEBHOOK_SECRET is set, but a webhook of the kind %s takes no signature; "+
			"unset it, or give --webhook-kind", w.Kind())
	}
	return w, nil
}

func serviceOf(u *url.URL, kind string) (*chat.Service, error) {
	switch kind {
	case "":
		return chat.At(u), nil
	case plainKind:
		return nil, nil
	}
	service := chat.OfKind(kind)
	if service == nil {
		return nil, fmt.Errorf("unknown kind of webhook %q; use %s", kind, WebhookKinds())
	}
	return service, nil
}

// maskTokens masks the parts of a URL that chats use as a token, since an error page may quote one on its own.
func maskTokens(u *url.URL, secrets *secret.Scrubber) {
	const shortestToken = 16 // a shorter end of a path is a word, such as "send"
	query := u.Query()
	secrets.Add(query.Get("access_token"))
	secrets.Add(query.Get("key"))
	last := path.Base(u.Path)
	if len(last) >= shortestToken {
		secrets.Add(last)
	}
}

// Kind returns one of [WebhookKinds].
func (w *Webhook) Kind() string {
	if w.service == nil {
		return plainKind
	}
	return w.service.Kind
}

// Signs reports whether messages are signed.
func (w *Webhook) Signs() bool { return w.signingKey != "" }

// String names the webhook at the start of a sentence.
func (w *Webhook) String() string {
	if w.service == nil {
		return "The webhook"
	}
	return w.service.Name
}

// SendTest sends one message at once, without the outbox: alert to a plain webhook, or text to a chat.
func (w *Webhook) SendTest(ctx context.Context, key string, alert []byte, text string) error {
	if w.service != nil {
		return w.postText(ctx, text)
	}
	_, err := w.postAlert(ctx, key, alert)
	return err
}

func (w *Webhook) postAlert(ctx context.Context, key string, body []byte) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return request{method: http.MethodPost, address: string(w.address), key: key, body: body}.send(ctx)
}

// postText sends a chat one message. If the answer does not accept it, the error is a [*chat.RefusalError].
func (w *Webhook) postText(ctx context.Context, text string) error {
	address, body, err := w.service.Request(string(w.address), text, w.signingKey, time.Now())
	if err != nil {
		return withoutURL(err)
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	answer, err := request{method: http.MethodPost, address: address, body: body}.send(ctx)
	if answer.status == 0 {
		return err
	}
	refusal := w.service.Check(answer.status, answer.body)
	if refusal == nil {
		return nil
	}
	refusal.Wait = max(refusal.Wait, answer.retryAfter)
	refusal.OfText = refusal.OfText || answer.refusesBody()
	return refusal
}
