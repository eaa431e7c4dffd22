package files

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector/store"
)

// withdrawUnfinished withdraws a publication that was cut short.
func (s *stage) withdrawUnfinished(ctx context.Context) error {
	p := s.publication()
	if p == nil || p.Partitions == nil {
		return nil
	}
	at, err := placesOf(ctx, s.catalog, s.folder, p.partitionNames())
	if err != nil {
		return err
	}
	waiting, err := s.waiting(ctx, p, at, false)
	if err != nil && !errors.Is(err, errFileLost) {
		return err
	}
	if len(waiting) == 0 && len(at.known) == len(p.Partitions) { // it was complete, or is past mending
		return nil
	}
	return s.Withdraw(ctx)
}

// Withdraw implements [connector.Withdrawer], for the files that were added to a table. It leaves
// in the publication the partitions whose old files were to be replaced, as those may be gone.
func (s *stage) Withdraw(ctx context.Context) error {
	p := s.publication()
	if p == nil || p.Partitions == nil {
		return nil
	}
	at, err := placesOf(ctx, s.catalog, s.folder, p.partitionNames())
	if err == nil {
		err = s.checkClaim(ctx)
	}
	if err == nil {
		err = s.catalog.ForgetCounts(ctx, p.partitionNames())
	}
	if err != nil {
		return err
	}
	replaced := map[string]bool{}
	for _, old := range p.Old {
		replaced[old.Partition] = true
	}
	for _, r := range p.Renames {
		if replaced[r.Partition] {
			continue
		}
		if err := store.Gone(s.store.Remove(ctx, at.file(r.Partition, r.Name))); err != nil {
			return err
		}
	}
	rest := *p
	rest.Renames = slices.DeleteFunc(slices.Clone(p.Renames), func(r rename) bool { return !replaced[r.Partition] })
	rest.Partitions = slices.DeleteFunc(slices.Clone(p.Partitions), func(p Partition) bool { return !replaced[p.Name] })
	return s.write(ctx, slotFile{Slot: publicationSlot, Publication: &rest}, true)
}
