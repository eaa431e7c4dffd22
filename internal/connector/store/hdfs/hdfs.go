// Package hdfs keeps files on Hadoop's file system, by its own protocol.
package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/waybill-sync/waybill/internal/base/retry"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// Store is one user's view of a name service.
type Store struct {
	store.Pool[*hdfs.Client]
	settings func() (*settings, error)
}

var _ store.Store = (*Store)(nil)

// New connects to nothing yet.
func New(config store.Config) *Store {
	s := &Store{settings: sync.OnceValues(func() (*settings, error) { return settingsOf(&config) })}
	s.Pool = store.Pool[*hdfs.Client]{
		Server: config.String(), Patience: config.Timeout, LogIn: s.logIn, Explain: explain,
		LogOut: func(c *hdfs.Client) { _ = c.Close() }, // its sockets are closed already
	}
	return s
}

func (s *Store) logIn(link *store.Link) (*hdfs.Client, error) {
	settings, err := s.settings()
	if err != nil {
		return nil, err
	}
	options := settings.ClientOptions
	options.NamenodeDialFunc, options.DatanodeDialFunc = link.Dial, link.Dial
	return hdfs.NewClient(options)
}

func explain(err error) error {
	text := err.Error()
	if remote, ok := errors.AsType[remoteError](err); ok {
		message, _, _ := strings.Cut(remote.Message(), "\n") // a stack trace follows
		err = fmt.Errorf("%s: %s", path.Ext(remote.Exception())[min(1, len(remote.Exception())):], message)
	}
	for _, passing := range []string{
		"StandbyException", "SafeModeException", "RetriableException", "NotReplicatedYetException", ": EOF",
	} {
		if strings.Contains(text, passing) {
			return connector.Transient(err)
		}
	}
	return err
}

type remoteError interface {
	error
	hdfs.Error
}

// do gives work a path that is absolute, as Hadoop's own client makes it.
func (s *Store) do(ctx context.Context, name string, work func(c *hdfs.Client, name string) error) error {
	return s.Do(ctx, name, func(c *hdfs.Client) error { return work(c, whole(c, name)) })
}

func whole(c *hdfs.Client, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join("/user", c.User(), name)
}

// Stat implements [store.Store].
func (s *Store) Stat(ctx context.Context, name string) (entry store.Entry, _ error) {
	err := s.do(ctx, name, func(c *hdfs.Client, name string) error {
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
	err := s.do(ctx, folder, func(c *hdfs.Client, folder string) error {
		infos, err := c.ReadDir(folder)
		for _, info := range infos {
			entries = append(entries, store.EntryOf(info))
		}
		return err
	})
	return entries, err
}

// Open implements [store.Store].
func (s *Store) Open(ctx context.Context, name string, offset, _ int64) (io.ReadCloser, error) {
	loan, err := s.Borrow(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := loan.Session.Open(whole(loan.Session, name))
	if err == nil {
		_, err = file.Seek(offset, io.SeekStart)
	}
	if err != nil {
		return nil, loan.Return(err)
	}
	return loan.Download(file, file.Close), nil
}

// Create implements [store.Store].
func (s *Store) Create(ctx context.Context, name string) (store.Upload, error) {
	loan, err := s.Borrow(ctx, name)
	if err != nil {
		return nil, err
	}
	settings, _ := s.settings() // the login has had them
	defaults, err := loan.Session.ServerDefaults()
	var file *hdfs.FileWriter
	if err == nil {
		replication := settings.number("dfs.replication", int64(defaults.Replication))
		blockSize := settings.number("dfs.blocksize", defaults.BlockSize)
		file, err = loan.Session.CreateFile(whole(loan.Session, name), int(replication), blockSize, 0o666&^settings.umask)
	}
	if err != nil {
		return nil, loan.Return(err)
	}
	return &upload{file: file, Upload: loan.Upload(file, func() error { return complete(ctx, file) })}, nil
}

// complete waits for the DataNodes to tell the NameNode of the last block.
func complete(ctx context.Context, file *hdfs.FileWriter) error {
	policy := retry.Policy{
		Retryable:    retry.On(hdfs.ErrReplicating),
		FirstPause:   time.Millisecond,
		LongestPause: store.Silence / 8,
		For:          store.Silence / 2,
	}
	err := policy.Do(ctx, file.Close)
	if errors.Is(err, hdfs.ErrReplicating) && ctx.Err() == nil {
		return connector.Transient(errors.New("the file's last block was not replicated in time"))
	}
	return err
}

type upload struct {
	store.Upload
	file      *hdfs.FileWriter
	committed bool
}

// Write keeps the library from starting a block with no bytes, which could never be completed.
func (u *upload) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return u.Upload.Write(p)
}

func (u *upload) Commit(durably bool) error {
	err := u.Upload.Commit(durably)
	u.committed = err == nil
	return err
}

func (u *upload) Abort() {
	u.Upload.Abort()
	if !u.committed {
		_ = u.file.Abandon() // which ends its goroutines
	}
}

// MakeFolder implements [store.Store].
func (s *Store) MakeFolder(ctx context.Context, name string) error {
	return s.do(ctx, name, func(c *hdfs.Client, name string) error {
		settings, _ := s.settings()
		return c.MkdirAll(name, 0o777&^settings.umask)
	})
}

// Rename implements [store.Store].
func (s *Store) Rename(ctx context.Context, from, to string) error {
	return s.do(ctx, from, func(c *hdfs.Client, from string) error { return c.Rename(from, whole(c, to)) })
}

// Remove implements [store.Store]. It bypasses the trash, as the peers do.
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.do(ctx, name, (*hdfs.Client).Remove)
}

// RemoveFolder implements [store.Store].
func (s *Store) RemoveFolder(ctx context.Context, name string) error { return s.Remove(ctx, name) }
