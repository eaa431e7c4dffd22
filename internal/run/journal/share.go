package journal

import (
	"cmp"
	"context"

	"github.com/waybill-sync/waybill/internal/connector"
)

// Apart reports whether the records are in the ledger. Then only one process may commit at a time.
func (j *Journal) Apart() bool { return j.apart }

// Share returns what [Journal.Join] takes in another process.
func (j *Journal) Share() (shared []string) {
	for _, states := range j.stores {
		shared = append(shared, states.Share())
	}
	return shared
}

// Join commits under another process's claim, and loads the records.
func (j *Journal) Join(ctx context.Context, shared []string) error {
	for i, states := range j.stores {
		if len(shared) != len(j.stores) {
			return connector.ErrNoStateStore
		}
		if err := states.Join(ctx, shared[i]); err != nil {
			return err
		}
	}
	return cmp.Or(j.load(ctx), j.Damage)
}

// TakeBack is [Journal.Recover] for a split that another process was at.
func (j *Journal) TakeBack(ctx context.Context, split int) (Receipt, error) {
	if j.apart {
		if err := j.takeDoubt(ctx, split); err != nil {
			return Receipt{}, err
		}
	}
	return j.Recover(ctx, split)
}

// A revoker is a state store that cannot tell an attempt's receipts from those of a later one.
type revoker interface {
	// Revoke keeps the claim, and fences out every process that has joined it.
	Revoke(ctx context.Context) error
}

// takeDoubt makes that process's last commit this one's to settle.
func (j *Journal) takeDoubt(ctx context.Context, split int) error {
	states := j.stores[0]
	if store, ok := states.(revoker); ok {
		if err := store.Revoke(ctx); err != nil {
			return err
		}
	}
	if _, err := j.Reread(ctx, split); err != nil {
		return err
	}
	entry, err := states.Entry(ctx, intentSlot)
	if err == nil {
		j.doubt, err = Decode[intent](entry.Body)
	}
	return err
}
