package board

import (
	"sync"
	"time"
)

// memoLife bounds a memo's size, and how long it can overlook a run whose commit was overtaken by a later one's.
const memoLife = 15 * time.Minute

// A memo keeps resolutions, which take several queries each, for as long as nothing that they depend on changes.
type memo struct {
	mu    sync.Mutex
	until time.Time
	known map[memoKey]Resolution
}

type memoKey struct {
	subject string
	status  Status
	stamp   string
}

func (m *memo) get(key memoKey) (r Resolution, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Now().After(m.until) {
		m.known, m.until = map[memoKey]Resolution{}, time.Now().Add(memoLife)
	}
	r, known = m.known[key]
	return r, known
}

// put must follow a get.
func (m *memo) put(key memoKey, r Resolution) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.known[key] = r
}
