package outbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

var client = &http.Client{
	// Following a 301 or 302 would turn the POST into a GET, and lose the report. The token goes nowhere else at all.
	CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if next.Method != http.MethodPost || len(earlier) > 5 ||
			strings.HasPrefix(earlier[0].Header.Get("Authorization"), "Bearer ") {
			return http.ErrUseLastResponse
		}
		return nil
	},
}

// errAnswered is an endpoint's refusal of one letter. It may still take others.
var errAnswered = errors.New("the endpoint answered")

type request struct {
	method, address, key string
	token                secret.Password
	body                 []byte
}

// An answer has the status 0 if none came.
type answer struct {
	status      int
	fromWaybill bool
	// retryAfter is how long the endpoint asks to be left alone, or 0.
	retryAfter time.Duration
	// body may be cut short.
	body []byte
}

// refusesBody reports whether the endpoint objects to what was sent, and so may take something else.
func (a answer) refusesBody() bool {
	return a.status == http.StatusBadRequest || a.status == http.StatusRequestEntityTooLarge
}

func (r request) send(ctx context.Context) (answer, error) {
	out, err := http.NewRequestWithContext(ctx, r.method, r.address, bytes.NewReader(r.body))
	if err != nil {
		return answer{}, withoutURL(err)
	}
	out.Header.Set("Content-Type", "application/json")
	out.Header.Set("User-Agent", "waybill")
	if r.key != "" {
		out.Header.Set("Idempotency-Key", r.key)
	}
	if r.token != "" {
		out.Header.Set("Authorization", "Bearer "+string(r.token))
	}
	response, err := client.Do(out)
	if err != nil {
		return answer{}, withoutURL(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status stands, even if the rest is lost
	a := answer{
		status:      response.StatusCode,
		fromWaybill: response.Header.Get(ServerHeader) != "",
		retryAfter:  parseRetryAfter(response.Header.Get("Retry-After")),
		body:        body,
	}
	switch {
	case a.status/100 == 2:
		return a, nil
	case a.status == http.StatusUnauthorized && a.fromWaybill:
		return a, fmt.Errorf("%w %s: it needs its WAYBILL_TOKEN, which is sent only to the --server or WAYBILL_SERVER",
			errAnswered, response.Status)
	}
	return a, fmt.Errorf("%w %s", errAnswered, response.Status)
}

// parseRetryAfter reads seconds or a date. It gives at most an hour, so that one odd answer cannot silence all alerts.
func parseRetryAfter(header string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), time.Hour)
}

func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
