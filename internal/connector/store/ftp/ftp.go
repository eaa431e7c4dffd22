// Package ftp keeps files on an FTP server, in passive mode.
package ftp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/textproto"
	"path"
	"sync/atomic"

	"github.com/jlaffaye/ftp"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// Store is one account on a server.
type Store struct {
	store.Pool[session]
	config store.Config
	// lacksMLSD is set once the server is known to need LIST -a to show hidden files.
	lacksMLSD atomic.Bool
}

var _ store.Store = (*Store)(nil)

type session struct {
	*ftp.ServerConn
	home string
}

// whole makes a path absolute, since listing changes the working folder.
func (s session) whole(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(s.home, name)
}

// New connects to nothing yet.
func New(config store.Config) *Store {
	s := &Store{config: config}
	s.Pool = store.Pool[session]{Server: config.String(), Patience: config.Timeout, LogIn: s.logIn, Explain: explain}
	return s
}

func (s *Store) logIn(link *store.Link) (session, error) {
	host, _, _ := net.SplitHostPort(s.config.Host)
	// Many servers take a data connection only if it resumes the session of the control connection.
	secure := &tls.Config{ServerName: host, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	dialled := false
	listing := s.lacksMLSD.Load()
	options := []ftp.DialOption{
		ftp.DialWithForceListHidden(listing),
		ftp.DialWithDialFunc(func(network, address string) (net.Conn, error) {
			conn, err := link.Dial(context.Background(), network, address)
			if err == nil && s.config.TLS && dialled {
				conn = tls.Client(conn, secure)
			}
			dialled = true
			return conn, err
		}),
	}
	if s.config.TLS {
		options = append(options, ftp.DialWithExplicitTLS(secure))
	}
	conn, err := ftp.Dial(s.config.Host, options...)
	if err == nil {
		err = conn.Login(cmp.Or(s.config.User, "anonymous"), string(s.config.Password))
	}
	if err != nil {
		return session{}, err
	}
	if !listing && !conn.IsTimePreciseInList() {
		s.lacksMLSD.Store(true)
		_ = conn.Quit() // it has done nothing
		return s.logIn(link)
	}
	home, err := conn.CurrentDir()
	return session{conn, home}, err
}

func explain(err error) error {
	if reply, ok := errors.AsType[*textproto.Error](err); ok && reply.Code/100 == 4 {
		return connector.Transient(err)
	}
	return err
}

// unavailable is the one answer to a path that is missing, forbidden, or of the wrong kind.
func unavailable(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return ok && (reply.Code/10 == ftp.StatusFileUnavailable/10 && reply.Code != ftp.StatusExceededStorage ||
		reply.Code == ftp.StatusFileActionIgnored)
}

// blame tells a missing path from a forbidden action.
func (s session) blame(name string, err error) error {
	if unavailable(err) {
		if _, missing := s.stat(name); errors.Is(missing, fs.ErrNotExist) {
			return missing
		}
	}
	return err
}

func (s session) stat(name string) (entry store.Entry, err error) {
	name, entry.Name = s.whole(name), path.Base(name)
	err = s.ChangeDir(name)
	if !unavailable(err) {
		entry.Folder = true
		return entry, err
	}
	entry.Size, err = s.FileSize(name)
	if unavailable(err) {
		return entry, fs.ErrNotExist
	}
	if err == nil && s.IsGetTimeSupported() {
		entry.Modified, err = s.GetTime(name)
	}
	return entry, err
}

// Stat implements [store.Store].
func (s *Store) Stat(ctx context.Context, name string) (entry store.Entry, _ error) {
	err := s.Do(ctx, name, func(c session) (err error) {
		entry, err = c.stat(name)
		return err
	})
	return entry, err
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, folder string) (entries []store.Entry, _ error) {
	err := s.Do(ctx, folder, func(c session) error {
		// LIST with a path takes it for a pattern, and may give nothing for a missing folder.
		if err := c.ChangeDir(c.whole(folder)); err != nil {
			return c.blame(folder, err)
		}
		listed, err := c.List("")
		for _, e := range listed {
			if name := path.Base(e.Name); name != "." && name != ".." {
				entries = append(entries,
					store.Entry{
						Name:     name,
						Folder:   e.Type == ftp.EntryTypeFolder,
						Link:     e.Type == ftp.EntryTypeLink,
						Size:     int64(e.Size),
						Modified: e.Time,
					})
			}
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
	response, err := loan.Session.RetrFrom(loan.Session.whole(name), uint64(offset))
	if err != nil {
		return nil, loan.Return(loan.Session.blame(name, err))
	}
	return loan.Download(response, func() error {
		// A server answers 426 or 451 to a transfer that was not wanted to its end, and goes on.
		err := response.Close()
		if reply, ok := errors.AsType[*textproto.Error](err); ok && reply.Code == ftp.StatusTransfertAborted {
			return loan.Session.NoOp()
		}
		return err
	}), nil
}

// Create implements [store.Store].
func (s *Store) Create(ctx context.Context, name string) (store.Upload, error) {
	loan, err := s.Borrow(ctx, name)
	if err != nil {
		return nil, err
	}
	content, out := io.Pipe()
	stored := make(chan error, 1)
	go func() {
		err := panics.Catch(func() error { return loan.Session.Stor(loan.Session.whole(name), content) })
		content.CloseWithError(err)
		stored <- err
	}()
	counted := &counter{Writer: out}
	return upload{out: out, Upload: loan.Upload(counted, func() error {
		if err := errors.Join(out.Close(), <-stored); err != nil {
			return err
		}
		// The end of an upload is only the end of a connection, which a server cannot tell from a cut.
		size, err := loan.Session.FileSize(loan.Session.whole(name))
		if err == nil && size != counted.bytes {
			err = connector.Transient(fmt.Errorf("the server has %d of the %d bytes sent", size, counted.bytes))
		}
		return err
	})}, nil
}

type counter struct {
	io.Writer
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.bytes += int64(n)
	return n, err
}

type upload struct {
	store.Upload
	out *io.PipeWriter
}

func (u upload) Abort() {
	u.Upload.Abort()
	u.out.CloseWithError(context.Canceled)
}

// MakeFolder implements [store.Store].
func (s *Store) MakeFolder(ctx context.Context, name string) error {
	return s.Do(ctx, name, func(c session) error { return c.makeFolder(c.whole(name)) })
}

func (s session) makeFolder(name string) error {
	err := s.ChangeDir(name)
	if !unavailable(err) || name == "/" {
		return err
	}
	if err := s.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	err = s.MakeDir(name)
	if err != nil && s.ChangeDir(name) == nil { // someone else was quicker
		return nil
	}
	return err
}

// Rename implements [store.Store].
func (s *Store) Rename(ctx context.Context, from, to string) error {
	return s.Do(ctx, from, func(c session) error {
		from, to := c.whole(from), c.whole(to)
		err := c.blame(from, c.Rename(from, to))
		if unavailable(err) { // some servers replace no file, so it is moved aside first
			aside := path.Join(path.Dir(from), "old-"+path.Base(from))
			if c.Rename(to, aside) != nil {
				return err
			}
			if err := c.Rename(from, to); err != nil {
				return errors.Join(err, c.Rename(aside, to))
			}
			return c.Delete(aside)
		}
		return err
	})
}

// Remove implements [store.Store].
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.Do(ctx, name, func(c session) error { return c.blame(name, c.Delete(c.whole(name))) })
}

// RemoveFolder implements [store.Store].
func (s *Store) RemoveFolder(ctx context.Context, name string) error {
	return s.Do(ctx, name, func(c session) error {
		if err := c.ChangeDir(c.home); err != nil { // as some servers keep a working folder open
			return err
		}
		return c.blame(name, c.RemoveDir(c.whole(name)))
	})
}
