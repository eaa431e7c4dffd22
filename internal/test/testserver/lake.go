package testserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/store"
)

// A Lake is a folder of one test's own, which does not exist yet, in some store.
type Lake struct {
	Config store.Config
	Store  store.Store
	Folder string

	t      testing.TB
	server *server
}

// A LakeKind starts a store's server, if none is running.
type LakeKind func(testing.TB) *Lake

// Lakes has a real server of each protocol, and both generations of HDFS.
var Lakes = map[string]LakeKind{"hdfs": HDFS, "hdfs3": HDFS3, "s3": S3, "ftp": FTP, "sftp": SFTP}

// Disk returns a folder on the local disk.
func Disk(t testing.TB) *Lake {
	t.Helper()
	return &Lake{t: t, Store: store.Local{}, Folder: filepath.Join(t.TempDir(), "lake")}
}

func newLake(t testing.TB, s *server, config store.Config, opened store.Store, root string) *Lake {
	t.Helper()
	t.Cleanup(func() { _ = opened.Close() })
	return &Lake{t: t, server: s, Config: config, Store: opened, Folder: path.Join(root, strings.ToLower(rand.Text()[:10]))}
}

// noLakeVariable is set by scripts/test on a machine that cannot install the servers.
const noLakeVariable = "WAYBILL_TEST_NO_LAKE"

// tool finds a program that scripts/test installs from conda-forge, or unpacks.
func tool(pattern string) (string, error) {
	home, _ := os.UserHomeDir() // without one, nothing is found
	folder := filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "waybill-tools")
	if matches, _ := filepath.Glob(filepath.Join(folder, pattern)); len(matches) > 0 {
		return slices.Max(matches), nil
	}
	return "", fmt.Errorf("%s %w", pattern, errNotInstalled)
}

// HasLake reports whether the tests that need its servers, or pyarrow, are to be run.
func HasLake() bool { return os.Getenv(noLakeVariable) == "" }

func requireLake[T any](t testing.TB, start func() (T, error)) T {
	t.Helper()
	if !HasLake() {
		t.Skip("there is no micromamba to install its server")
	}
	return require(t, start)
}

// PyArrow returns a command that runs a script with pyarrow.
func PyArrow(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	python := requireLake(t, func() (string, error) { return tool("pyarrow-*/bin/python") })
	return exec.CommandContext(t.Context(), python, args...)
}

func (s *server) address() string { return fmt.Sprint("127.0.0.1:", s.port) }

func listening(address string) error {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// launch starts a program that is ready once it listens, unless ready is set.
func (s *server) launch(env []string, program string, args ...string) error {
	s.command = func() *exec.Cmd {
		cmd := exec.CommandContext(context.Background(), program, args...)
		cmd.Dir = s.folder
		cmd.Env = append([]string{"HOME=" + s.folder, "PATH=" + os.Getenv("PATH")}, env...)
		return cmd
	}
	if s.ready == nil {
		s.ready = func() error { return listening(s.address()) }
	}
	return s.start()
}

func (s *server) write(name, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(s.path(name)), 0o700), os.WriteFile(s.path(name), []byte(content), 0o600))
}

func (l *Lake) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// Path returns that of a name in the folder.
func (l *Lake) Path(name string) string { return path.Join(l.Folder, name) }

// Write makes a file, and its folders.
func (l *Lake) Write(name, content string) {
	l.t.Helper()
	ctx := l.t.Context()
	l.must(l.Store.MakeFolder(ctx, path.Dir(l.Path(name))))
	l.must(store.Gone(l.Store.Remove(ctx, l.Path(name))))
	l.must(store.Write(ctx, l.Store, l.Path(name), []byte(content), false))
}

// Read returns the content of a file.
func (l *Lake) Read(name string) string {
	l.t.Helper()
	data, err := store.Read(l.t.Context(), l.Store, l.Path(name))
	l.must(err)
	return string(data)
}

// Files lists in order every file below a folder, and every hidden folder.
func (l *Lake) Files(folder string) (names []string) {
	l.t.Helper()
	entries, err := l.Store.List(l.t.Context(), l.Path(folder))
	l.must(store.Gone(err))
	for _, entry := range entries {
		name := path.Join(folder, entry.Name)
		// S3 has no folders, although MinIO lists one in which a killed client had begun an object.
		if !entry.Folder || strings.HasPrefix(entry.Name, ".") && l.Config.Protocol != store.S3 {
			names = append(names, name)
		} else {
			names = append(names, l.Files(name)...)
		}
	}
	slices.Sort(names)
	return names
}

// URL names a file as copy takes it, with the login.
func (l *Lake) URL(name string) string {
	c := &l.Config
	login, options := c.User+":"+string(c.Password)+"@", ""
	full := l.Path(name)
	if strings.HasSuffix(name, "/") {
		full += "/"
	}
	switch c.Protocol {
	case store.Disk:
		return full
	case store.S3:
		options = "?endpoint=" + c.Endpoint
	case store.SFTP:
		options = "?knownHosts=" + c.KnownHosts + "&privateKey=" + c.PrivateKey
	case store.HDFS, store.FTP:
	}
	return string(c.Protocol) + "://" + login + c.Host + full + options
}

// Keys returns those by which a job's reader or writer reaches the store.
func (l *Lake) Keys() string {
	c := &l.Config
	host, port, _ := net.SplitHostPort(c.Host)
	switch c.Protocol {
	case store.HDFS:
		return fmt.Sprintf("defaultFS: %q, hdfsUser: %q", c.String(), c.User)
	case store.S3:
		return fmt.Sprintf("endpoint: %q, bucket: %q, accessKey: %q, secretKey: %q",
			c.Endpoint, c.Host, c.User, string(c.Password))
	case store.Disk:
		return `defaultFS: "file:///"`
	case store.FTP, store.SFTP:
	}
	return fmt.Sprintf("protocol: %q, host: %q, port: %s, username: %q, password: %q, keyPath: %q, knownHosts: %q",
		c.Protocol, host, port, c.User, string(c.Password), c.PrivateKey, c.KnownHosts)
}

// Behind returns the lake as reached through a proxy. Only the connections to the server's own port go through it.
func (l *Lake) Behind(judge func(toServer bool, data []byte) Fate) *Lake {
	behind := *l
	address := fmt.Sprint("127.0.0.1:", startProxy(l.t, l.server.port, judge))
	if l.Config.Protocol == store.S3 {
		behind.Config.Endpoint = "http://" + address
	} else {
		behind.Config.Host = address
	}
	if l.Config.KnownHosts != "" {
		known, err := os.ReadFile(l.Config.KnownHosts)
		behind.Config.KnownHosts = filepath.Join(l.t.TempDir(), "known_hosts")
		_, key, _ := strings.Cut(string(known), " ")
		l.must(errors.Join(err, os.WriteFile(behind.Config.KnownHosts,
			[]byte(strings.Replace("["+address, ":", "]:", 1)+" "+key), 0o600)))
	}
	return &behind
}
