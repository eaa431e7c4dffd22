package files

import (
	"context"
	"path"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// OtherRunStates reads the hidden folders beside this one. It passes over any that cannot be read, as one that is being
// removed.
func (s *stage) OtherRunStates(ctx context.Context) (bodies [][]byte, _ error) {
	parent := path.Dir(s.root)
	entries, err := s.store.List(ctx, parent)
	for _, entry := range entries {
		if !entry.Folder || !strings.HasPrefix(entry.Name, stagingPrefix) || entry.Name == path.Base(s.root) {
			continue
		}
		other := newStage(s.store, path.Join(parent, entry.Name), s.folder)
		if slots, err := other.current(ctx); err == nil {
			bodies = append(bodies, slots[connector.RunStateSlot].Body)
		}
	}
	return bodies, store.Gone(err)
}
