package progress

import (
	"slices"
	"sync"
)

// A Step is what a run is doing to its tables.
type Step string

// The steps, in the words of a line of progress.
const (
	Creating  Step = "creating"
	Copying   Step = "copying"
	Comparing Step = "comparing"
	Verifying Step = "verifying"
	Indexing  Step = "indexing"
)

// A TableStatus is how far a step has come.
type TableStatus struct {
	Step        Step
	Done, Total int
	// Active names the tables that it is at.
	Active []string
}

// Tables follows a run's steps. It is safe for concurrent use.
type Tables struct {
	mu     sync.Mutex
	status TableStatus
}

// Begin starts a step on so many tables.
func (t *Tables) Begin(step Step, total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.status = TableStatus{Step: step, Total: total}
}

// Start notes that the step has come to a table.
func (t *Tables) Start(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.status.Active, name) {
		t.status.Active = append(t.status.Active, name)
	}
}

// End notes that it is done with one.
func (t *Tables) End(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.status.Active = slices.DeleteFunc(t.status.Active, func(active string) bool { return active == name })
	t.status.Done++
}

func (t *Tables) now() TableStatus {
	t.mu.Lock()
	defer t.mu.Unlock()
	status := t.status
	status.Active = slices.Clone(status.Active)
	return status
}
