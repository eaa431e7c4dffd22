package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

func TestARunThatFailsAtAnyCommitEndsAsOneCleanRun(t *testing.T) {
	for _, step := range []memory.Step{memory.Commit, memory.Committed} {
		for commits := range int64(6) {
			t.Run(fmt.Sprint(step, " ", commits), func(t *testing.T) {
				f := runtest.New(t, 30, "a", "b")
				f.Channels = 2
				f.Target.Fault = runtest.FailAfter(step, commits)
				failed := f.Run(report.Failure)
				f.Target.Fault = nil
				d := f.Run(report.Verified)
				if d.RunID != failed.RunID || d.NumReads != 60 || d.NumWrites != 60 {
					t.Errorf("the run %s read %d rows and wrote %d, after the run %s", d.RunID, d.NumReads, d.NumWrites, failed.RunID)
				}
				f.WantRows("a", runtest.Rows(1, 30))
				f.WantRows("b", runtest.Rows(1, 30))
			})
		}
	}
}

func TestAFailedRunNamesTheTableThatFailed(t *testing.T) {
	f := runtest.New(t, 30, "a", "b")
	f.Channels = 2
	f.Source.Fault = func(_ memory.Step, table string) error { return map[string]error{"a": runtest.ErrStopped}[table] }
	tables := f.Run(report.Failure).Tables
	if !strings.Contains(tables[0].Reason, runtest.ErrStopped.Error()) || tables[1].NumWrites != 30 || tables[1].Verdict.Good() {
		t.Errorf("the tables are %+v", tables)
	}
}

func TestAPanicInAConnectorFailsTheRunAndIsRecorded(t *testing.T) {
	for name, choose := range map[string]func(*runtest.Fixture) (*memory.Database, memory.Step){
		"reading":      func(f *runtest.Fixture) (*memory.Database, memory.Step) { return f.Source, memory.Read },
		"writing":      func(f *runtest.Fixture) (*memory.Database, memory.Step) { return f.Target, memory.Write },
		"committing":   func(f *runtest.Fixture) (*memory.Database, memory.Step) { return f.Target, memory.Commit },
		"reading back": func(f *runtest.Fixture) (*memory.Database, memory.Step) { return f.Target, memory.Read },
	} {
		t.Run(name, func(t *testing.T) {
			f := runtest.New(t, 30, "a", "b")
			f.Channels = 2
			db, step := choose(f)
			db.Fault = func(at memory.Step, _ string) error {
				if at == step {
					panic("a bug")
				}
				return nil
			}
			stored, err := f.Ledger.Run(t.Context(), f.Run(report.Failure).RunID)
			if err != nil || stored.State != report.Failed || !strings.Contains(stored.Error, "panic: a bug") {
				t.Errorf("the ledger has %+v, %v", stored, err)
			}
		})
	}
}
