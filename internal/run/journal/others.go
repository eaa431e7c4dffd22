package journal

import (
	"context"

	"github.com/waybill-sync/waybill/internal/connector"
)

// Peek returns the owner record, or nil, without claiming the job.
func (j *Journal) Peek(ctx context.Context) (*Owner, error) {
	err := j.load(ctx)
	return j.Owner, err
}

// OtherOwners returns the readable records of the other jobs that keep theirs in the same place.
func (j *Journal) OtherOwners(ctx context.Context) (owners []*Owner, _ error) {
	if !j.Durable() {
		return nil, nil
	}
	lister, ok := j.books[0].(connector.OwnerLister)
	if !ok {
		return nil, nil
	}
	bodies, err := lister.OtherOwners(ctx)
	// A run has one for each of its connections.
	seen := map[string]bool{}
	for _, body := range bodies {
		if owner, _ := Decode[Owner](body); owner != nil && !seen[owner.Run] {
			seen[owner.Run] = true
			owners = append(owners, owner)
		}
	}
	return owners, err
}
