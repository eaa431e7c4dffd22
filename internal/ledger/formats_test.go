package ledger_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"golang.org/x/sync/errgroup"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// made returns the path of a database that a script made.
func made(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	db, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	check(t, err)
	check(t, db.Exec(script))
	check(t, db.Close())
	return path
}

func TestALedgerOfFormat1OpensWhole(t *testing.T) {
	script, err := os.ReadFile("testdata/format1.sql")
	check(t, err)
	l := open(t, made(t, string(script)))
	run, err := l.Run(t.Context(), "last")
	check(t, err)
	letters, err := l.Waiting(t.Context())
	check(t, err)
	got := fmt.Sprintln(run.TaskID, run.Verdict, run.NumReads, run.NumWrites, run.Fingerprint.Version,
		reasons(t, l, run.RunID), letters[0].Key == run.IdempotencyKey())
	if want := "nightly VERIFIED 3 2 1 \"x\" is not a valid INT; true\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	var due []*report.Document
	err = l.EachDue(t.Context(), ledger.Scope{}, run.Due(), run.Due().Add(time.Millisecond), func(d *report.Document) { due = append(due, d) })
	equal(t, "the runs of its day", ids(due, err), run.RunID)
	equal(t, "its job's history", fmt.Sprint(l.Volumes(t.Context(), ledger.Series{Job: run.Of(), Target: run.Target, Before: time.Now().AddDate(9, 0, 0)}, 9)), "[3] <nil>")
}

func TestALedgerOfFormat3OpensWhole(t *testing.T) {
	script, err := os.ReadFile("testdata/format3.sql")
	check(t, err)
	l := open(t, made(t, string(script)))
	past, err := l.LastOf(t.Context(), "f0cbc2a191deae7fa7fb3a2c00490435")
	check(t, err)
	attempts, err := l.Attempts(t.Context(), past.Run)
	check(t, err)
	position, err := l.Position(t.Context(), "51611ae106d9791b9affd51dd7ee0fe9", 0)
	check(t, err)
	got := fmt.Sprintln(past.Run.Verdict, past.Run.Resumes, len(attempts), position.Exact.Value, position.Exact.Closed, len(position.Ties))
	if want := "VERIFIED 1 3 4 false 1\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
func TestOtherDatabasesAreLeftAlone(t *testing.T) {
	for script, want := range map[string]string{
		"CREATE TABLE mine (id)": "another program's",
		"PRAGMA application_id = 0x57415942; PRAGMA user_version = 1000": "format 1000",
	} {
		if _, err := ledger.Open(t.Context(), made(t, script), new(secret.Scrubber)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestALedgerOfFormat4OpensWhole(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		script, err := os.ReadFile("testdata/format4." + strings.ToLower(string(db.System)) + ".sql")
		check(t, err)
		withNUL := strings.ReplaceAll(string(script), `"error":""`, `"error":"\u0000"`)
		l := open(t, db.Exec(withNUL).Ledger())
		run, err := l.Run(t.Context(), "last")
		check(t, err)
		verifier, err := l.LastToVerify(t.Context(), run.Target)
		equal(t, "the last run to verify its table", fmt.Sprintln(verifier, err), run.RunID+" <nil>\n")
		expectations, err := l.Expectations(t.Context())
		check(t, err)
		alerts, err := l.Alerts(t.Context(), "2026-03-01")
		check(t, err)
		letters, err := l.WaitingAlerts(t.Context())
		equal(t, "what it has", fmt.Sprintln(run.TaskID, run.NumReads, reasons(t, l, run.RunID), expectations[0].Cron,
			expectations[0].Grace, len(alerts), len(letters), err),
			"nightly 3 \"x\" is not a valid INT; 0 2 1 3 * 1h 1 1 <nil>\n")
	})
}

func TestASchemaOfOthersOrOfANewerReleaseIsLeftAlone(t *testing.T) {
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE runs (id int)")
	check(t, open(t, db.Ledger()).Ping(t.Context()))
	db.Exec("UPDATE waybill.ledger_format SET version = 1000")
	for address, want := range map[string]string{
		db.Ledger():                                  "format 1000",
		db.Ledger() + "&schema=public":               "another program's",
		db.Ledger() + "&sslmode=odd":                 "malformed",
		"mysql://etl:" + testserver.Password + "@db": "postgres://",
	} {
		if _, err := ledger.Open(t.Context(), address, new(secret.Scrubber)); !strings.Contains(fmt.Sprint(err), want) ||
			strings.Contains(fmt.Sprint(err), testserver.Password) {
			t.Errorf("got %v, want an error with %q and no password", err, want)
		}
	}
}

func TestProcessesThatStartTogetherMakeOneLedger(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		var opening errgroup.Group
		for range 6 {
			opening.Go(func() error {
				l, err := ledger.Open(t.Context(), db.Ledger(), new(secret.Scrubber))
				if err != nil {
					return err
				}
				return l.Close()
			})
		}
		check(t, opening.Wait())
		db.Want(map[testserver.System]string{
			testserver.SQLiteSystem:     "PRAGMA user_version",
			testserver.PostgreSQLSystem: "SELECT version FROM waybill.ledger_format",
		}[db.System], fmt.Sprint(ledger.Format))
	})
}
