// Package store is the contract of a place that keeps files, and the local disk. The
// packages under it reach servers. None of them knows what a file holds.
package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"time"
)

// A Store is safe for concurrent use. Its paths have forward slashes. An error holds [fs.ErrNotExist]
// if a path leads nowhere, and is marked as transient if a later try may not meet it.
type Store interface {
	// URL names a path for people, and holds no password.
	URL(path string) string
	// Stat follows links.
	Stat(ctx context.Context, path string) (Entry, error)
	// List returns what a folder holds, hidden names too, in any order.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Open reads from an offset. The caller wants no more than length bytes, and checks that it gets them.
	Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, error)
	// Create starts a file that does not exist, in a folder that does. It ends with ctx.
	Create(ctx context.Context, path string) (Upload, error)
	MakeFolder(ctx context.Context, path string) error
	// Rename replaces any file that has the new name. If it is cut short, both names may be there.
	Rename(ctx context.Context, from, to string) error
	// Remove takes a file, and RemoveFolder a folder that is empty.
	Remove(ctx context.Context, path string) error
	RemoveFolder(ctx context.Context, path string) error
	Close() error
}

// An Entry is a file or a folder.
type Entry struct {
	Name     string
	Folder   bool
	Size     int64
	Modified time.Time
	// Version, where a store has one, changes with the content.
	Version string
	// Irregular is set on a pipe or a device, and Link on a link that was listed.
	Irregular, Link bool
	// local tells a file on the machine's own disk from another that has taken its name.
	local fs.FileInfo
}

// Unchanged reports whether a later look at a path found the same file, with no sign of a write.
func (e Entry) Unchanged(later Entry) bool {
	switch {
	case e.Size != later.Size || e.Version != later.Version:
		return false
	case e.local != nil && later.local != nil && !os.SameFile(e.local, later.local):
		return false
	}
	return e.Version != "" || e.Modified.Equal(later.Modified)
}

// EntryOf converts what the standard library knows of a file.
func EntryOf(info fs.FileInfo) Entry {
	link := info.Mode()&fs.ModeSymlink != 0
	return Entry{
		Name:      info.Name(),
		Folder:    info.IsDir(),
		Size:      info.Size(),
		Modified:  info.ModTime(),
		Link:      link,
		Irregular: !link && !info.IsDir() && !info.Mode().IsRegular(),
	}
}

// An Upload is a file that is being written. It ends with Commit or Abort.
type Upload interface {
	io.Writer
	// Commit returns once the store has every byte and, if durably is set, would keep them through a power cut.
	Commit(durably bool) error
	// Abort may leave part of the file. It does nothing after Commit.
	Abort()
}

// A Putter is a Store that can give a file new content in one step without a rename.
type Putter interface {
	Put(ctx context.Context, path string, data []byte) error
}

// Put gives a small file new content in one step. Only one goroutine at a time may put to a path.
func Put(ctx context.Context, s Store, name string, data []byte, durably bool) error {
	if putter, ok := s.(Putter); ok {
		return putter.Put(ctx, name, data)
	}
	temporary := path.Join(path.Dir(name), "new-"+path.Base(name))
	err := Write(ctx, s, temporary, data, durably)
	if errors.Is(err, fs.ErrExist) { // an earlier try left it
		err = s.Remove(ctx, temporary)
		if err == nil {
			err = Write(ctx, s, temporary, data, durably)
		}
	}
	if err != nil {
		return err
	}
	return s.Rename(ctx, temporary, name)
}

// Write makes a small file that does not exist.
func Write(ctx context.Context, s Store, name string, data []byte, durably bool) error {
	upload, err := s.Create(ctx, name)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if _, err := upload.Write(data); err != nil {
		return err
	}
	return upload.Commit(durably)
}

// Read returns the content of a small file.
func Read(ctx context.Context, s Store, name string) ([]byte, error) {
	file, err := Find(ctx, s, name)
	if err != nil {
		return nil, err
	}
	in := file.Section(ctx, 0, file.Size)
	defer in.Close()
	return io.ReadAll(in)
}

// Gone returns nil for the error of a path that leads nowhere.
func Gone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// RemoveAll removes an entry of a folder with all that is in it, and follows no link.
func RemoveAll(ctx context.Context, s Store, folder string, entry Entry) error {
	name := path.Join(folder, entry.Name)
	if !entry.Folder {
		return Gone(s.Remove(ctx, name))
	}
	entries, err := s.List(ctx, name)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = RemoveAll(ctx, s, name, entries[i])
	}
	if err != nil {
		return Gone(err)
	}
	return Gone(s.RemoveFolder(ctx, name))
}
