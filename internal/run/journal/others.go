package journal

import (
	"context"
)

// Peek returns the owner record, or nil, without claiming the job.
func (j *Journal) Peek(ctx context.Context) (*RunState, error) {
	err := j.load(ctx)
	return j.State, err
}

// OtherRunStates returns the readable records of the other jobs that keep theirs in the same place.
func (j *Journal) OtherRunStates(ctx context.Context) (owners []*RunState, _ error) {
	if !j.Durable() {
		return nil, nil
	}
	bodies, err := j.stores[0].OtherRunStates(ctx)
	// A run has one for each of its connections.
	seen := map[string]bool{}
	for _, body := range bodies {
		if owner, _ := Decode[RunState](body); owner != nil && !seen[owner.Run] {
			seen[owner.Run] = true
			owners = append(owners, owner)
		}
	}
	return owners, err
}
