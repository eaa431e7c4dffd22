package store

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Silence is how long a server may say nothing before it is taken to be gone.
const Silence = time.Minute

// A Link is the sockets of one session. Client libraries take no context and flatten their
// errors, so it is here that a session is interrupted, and that a lost connection is noticed.
type Link struct {
	// Patience bounds a dial, and each read and write if it is more than [Silence].
	Patience time.Duration

	failed  atomic.Bool
	mu      sync.Mutex
	sockets map[*socket]bool
	ended   context.Context
	end     context.CancelFunc
}

// NewLink returns a link with no sockets.
func NewLink(patience time.Duration) *Link {
	l := &Link{Patience: patience, sockets: map[*socket]bool{}}
	l.ended, l.end = context.WithCancel(context.Background())
	return l
}

// Dial opens a socket that closes with the link.
func (l *Link) Dial(_ context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: l.Patience}).DialContext(l.ended, network, address)
	if err != nil {
		l.failed.Store(true)
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended.Err() != nil {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	s := &socket{conn, l}
	l.sockets[s] = true
	return s, nil
}

// Done is closed when the link is cut.
func (l *Link) Done() <-chan struct{} { return l.ended.Done() }

// Cut closes every socket, and refuses new ones.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end()
	for s := range l.sockets {
		_ = s.Conn.Close() // it may be closed already
	}
}

type socket struct {
	net.Conn
	link *Link
}

func (s *socket) Read(p []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(max(s.link.Patience, Silence))) // if this fails, so does the read
	n, err := s.Conn.Read(p)
	return n, s.note(err)
}

func (s *socket) Write(p []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(max(s.link.Patience, Silence)))
	n, err := s.Conn.Write(p)
	return n, s.note(err)
}

func (s *socket) note(err error) error {
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
		s.link.failed.Store(true)
	}
	return err
}

func (s *socket) Close() error {
	s.link.mu.Lock()
	delete(s.link.sockets, s)
	s.link.mu.Unlock()
	return s.Conn.Close()
}
