package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Local is the machine's own file system.
type Local struct{}

var _ Store = Local{}

// URL implements [Store].
func (Local) URL(path string) string { return filepath.FromSlash(path) }

// Stat implements [Store].
func (Local) Stat(_ context.Context, path string) (Entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Entry{}, err
	}
	return localEntry(info), nil
}

func localEntry(info os.FileInfo) Entry {
	entry := EntryOf(info)
	entry.local = info
	return entry
}

// List implements [Store].
func (Local) List(_ context.Context, folder string) (entries []Entry, _ error) {
	listed, err := os.ReadDir(folder)
	for _, entry := range listed {
		info, err := entry.Info()
		if err == nil {
			entries = append(entries, localEntry(info))
		} else if Gone(err) != nil {
			return nil, err
		}
	}
	return entries, err
}

// Open implements [Store].
func (Local) Open(_ context.Context, path string, offset, _ int64) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Create implements [Store].
func (Local) Create(_ context.Context, path string) (Upload, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &localUpload{file: file}, nil
}

// Append goes on with a file after its first length bytes, and drops the rest.
func (Local) Append(path string, length int64) (Upload, error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	_, err = file.Seek(length, io.SeekStart)
	if err == nil {
		err = file.Truncate(length)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &localUpload{file: file, length: length}, nil
}

type localUpload struct {
	file   *os.File
	length int64
}

// Write keeps the disk busy meanwhile, so that a commit has little left to wait for.
func (u *localUpload) Write(data []byte) (int, error) {
	const step = 4 << 20
	started := u.length / step * step
	n, err := u.file.Write(data)
	u.length += int64(n)
	if whole := u.length / step * step; whole > started {
		startWriteback(u.file, started, whole-started)
	}
	return n, err
}

func (u *localUpload) Commit(durably bool) (err error) {
	if durably {
		err = u.file.Sync()
	}
	return errors.Join(err, u.file.Close())
}

func (u *localUpload) Abort() { _ = u.file.Close() }

// MakeFolder implements [Store].
func (Local) MakeFolder(_ context.Context, path string) error { return os.MkdirAll(path, 0o777) }

// Rename implements [Store]. The file takes on the permissions of one that it replaces, so a private file stays private.
func (Local) Rename(_ context.Context, from, to string) error {
	if replaced, err := os.Stat(to); err == nil {
		if err := os.Chmod(from, replaced.Mode().Perm()); err != nil {
			return err
		}
	}
	return os.Rename(from, to)
}

// SyncFolder makes the renames into a folder durable, where the file system can.
func (Local) SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}

// Remove implements [Store].
func (Local) Remove(_ context.Context, path string) error { return os.Remove(path) }

// RemoveFolder implements [Store].
func (Local) RemoveFolder(_ context.Context, path string) error { return os.Remove(path) }

// Close implements [Store].
func (Local) Close() error { return nil }
