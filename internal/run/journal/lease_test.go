package journal_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// A slowLease takes half a second for each beat.
type slowLease struct {
	connector.Lease
	beats int
}

func (*slowLease) TryLock(context.Context) (bool, error) { return true, nil }
func (*slowLease) Unlock(context.Context)                {}

func (l *slowLease) Heartbeat(ctx context.Context) error {
	select {
	case <-time.After(time.Second / 2):
		l.beats++
	case <-ctx.Done():
	}
	return ctx.Err()
}

func TestALeaseIsReleasedOnlyAfterTheBeatUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := new(slowLease)
		release, err := journal.Hold(t.Context(), lease, logs.Discard, func(error) {})
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(1100 * time.Millisecond)
		release()
		if lease.beats != 1 {
			t.Errorf("%d beats were finished", lease.beats)
		}
	})
}
