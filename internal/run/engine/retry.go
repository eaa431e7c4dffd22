package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
)

const (
	firstPause, longestPause = 100 * time.Millisecond, 4 * time.Second
	// leastTries lets a step that is slow to fail be tried again, however little time is allowed.
	leastTries = 3
	// mostLosses keeps a split that kills its workers from going through them all. A frozen worker may swallow a few
	// attempts.
	mostLosses = 10
)

// A backoff paces the tries at one step, from its first failure after any progress.
type backoff struct {
	log   *slog.Logger
	first error
	since time.Time
	tries int
	// losses counts the attempts that were lost with their workers.
	losses int
}

// waitToRetry waits before another try, or returns the error to give up with.
func (r *run) waitToRetry(ctx context.Context, p *backoff, err error) error {
	if ctx.Err() != nil || r.options.RetryFor <= 0 ||
		!errors.Is(err, connector.ErrTransient) && !errors.Is(err, connector.ErrRolledBack) {
		return err
	}
	p.tries++
	if p.first == nil {
		p.first, p.since = err, time.Now()
		p.log.Warn(fmt.Sprintf("%v; trying again for up to %s", err, r.options.RetryFor))
	} else {
		p.log.Debug(fmt.Sprintf("try %d: %v", p.tries, err))
	}
	if waited := time.Since(p.since); waited >= r.options.RetryFor && p.tries >= leastTries {
		return fmt.Errorf("%w; gave up after %d tries in %s, the last with: %s",
			p.first, p.tries, waited.Round(time.Second), err.Error())
	}
	pause := min(firstPause<<min(p.tries-1, 10), longestPause)
	select {
	case <-time.After(pause/2 + rand.N(pause/2)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// withRetries tries a step, which must be safe to repeat, until it succeeds or fails for good.
func (r *run) withRetries(ctx context.Context, step func() error) error {
	p := &backoff{log: r.log}
	for {
		err := step()
		if err == nil {
			return nil
		}
		if err := r.waitToRetry(ctx, p, err); err != nil {
			return err
		}
	}
}
