package ledger_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s\n got %v\nwant %v", what, got, want)
	}
}

func ids(runs []*report.Document, err error) string {
	var names []string
	for _, run := range runs {
		names = append(names, run.RunID)
	}
	return strings.TrimSuffix(fmt.Sprint(strings.Join(names, " "), " ", err), " <nil>")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *ledger.Ledger {
	t.Helper()
	l, err := ledger.Open(t.Context(), path, new(secret.Scrubber))
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	return l
}

func reasons(t *testing.T, l *ledger.Ledger, run string) (text string) {
	t.Helper()
	check(t, l.EachDirty(t.Context(), run, 0, func(row *report.DirtyRow) error {
		text += row.Reason + ";"
		return nil
	}))
	return text
}

func TestARetryReplacesItsChunksDirtyRows(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		l := open(t, db.Ledger())
		check(t, l.Save(t.Context(), ledger.Entry{Run: &report.Document{RunID: "r"}}))
		check(t, l.SaveDirty(t.Context(), &report.Document{RunID: "r"}, 1, 1, []report.DirtyRow{{Reason: "c"}}))
		check(t, l.SaveDirty(t.Context(), &report.Document{RunID: "r"}, 0, 1,
			[]report.DirtyRow{{Reason: "old"}, {Reason: "old"}, {Reason: "old"}}))
		check(t, l.SaveDirty(t.Context(), &report.Document{RunID: "r"}, 0, 1, []report.DirtyRow{{Reason: "a"}, {Reason: "b"}}))
		if got := reasons(t, l, "r"); got != "a;b;c;" {
			t.Errorf("got %s", got)
		}
	})
}

func TestOneProcessAtATimeHoldsALetter(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		path := db.Ledger()
		first, second := open(t, path), open(t, path)
		for range 2 {
			check(t, first.Save(t.Context(), ledger.Entry{Run: &report.Document{RunID: "r", Ending: 1}, ReportTo: []string{"/reports"}}))
		}
		letters, err := second.Waiting(t.Context())
		check(t, err)
		if len(letters) != 1 {
			t.Fatalf("one ending gave %d letters", len(letters))
		}
		claims := func(step string, l *ledger.Ledger, lease time.Duration, want bool) {
			t.Helper()
			if body, err := l.Claim(t.Context(), letters[0], lease); err != nil || (body != nil) != want {
				t.Fatalf("%s: got %s, %v", step, body, err)
			}
		}
		claims("at first", first, -time.Second, true)
		claims("after the lease", second, time.Hour, true)
		claims("during the lease", first, time.Hour, false)
		check(t, second.Undelivered(t.Context(), letters[0], "down"))
		claims("after a failure", first, -time.Second, true)
		check(t, first.Delivered(t.Context(), letters[0]))
		claims("after delivery", second, time.Hour, false)
	})
}

func TestARunThatIsLetGoWithoutItsEndIsLostAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	l := open(t, path)
	for _, state := range []report.State{report.Running, report.Finished} {
		release := l.Hold(t.Context(), "r")
		check(t, l.Save(t.Context(), ledger.Entry{Run: &report.Document{RunID: "r", State: state}}))
		release()
		run, err := l.Run(t.Context(), "r")
		check(t, err)
		marks, _ := filepath.Glob(path + "-live/*")
		if lost := state == report.Running; run.Lost != lost || (len(marks) > 0) != lost {
			t.Errorf("a run that was left %s is %s, with the marks %v", state, run.State, marks)
		}
	}
}

func TestARunThatFallsSilentIsLostUntilItSavesAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, filepath.Join(t.TempDir(), "ledger.db"))
		defer l.Hold(t.Context(), "r")()
		entry := ledger.Entry{Run: &report.Document{RunID: "r", State: report.Running}, Attempts: []report.Attempt{{State: report.Running}}}
		for _, step := range []struct {
			silence time.Duration
			want    report.State
		}{{ledger.LostAfter, report.Running}, {ledger.LostAfter + time.Second, report.Failed}, {0, report.Running}} {
			check(t, l.Save(t.Context(), entry))
			time.Sleep(step.silence)
			run, err := l.Run(t.Context(), "r")
			check(t, err)
			attempts, err := l.Attempts(t.Context(), run)
			check(t, err)
			failed, err := l.Runs(t.Context(), ledger.Filter{Verdict: report.Failure})
			check(t, err)
			if lost := step.want == report.Failed; run.State != step.want || attempts[0].State != step.want ||
				run.Lost != lost || (len(failed) == 1) != lost {
				t.Errorf("after %s the run is %s, its attempt %s, and %d runs have failed",
					step.silence, run.State, attempts[0].State, len(failed))
			}
		}
	})
}

func TestRunsAreListedPagedAndSearched(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		l, ctx, start := open(t, db.Ledger()), t.Context(), time.Now()
		for i, task := range []string{"Nightly_100%", "Nightly_100%", "nightlyX", "odd\x00\xff'", "Nightly_100%"} {
			check(t, l.Save(ctx, ledger.Entry{Run: &report.Document{
				RunID:     fmt.Sprint("a", i),
				Identity:  report.Identity{TaskID: task, AppID: fmt.Sprint("app_", i*5)},
				StartedAt: start.Add(time.Duration(i/2) * time.Second),
			}}))
		}
		equal(t, "the first page", ids(l.Runs(ctx, ledger.Filter{Limit: 2})), "a4 a3")
		equal(t, "the rest", ids(l.Runs(ctx, ledger.Filter{Before: "a3"})), "a2 a1 a0")
		equal(t, "a task", ids(l.Runs(ctx, ledger.Filter{TaskID: "odd\x00\xff'"})), "a3")
		equal(t, "a task's runs", ids(l.Search(ctx, "Nightly_100%", 9)), "a4 a0 a1")
		equal(t, "the start of an application", ids(l.Search(ctx, "app_1", 9)), "a2 a3")
		equal(t, "a run", ids(l.Search(ctx, "A2", 9)), "a2")
		jobs, err := l.Jobs(ctx, ledger.WordsOf("GHTLY_"), 9)
		equal(t, "jobs", fmt.Sprint(jobs, err), "[{Nightly_100% }] <nil>")
		_, err = l.Run(ctx, "a")
		equal(t, "an ambiguous name", errors.Is(err, ledger.ErrNoRun), true)
	})
}

func TestAProcessThatWasTakenOverWritesNothing(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		ctx, l, old := t.Context(), open(t, db.Ledger()), &report.Document{RunID: "r"}
		check(t, l.Save(ctx, ledger.Entry{Run: &report.Document{RunID: "r", Resumes: 1}}))
		first, second := l.StateStore("key"), open(t, db.Ledger()).StateStore("key")
		check(t, errors.Join(first.Claim(ctx), first.Put(ctx, 0, []byte("{}")), second.Claim(ctx)))
		for what, err := range map[string]error{
			"Save":      l.Save(ctx, ledger.Entry{Run: old}),
			"SaveDirty": l.SaveDirty(ctx, old, 0, 1, nil),
			"SaveTies":  l.SaveTies(ctx, old, 0, nil),
			"Put":       first.Put(ctx, 1, []byte("{}")),
		} {
			equal(t, what+" is fenced", errors.Is(err, connector.ErrFenced), true)
		}
		entries, err := second.Entries(ctx)
		equal(t, "the heir's entries", fmt.Sprintf("%d %s %v", len(entries), entries[0].Body, err), "1 {} <nil>")
	})
}

func TestOneProcessAtATimeHasALease(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		ctx, first, second := t.Context(), open(t, db.Ledger()).Lease("x"), open(t, db.Ledger()).Lease("x")
		equal(t, "the first try", fmt.Sprint(first.TryLock(ctx)), "true <nil>")
		equal(t, "the second", fmt.Sprint(second.TryLock(ctx)), "false <nil>")
		before, err := second.LastHeartbeat(ctx)
		check(t, errors.Join(err, first.Heartbeat(ctx)))
		after, err := second.LastHeartbeat(ctx)
		check(t, errors.Join(err, second.ForceLock(ctx)))
		equal(t, "the pulse changed", after != before, true)
		equal(t, "the old holder is fenced", errors.Is(first.Heartbeat(ctx), connector.ErrFenced), true)
		first.Unlock(ctx)
		check(t, second.Heartbeat(ctx))
		second.Unlock(ctx)
		equal(t, "a try once it is free", fmt.Sprint(first.TryLock(ctx)), "true <nil>")
		first.Unlock(ctx)
	})
}

func TestPositionsAndTiesComeBack(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		ctx, l, run := t.Context(), open(t, db.Ledger()), &report.Document{RunID: "r", Target: "t_1"}
		check(t, errors.Join(l.Save(ctx, ledger.Entry{Run: run}), l.SaveTies(ctx, run, 0, []uint64{1}),
			l.SaveTies(ctx, run, 0, []uint64{1 << 63})))
		equal(t, "ties", fmt.Sprint(l.Ties(ctx, "r", 0)), "[9223372036854775808] true <nil>")
		for _, location := range []string{"1", "2"} {
			check(t, l.Save(ctx, ledger.Entry{
				Run:       run,
				Positions: []ledger.Position{{ID: "p", RunID: "r", Location: location, Ties: []uint64{7}}},
			}))
		}
		p, err := l.Position(ctx, "p", 0)
		check(t, err)
		equal(t, "the position", fmt.Sprint(p.Location, p.Ties), "2[7]")
		equal(t, "ties after it", fmt.Sprint(l.Ties(ctx, "r", 0)), "[] false <nil>")

		for id, target := range map[string]string{"same": "t_1", "other": "tx1"} {
			check(t, l.Save(ctx, ledger.Entry{Run: &report.Document{RunID: id, Target: target}, JobKey: "k"}))
		}
		writers, err := l.WritersSince(ctx, run, run.EndedAt)
		equal(t, "later writers", err == nil && len(writers) == 1 && writers[0].RunID == "same" && writers[0].JobKey == "k", true)
	})
}

func TestPruningSparesWhatMayBeResumed(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		ctx, l, start := t.Context(), open(t, db.Ledger()), time.Now().Add(-time.Hour)
		for i, c := range []struct {
			id, key string
			state   report.State
		}{
			{"retried", "a", report.Failed}, {"done", "a", report.Finished}, {"unfinished", "b", report.Failed},
			{"posted", "", report.Failed},
		} {
			run := &report.Document{
				RunID:     c.id,
				State:     c.state,
				StartedAt: start.Add(time.Duration(i) * time.Second),
				Identity:  report.Identity{Sync: c.id},
			}
			check(t, l.Save(ctx, ledger.Entry{Run: run, JobKey: c.key, Attempts: []report.Attempt{{}}, ReportTo: []string{"/reports"}}))
			check(t, l.SaveDirty(ctx, run, 0, 1, slices.Repeat([]report.DirtyRow{{Reason: "x"}}, 150)))
		}
		soon := time.Now().Add(time.Second)
		equal(t, "of runs that changed since", fmt.Sprint(l.Prune(ctx, start.Add(time.Minute), time.Time{}, false)), "{0 0} <nil>")
		equal(t, "a dry run", fmt.Sprint(l.Prune(ctx, soon, time.Time{}, true)), "{3 450} <nil>")
		equal(t, "dirty rows alone", fmt.Sprint(l.Prune(ctx, time.Time{}, soon, false)), "{0 450} <nil>")
		equal(t, "runs", fmt.Sprint(l.Prune(ctx, soon, time.Time{}, false)), "{3 0} <nil>")
		equal(t, "what is left", ids(l.Runs(ctx, ledger.Filter{})), "unfinished")
		equal(t, "its dirty rows", len(reasons(t, l, "unfinished")), 300)
		equal(t, "jobs", fmt.Sprint(l.Jobs(ctx, nil, 9)), "[{ unfinished}] <nil>")
		letters, err := l.Waiting(ctx)
		equal(t, "letters", fmt.Sprint(len(letters), err), "4 <nil>")
	})
}
