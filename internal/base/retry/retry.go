// Package retry is the one way in which waybill tries a step again.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/base/logs"
)

// Forever is a Policy's For that never runs out.
const Forever = time.Duration(math.MaxInt64)

// A Policy says which failures are tried again, how soon, and for how long. The zero value tries nothing again.
type Policy struct {
	// Retryable reports whether a later try may succeed.
	Retryable func(error) bool
	// Each pause is about twice the one before, from FirstPause up to LongestPause.
	FirstPause, LongestPause time.Duration
	// It gives up once it has tried For so long and has also made so many Tries.
	For   time.Duration
	Tries int
	// Log, if set, gets a warning at the first failure.
	Log *slog.Logger
}

// Do runs a step, which must be safe to repeat, until it succeeds or fails for good.
func (p Policy) Do(ctx context.Context, step func() error) error {
	backoff := p.Start()
	for {
		err := step()
		if err == nil {
			return nil
		}
		if err := backoff.Wait(ctx, err); err != nil {
			return err
		}
	}
}

// Start is for a loop that has more to do between its tries than [Policy.Do] can.
func (p Policy) Start() *Backoff { return &Backoff{policy: p} }

// A Backoff paces the tries at one step, from its first failure.
type Backoff struct {
	policy Policy
	first  error
	since  time.Time
	tries  int
}

// Wait returns nil once it is time for another try, or else the error to give up with.
func (b *Backoff) Wait(ctx context.Context, err error) error {
	p := &b.policy
	if ctx.Err() != nil || p.Retryable == nil || !p.Retryable(err) {
		return err
	}
	log := cmp.Or(p.Log, logs.Discard)
	b.tries++
	if b.first == nil {
		b.first, b.since = err, time.Now()
		log.Warn(fmt.Sprintf("%v; trying again for up to %s", err, p.For))
	} else {
		log.Debug(fmt.Sprintf("try %d: %v", b.tries, err))
	}
	if waited := time.Since(b.since); waited >= p.For && b.tries >= p.Tries {
		return fmt.Errorf("%w; gave up after %d tries in %s, the last with: %s",
			b.first, b.tries, waited.Round(time.Second), err.Error())
	}

	const mostDoublings = 20
	pause := min(p.FirstPause<<min(b.tries-1, mostDoublings), p.LongestPause)
	select {
	case <-time.After(pause/2 + rand.N(pause/2+1)): // so that steps which failed together do not try together
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// On returns a Retryable for the errors that wrap any of some.
func On(targets ...error) func(error) bool {
	return func(err error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
}
