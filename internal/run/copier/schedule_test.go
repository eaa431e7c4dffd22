package copier

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
)

// runChain has three channels work on three queues, of which each waits for the next.
func runChain(t *testing.T, last error) (ran []int, endings map[int]error) {
	endings = map[int]error{}
	s := newSchedule(t.Context(), 3, func(q *queue, err error) { endings[q.target] = err })
	var mu sync.Mutex
	for target, q := range s.queues {
		q.after = s.queues[target+1 : min(target+2, len(s.queues))]
		s.add(target, func(context.Context) error {
			mu.Lock()
			defer mu.Unlock()
			ran = append(ran, target)
			return last
		})
	}
	var channels sync.WaitGroup
	for range 3 {
		channels.Go(s.work)
	}
	channels.Wait()
	return ran, endings
}

func TestATableWaitsForThoseThatItRefersTo(t *testing.T) {
	ran, endings := runChain(t, nil)
	if !slices.Equal(ran, []int{2, 1, 0}) || len(endings) != 3 {
		t.Errorf("the tables ran in the order %v, and ended with %v", ran, endings)
	}
}

func TestATableFailsWithOneThatItRefersTo(t *testing.T) {
	full := errors.New("the disk is full")
	ran, endings := runChain(t, full)
	if !slices.Equal(ran, []int{2}) || !errors.Is(endings[2], full) ||
		!errors.Is(endings[1], parentError{2}) || !errors.Is(endings[0], parentError{1}) {
		t.Errorf("the tables %v ran, and ended with %v", ran, endings)
	}
}
