package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestAnInvalidScheduledJobIsRecordedAndReported(t *testing.T) {
	t.Parallel()
	db := numbered(testserver.SQLite(t))
	for name, c := range map[string]struct{ line, sync, cause string }{
		"a syntax error":      {"run broken.json --task-id load --report-path out.jsonl", "broken", "syntax error"},
		"no job file":         {"run absent.json -p taskId=load -p reportPath=out.jsonl", "absent", "cannot read the job"},
		"an unset variable":   {"run job1.json --task-id load --report-path out.jsonl", "job1", "column"},
		"a dropped column":    {"run job1.json -p column=gone --task-id load --report-path out.jsonl", "job1", "gone"},
		"a bad schedule time": {"run job1.json -p column=id --task-id load --report-path out.jsonl --schedule-time soon", "job1", "soon"},
		"copy": {
			"copy " + db.Login() + " out.csv --table s --where gone=1 --task-id load --report-path out.jsonl", "s",
			"gone",
		},
		"copy's options": {"copy a.csv b.db --table s --header --no-header --task-id load --report-path out.jsonl", "s", "not both"},
		"verify":         {"verify job1.json -p column=gone --task-id load --report-path out.jsonl", "job1", "gone"},
		"DataX's line":   {"job1.json -p -Dcolumn=gone -taskId load -reportPath out.jsonl", "job1", "gone"},
		"FlinkX's line": {
			"-mode local -job broken.json -jobid nightly -taskId load -reportPath out.jsonl", "nightly",
			"syntax error",
		},
		"a peer's bad line": {"-job job1.json -s savepoint -taskId load -reportPath out.jsonl", "job1", "savepoint"},
		"a path workers lack": {
			"run job1.json -p column=id --temporal 127.0.0.1:1 --task-id load --report-path out.jsonl", "job1",
			"--shared-paths",
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			u.write("broken.json", `{"job": `)
			u.job(from(db, "s", `column: ["${column}"]`), into(db, "t"))
			u.waybill(strings.Fields(c.line)...).exits(2, c.cause)
			var sent report.Document
			if err := json.Unmarshal([]byte(u.read("out.jsonl")), &sent); err != nil {
				t.Fatalf("there is not one report: %v", err)
			}
			equal(t, "the report", fmt.Sprint(sent.Of(), sent.State, " ", sent.Verdict), fmt.Sprintf("{load %s}FAILED FAILED", c.sync))
			equal(t, "the cause is given", strings.Contains(sent.Error, c.cause), true)
			equal(t, "the run in the ledger", u.last().RunID, sent.RunID)
		})
	}
}

func TestAnInvalidJobThatNobodyAwaitsLeavesNoRecord(t *testing.T) {
	u := parallelUser(t)
	u.waybill("run", u.write("broken.json", "{")).exits(2)
	equal(t, "the last run", u.last().RunID, "")
}

func TestAnInvalidRunDoesNotChangeWhatTheSameCommandDoes(t *testing.T) {
	u, db := parallelUser(t), numbered(testserver.SQLite(t))
	file := u.job(from(db, "s", `column: ["id"]`), into(db, "t"))
	scheduled := append([]string{"--task-id", "load"}, tonight...)
	first := u.run(file, scheduled...).verified(5)
	db.Exec("ALTER TABLE s RENAME id TO gone")
	equal(t, "the verdict", u.run(file, scheduled...).exits(2).Verdict, report.Failure)
	u.waybill("reconcile", "--date", "2026-03-01").exits(3, "FAILED")

	db.Exec("ALTER TABLE s RENAME gone TO id")
	equal(t, "the run", u.run(file, scheduled...).verified(5).RunID, first.RunID)
	db.Want(ourRows, "5|5")
}

func TestAQuestionIsNotRecordedAsAFailure(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int)")
	file := u.job(counter("100"), into(db, "t"))
	id := u.interrupt(file, "--task-id", "load")
	db.Exec("DELETE FROM t WHERE id = 1")
	u.run(file, "--task-id", "load").exits(2, "--fresh")
	equal(t, "the last run", u.last().RunID, id)
}

func TestAJobThatWorkersFindInvalidIsRecorded(t *testing.T) {
	s, db := parallelSite(t), numbered(testserver.PostgreSQL(t))
	s.workers(1)
	s.run(s.job(from(db, "s", `column: ["gone"]`), into(db, "t")), s.flags("--task-id", "load")...).exits(2, "gone")
	var runs []report.Document
	s.waybill("runs", "--json").decode(&runs)
	if len(runs) != 1 || runs[0].Verdict != report.Failure {
		t.Errorf("the ledger has %+v", runs)
	}
}
