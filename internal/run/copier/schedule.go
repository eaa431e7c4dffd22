package copier

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// A schedule shares the channels among the targets, so that one which waits for a lock holds no
// more of them than it must, and one which fails stops only itself.
type schedule struct {
	mu sync.Mutex
	// queues has those that may have tasks left, in the order of their targets.
	queues []*queue
	// failure is the first.
	failure error
}

// A queue has the tasks of one target, in the order in which they start.
type queue struct {
	target  int
	tasks   []task
	running int
	ctx     context.Context
	stop    context.CancelCauseFunc
}

type task func(context.Context) error

func newSchedule(ctx context.Context, targets int) *schedule {
	s := &schedule{queues: make([]*queue, targets)}
	for i := range s.queues {
		q := &queue{target: i}
		q.ctx, q.stop = context.WithCancelCause(ctx)
		s.queues[i] = q
	}
	return s
}

// add must not be called once work has begun.
func (s *schedule) add(target int, t task) {
	s.queues[target].tasks = append(s.queues[target].tasks, t)
}

// work runs tasks until none is left. Each channel calls it. failed is told of the first failure in each queue.
func (s *schedule) work(failed func(*queue, error)) {
	for q, t := s.next(); q != nil; q, t = s.next() {
		s.finish(q, t(q.ctx), failed)
	}
}

// next takes a task from the first of the queues that have the fewest running. It returns no queue if none has a task.
func (s *schedule) next() (best *queue, _ task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; i < len(s.queues) && (best == nil || best.running > 0); {
		q := s.queues[i]
		if len(q.tasks) == 0 || q.ctx.Err() != nil {
			s.queues = slices.Delete(s.queues, i, i+1)
			continue
		}
		if best == nil || q.running < best.running {
			best = q
		}
		i++
	}
	if best == nil {
		return nil, nil
	}
	t := best.tasks[0]
	best.tasks = best.tasks[1:]
	best.running++
	return best, t
}

func (s *schedule) finish(q *queue, err error, failed func(*queue, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q.running--
	if err == nil || q.ctx.Err() != nil { // so any error follows from an earlier one
		return
	}
	q.stop(err)
	s.failure = cmp.Or(s.failure, err)
	failed(q, err)
}
