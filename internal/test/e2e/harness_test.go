package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// binary is the release build, and crashing the one with crash points.
var binary, crashing string

func TestMain(m *testing.M) { os.Exit(buildAndTest(m)) }

func buildAndTest(m *testing.M) int {
	flag.Parse()
	if testing.Short() {
		return 0
	}
	folder, err := os.MkdirTemp("", "waybill-binary-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(folder)
	binary, crashing = filepath.Join(folder, "waybill"), filepath.Join(folder, "waybill-crashing")
	for path, tags := range map[string]string{binary: "", crashing: "crashpoints"} {
		if err := build(context.Background(), "../../../cmd/waybill", tags, path); err != nil {
			fmt.Println(err)
			return 1
		}
	}
	return testserver.Main(m)
}

// build makes a static and stripped program, as a release does.
func build(ctx context.Context, source, tags, path string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-tags", tags, "-ldflags", "-s -w", "-o", path, source)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", source, err, output)
	}
	return nil
}

var fullSize = os.Getenv("WAYBILL_TEST_FULL") != ""

// scaled picks the size of a large case.
func scaled(quick, full int) int {
	if fullSize {
		return full
	}
	return quick
}

// A user has a folder of their own, with their ledger in it.
type user struct {
	t      testing.TB
	folder string
	env    []string
	jobs   int
	// retryFor is short, so that a server which is gone for good is soon given up.
	retryFor string
}

// newUser also checks, when the test ends, that no password was stored.
func newUser(t testing.TB) *user {
	t.Helper()
	u := &user{t: t, folder: t.TempDir(), retryFor: "300ms"}
	t.Cleanup(func() {
		ledgers, _ := filepath.Glob(u.path(".local/state/waybill/*"))
		for _, path := range ledgers {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(testserver.Password)) {
				t.Errorf("%s holds the password", path)
			}
		}
	})
	return u
}

func parallelUser(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	return newUser(t)
}

func (u *user) path(name string) string { return filepath.Join(u.folder, name) }

func (u *user) write(name, content string) string {
	u.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(u.path(name)), 0o700), os.WriteFile(u.path(name), []byte(content), 0o600)); err != nil {
		u.t.Fatal(err)
	}
	return name
}

// read joins the files that match a pattern, in the order of their names.
func (u *user) read(pattern string) string {
	u.t.Helper()
	var content []byte
	for _, name := range u.list(pattern) {
		data, err := os.ReadFile(u.path(name))
		if err != nil {
			u.t.Fatal(err)
		}
		content = append(content, data...)
	}
	return string(content)
}

func (u *user) list(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(u.folder), pattern)
	return names
}

// An outcome is what a command did.
type outcome struct {
	u              *user
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	code           int
	// Document is set by run.
	report.Document
}

func (u *user) start(args ...string) *outcome {
	u.t.Helper()
	return u.launch(binary, args)
}

func (u *user) launch(program string, args []string, env ...string) *outcome {
	u.t.Helper()
	o := &outcome{u: u, cmd: exec.CommandContext(u.t.Context(), program, args...)}
	o.cmd.Dir, o.cmd.Env = u.folder, slices.Concat([]string{"HOME=" + u.folder}, u.env, env)
	o.cmd.Stdout, o.cmd.Stderr = &o.stdout, &o.stderr
	if err := o.cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	return o
}

func (o *outcome) wait() *outcome {
	o.u.t.Helper()
	_ = o.cmd.Wait() // the exit code is for the test to judge
	o.code = o.cmd.ProcessState.ExitCode()
	if strings.Contains(o.output(), testserver.Password) {
		o.u.t.Errorf("the password was printed:\n%s", o.output())
	}
	return o
}

func (o *outcome) output() string { return o.stdout.String() + o.stderr.String() }

func (u *user) waybill(args ...string) *outcome {
	u.t.Helper()
	return u.start(args...).wait()
}

// run runs a job file with --json.
func (u *user) run(job string, flags ...string) *outcome {
	u.t.Helper()
	return u.waybill(u.running(job, flags...)...).parsed()
}

// running gives the arguments that run uses.
func (u *user) running(job string, flags ...string) []string {
	return append([]string{"run", job, "--json", "--retry-for", u.retryFor}, flags...)
}

// copy runs waybill copy with --json.
func (u *user) copy(args ...string) *outcome {
	u.t.Helper()
	return u.waybill(append([]string{"copy", "--json"}, args...)...).parsed()
}

func (o *outcome) parsed() *outcome {
	o.u.t.Helper()
	o.decode(&o.Document)
	return o
}

func (o *outcome) decode(into any) {
	o.u.t.Helper()
	if err := json.Unmarshal(o.stdout.Bytes(), into); err != nil {
		o.u.t.Fatalf("exit %d, and standard output is not one JSON document: %v\n%s", o.code, err, o.output())
	}
}

// exits checks the exit code, and that the output has each text.
func (o *outcome) exits(code int, texts ...string) *outcome {
	o.u.t.Helper()
	if o.code != code {
		o.u.t.Fatalf("exit %d, want %d\n%s", o.code, code, o.output())
	}
	for _, text := range texts {
		if !strings.Contains(o.output(), text) {
			o.u.t.Errorf("the output lacks %q:\n%s", text, o.output())
		}
	}
	return o
}

// is checks the verdict, its exit code and the counts, and that each dirty row was kept.
func (o *outcome) is(verdict report.Verdict, read, written, dirty int) *outcome {
	o.u.t.Helper()
	o.exits(map[report.Verdict]int{report.Failure: 1, report.Mismatch: 3}[verdict])
	if o.Verdict != verdict || o.NumReads != int64(read) || o.NumWrites != int64(written) || o.NumErrors != int64(dirty) {
		o.u.t.Fatalf("%s %d/%d/%d, want %s %d/%d/%d\n%s%s\n%s",
			o.Verdict, o.NumReads, o.NumWrites, o.NumErrors, verdict, read, written, dirty,
			o.stderr.String(), o.Reason, o.u.waybill("dirty", o.RunID, "--limit", "20").output())
	}
	if dirty > 0 && len(o.dirty()) != dirty {
		o.u.t.Errorf("%d dirty rows were kept, want %d", len(o.dirty()), dirty)
	}
	return o
}

// verified checks that so many rows were read, and that all arrived.
func (o *outcome) verified(rows int) *outcome {
	o.u.t.Helper()
	return o.is(report.Verified, rows, rows, 0)
}

func (o *outcome) altered(values int) *outcome {
	o.u.t.Helper()
	if o.NumAltered != int64(values) {
		o.u.t.Errorf("%d values were altered (%v), want %d", o.NumAltered, o.AlteredColumns, values)
	}
	return o
}

func (o *outcome) dirty() (rows []report.DirtyRow) {
	o.u.t.Helper()
	o.u.waybill("dirty", o.RunID, "--json").exits(0).decode(&rows)
	return rows
}

// because checks that each dirty row's line has the text at its place.
func (o *outcome) because(texts ...string) *outcome {
	o.u.t.Helper()
	rows := o.dirty()
	for i, text := range texts {
		if i >= len(rows) || !strings.Contains(rows[i].Summary(), text) {
			o.u.t.Errorf("dirty row %d lacks %q:\n%s", i+1, text, o.u.waybill("dirty", o.RunID).output())
		}
	}
	return o
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s\n got %#v\nwant %#v", what, got, want)
	}
}
