package memory

import (
	"cmp"
	"context"
	"maps"
	"strconv"

	"github.com/waybill-sync/waybill/internal/connector"
)

// records are what a database keeps for one job key.
type records struct {
	slots map[int]connector.Entry
	// owner is the token of the last claim, and holder that of the lease.
	owner, holder string
	heartbeats    int
}

// advance stores a receipt, unless its writer has been fenced out or another attempt came first.
func (r *records) advance(token string, receipt *connector.Entry) error {
	switch {
	case r.owner != token:
		return connector.ErrFenced
	case r.slots[receipt.Slot].Seq != receipt.After:
		return connector.ErrConflict
	}
	r.slots[receipt.Slot] = *receipt
	return nil
}

// A stateStore is one process's hold on the records of a job.
type stateStore struct {
	db         *Database
	key, token string
}

func (s *stateStore) locked(work func(*records) error) error {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	if s.db.jobs == nil {
		s.db.jobs = map[string]*records{}
	}
	if s.db.jobs[s.key] == nil {
		s.db.jobs[s.key] = &records{slots: map[int]connector.Entry{}}
	}
	return work(s.db.jobs[s.key])
}

func (s *stateStore) always(work func(*records)) error {
	return s.locked(func(r *records) error {
		work(r)
		return nil
	})
}

func (s *stateStore) fenced(work func(*records)) error {
	return s.locked(func(r *records) error {
		if r.owner != s.token {
			return connector.ErrFenced
		}
		work(r)
		return nil
	})
}

func (s *stateStore) Claim(context.Context) error {
	return s.always(func(r *records) { r.owner = s.token })
}

func (s *stateStore) Share() string { return s.token }

func (s *stateStore) Join(_ context.Context, token string) error {
	s.token = token
	return nil
}

func (s *stateStore) Entries(context.Context) (entries map[int]connector.Entry, err error) {
	err = s.always(func(r *records) { entries = maps.Clone(r.slots) })
	return entries, err
}

func (s *stateStore) Entry(_ context.Context, slot int) (entry connector.Entry, err error) {
	err = s.fenced(func(r *records) { entry = r.slots[slot] })
	return entry, err
}

func (s *stateStore) Put(_ context.Context, slot int, body []byte) error {
	return s.fenced(func(r *records) { r.slots[slot] = connector.Entry{Slot: slot, Body: body} })
}

func (s *stateStore) Reset(_ context.Context, owner []byte) error {
	return s.fenced(func(r *records) {
		clear(r.slots)
		r.slots[connector.RunStateSlot] = connector.Entry{Slot: connector.RunStateSlot, Body: owner}
	})
}

func (s *stateStore) Forget(context.Context) error {
	return s.fenced(func(r *records) {
		clear(r.slots)
		r.owner = ""
	})
}

func (s *stateStore) OtherRunStates(context.Context) (bodies [][]byte, err error) {
	err = s.always(func(own *records) {
		for _, r := range s.db.jobs {
			if state, unfinished := r.slots[connector.RunStateSlot]; unfinished && r != own {
				bodies = append(bodies, state.Body)
			}
		}
	})
	return bodies, err
}

func (s *stateStore) TryLock(context.Context) (locked bool, err error) {
	err = s.always(func(r *records) {
		r.holder = cmp.Or(r.holder, s.token)
		locked = r.holder == s.token
	})
	return locked, err
}

func (s *stateStore) ForceLock(context.Context) error {
	return s.always(func(r *records) { r.holder = s.token })
}

func (s *stateStore) Heartbeat(context.Context) error {
	return s.locked(func(r *records) error {
		if r.holder != s.token {
			return connector.ErrFenced
		}
		r.heartbeats++
		return nil
	})
}

func (s *stateStore) LastHeartbeat(context.Context) (heartbeat string, err error) {
	err = s.always(func(r *records) { heartbeat = strconv.Itoa(r.heartbeats) })
	return heartbeat, err
}

func (s *stateStore) Unlock(context.Context) {
	_ = s.always(func(r *records) { // it cannot fail
		if r.holder == s.token {
			r.holder = ""
		}
	})
}
