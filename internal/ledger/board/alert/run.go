package alert

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger/outbox"
	"github.com/waybill-sync/waybill/internal/ledger/outbox/chat"
)

const (
	lookEvery = 10 * time.Second
	// firstLook waits for live runs to report again, or a server that was down would take them all for lost.
	firstLook = 3 * time.Second
	// rest keeps a stream of reports from keeping the watcher busy.
	rest = time.Second
)

// Run raises and sends alerts until ctx ends: now and then, soon after there is news, and when a message is due.
func (w *Watcher) Run(ctx context.Context, sender *outbox.Sender, to *outbox.Webhook, news <-chan struct{}) {
	board := chat.Board{URL: w.PublicURL, Zone: w.Zone}
	failing := false
	wait(ctx, firstLook, nil)
	for ctx.Err() == nil {
		lookErr := w.Look(ctx)
		dueIn, sendErr := sender.SendAlerts(ctx, to, board)
		err := errors.Join(lookErr, sendErr)
		if err != nil && !failing && ctx.Err() == nil {
			sender.Log.Warn(fmt.Sprintf("alerts are held up: %v", err))
		}
		failing = err != nil

		pause := lookEvery
		if dueIn > 0 {
			pause = min(pause, dueIn)
		}
		wait(ctx, rest, nil)
		wait(ctx, pause-rest, news)
	}
}

func wait(ctx context.Context, most time.Duration, news <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-news:
	case <-time.After(most):
	}
}
