// Package testserver starts real servers on loopback for tests: each once
// for a test binary, with a database or a folder for every test.
//
// A package that uses it calls [Main] from TestMain. A missing server skips the
// test, or fails it if CI is set. Under -short, no server starts and the test is skipped.
package testserver

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

// The account that jobs log in with. It owns the tests' databases.
const (
	User     = "etl"
	Password = "Plum-7-example"
)

var errNotInstalled = errors.New("is not installed; scripts/test installs it")

// A server is a running process and an administrator's connection to it.
type server struct {
	folder  string
	port    int
	process *exec.Cmd
	exited  chan struct{}
	// admin is nil unless it is a database.
	admin *sql.DB
	// ready fails until it answers.
	ready func() error
	// command makes the process anew, for a restart.
	command func() *exec.Cmd
	// stop is the signal that ends it quickly.
	stop syscall.Signal
}

var running struct {
	sync.Mutex
	servers []*server
}

// Main runs the tests, stops the servers that they started, and returns the exit code.
func Main(m *testing.M) int {
	// go test cannot see that a server, or a binary that a test builds, has changed.
	// It caches no result of a run that leaves no log of the files that were read.
	flag.Parse()
	_ = flag.Set("test.testlogfile", "") // package testing defines it

	code := m.Run()
	running.Lock()
	defer running.Unlock()
	for _, s := range running.servers {
		s.crash()
		_ = os.RemoveAll(s.folder)
	}
	return code
}

// crash ends the process with no orderly shutdown.
func (s *server) crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(s.stop) // it may have died already
		<-s.exited
	}
}

// newServer makes a folder, with certificates in it, and picks a port.
func newServer(stop syscall.Signal) (*server, error) {
	// Not t.TempDir: the server outlives a test, and socket paths must be short.
	folder, err := os.MkdirTemp("", "waybill-")
	if err != nil {
		return nil, err
	}
	s := &server{folder: folder, stop: stop}
	running.Lock()
	running.servers = append(running.servers, s)
	running.Unlock()
	s.port, err = freePort()
	if err != nil {
		return nil, err
	}
	return s, writeCertificate(folder)
}

func (s *server) path(name string) string { return filepath.Join(s.folder, name) }

func freePort() (int, error) {
	listener, err := listen()
	if err != nil {
		return 0, err
	}
	return portOf(listener), listener.Close()
}

func listen() (*net.TCPListener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
}

func portOf(listener *net.TCPListener) int {
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port
}

// start runs the server, and waits until it answers.
func (s *server) start() error {
	cmd, exited := s.command(), make(chan struct{})
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd, s.stop)
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the log tells why
		close(exited)
	}()
	deadline := time.After(2 * time.Minute)
	for s.ready() != nil {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-s.exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start:\n%s", cmd.Path, output)
	}
	return nil
}

// serve starts the server for the first time.
func (s *server) serve(command func() *exec.Cmd, driver, dsn string) (err error) {
	s.command = command
	s.admin, err = sql.Open(driver, dsn)
	if err != nil {
		return err
	}
	s.ready = func() error { return s.admin.PingContext(context.Background()) }
	return s.start()
}

func (s *server) exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := s.admin.ExecContext(context.Background(), statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Path, err, output)
	}
	return nil
}

// find looks for a program on the PATH, and then in folders that match patterns.
func find(name string, patterns ...string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return filepath.EvalSymlinks(path)
	}
	for _, pattern := range patterns {
		if matches, _ := filepath.Glob(filepath.Join(pattern, name)); len(matches) > 0 {
			return slices.Max(matches), nil
		}
	}
	return "", fmt.Errorf("%s %w", name, errNotInstalled)
}

func require[T any](t testing.TB, start func() (T, error)) T {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs a server")
	}
	s, err := start()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// own starts a server that ends with the test.
func own(t testing.TB, start func() (*server, error)) *server {
	t.Helper()
	s := require(t, start)
	t.Cleanup(s.crash)
	return s
}
