package testserver

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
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
	output, err := temporalCommand(s.program, s.server, append(args, "--output", "json", "--no-json-shorthand-payloads")...).Output()
	if err != nil {
		s.t.Fatalf("temporal %s: %v", args, err)
	}
	return output
}

// BehindTLS returns an address that asks for a client's certificate, and the PEM files of one that serves both sides.
func (s *Temporal) BehindTLS() (address, certificate, key string) {
	s.t.Helper()
	certificate, key = s.server.path(certFile), s.server.path(keyFile)
	pair, err := tls.LoadX509KeyPair(certificate, key)
	if err != nil {
		s.t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert, NextProtos: []string{"h2"}})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // the client tells of a failure
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if behind, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.Address()); err == nil {
				go pass(behind, client)
				go pass(client, behind)
			}
		}
	}()
	return listener.Addr().String(), certificate, key
}
