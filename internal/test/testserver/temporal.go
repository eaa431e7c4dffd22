package testserver

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"sync"
	"syscall"
	"testing"
)

// A Temporal is a development server that keeps its state in a file.
type Temporal struct {
	t       testing.TB
	server  *server
	program string
}

func startTemporal() (*server, error) {
	program, err := temporalProgram()
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	s.ready = func() error {
		return run(temporalCommand(program, s, "operator", "namespace", "describe", "--namespace", "default"))
	}
	return s, s.launch(nil, program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", fmt.Sprint(s.port),
		"--db-filename", s.path("temporal.db"), "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL")
}

func temporalProgram() (string, error) { return tool("temporalio-cli-*/bin/temporal") }

func temporalCommand(program string, s *server, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, append(args, "--address", s.address())...)
	cmd.Env = []string{"HOME=" + s.folder}
	return cmd
}

var sharedTemporal = sync.OnceValues(startTemporal)

// SharedTemporal returns the server on which tests keep to queues of their own.
func SharedTemporal(t testing.TB) *Temporal {
	t.Helper()
	program, _ := temporalProgram() // the start tells
	return &Temporal{t, requireLake(t, sharedTemporal), program}
}

// OwnTemporal returns a server that may be restarted.
func OwnTemporal(t testing.TB) *Temporal {
	t.Helper()
	s := requireLake(t, startTemporal)
	t.Cleanup(s.crash)
	program, _ := temporalProgram()
	return &Temporal{t, s, program}
}

// Address returns its host and port.
func (s *Temporal) Address() string { return s.server.address() }

// Restart kills the server, and starts it again.
func (s *Temporal) Restart() {
	s.t.Helper()
	s.server.crash()
	if err := s.server.start(); err != nil {
		s.t.Fatal(err)
	}
}

// Command returns what Temporal's own client prints, as JSON with payloads in base 64.
func (s *Temporal) Command(args ...string) []byte {
	s.t.Helper()
	output, err := temporalCommand(s.program, s.server, append(args, "--output", "json", "--no-json-shorthand-payloads")...).
		Output()
	if err != nil {
		s.t.Fatalf("temporal %s: %v", args, err)
	}
	return output
}

// BehindTLS returns an address that lets in a client with a certificate, or with [Password] as its API key,
// and the PEM files of a certificate that serves both sides.
func (s *Temporal) BehindTLS() (address, certificate, key string) {
	s.t.Helper()
	certificate, key = s.server.path(certFile), s.server.path(keyFile)
	pair, err := tls.LoadX509KeyPair(certificate, key)
	if err != nil {
		s.t.Fatal(err)
	}
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.Address()})
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	gate := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) == 0 && r.Header.Get("Authorization") != "Bearer "+Password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	gate.EnableHTTP2, gate.Config.ErrorLog = true, proxy.ErrorLog
	gate.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert}
	gate.StartTLS()
	s.t.Cleanup(gate.Close)
	return gate.Listener.Addr().String(), certificate, key
}
