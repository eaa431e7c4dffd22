package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
)

// staleAfter is well within the time after which servers drop an idle session.
const staleAfter = 15 * time.Second

// A Pool lends sessions of type S, each to one operation at a time.
type Pool[S any] struct {
	// Server is a URL without a path.
	Server   string
	Patience time.Duration
	LogIn    func(*Link) (S, error)
	// LogOut, if set, frees what cutting the link does not.
	LogOut func(S)
	// Explain puts an error of the library's in the terms of [Store].
	Explain func(error) error

	// loggingIn keeps a burst of logins from being taken for an attack.
	loggingIn sync.Mutex
	mu        sync.Mutex
	idle      []*Loan[S]
}

// A Loan is a session that is interrupted if its context ends.
type Loan[S any] struct {
	Session S

	pool     *Pool[S]
	link     *Link
	returned time.Time
	ctx      context.Context
	path     string
	stop     func() bool // nil unless it is lent
}

// URL implements part of [Store].
func (p *Pool[S]) URL(path string) string {
	if path == "" || path[0] != '/' {
		path = "/~/" + path
	}
	return p.Server + path
}

// Borrow returns a session for work on a path.
func (p *Pool[S]) Borrow(ctx context.Context, path string) (_ *Loan[S], err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	l := &Loan[S]{pool: p, ctx: ctx, path: path}
	if idle := p.takeIdle(); idle != nil {
		l.Session, l.link, l.stop = idle.Session, idle.link, context.AfterFunc(ctx, idle.link.Cut)
		return l, nil
	}
	l.link = NewLink(p.Patience)
	l.stop = context.AfterFunc(ctx, l.link.Cut)
	p.loggingIn.Lock()
	defer p.loggingIn.Unlock()
	l.Session, err = p.LogIn(l.link)
	if err != nil {
		l.stop()
		defer l.link.Cut()
		// A missing key file is not a missing path.
		err = l.explain(err)
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New(err.Error())
		}
		return nil, fmt.Errorf("connecting to %s: %w", p.Server, err)
	}
	return l, nil
}

func (p *Pool[S]) takeIdle() *Loan[S] {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		last := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		if time.Since(last.returned) < staleAfter && !last.link.failed.Load() {
			return last
		}
		last.drop()
	}
	return nil
}

// Do lends a session for the time of a call.
func (p *Pool[S]) Do(ctx context.Context, path string, work func(S) error) error {
	l, err := p.Borrow(ctx, path)
	if err != nil {
		return err
	}
	return l.Return(work(l.Session))
}

// Close implements part of [Store]. The pool can still be used.
func (p *Pool[S]) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.idle {
		l.drop()
	}
	p.idle = nil
	return nil
}

func (l *Loan[S]) explain(err error) error {
	switch explained := l.pool.Explain(err); {
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	case errors.Is(explained, fs.ErrNotExist), errors.Is(explained, fs.ErrPermission):
		return explained
	case l.link.failed.Load() || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		// It is flattened, so that no reader takes it for the end of a file.
		return connector.Transient(fmt.Errorf("the connection failed: %s", explained.Error()))
	default:
		return explained
	}
}

// Explain names the path in an error of the session's.
func (l *Loan[S]) Explain(err error) error {
	if err == nil {
		return nil
	}
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("%s: %w", l.pool.URL(l.path), l.explain(err))
}

// Return ends the loan with the outcome of its work, which it explains. Only the first call counts.
func (l *Loan[S]) Return(outcome error) error {
	err := l.Explain(outcome)
	if l.stop == nil {
		return err
	}
	sound := l.stop() && Gone(err) == nil && !l.link.failed.Load()
	l.stop = nil
	if !sound {
		l.drop()
		return err
	}
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.returned, l.pool.idle = time.Now(), append(l.pool.idle, l)
	return err
}

// Abort ends the loan and its session, unless it has been returned.
func (l *Loan[S]) Abort() { _ = l.Return(errors.ErrUnsupported) }

func (l *Loan[S]) drop() {
	l.link.Cut()
	if l.pool.LogOut != nil {
		l.pool.LogOut(l.Session)
	}
}

// Download returns the loan when it is closed.
func (l *Loan[S]) Download(in io.Reader, end func() error) io.ReadCloser {
	return &download[S]{loan: l, in: in, end: end}
}

type download[S any] struct {
	loan *Loan[S]
	in   io.Reader
	end  func() error
}

func (d *download[S]) Read(p []byte) (int, error) {
	n, err := d.in.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // as for any reader
		err = d.loan.Return(err)
	}
	return n, err
}

func (d *download[S]) Close() error { return d.loan.Return(d.end()) }

// Upload returns the loan when it ends.
func (l *Loan[S]) Upload(out io.Writer, commit func() error) Upload { return upload[S]{l, out, commit} }

type upload[S any] struct {
	*Loan[S]
	out    io.Writer
	commit func() error
}

func (u upload[S]) Write(p []byte) (int, error) {
	n, err := u.out.Write(p)
	return n, u.Explain(err)
}

func (u upload[S]) Commit(bool) error { return u.Return(u.commit()) }
