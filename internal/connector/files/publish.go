package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// A publication is the renames and deletions to come. It is recorded before the first,
// so that another process can do the rest. Its names are within the target's folder, or that of their partition.
type publication struct {
	Renames []rename   `json:"renames"`
	Old     []oldEntry `json:"old"`
	// Partitions are those that get files, if the target is a table.
	Partitions []Partition `json:"partitions,omitempty"`
	Marker     string      `json:"marker,omitempty"`
}

type rename struct {
	Part      string `json:"part"`
	Length    int64  `json:"length"`
	Name      string `json:"name"`
	Partition string `json:"partition,omitempty"`
	Rows      int64  `json:"rows,omitempty"`
}

type oldEntry struct {
	Name      string `json:"name"`
	Folder    bool   `json:"folder,omitempty"`
	Partition string `json:"partition,omitempty"`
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
	t.sayWhatIsReplaced(t.stage.publication())
	t.sweep(ctx)
	return nil
}

// sayWhatIsReplaced is for a table with partitions, of which the others stay.
func (t *Target) sayWhatIsReplaced(p *publication) {
	if len(t.keys) == 0 || t.config.Mode != Clear {
		return
	}
	names := p.partitionNames()
	if len(names) > 3 {
		names = []string{names[0], "…", names[len(names)-1]}
	}
	said := "the run had no rows, so it replaced no partition"
	switch {
	case len(names) == 1:
		said = fmt.Sprintf("replaced only the 1 partition that the run had rows for (%s)", names[0])
	case len(names) > 1:
		said = fmt.Sprintf("replaced only the %d partitions that the run had rows for (%s)",
			len(p.Partitions), strings.Join(names, ", "))
	}
	t.log.Info(fmt.Sprintf("%s; any others of %s are as they were", said, t.Name()))
}

func (p *publication) partitionNames() (names []string) {
	for _, partition := range p.Partitions {
		names = append(names, partition.Name)
	}
	return names
}

// completePublication is safe to repeat, and does nothing if none is recorded.
// If a new file is lost, takeBack has those that are already published withdrawn.
func (s *stage) completePublication(ctx context.Context, takeBack bool) error {
	p := s.publication()
	if p == nil {
		return nil
	}
	at, err := placesOf(ctx, s.catalog, s.folder, p.partitionNames())
	if err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return s.catalog.ForgetCounts(ctx, p.partitionNames()) },
		func() error { return s.renameNew(ctx, p, at, takeBack) },
		func() error { return s.removeOld(ctx, p, at) },
		func() error { return s.announce(ctx, p) },
	} {
		if err := step(); err != nil {
			return s.blame(ctx, err)
		}
	}
	return nil
}

func (s *stage) renameNew(ctx context.Context, p *publication, at places, takeBack bool) error {
	waiting, err := s.waiting(ctx, p, at, takeBack)
	if err == nil && p.Marker != "" {
		err = store.Gone(s.store.Remove(ctx, at.file("", p.Marker)))
	}
	if err != nil {
		return err
	}
	byPartition := map[string][]rename{}
	for _, r := range waiting {
		byPartition[r.Partition] = append(byPartition[r.Partition], r)
	}
	return panics.Each(ctx, requestsAtOnce, slices.Sorted(maps.Keys(byPartition)), func(ctx context.Context, partition string) error {
		return s.renameInto(ctx, at, byPartition[partition])
	})
}

// renameInto publishes the files of one partition.
func (s *stage) renameInto(ctx context.Context, at places, renames []rename) error {
	partition := renames[0].Partition
	err := s.store.MakeFolder(ctx, at.folder(partition))
	for i := 0; i < len(renames) && err == nil; i++ {
		err = s.checkClaim(ctx)
		if err == nil {
			err = s.store.Rename(ctx, s.path(renames[i].Part), at.file(partition, renames[i].Name))
		}
		crash.At("publish.renamed")
	}
	if disk, ok := s.store.(store.Local); ok {
		disk.SyncFolder(at.folder(partition))
	}
	return err
}

func (s *stage) removeOld(ctx context.Context, p *publication, at places) (err error) {
	for i := 0; i < len(p.Old) && err == nil; i++ {
		old := store.Entry{Name: path.Base(p.Old[i].Name), Folder: p.Old[i].Folder}
		err = s.checkClaim(ctx)
		if err == nil && strings.Trim(old.Name, "./") != "" {
			err = store.RemoveAll(ctx, s.store, at.folder(p.Old[i].Partition), old)
		}
		crash.At("publish.deleted")
	}
	return err
}

// announce tells those who wait for the files that they are in place.
func (s *stage) announce(ctx context.Context, p *publication) error {
	err := s.checkClaim(ctx)
	if err == nil && p.Marker != "" {
		err = store.Write(ctx, s.store, path.Join(s.folder, path.Base(p.Marker)), nil, true)
	}
	if err != nil || p.Partitions == nil {
		return err
	}
	crash.At("register.before")
	defer crash.At("register.after")
	return s.catalog.Register(ctx, p.Partitions)
}

// waiting returns the renames that are still to do, or errFileLost.
func (s *stage) waiting(ctx context.Context, p *publication, at places, takeBack bool) (waiting []rename, _ error) {
	var done []rename
	for _, r := range p.Renames {
		entry, err := s.store.Stat(ctx, s.path(r.Part))
		group := &waiting
		if errors.Is(err, fs.ErrNotExist) {
			entry, err = s.store.Stat(ctx, at.file(r.Partition, r.Name))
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
		err = s.store.Rename(ctx, at.file(done[i].Partition, done[i].Name), s.path(done[i].Part))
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
