//go:build unix

package outbox

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const (
	firstReport  = `{"runId":"1","verdict":"VERIFIED"}`
	secondReport = `{"runId":"2","verdict":"FAILED"}`
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	check(t, err)
	if string(got) != want {
		t.Errorf("the file has %.200q, want %.200q", got, want)
	}
}

func TestAReportThatDoesNotFitLeavesNoPartOfItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "reports.jsonl")
	check(t, appendLine(t.Context(), path, []byte(firstReport)))

	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 50, Max: usual.Max}))
	err := appendLine(t.Context(), path, []byte(secondReport))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if err == nil {
		t.Fatal("the report counts as delivered")
	}
	wantFile(t, path, firstReport+"\n")

	check(t, appendLine(t.Context(), path, []byte(secondReport)))
	wantFile(t, path, firstReport+"\n"+secondReport+"\n")
}

func TestAReportIsNotGluedToAnUnfinishedLine(t *testing.T) {
	for name, c := range map[string]struct{ before, kept string }{
		"a torn report":        {firstReport + "\n" + firstReport[:20], firstReport + "\n"},
		"its first byte":       {"{", ""},
		"a long torn report":   {firstReport + "\n" + firstReport[:10] + strings.Repeat("x", 200_000), firstReport + "\n"},
		"a whole report":       {firstReport, firstReport + "\n"},
		"another's text":       {"# nightly", "# nightly\n"},
		"another's torn value": {`{"other": 1`, `{"other": 1` + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "reports.jsonl")
			check(t, os.WriteFile(path, []byte(c.before), 0o600))
			check(t, appendLine(t.Context(), path, []byte(secondReport)))
			wantFile(t, path, c.kept+secondReport+"\n")
		})
	}
}

func TestReportsThatAreAppendedAtOnceAllArrive(t *testing.T) {
	const writers = 8
	path := filepath.Join(t.TempDir(), "reports.jsonl")
	report := `{"runId":"` + strings.Repeat("x", 100_000) + `"}`
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			if err := appendLine(t.Context(), path, []byte(report)); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	wantFile(t, path, strings.Repeat(report+"\n", writers))
}
