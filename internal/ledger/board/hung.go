package board

import (
	"context"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger"
)

const (
	// A live run is hung once it has stood still for this many times as long as its job usually takes.
	hungFactor = 3
	// leastStall keeps a quick job from hanging on a short wait for a lock. newJobStall is for a job with no history.
	leastStall, newJobStall = 5 * time.Minute, time.Hour
)

// stallLimit returns how long a run may get no further, given how long its job's last runs took.
func stallLimit(durations []time.Duration) time.Duration {
	if len(durations) == 0 {
		return newJobStall
	}
	median := slices.Sorted(slices.Values(durations))[len(durations)/2]
	return max(hungFactor*median, leastStall)
}

func (c Calendar) flagHung(ctx context.Context, lines []*Line) error {
	for _, line := range lines {
		stalled := time.Since(line.progressedAt)
		if line.Status != Running || stalled < leastStall {
			continue
		}
		durations, err := historyOf(line, func(series ledger.Series) ([]time.Duration, error) {
			return c.Ledger.Durations(ctx, series, mostHistory)
		})
		if err != nil {
			return err
		}
		if stalled > stallLimit(durations) {
			line.Status = Hung
		}
	}
	return nil
}
