// Package sftp keeps files on an SSH server whose host key is known.
package sftp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path"

	"github.com/pkg/sftp"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// window is how much is asked for or sent at once, so that a distant server is kept busy.
const window = 1 << 20

// Store is one account on a server.
type Store struct{ store.Pool[*sftp.Client] }

var _ store.Store = (*Store)(nil)

// New connects to nothing yet.
func New(config store.Config) *Store {
	return &Store{store.Pool[*sftp.Client]{
		Server: config.String(), Patience: config.Timeout, Explain: explain,
		LogIn: func(link *store.Link) (*sftp.Client, error) { return logIn(link, &config) },
	}}
}

func explain(err error) error {
	if errors.Is(err, sftp.ErrSSHFxConnectionLost) || errors.Is(err, sftp.ErrSSHFxNoConnection) {
		return connector.Transient(err)
	}
	return err
}

// Stat implements [store.Store].
func (s *Store) Stat(ctx context.Context, name string) (entry store.Entry, _ error) {
	err := s.Do(ctx, name, func(c *sftp.Client) error {
		info, err := c.Stat(name)
		if err == nil {
			entry = store.EntryOf(info)
		}
		return err
	})
	return entry, err
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, folder string) (entries []store.Entry, _ error) {
	err := s.Do(ctx, folder, func(c *sftp.Client) error {
		infos, err := c.ReadDir(folder)
		for _, info := range infos {
			entries = append(entries, store.EntryOf(info))
		}
		return err
	})
	return entries, err
}

// Open implements [store.Store].
func (s *Store) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	loan, err := s.Borrow(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := loan.Session.Open(name)
	if err != nil {
		return nil, loan.Return(err)
	}
	return loan.Download(bufio.NewReaderSize(io.NewSectionReader(file, offset, length), int(min(length, window))),
		file.Close), nil
}

// Create implements [store.Store]. A write that fails may leave holes, but then the file is never committed.
func (s *Store) Create(ctx context.Context, name string) (store.Upload, error) {
	loan, err := s.Borrow(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := loan.Session.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return nil, loan.Return(err)
	}
	return loan.Upload(file, func() error {
		if _, syncs := loan.Session.HasExtension("fsync@openssh.com"); syncs {
			if err := file.Sync(); err != nil {
				return err
			}
		}
		return file.Close()
	}), nil
}

// MakeFolder implements [store.Store].
func (s *Store) MakeFolder(ctx context.Context, name string) error {
	return s.Do(ctx, name, func(c *sftp.Client) error { return c.MkdirAll(name) })
}

// Rename implements [store.Store].
func (s *Store) Rename(ctx context.Context, from, to string) error {
	return s.Do(ctx, from, func(c *sftp.Client) error {
		if _, replaces := c.HasExtension("posix-rename@openssh.com"); replaces {
			return c.PosixRename(from, to)
		}
		err := c.Rename(from, to)
		aside := path.Join(path.Dir(from), "old-"+path.Base(from))
		if _, missing := c.Stat(from); err == nil || missing != nil || c.Rename(to, aside) != nil {
			return err
		}
		if err := c.Rename(from, to); err != nil {
			return errors.Join(err, c.Rename(aside, to))
		}
		return c.Remove(aside)
	})
}

// Remove implements [store.Store].
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.Do(ctx, name, func(c *sftp.Client) error { return c.Remove(name) })
}

// RemoveFolder implements [store.Store].
func (s *Store) RemoveFolder(ctx context.Context, name string) error {
	return s.Do(ctx, name, func(c *sftp.Client) error { return c.RemoveDirectory(name) })
}
