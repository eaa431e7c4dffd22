package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

var loggedEngines = map[string]testserver.Engine{"postgresql": testserver.LoggedPostgreSQL, "mysql": testserver.LoggedMySQL}

// A followed is a user with a source and a target.
type followed struct {
	*user
	from, to *testserver.DB
}

func newFollowed(t testing.TB, from, to *testserver.DB) *followed {
	t.Helper()
	return &followed{user: newUser(t), from: from, to: to.AsReplica()}
}

// eachSource runs a test for each system that can be followed, into another database of that system.
func eachSource(t *testing.T, test func(*testing.T, *followed)) {
	t.Helper()
	t.Parallel()
	for name, open := range loggedEngines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &followed{user: newUser(t), from: open(t)}
			f.to = another(f.user, f.from).AsReplica()
			test(t, f)
		})
	}
}

// eachPairing runs a test for each source with each target.
func eachPairing(t *testing.T, test func(*testing.T, *followed)) {
	t.Helper()
	t.Parallel()
	for name, open := range loggedEngines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testserver.Each(t, func(t *testing.T, to *testserver.DB) { test(t, newFollowed(t, open(t), to)) })
		})
	}
}

func fromPostgres(t *testing.T) *followed {
	t.Helper()
	t.Parallel()
	return newFollowed(t, testserver.LoggedPostgreSQL(t), testserver.PostgreSQL(t))
}

func fromMySQL(t *testing.T) *followed {
	t.Helper()
	t.Parallel()
	return newFollowed(t, testserver.LoggedMySQL(t), testserver.PostgreSQL(t))
}

// command is on all tables, unless the flags choose some.
func (f *followed) command(name string, flags ...string) []string {
	if !slices.Contains(flags, "--table") {
		flags = append(flags, "--tables", "*")
	}
	return append([]string{name, f.from.Login(), f.to.Login(), "--json"}, flags...)
}

func (f *followed) follow(flags ...string) *outcome {
	f.t.Helper()
	return f.waybill(f.command("follow", flags...)...).parsed()
}

func (f *followed) catchUp(flags ...string) *outcome {
	f.t.Helper()
	return f.follow(append(flags, "--until-caught-up")...)
}

func (f *followed) verify(flags ...string) *outcome {
	f.t.Helper()
	return f.waybill(f.command("verify", flags...)...).parsed()
}

// startFollower returns one that has yet to catch up. It is killed when the test ends.
func (f *followed) startFollower(flags ...string) *outcome {
	f.t.Helper()
	o := f.start(f.command("follow", flags...)...)
	f.t.Cleanup(func() {
		if o.cmd.ProcessState == nil {
			o.stop(os.Kill)
		}
		if f.t.Failed() {
			f.t.Log(o.output())
		}
	})
	return o
}

func (o *outcome) stop(signal os.Signal) *outcome {
	o.u.t.Helper()
	_ = o.cmd.Process.Signal(signal) // it may have ended, which the exit code tells
	return o.wait()
}

// terminated stops a follower in order.
func (o *outcome) terminated() *outcome {
	o.u.t.Helper()
	return o.stop(syscall.SIGTERM).parsed().exits(128 + int(syscall.SIGTERM))
}

// applied checks that a run has finished, and has written so many changes.
func (o *outcome) applied(inserts, updates, deletes int) *outcome {
	o.u.t.Helper()
	all := inserts + updates + deletes
	return o.is(report.Balanced, all, all, 0).read(inserts, updates, deletes)
}

func (o *outcome) read(inserts, updates, deletes int) *outcome {
	o.u.t.Helper()
	equal(o.u.t, "the inserts, updates and deletes", fmt.Sprint(o.NumInserts, o.NumUpdates, o.NumDeletes), fmt.Sprint(inserts, updates, deletes))
	return o
}

// same checks without waybill that some queries give the same rows at both ends.
func (f *followed) same(queries ...string) {
	f.t.Helper()
	for _, query := range queries {
		f.to.Want(query, f.from.Rows(query)...)
	}
}

// shows waits until a query of the target gives some rows.
func (f *followed) shows(query string, want ...string) {
	f.t.Helper()
	eventually(f.t, query+" gave "+strings.Join(want, " "), func() bool {
		_, err := f.to.SQL.ExecContext(f.t.Context(), query) // the table may not be there yet
		return err == nil && slices.Equal(f.to.Rows(query), want)
	})
}

// logsWholeRows lets a table without a key be followed.
func logsWholeRows(db *testserver.DB, tables ...string) {
	for i := 0; i < len(tables) && db.System == testserver.PostgreSQLSystem; i++ {
		db.Exec("ALTER TABLE " + tables[i] + " REPLICA IDENTITY FULL")
	}
}

// withItems gives the source the table item, with the rows from 1 to 3, and makes the first copy.
func (f *followed) withItems() *followed {
	f.t.Helper()
	f.from.Exec("CREATE TABLE item (id int PRIMARY KEY, name varchar(20))", "INSERT INTO item VALUES (1, 'a'), (2, 'b'), (3, 'c')")
	f.catchUp().applied(0, 0, 0)
	return f
}

const allItems = "SELECT * FROM item"

// slots counts those that the source's database has.
func (f *followed) slots() string {
	return f.from.Rows("SELECT count(*) FROM pg_replication_slots WHERE database = current_database() AND NOT temporary")[0]
}

func (u *user) ledgerRuns() (runs []report.Document) {
	u.t.Helper()
	u.waybill("runs", "--json", "--limit", "0").exits(0).decode(&runs)
	return runs
}
