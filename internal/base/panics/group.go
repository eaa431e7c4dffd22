package panics

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A Group is an [errgroup.Group] whose goroutines return their panics as errors.
type Group struct{ group *errgroup.Group }

// NewGroup returns a group whose goroutines go on when one fails.
func NewGroup() Group { return Group{new(errgroup.Group)} }

// GroupWithContext returns a group, and a context that ends with its first error.
func GroupWithContext(ctx context.Context) (Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	return Group{group}, ctx
}

// SetLimit makes Go wait while n goroutines are running.
func (g Group) SetLimit(n int) { g.group.SetLimit(n) }

// Go makes a call on a new goroutine.
func (g Group) Go(call func() error) {
	g.group.Go(func() error { return Catch(call) })
}

// Wait returns the first error, once all goroutines have ended.
func (g Group) Wait() error { return g.group.Wait() }

// Each calls work for some items in their order, so many at a time, until one fails.
func Each[T any](ctx context.Context, atOnce int, items []T, work func(context.Context, T) error) error {
	group, ctx := GroupWithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

// Range calls work with each number below n, so many at a time. It starts no more once one has failed, and
// returns the failure of the lowest, as a plain loop would.
func Range(n, atOnce int, work func(int) error) error {
	failures := make([]error, n)
	var failed atomic.Bool
	var running sync.WaitGroup
	turns := make(chan struct{}, max(atOnce, 1))
	for i := range n {
		turns <- struct{}{}
		if failed.Load() {
			break
		}
		running.Go(func() {
			failures[i] = Catch(func() error { return work(i) })
			if failures[i] != nil {
				failed.Store(true)
			}
			<-turns
		})
	}
	running.Wait()
	return cmp.Or(failures...)
}
