package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// stageVersion numbers the files of a stage. Later releases must resume what this one left.
const stageVersion = 1

// The slots that are the stage's own.
const (
	// publicationSlot has the renames and deletions to come.
	publicationSlot = math.MinInt32 + 1 + iota
	// sealSlot has the one part that stands for all others.
	sealSlot
)

// A slotFile is an entry, with the parts that a receipt covers.
type slotFile struct {
	Slot int `json:"slot"`
	// Generation must be that of the folder's base.
	Generation  int             `json:"generation"`
	Seq         int             `json:"seq,omitempty"`
	Body        json.RawMessage `json:"body,omitempty"`
	Parts       []part          `json:"parts,omitempty"`
	Publication *publication    `json:"publication,omitempty"`
}

// A part is a staged file. Its name is within the stage.
type part struct {
	Name   string `json:"name"`
	Length int64  `json:"length"`
	// Full is set if no more is to be added to it.
	Full bool `json:"full,omitempty"`
	// Partition and Rows are set if it is a file of a table.
	Partition string `json:"partition,omitempty"`
	Rows      int64  `json:"rows,omitempty"`
}

// A baseFile is the slots with which a folder starts.
type baseFile struct {
	Version    int        `json:"version"`
	Generation int        `json:"generation"`
	Slots      []slotFile `json:"slots"`
}

const baseName, slotPrefix, claimPrefix = "base", "slot", "claim-"

// A term is a number, which each claim raises, and the token of the process that made it. Later ones sort last.
var termName = regexp.MustCompile(`^\d{8}-[A-Z2-7]{26}$`)

// A listing is what a stage's root holds, in the order of the terms.
type listing struct{ folders, claims []string }

func (s *stage) list(ctx context.Context) (l listing, _ error) {
	entries, err := s.store.List(ctx, s.root)
	for _, entry := range entries {
		if term, claims := strings.CutPrefix(entry.Name, claimPrefix); claims && termName.MatchString(term) {
			l.claims = append(l.claims, term)
		} else if entry.Folder && termName.MatchString(term) {
			l.folders = append(l.folders, term)
		}
	}
	slices.Sort(l.folders)
	slices.Sort(l.claims)
	return l, store.Gone(err)
}

// load reads the slots of the last term that has a base.
func (s *stage) load(ctx context.Context, folders []string) (map[int]slotFile, error) {
	slots := map[int]slotFile{}
	for _, folder := range slices.Backward(folders) {
		var base baseFile
		switch found, err := s.read(ctx, path.Join(folder, baseName), &base); {
		case err != nil:
			return nil, err
		case !found:
			continue
		case base.Version != stageVersion:
			return nil, fmt.Errorf("%s has version %d, and this release reads version %d",
				s.store.URL(s.root), base.Version, stageVersion)
		}
		later, err := s.readSlots(ctx, folder)
		for _, slot := range slices.Concat(base.Slots, later) {
			if slot.Generation == base.Generation && !slices.ContainsFunc(slot.Parts, func(p part) bool {
				return !termName.MatchString(path.Dir(p.Name))
			}) {
				slots[slot.Slot] = slot
			}
		}
		return slots, err
	}
	return slots, nil
}

func (s *stage) readSlots(ctx context.Context, folder string) ([]slotFile, error) {
	entries, err := s.store.List(ctx, s.path(folder))
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return !strings.HasPrefix(e.Name, slotPrefix) })
	slots := make([]slotFile, len(entries))
	group := panics.NewGroup()
	group.SetLimit(requestsAtOnce)
	for i, entry := range entries {
		group.Go(func() error {
			_, err := s.read(ctx, path.Join(folder, entry.Name), &slots[i])
			return err
		})
	}
	return slots, errors.Join(store.Gone(err), group.Wait())
}

// read finds nothing in a file that a power cut has damaged. If that was a receipt, its split starts again.
func (s *stage) read(ctx context.Context, name string, into any) (found bool, _ error) {
	data, err := store.Read(ctx, s.store, s.path(name))
	return err == nil && json.Unmarshal(data, into) == nil, store.Gone(err)
}
