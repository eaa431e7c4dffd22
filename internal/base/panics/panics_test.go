package panics

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func readPastTheEnd(values []int) int { return values[1000] }

func TestAPanicBecomesAnErrorThatNamesItsPlace(t *testing.T) {
	err := Catch(func() error {
		readPastTheEnd(nil)
		return nil
	})
	want := regexp.MustCompile(`index out of range.*, in panics\.readPastTheEnd \(panics_test\.go:\d+\), called by `)
	if !errors.Is(err, ErrPanic) || !want.MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}

func TestAnErrorThatIsPanickedWithIsNotWrapped(t *testing.T) {
	if err := Catch(func() error { panic(io.EOF) }); errors.Is(err, io.EOF) {
		t.Errorf("%v passes for the end of the data", err)
	}
}

func TestAPanicInAGroupStopsTheOtherGoroutines(t *testing.T) {
	group, ctx := GroupWithContext(t.Context())
	group.Go(func() error {
		<-ctx.Done()
		return nil
	})
	group.Go(func() error { panic("a bug") })
	if err := group.Wait(); !errors.Is(err, ErrPanic) {
		t.Errorf("got %v", err)
	}
}

func TestAPanicInTheBackgroundCancelsItsContext(t *testing.T) {
	ctx, cancel := WithCancel(t.Context())
	defer cancel(nil)
	go func() {
		defer Cancel(context.WithoutCancel(ctx))
		panic("a bug")
	}()
	<-ctx.Done()
	if cause := context.Cause(ctx); !errors.Is(cause, ErrPanic) {
		t.Errorf("the cause is %v", cause)
	}
}

func TestAPanicWithNothingToCancelIsNotSwallowed(t *testing.T) {
	err := Catch(func() error {
		defer Cancel(t.Context())
		panic("a bug")
	})
	if !errors.Is(err, ErrPanic) {
		t.Errorf("got %v", err)
	}
}

func TestRangeReturnsTheFirstFailureInOrderAndStartsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		err := Range(100, 3, func(i int) error {
			started.Add(1)
			time.Sleep(time.Duration(100-i) * time.Second)
			return fmt.Errorf("failure %d", i)
		})
		if err.Error() != "failure 0" || started.Load() != 3 {
			t.Errorf("it started %d, and returned %v", started.Load(), err)
		}
	})
}
