package verify

import (
	"context"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
)

// An EarlyReading reads a target's rows back while later ones are written, so that the two share a link's time.
// It can only confirm: if it finds anything but what was sent, the target is read again as a whole.
// It belongs to one goroutine at a time.
type EarlyReading struct {
	// tail is nil once it has failed.
	tail connector.Tail
	sum  filteredSum
	// resting keeps the server's searches for new rows to a small share of the time.
	resting time.Time
}

// ReadEarly gives the sink an early reading, which it returns, or nil if the target cannot have one.
func (s *Sink) ReadEarly(baseline *Baseline) *EarlyReading {
	tailer, ok := s.Target.(connector.Tailer)
	if !ok || baseline.Method != Whole {
		return nil
	}
	if tail := tailer.Tail(); tail != nil {
		s.early = &EarlyReading{tail: tail, sum: filteredSum{sink: s}}
	}
	return s.early
}

// Advance reads the new rows, if enough of them have been committed to be worth a search of the table.
// After an error the reading is of no more use.
func (e *EarlyReading) Advance(ctx context.Context, committed int64) error {
	const fewRows, growth = 10_000, 16
	read := e.sum.sum.Rows()
	if e.tail == nil || committed-read < max(fewRows, read/growth) || time.Now().Before(e.resting) {
		return nil
	}
	return e.next(ctx)
}

func (e *EarlyReading) next(ctx context.Context) error {
	const patience, searchesInARest = time.Second, 4
	err := e.sum.addEmitted(func(out *connector.Emitter) error {
		searched, err := e.tail.Next(ctx, out)
		e.resting = time.Now().Add(searchesInARest * (searched - patience))
		return err
	})
	if err != nil {
		e.tail = nil
	}
	return err
}

// confirms reads the last rows, and reports whether the target now has just those of a fingerprint.
// It gives up if most are left, which all the channels would read sooner.
func (e *EarlyReading) confirms(ctx context.Context, sent counters.Sum) bool {
	if e == nil || e.tail == nil || 2*e.sum.sum.Rows() < sent.Rows() {
		return false
	}
	return e.next(ctx) == nil && e.sum.sum == sent
}
