// Package server serves HTTP under waybill's rule: with tokens, to whoever has one with enough right;
// without any, to this machine only.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"
)

// The limits on a request's time.
const (
	HeaderTimeout = 10 * time.Second
	// RequestTimeout is for reading a body, and again for the work and the reply.
	RequestTimeout = 30 * time.Second
)

// Options say where to listen, and whom to serve.
type Options struct {
	// Address is a port, or a host and a port. With no Tokens, no host means loopback, and any other host is refused.
	Address string
	// CertFile and KeyFile, if set, turn TLS on.
	CertFile, KeyFile string
	Tokens            Tokens
	// Policy says which right a request needs. Without one, every request needs [Full].
	Policy  Policy
	Proxies Proxies
	// Browsers, if set, lets browsers sign in.
	Browsers *Browsers
	// Open, if set, is a path that needs no token.
	Open string
	// Around, if set, sees every request, even those that are refused.
	Around func(http.Handler) http.Handler
	Log    *slog.Logger
}

// A Server is listening.
type Server struct {
	http     http.Server
	listener net.Listener
	secure   bool
	guard    *guard
}

// Start serves in the background.
func Start(ctx context.Context, o Options, handler http.Handler) (*Server, error) {
	if err := o.Tokens.check(); err != nil {
		return nil, err
	}
	host, address, err := resolve(o.Address, o.Tokens.Any())
	if err != nil {
		return nil, err
	}
	s := &Server{guard: newGuard(o, host, handler), secure: o.CertFile != "" || o.KeyFile != ""}
	s.http = http.Server{
		Handler:           s.guard,
		ReadHeaderTimeout: HeaderTimeout,
		ReadTimeout:       RequestTimeout,
		WriteTimeout:      2 * RequestTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
	}
	if o.Around != nil {
		s.http.Handler = o.Around(s.http.Handler)
	}
	serve := s.http.Serve
	if s.secure {
		certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("the TLS certificate and key: %w", err)
		}
		s.http.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
		serve = func(l net.Listener) error { return s.http.ServeTLS(l, "", "") }
	}
	s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	go func() {
		if err := serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			o.Log.Warn(fmt.Sprintf("no longer serving %s: %v", s.URL(), err))
		}
	}()
	return s, nil
}

func resolve(address string, guarded bool) (host, resolved string, _ error) {
	if !strings.Contains(address, ":") && strings.Trim(address, "0123456789") == "" {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", "", fmt.Errorf("%q is not an address like :8081 or 127.0.0.1:8081", address)
	}
	if !guarded && host == "" {
		host = "127.0.0.1"
	}
	tcp, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return "", "", err
	}
	if !guarded && !tcp.IP.IsLoopback() {
		return "", "", fmt.Errorf("%s is not a loopback address; set WAYBILL_TOKEN to serve other machines", host)
	}
	return host, tcp.String(), nil
}

// URL returns where the server listens.
func (s *Server) URL() string {
	if s.secure {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Asked reports whether any request has been served.
func (s *Server) Asked() bool { return s.guard.asked.Load() }

// Close takes no more requests, gives those under way so long, and stops.
func (s *Server) Close(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // nothing more can be done for them
	}
}
