package copier

import (
	"context"
	"slices"
	"sync"

	"github.com/waybill-sync/waybill/internal/base/panics"
)

// A schedule shares the channels among the targets, so that one which waits for a lock holds no
// more of them than it must, and one which fails stops only itself and those that wait for it.
type schedule struct {
	mu      sync.Mutex
	changed *sync.Cond
	// queues are by target. open has those that have not ended, in the order in which they are served.
	queues, open []*queue
	// ended is told of each queue once, under the lock, when it has no task left or has failed.
	ended func(q *queue, err error)
}

// A queue has the tasks of one target, in the order in which they start.
type queue struct {
	target int
	tasks  []task
	// after has the queues that must succeed before it starts. serial has it run one task at a time.
	after   []*queue
	serial  bool
	running int
	ended   bool
	ctx     context.Context
	stop    context.CancelCauseFunc
}

type task func(context.Context) error

// A parentError is the failure of a queue that waited for another in vain.
type parentError struct{ parent int }

func (parentError) Error() string { return "a table that it refers to has failed" }

func newSchedule(ctx context.Context, targets int, ended func(*queue, error)) *schedule {
	s := &schedule{queues: make([]*queue, targets), ended: ended}
	s.changed = sync.NewCond(&s.mu)
	for i := range s.queues {
		q := &queue{target: i}
		q.ctx, q.stop = context.WithCancelCause(ctx)
		s.queues[i] = q
	}
	s.open = slices.Clone(s.queues)
	return s
}

// add must not be called once work has begun.
func (s *schedule) add(target int, t task) {
	s.queues[target].tasks = append(s.queues[target].tasks, t)
}

// work runs tasks until none is left. Each channel calls it.
func (s *schedule) work() {
	for q, t := s.next(); q != nil; q, t = s.next() {
		s.finish(q, panics.Catch(func() error { return t(q.ctx) }))
	}
}

// next takes a task from the first of the queues that have the fewest running. It returns no queue once none has a task.
func (s *schedule) next() (*queue, task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		q, waiting := s.choose()
		if q != nil {
			t := q.tasks[0]
			q.tasks = q.tasks[1:]
			q.running++
			return q, t
		}
		if !waiting {
			return nil, nil
		}
		s.changed.Wait()
	}
}

// choose ends the queues that are done. It reports whether any waits for a task that is running.
func (s *schedule) choose() (best *queue, waiting bool) {
	for i := 0; i < len(s.open) && (best == nil || best.running > 0); i++ {
		q := s.open[i]
		blocked := slices.ContainsFunc(q.after, func(parent *queue) bool { return !parent.ended })
		if !blocked && s.settle(q) {
			s.open = slices.Delete(s.open, i, i+1)
			i, best, waiting = -1, nil, false // an earlier one may have waited for it
			continue
		}
		switch {
		case len(q.tasks) == 0 || q.ctx.Err() != nil:
		case blocked || q.serial && q.running > 0:
			waiting = true
		case best == nil || q.running < best.running:
			best = q
		}
	}
	return best, waiting
}

// settle reports whether a queue whose parents have ended has ended too.
func (s *schedule) settle(q *queue) bool {
	for _, parent := range q.after {
		if parent.ctx.Err() != nil {
			s.fail(q, parentError{parent.target})
		}
	}
	if q.running > 0 || len(q.tasks) > 0 && q.ctx.Err() == nil {
		return false
	}
	if q.ctx.Err() == nil {
		s.ended(q, nil)
	}
	q.ended = true
	s.changed.Broadcast()
	return true
}

// fail passes over an error that follows from an earlier one.
func (s *schedule) fail(q *queue, err error) {
	if q.ctx.Err() == nil {
		q.stop(err)
		s.ended(q, err)
	}
}

func (s *schedule) finish(q *queue, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q.running--
	if err != nil {
		s.fail(q, err)
	}
	s.changed.Broadcast()
}
