package files

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// stagingPrefix hides a folder of files until its run has been verified.
const stagingPrefix = ".waybill-"

// A stage is a job's hidden folder, and its state store. It needs no rename of folders and no conditional write:
//
//	claim-TERM    there while the job is that term's
//	TERM/base     the slots that the term took over
//	TERM/slotN    those that it has changed since
//	TERM/partX    its files
//
// A process writes only in its own term's folder, and checks after each write that its claim is still there.
// A successor removes that claim before it reads. So a write is either seen by the successor or fails.
type stage struct {
	connector.Lease
	store store.Store
	// root is the hidden folder, and folder the one that files are published in.
	root, folder string
	catalog      Catalog
	token        string
	// seized is set if a frozen process may still have the staged files open.
	seized bool
	// leaseHolder, if set, is the stage whose lease covers this one too.
	leaseHolder *stage
	// joined is set if the term is another process's.
	joined bool

	mu sync.Mutex
	// term is empty until the stage is claimed.
	term       string
	generation int
	// shared is set once other processes write receipts in the term too.
	shared atomic.Bool
	slots  map[int]slotFile
}

func newStage(s store.Store, root, folder string) *stage {
	token := rand.Text()
	return &stage{Lease: newLease(s, root, token), store: s, root: root, folder: folder, token: token, slots: map[int]slotFile{}}
}

func (s *stage) path(name string) string { return path.Join(s.root, name) }
func (s *stage) newName() string         { return path.Join(s.term, "part"+rand.Text()[:12]) }

func (s *stage) slot(slot int) slotFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.slots[slot]
}

func (s *stage) partsOf(split int) []part { return slices.Clone(s.slot(split).Parts) }

// parts returns all that are committed, in order.
func (s *stage) parts() (parts []part) {
	for _, placed := range s.placedParts() {
		parts = append(parts, placed.part)
	}
	return parts
}

// A placedPart is the nth of a split.
type placedPart struct {
	part
	split, n int
}

// placedParts gives a part that several splits have added to once, at its greatest length.
func (s *stage) placedParts() (parts []placedPart) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sealed := s.slots[sealSlot].Parts; len(sealed) > 0 {
		return []placedPart{{part: sealed[0]}}
	}
	for _, split := range slices.Sorted(maps.Keys(s.slots)) {
		for n, p := range s.slots[split].Parts {
			if last := len(parts) - 1; last >= 0 && parts[last].Name == p.Name {
				parts[last].Length = max(parts[last].Length, p.Length)
			} else {
				parts = append(parts, placedPart{p, split, n})
			}
		}
	}
	return parts
}

// checkClaim fails with [connector.ErrFenced] if the job is no longer this process's.
func (s *stage) checkClaim(ctx context.Context) error {
	_, err := s.store.Stat(ctx, s.path(claimPrefix+s.term))
	if errors.Is(err, fs.ErrNotExist) {
		return connector.ErrFenced
	}
	return err
}

// blame puts a failure down to a takeover, if there has been one.
func (s *stage) blame(ctx context.Context, err error) error {
	if err != nil && !errors.Is(err, connector.ErrTransient) && errors.Is(s.checkClaim(ctx), connector.ErrFenced) {
		return connector.ErrFenced
	}
	return err
}

// current returns the slots without a claim, if need be.
func (s *stage) current(ctx context.Context) (map[int]slotFile, error) {
	s.mu.Lock()
	claimed, slots := s.term != "", maps.Clone(s.slots)
	s.mu.Unlock()
	if claimed {
		return slots, nil
	}
	l, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	return s.load(ctx, l.folders)
}

func (s *stage) Entries(ctx context.Context) (map[int]connector.Entry, error) {
	slots, err := s.current(ctx)
	entries := map[int]connector.Entry{}
	for number, slot := range slots {
		if slot.Body != nil {
			entries[number] = connector.Entry{Slot: number, Seq: slot.Seq, Body: slot.Body}
		}
	}
	return entries, err
}

// Entry knows nothing of a receipt whose storing seemed to fail. If it was stored all the
// same, it is as good as the one before, since its parts stay; the next takes its place.
func (s *stage) Entry(ctx context.Context, number int) (connector.Entry, error) {
	var stored slotFile
	if s.shared.Load() {
		if found, err := s.read(ctx, path.Join(s.term, slotPrefix+strconv.Itoa(number)), &stored); err != nil {
			return connector.Entry{}, err
		} else if found && stored.Generation == s.generation {
			s.note(stored)
		}
	}
	slot := s.slot(number)
	return connector.Entry{Slot: number, Seq: slot.Seq, Body: slot.Body}, s.checkClaim(ctx)
}

func (s *stage) ForceLock(ctx context.Context) error {
	s.seized = true
	return s.Lease.ForceLock(ctx)
}

// put writes a file of the term's.
func put[T any](ctx context.Context, s *stage, name string, content T, durably bool) error {
	data, err := json.Marshal(content)
	if err == nil {
		err = store.Put(ctx, s.store, s.path(path.Join(s.term, name)), data, durably)
	}
	if err != nil {
		return s.blame(ctx, err)
	}
	return s.checkClaim(ctx)
}

func (s *stage) write(ctx context.Context, slot slotFile, durably bool) error {
	slot.Generation = s.generation
	if err := put(ctx, s, slotPrefix+strconv.Itoa(slot.Slot), slot, durably); err != nil {
		return err
	}
	s.note(slot)
	return nil
}

func (s *stage) note(slot slotFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slots[slot.Slot] = slot
}

// rebase replaces all slots in one step.
func (s *stage) rebase(ctx context.Context, slots map[int]slotFile) error {
	base := baseFile{Version: stageVersion, Generation: s.generation + 1}
	for _, slot := range slots {
		slot.Generation = base.Generation
		base.Slots = append(base.Slots, slot)
	}
	if err := put(ctx, s, baseName, base, true); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.generation, s.slots = base.Generation, slots
	return nil
}

// advance commits a chunk. Its attempts follow one another in one process, so none has a rival.
func (s *stage) advance(ctx context.Context, split int, receipt *connector.Entry, parts []part) error {
	if receipt == nil {
		s.note(slotFile{Slot: split, Parts: parts})
		return nil
	}
	return s.write(ctx, slotFile{Slot: split, Seq: receipt.Seq, Body: receipt.Body, Parts: parts}, false)
}

func (s *stage) Put(ctx context.Context, slot int, body []byte) error {
	return s.write(ctx, slotFile{Slot: slot, Body: body}, true)
}

// Reset withdraws or completes a publication that was cut short, rather than leave half of it.
func (s *stage) Reset(ctx context.Context, owner []byte) error {
	if err := s.checkClaim(ctx); err != nil {
		return err
	}
	if err := s.withdrawUnfinished(ctx); err != nil {
		return err
	}
	// Other files that were only added stay, as committed rows do. Old and new files must not be left side by side.
	replaces := s.publication() != nil && len(s.publication().Old) > 0
	if err := s.completePublication(ctx, replaces); err != nil && !errors.Is(err, errFileLost) {
		return err
	}
	if err := s.rebase(ctx, map[int]slotFile{connector.RunStateSlot: {Slot: connector.RunStateSlot, Body: owner}}); err != nil {
		return err
	}
	return s.removeTerms(ctx, func(term string) bool { return term < s.term })
}

func (s *stage) removeTerms(ctx context.Context, doomed func(term string) bool) error {
	l, err := s.list(ctx)
	for i := 0; i < len(l.folders) && err == nil; i++ {
		if doomed(l.folders[i]) {
			err = store.RemoveAll(ctx, s.store, s.root, store.Entry{Name: l.folders[i], Folder: true})
		}
	}
	return err
}

// Forget removes the base first, without which the rest means nothing.
func (s *stage) Forget(ctx context.Context) error {
	err := s.checkClaim(ctx)
	if err == nil {
		err = store.Gone(s.store.Remove(ctx, s.path(path.Join(s.term, baseName))))
	}
	if err == nil {
		err = s.checkClaim(ctx)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	clear(s.slots)
	s.mu.Unlock()
	if err := s.removeTerms(ctx, func(term string) bool { return term <= s.term }); err != nil {
		return fmt.Errorf("removing %s: %w", s.store.URL(s.root), err)
	}
	return store.Gone(s.store.Remove(ctx, s.path(claimPrefix+s.term)))
}

func (s *stage) Unlock(ctx context.Context) {
	s.Lease.Unlock(ctx)
	s.removeIfUnclaimed(ctx)
}

func (s *stage) removeIfUnclaimed(ctx context.Context) {
	if s.removeLateWrites(ctx) {
		_ = s.store.RemoveFolder(ctx, s.root) // which stays if it has anything to resume
	}
}

// removeLateWrites is for a process that woke after the run was over: on S3, its writes have made
// its term's folder again. It reports whether no one has a claim.
func (s *stage) removeLateWrites(ctx context.Context) (unclaimed bool) {
	l, err := s.list(ctx)
	if err != nil || len(l.claims) > 0 {
		return false
	}
	return !slices.Equal(l.folders, []string{s.term}) ||
		s.removeTerms(ctx, func(term string) bool { return term == s.term }) == nil
}
