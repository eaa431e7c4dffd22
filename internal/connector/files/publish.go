package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// A publication is the renames and deletions to come. It is recorded before the first,
// so that another process can do the rest. Its names are within the target's folder.
type publication struct {
	Renames []rename   `json:"renames"`
	Old     []oldEntry `json:"old"`
}

type rename struct {
	Part   string `json:"part"`
	Length int64  `json:"length"`
	Name   string `json:"name"`
}

type oldEntry struct {
	Name   string `json:"name"`
	Folder bool   `json:"folder,omitempty"`
}

var errFileLost = errors.New("one of the new files is gone or damaged, so none is published")

// publication is nil unless the stage is claimed, and has one.
func (s *stage) publication() *publication { return s.slot(publicationSlot).Publication }

// publishing reports whether some process has begun to publish.
func (s *stage) publishing(ctx context.Context) bool {
	slots, err := s.current(ctx)
	return err == nil && slots[publicationSlot].Publication != nil
}

// Finish publishes the new files, and only then deletes the old.
func (t *Target) Finish(ctx context.Context, marker connector.HookMarker) error {
	if err := t.recordPublication(ctx); err != nil {
		return err
	}
	if err := marker.Save(ctx, connector.HookProgress{Done: 1}); err != nil {
		return err
	}
	crash.At("publish.recorded")
	if err := t.stage.completePublication(ctx, true); err != nil {
		return err
	}
	t.sweep(ctx)
	return nil
}

// recordPublication lists the old files anew each time, as other runs may have published since.
func (t *Target) recordPublication(ctx context.Context) error {
	p := &publication{Renames: t.renames(t.stage.publication())}
	old, err := t.oldFiles(ctx)
	if err != nil {
		return err
	}
	for _, entry := range old {
		if !t.config.Wrote(t.run, entry.Name) {
			p.Old = append(p.Old, oldEntry{entry.Name, entry.Folder})
		}
	}
	return t.stage.write(ctx, slotFile{Slot: publicationSlot, Publication: p}, true)
}

// renames returns those that are recorded, or else those that would be.
func (t *Target) renames(recorded *publication) (renames []rename) {
	if recorded != nil {
		return recorded.Renames
	}
	for i, p := range t.stage.placedParts() {
		renames = append(renames, rename{p.Name, p.Length, t.config.FileName(t.run, p.split, p.n, i)})
	}
	return renames
}

func (s *stage) published(name string) string { return path.Join(s.folder, path.Base(name)) }

// completePublication is safe to repeat, and does nothing if none is recorded.
// If a new file is lost, takeBack has those that are already published withdrawn.
func (s *stage) completePublication(ctx context.Context, takeBack bool) error {
	p := s.publication()
	if p == nil {
		return nil
	}
	waiting, err := s.waiting(ctx, p, takeBack)
	if err == nil {
		err = s.store.MakeFolder(ctx, s.folder)
	}
	for i := 0; i < len(waiting) && err == nil; i++ {
		err = s.checkClaim(ctx)
		if err == nil {
			err = s.store.Rename(ctx, s.path(waiting[i].Part), s.published(waiting[i].Name))
		}
		crash.At("publish.renamed")
	}
	if disk, ok := s.store.(store.Local); ok {
		disk.SyncFolder(s.folder)
	}
	for i := 0; i < len(p.Old) && err == nil; i++ {
		err = s.checkClaim(ctx)
		if err == nil && strings.Trim(path.Base(p.Old[i].Name), "./") != "" {
			err = store.RemoveAll(ctx, s.store, s.folder, store.Entry{Name: path.Base(p.Old[i].Name), Folder: p.Old[i].Folder})
		}
		crash.At("publish.deleted")
	}
	return s.blame(ctx, err)
}

// waiting returns the renames that are still to do, or errFileLost.
func (s *stage) waiting(ctx context.Context, p *publication, takeBack bool) (waiting []rename, _ error) {
	var done []rename
	for _, r := range p.Renames {
		entry, err := s.store.Stat(ctx, s.path(r.Part))
		group := &waiting
		if errors.Is(err, fs.ErrNotExist) {
			entry, err = s.store.Stat(ctx, s.published(r.Name))
			group = &done
		}
		if store.Gone(err) != nil {
			return nil, err
		}
		if err == nil && entry.Size == r.Length {
			*group = append(*group, r)
		}
	}
	if len(waiting)+len(done) == len(p.Renames) {
		return waiting, nil
	}
	if !takeBack {
		return nil, errFileLost
	}
	err := s.checkClaim(ctx)
	for i := 0; i < len(done) && err == nil; i++ {
		err = s.store.Rename(ctx, s.published(done[i].Name), s.path(done[i].Part))
	}
	if err != nil {
		return nil, err
	}
	return nil, errFileLost
}

// sweep removes what other jobs, and other schedule times of this one, have left for good. It fails no run.
func (t *Target) sweep(ctx context.Context) {
	entries, _ := t.store.List(ctx, t.config.Root)
	for _, entry := range slices.DeleteFunc(entries, func(e store.Entry) bool {
		return !e.Folder || !strings.HasPrefix(e.Name, stagingPrefix)
	}) {
		root := path.Join(t.config.Root, entry.Name)
		if root == t.stage.root {
			continue
		}
		if err := newStage(t.store, root, "").removeIfAbandoned(ctx); err == nil {
			t.log.Info(fmt.Sprintf("removed %s, which an unfinished run left over a week ago", t.store.URL(root)))
		} else if !errors.Is(err, errInUse) {
			t.log.Warn(fmt.Sprintf("the files of an abandoned run cannot be removed: %v", err))
		}
	}
}
