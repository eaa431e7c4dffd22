package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// Claim starts a term after all others, ends theirs, and takes their slots over.
func (s *stage) Claim(ctx context.Context) error {
	s.seized = cmp.Or(s.leaseHolder, s).seized
	l, err := s.startTerm(ctx)
	if err != nil {
		return err
	}
	for _, term := range l.claims {
		if term > s.term { // another process is doing the same, and the later term wins
			return connector.ErrFenced
		} else if term < s.term {
			if err := store.Gone(s.store.Remove(ctx, s.path(claimPrefix+term))); err != nil {
				return err
			}
		}
	}
	earlier := slices.DeleteFunc(l.folders, func(term string) bool { return term >= s.term })
	slots, err := s.load(ctx, earlier)
	if err != nil || len(slots) == 0 {
		return err
	}
	s.mu.Lock()
	s.slots = slots
	s.mu.Unlock()
	if onDisk(s.store) && s.publication() == nil {
		err = s.trimParts(ctx)
	}
	if err == nil {
		err = s.rebase(ctx, slots)
	}
	for i := 0; i < len(earlier) && err == nil; i++ {
		err = s.clearTerm(ctx, earlier[i])
	}
	return err
}

// Share implements [connector.StateStore].
func (s *stage) Share() string {
	s.shared.Store(true)
	return fmt.Sprint(s.term, " ", s.generation)
}

// Join implements [connector.StateStore].
func (s *stage) Join(ctx context.Context, shared string) (err error) {
	if _, err := fmt.Sscan(shared, &s.term, &s.generation); err != nil || !termName.MatchString(s.term) {
		return connector.ErrFenced
	}
	s.shared.Store(true)
	s.joined = true
	s.slots, err = s.load(ctx, []string{s.term})
	return err
}

// startTerm returns what the root holds once the claim is in it.
func (s *stage) startTerm(ctx context.Context) (listing, error) {
	l, err := s.list(ctx)
	if err != nil {
		return l, err
	}
	last, _ := strconv.Atoi(slices.Max(slices.Concat(l.folders, l.claims, []string{"00000000"}))[:8])
	s.mu.Lock()
	s.term, s.slots = fmt.Sprintf("%08d-%s", last+1, s.token), map[int]slotFile{}
	s.mu.Unlock()
	if err := s.store.MakeFolder(ctx, s.path(s.term)); err != nil {
		return l, err
	}
	if err := store.Write(ctx, s.store, s.path(claimPrefix+s.term), nil, false); err != nil {
		return l, err
	}
	return s.list(ctx)
}

// clearTerm leaves of an earlier term only the parts that are committed. Its base goes first.
func (s *stage) clearTerm(ctx context.Context, term string) error {
	if err := store.Gone(s.store.Remove(ctx, s.path(path.Join(term, baseName)))); err != nil {
		return err
	}
	committed := map[string]bool{}
	for _, p := range s.parts() {
		committed[p.Name] = true
	}
	entries, err := s.store.List(ctx, s.path(term))
	for i := 0; i < len(entries) && err == nil; i++ {
		if !committed[path.Join(term, entries[i].Name)] {
			err = store.RemoveAll(ctx, s.store, s.path(term), entries[i])
		}
	}
	return store.Gone(err)
}

// trimParts cuts each local part to what is committed, in a copy if a frozen process may
// yet add to it. One that is shorter or gone is left for the read-back to find.
func (s *stage) trimParts(ctx context.Context) error {
	for _, p := range s.parts() {
		file, err := store.Find(ctx, s.store, s.path(p.Name))
		if err != nil || file.Size < p.Length || file.Size == p.Length && !s.seized {
			continue
		}
		var upload store.Upload
		if s.seized {
			upload, err = s.copyPart(ctx, file, p)
		} else {
			upload, err = store.Local{}.Append(file.Path, p.Length)
		}
		if err == nil {
			err = upload.Commit(true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyPart has the slots name the copy in place of the part.
func (s *stage) copyPart(ctx context.Context, file store.File, p part) (store.Upload, error) {
	name := s.newName()
	upload, err := s.store.Create(ctx, s.path(name))
	if err != nil {
		return nil, err
	}
	in := file.Section(ctx, 0, p.Length)
	defer in.Close()
	if _, err := io.Copy(upload, in); err != nil {
		upload.Abort()
		return nil, err
	}
	for _, slot := range s.slots {
		if i := slices.IndexFunc(slot.Parts, func(other part) bool { return other.Name == p.Name }); i >= 0 {
			slot.Parts[i].Name = name
		}
	}
	return upload, nil
}

// abandonedAfter is how long an unfinished run waits to be resumed before a later one removes its files.
const abandonedAfter = 7 * 24 * time.Hour

var errInUse = errors.New("the stage is not abandoned")

// removeIfAbandoned spares a stage that was publishing, as its job can still put the folder right.
func (s *stage) removeIfAbandoned(ctx context.Context) error {
	l, err := s.list(ctx)
	var newest time.Time
	for _, folder := range append(l.folders, "") {
		entries, failure := s.store.List(ctx, s.path(folder))
		for _, entry := range entries {
			newest = slices.MaxFunc([]time.Time{newest, entry.Modified}, time.Time.Compare)
		}
		err = errors.Join(err, failure)
	}
	if err != nil || newest.IsZero() || time.Since(newest) < abandonedAfter || s.publishing(ctx) {
		return errInUse
	}
	return store.RemoveAll(ctx, s.store, path.Dir(s.root), store.Entry{Name: path.Base(s.root), Folder: true})
}
