package histories

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

const (
	defaultHistories = 48
	// defaultFailures end the test early, as one fault fails many histories.
	defaultFailures = 5
)

// binary is built with crash points.
var binary string

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		return
	}
	code, err := buildAndTest(m)
	if err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

func buildAndTest(m *testing.M) (int, error) {
	folder, err := os.MkdirTemp("", "waybill-binary-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)

	binary = filepath.Join(folder, "waybill")
	build := exec.CommandContext(context.Background(),
		"go", "build", "-tags", "crashpoints", "-ldflags", "-s -w", "-o", binary, "../../../cmd/waybill")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("building waybill: %w\n%s", err, output)
	}
	return testserver.Main(m), nil
}

// preferMemory keeps the servers, ledgers and files off the disk, where most of the time would go to syncing them.
func preferMemory(t *testing.T) {
	const folder, needed = "/dev/shm", 2 << 30
	var space syscall.Statfs_t
	if err := syscall.Statfs(folder, &space); err == nil && space.Bavail*uint64(space.Bsize) >= needed {
		t.Setenv("TMPDIR", folder)
	}
}

func setting(t *testing.T, name string, otherwise int64) int64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 {
		t.Fatalf("%s is %q, and must be a number from 1", name, text)
	}
	return n
}

func TestEveryVerdictAgreesWithBothEnds(t *testing.T) {
	first := setting(t, "WAYBILL_TEST_FIRST_HISTORY", 1)
	count := setting(t, "WAYBILL_TEST_HISTORIES", defaultHistories)
	if only := setting(t, "WAYBILL_TEST_HISTORY", 0); only != 0 {
		first = only
		count = 1
	}
	mostFailures := setting(t, "WAYBILL_TEST_FAILURES", defaultFailures)
	preferMemory(t)

	var started, failures atomic.Int64
	totals := &totals{counts: map[string]int{}}
	work := func(t *testing.T) {
		servers := newServers(t)
		for failures.Load() < mostFailures {
			n := started.Add(1)
			if n > count {
				return
			}
			if !play(t, first+n-1, servers, totals, count == 1) {
				failures.Add(1)
			}
		}
	}
	var workers sync.WaitGroup
	for range min(count, int64(2*runtime.GOMAXPROCS(0))) {
		workers.Go(func() { t.Run("worker", work) })
	}
	workers.Wait()
	t.Logf("from history %d:\n%s", first, totals)
}

// play reports whether a history passed.
func play(t *testing.T, seed int64, servers servers, totals *totals, verbose bool) (passed bool) {
	h := newHistory(t, seed, totals)
	defer func() {
		if verbose || !passed {
			t.Logf("history %d, which WAYBILL_TEST_HISTORY=%[1]d runs again:\n%s", seed, &h.transcript)
		}
		h.close()
	}()

	totals.add("histories")
	h.setUp(servers)
	if err := h.play(); err != nil {
		h.note("WRONG: %v", err)
		t.Errorf("history %d fails: %v", seed, err)
		return false
	}
	return true
}

// totals say how much the histories covered.
type totals struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *totals) add(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[name]++
}

func (t *totals) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%7d %s\n", t.counts[name], name)
	}
	return text.String()
}
