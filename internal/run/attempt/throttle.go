package attempt

import (
	"context"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// stepsPerSecond is how finely a limited job is paced.
const stepsPerSecond = 20

// A Throttle holds all the attempts of a run to the job's rates. A nil one does not.
type Throttle struct {
	rows, bytes *rate.Limiter
	perBlock    int
}

// NewThrottle returns nil if neither rate is above 0.
func NewThrottle(rowsPerSecond, bytesPerSecond int64, channels int) *Throttle {
	if rowsPerSecond <= 0 && bytesPerSecond <= 0 {
		return nil
	}
	t := &Throttle{rows: newLimiter(rowsPerSecond), bytes: newLimiter(bytesPerSecond), perBlock: math.MaxInt}
	if t.rows != nil {
		t.perBlock = t.rows.Burst()
	}
	if t.bytes != nil {
		const usualRowBytes = 100
		t.perBlock = min(t.perBlock, t.bytes.Burst()/usualRowBytes)
	}
	t.perBlock = max(t.perBlock/channels, 1)
	return t
}

func newLimiter(perSecond int64) *rate.Limiter {
	if perSecond <= 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(perSecond), int(min(max(perSecond/stepsPerSecond, 1), math.MaxInt32)))
}

// Share returns one attempt's part, for a process that does not see the others, and the means to
// say how many there are later. It starts with nothing saved up.
func (t *Throttle) Share(among int) (_ *Throttle, reshare func(among int)) {
	part := func(whole *rate.Limiter) *rate.Limiter {
		if whole == nil {
			return nil
		}
		limiter := rate.NewLimiter(whole.Limit()/rate.Limit(among), max(whole.Burst()/among, 1))
		limiter.AllowN(time.Now(), limiter.Burst())
		return limiter
	}
	share := &Throttle{part(t.rows), part(t.bytes), t.perBlock}
	return share, func(among int) {
		for whole, part := range map[*rate.Limiter]*rate.Limiter{t.rows: share.rows, t.bytes: share.bytes} {
			if whole != nil {
				part.SetLimit(whole.Limit() / rate.Limit(among))
			}
		}
	}
}

// blockRows returns the most rows that keep a block to about one step.
func (t *Throttle) blockRows() int {
	if t == nil {
		return 0
	}
	return t.perBlock
}

func (t *Throttle) wait(ctx context.Context, rows record.Rows) error {
	if t == nil {
		return nil
	}
	if err := waitFor(ctx, t.rows, int64(rows.Len())); err != nil {
		return err
	}
	return waitFor(ctx, t.bytes, rows.DataBytes())
}

func waitFor(ctx context.Context, limiter *rate.Limiter, n int64) error {
	for limiter != nil && n > 0 {
		step := min(n, int64(limiter.Burst()))
		if err := limiter.WaitN(ctx, int(step)); err != nil {
			return err
		}
		n -= step
	}
	return nil
}
