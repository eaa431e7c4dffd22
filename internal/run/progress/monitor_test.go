package progress_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

func TestARunIsFoundByItsKeyOnlyOnceItHasOne(t *testing.T) {
	f := runtest.New(t, 0, "t")
	m := f.Pipeline().Monitor
	for _, key := range []string{"", "key"} {
		m.SetJobKey(key)
		runtest.Check(t, m.SaveLive(t.Context()))
		past, err := f.Ledger.LastOf(t.Context(), "key")
		if err != nil || (past != nil) != (key != "") {
			t.Errorf("with the key %q the ledger finds %v, %v", key, past, err)
		}
	}
}

func TestWarningsAndAttemptsAreStoredWithoutPasswords(t *testing.T) {
	f := runtest.New(t, 0, "t")
	f.Secrets.Add("correct-horse")
	m := f.Pipeline().Monitor
	m.Warn("correct-horse was refused")
	m.Begin(1, 1, job.ErrorLimit{}, 0)
	tag, err := m.Start(0, "as correct-horse", accumulator.Snapshot{})
	runtest.Check(t, err)
	runtest.Check(t, m.End(coordinator.Final{Snapshot: new(accumulator.Registry).Snapshot(tag), Err: errors.New("correct-horse")}, false))
	runtest.Check(t, m.SaveLive(t.Context()))

	d, err := f.Ledger.Run(t.Context(), tag.Run)
	runtest.Check(t, err)
	attempts, err := f.Ledger.Attempts(t.Context(), d)
	runtest.Check(t, err)
	if got := fmt.Sprint(d.Warnings, attempts[0].Label, " ", attempts[0].Error); got != "[*** was refused]as *** ***" {
		t.Errorf("the ledger has %s", got)
	}
}

func TestEachSaveHasOnlyTheAttemptsThatTheLedgerLacks(t *testing.T) {
	m := runtest.New(t, 0, "t").Pipeline().Monitor
	m.Begin(3, 1, job.ErrorLimit{}, 0)
	for split := range 3 {
		tag, err := m.Start(split, "", accumulator.Snapshot{})
		runtest.Check(t, err)
		runtest.Check(t, m.End(coordinator.Final{Snapshot: new(accumulator.Registry).Snapshot(tag)}, false))
		entry := m.Entry()
		if len(entry.Attempts) != 1 || entry.Attempts[0].Split != split || len(m.Attempts()) != split+1 {
			t.Errorf("after split %d the entry has %v", split, entry.Attempts)
		}
		runtest.Check(t, m.Save(t.Context(), entry))
	}
}

func TestAWatchedRunIsShownAndKeptCurrent(t *testing.T) {
	f := runtest.New(t, 0, "t")
	m := f.Pipeline().Monitor
	m.BeginReading()
	m.Found.Add(7)
	shown := make(chan progress.Status, 100)
	stop := m.Watch(t.Context(), func(status progress.Status) { shown <- status })
	status := <-shown
	stop()
	if _, err := f.Ledger.Run(t.Context(), m.Identity().RunID); err != nil || !status.ReadingBack || status.Found != 7 {
		t.Errorf("it showed %+v, and looking it up gave %v", status, err)
	}
}
