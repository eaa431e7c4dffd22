package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
)

type logObject struct {
	Level, Msg, Run, Table string
	Split                  *int
}

func logObjects(o *outcome) (objects []logObject) {
	o.u.t.Helper()
	for line := range strings.Lines(o.stderr.String()) {
		var object logObject
		if err := json.Unmarshal([]byte(line), &object); err != nil || object.Msg == "" {
			o.u.t.Fatalf("standard error has the line %q: %v", line, err)
		}
		objects = append(objects, object)
	}
	return objects
}

func TestAJSONLogNamesTheResumedRunItsTableAndItsSplit(t *testing.T) {
	t.Parallel()
	r := newTrial(t, destinations["postgresql"], 1000)
	r.crash("commit.after", 1, r.args()...)
	o := r.check(r.again("--log-format", "json", "-v"))
	objects := logObjects(o)
	first := slices.IndexFunc(objects, func(object logObject) bool { return object.Split != nil })
	if first < 0 || objects[first].Run != o.RunID || objects[first].Table == "" {
		t.Errorf("no line is about a split of the run %s:\n%s", o.RunID, o.stderr.String())
	}
}

func TestAJSONLogHasTheErrorOfACommand(t *testing.T) {
	o := parallelUser(t).waybill("show", "last", "--log-format", "json").exits(2)
	objects := logObjects(o)
	equal(t, "the last level", objects[len(objects)-1].Level, "ERROR")
}

func TestAPanicFailsTheRunWhichIsReportedAndThenResumes(t *testing.T) {
	for _, point := range []string{"begun", "preSql.after", "commit.before", "commit.after", "copied", "readBack", "finished"} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			r := newTrial(t, destinations["postgresql"], 1000)
			failed := r.launch(crashing, r.args(), fmt.Sprintf("WAYBILL_CRASH=panic %s 1", point)).wait().parsed()
			failed.exits(1, "internal error", "at the crash point "+point)

			var runs []report.Document
			r.waybill("runs", "--json").decode(&runs)
			if len(runs) != 1 || runs[0].State != report.Failed || !strings.Contains(runs[0].Error, "panic") {
				t.Errorf("the ledger has %+v", runs)
			}
			matches(t, r.read("reports.jsonl"), `"verdict":"FAILED"`)
			r.check(r.again())
		})
	}
}
