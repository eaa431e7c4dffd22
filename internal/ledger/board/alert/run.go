package alert

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger/outbox"
)

const (
	lookEvery = 10 * time.Second
	// firstLook waits for live runs to report again, or a server that was down would take them all for lost.
	firstLook = 3 * time.Second
	// rest keeps a stream of reports from keeping the watcher busy.
	rest = time.Second
)

// Run raises and sends alerts until ctx ends: now and then, and soon after there is news.
func (w *Watcher) Run(ctx context.Context, sender *outbox.Sender, to outbox.Webhook, news <-chan struct{}) {
	failing := false
	for wait(ctx, firstLook, nil); ctx.Err() == nil; wait(ctx, lookEvery-rest, news) {
		err := errors.Join(w.Look(ctx), sender.SendAlerts(ctx, to))
		if err != nil && !failing && ctx.Err() == nil {
			sender.Log.Warn(fmt.Sprintf("alerts are held up: %v", err))
		}
		failing = err != nil
		wait(ctx, rest, nil)
	}
}

func wait(ctx context.Context, most time.Duration, news <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-news:
	case <-time.After(most):
	}
}
