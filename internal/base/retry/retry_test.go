package retry_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill-sync/waybill/internal/base/retry"
)

var errBusy, errBroken = errors.New("busy"), errors.New("broken")

var policy = retry.Policy{Retryable: retry.On(errBusy), FirstPause: time.Second, LongestPause: 4 * time.Second, For: time.Minute}

// failing returns a step that fails with each of some errors in turn, and then with the last for ever.
func failing(tries *int, errs ...error) func() error {
	return func() error {
		*tries++
		return errs[min(*tries, len(errs))-1]
	}
}

func TestOnlyAFailureThatMayPassIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, last := range []error{nil, errBroken} {
			tries := 0
			if err := policy.Do(t.Context(), failing(&tries, errBusy, errBusy, last)); !errors.Is(err, last) || tries != 3 {
				t.Errorf("got %v after %d tries, want %v after 3", err, tries, last)
			}
		}
	})
}

func TestTheZeroPolicyTriesOnce(t *testing.T) {
	tries := 0
	if err := (retry.Policy{}).Do(t.Context(), failing(&tries, errBusy)); !errors.Is(err, errBusy) || tries != 1 {
		t.Errorf("got %v after %d tries", err, tries)
	}
}

func TestItGivesUpWithTheFirstFailureOnceItsTimeIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, start, tries := fmt.Errorf("at first %w", errBusy), time.Now(), 0
		err := policy.Do(t.Context(), failing(&tries, first, errBusy))
		if waited := time.Since(start); !errors.Is(err, first) || waited < policy.For || waited > policy.For+policy.LongestPause {
			t.Errorf("got %v after %s", err, waited)
		}
	})
}

func TestASlowStepStillGetsItsTries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		patient, tries := policy, 0
		patient.Tries = 3
		err := patient.Do(t.Context(), func() error {
			time.Sleep(time.Hour)
			return failing(&tries, errBusy)()
		})
		if !errors.Is(err, errBusy) || tries != 3 {
			t.Errorf("got %v after %d tries", err, tries)
		}
	})
}

func TestAPauseEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Millisecond, errBroken)
		defer cancel()
		if err := policy.Do(ctx, failing(new(0), errBusy)); !errors.Is(err, errBroken) {
			t.Errorf("got %v", err)
		}
	})
}
