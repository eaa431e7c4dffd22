package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// An onCall reads a server's pages, and pastes their commands into a shell that has nothing of the job's environment.
type onCall struct {
	*service
	// variables are those that they set for the placeholders.
	variables []string
}

// newOnCall has the user's jobs keep a ledger of their own, and report to a server.
func newOnCall(u *user, variables ...string) *onCall {
	s := u.serve(u.path("server.db"))
	u.env = []string{"WAYBILL_TOKEN=" + token, "WAYBILL_SERVER=" + s.url, "WAYBILL_LEDGER=job's ledger.db"}
	return &onCall{s, append(variables, "WAYBILL_TOKEN="+token)}
}

var printedCommand = regexp.MustCompile(`(?s)<div class="command"><code>(.*?)</code>`)

func (c *onCall) commands(path string) (commands []string) {
	for _, match := range printedCommand.FindAllStringSubmatch(string(c.ask(path, nil)), -1) {
		commands = append(commands, html.UnescapeString(match[1]))
	}
	return commands
}

// command returns the first on a run's page that has some text.
func (c *onCall) command(run, text string) string {
	c.t.Helper()
	commands := c.commands("/runs/" + run)
	i := slices.IndexFunc(commands, func(command string) bool { return strings.Contains(command, text) })
	if i < 0 {
		c.t.Fatalf("the run's page has no command with %q: %q", text, commands)
	}
	return commands[i]
}

func (c *onCall) paste(command string, variables ...string) *outcome {
	c.t.Helper()
	shell := &user{t: c.t, folder: c.t.TempDir()}
	path := "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")
	return shell.launch("bash", []string{"-c", command}, slices.Concat([]string{path}, c.variables, variables)...).wait()
}

func (c *onCall) openProblems(want ...board.Status) {
	c.t.Helper()
	var got []board.Status
	for _, slot := range fetch[[]board.Slot](c.service, "/api/v1/problems") {
		got = append(got, slot.Status)
	}
	equal(c.t, "the open problems", fmt.Sprint(got), fmt.Sprint(want))
}

const allRows = "SELECT count(*), count(DISTINCT id) FROM t"

// adviceShop returns a database with 100 rows in s and none in t, and the on-call who knows its password.
func adviceShop(t *testing.T, constraint string) (*user, *testserver.DB, *onCall) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE s AS SELECT n AS id, 'it''s' AS note FROM "+db.Numbers(100), "CREATE TABLE t (id int "+constraint+", note text)")
	return u, db, newOnCall(u, "FROM_PASSWORD="+testserver.Password, "TO_PASSWORD="+testserver.Password)
}

func copyingShop(db *testserver.DB, flags ...string) []string {
	return append([]string{db.Login(), db.Login(), "--table", "s", "--to-table", "t", "--commit-rows", "10", "--channels", "1"}, flags...)
}

func TestTheCommandAfterAFailureKeepsItsOptionsAndWorksOnlyOnce(t *testing.T) {
	u, db, c := adviceShop(t, "")
	db.Exec(`CREATE FUNCTION down() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE insufficient_privilege; END $$`,
		"CREATE TRIGGER down BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id > 35) EXECUTE FUNCTION down()")
	command := append([]string{"copy"}, copyingShop(db, "--where", "id <= 80\n\tAND note = 'it''s'")...)
	terminal := u.waybill(command...).exits(1)
	id := c.runs("")[0].RunID
	again := c.command(id, "waybill copy")
	terminal.exits(1, again)
	u.waybill("show", id).exits(0, again)

	db.Exec("DROP TRIGGER down ON t")
	c.paste(again).exits(0, "VERIFIED")
	db.Want(allRows, "80|80")
	c.openProblems()
	c.paste(again).exits(2, "nothing was done")
	db.Want(allRows, "80|80")
}

func TestTheCommandAfterAKillResumesAJobWithVariables(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int)")
	c := &onCall{service: u.serve(u.path("ledger.db"))}
	u.env = []string{"WAYBILL_LEDGER=ledger.db", "AIRFLOW_CTX_DAG_ID=shop", "AIRFLOW_CTX_TASK_ID=load", "AIRFLOW_CTX_LOGICAL_DATE=2026-03-01"}
	for _, n := range []int{100, 7} {
		u.write(fmt.Sprint(n, ".csv"), strings.Join(db.Rows("SELECT n FROM "+db.Numbers(n)), "\n"))
	}
	id := u.interrupt(u.job(fromFile("${size}.csv", ""), into(db, "t")), "-p", "size=100")
	again := c.command(id, "waybill run")

	c.paste(again).exits(127, "PARAM_size")
	c.paste(again, "PARAM_size=7").exits(2, "other rows")
	db.Want(allRows, "30|30")
	c.paste(again, "PARAM_size=100").exits(0, "resuming the run "+id)
	db.Want(allRows, "100|100")
	c.openProblems()
}

func TestAFailureThatALaterRunMadeUpForAdvisesNothing(t *testing.T) {
	u, db, c := adviceShop(t, "")
	db.Exec("ALTER TABLE s RENAME TO away")
	command := copyingShop(db, "--task-id", "shop")
	failure := u.copy(command...)
	again := c.command(failure.RunID, "waybill copy")
	db.Exec("ALTER TABLE away RENAME TO s")
	later := u.copy(command...).verified(100)

	if page := string(c.ask("/runs/"+failure.RunID, nil)); !strings.Contains(page, `superseded by the later run <a href="/runs/`+later.RunID) {
		t.Errorf("the page does not lead to the later run:\n%s", page)
	}
	equal(t, "its commands", len(c.commands("/runs/"+failure.RunID)), 0)
	shown := u.waybill("show", failure.RunID).exits(0, "superseded by the run "+later.RunID[:8]).output()
	equal(t, "the terminal advises", strings.Contains(shown, "waybill copy"), false)
	c.paste(again).exits(2, "the later run "+later.RunID[:8]+" has written")
	db.Want(allRows, "100|100")
}

func TestNoCommandPutsAnEarlierNightInThePlaceOfALaterOne(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"replace", "upsert", "mirror"} {
		u, db := newUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int PRIMARY KEY, night int)")
		c := newOnCall(u)
		night := func(n int) *outcome {
			return u.copy(fmt.Sprint(n, ".csv"), db.Login(), "--to-table", "t", "--mode", mode, "--task-id", "shop",
				"--sync", "load", "--schedule-time", fmt.Sprint("2026-03-0", n), "--error-limit", "1")
		}
		u.write("1.csv", "id,night\n1,1\n")
		u.write("2.csv", "id,night\n1,2\n2,x\n")
		u.write("4.csv", "id,night\n1,4\n")
		good, dirty := night(1).exits(0).RunID, night(2).exits(0).RunID
		repair := c.command(dirty, "--repair")
		failed := night(3).exits(1).RunID
		again := c.command(failed, "waybill copy")
		night(4).exits(0)

		u.write("3.csv", "id,night\n1,3\n")
		c.paste(again).exits(2, "has written")
		c.paste(repair).exits(2, "has written newer rows")
		db.Want("SELECT night FROM t", "4")
		equal(t, "the commands that are left after "+mode, len(c.commands("/runs/"+good))+len(c.commands("/runs/"+failed)), 0)
	}
}

func TestEachCommandAfterAnErrorLimitWorks(t *testing.T) {
	const check = "CHECK (id % 20 <> 0)"
	t.Parallel()
	t.Run("going on without the rows", func(t *testing.T) {
		u, db, c := adviceShop(t, check)
		file := u.job(from(db, "s"), into(db, "t"), "errorLimit: {record: 1}")
		id := u.run(file, "--commit-rows", "10").exits(1, "error limit").RunID
		c.paste(c.command(id, "waybill dirty")).exits(0, "t_id_check")
		c.paste(c.command(id, "--error-limit -1")).exits(0, "95 of 100")
		db.Want(allRows, "95|95")
		c.openProblems(board.Dirty)

		db.Exec("ALTER TABLE t DROP CONSTRAINT t_id_check")
		c.paste(c.command(id, "--repair")).exits(0, "5 rows repaired")
		db.Want(allRows, "100|100")
		c.openProblems()
	})
	t.Run("correcting a table", func(t *testing.T) {
		u, db, c := adviceShop(t, check)
		id := u.copy(copyingShop(db)...).exits(1, "error limit").RunID
		db.Exec("ALTER TABLE t DROP CONSTRAINT t_id_check")
		c.paste(c.command(id, "waybill copy")).exits(0, "VERIFIED")
		db.Want(allRows, "100|100")
	})
	t.Run("correcting a file", func(t *testing.T) {
		u, db, c := adviceShop(t, check)
		rows := "id\n" + strings.Join(db.Rows("SELECT id FROM s WHERE id < 30"), "\n")
		u.write("t.csv", rows)
		id := u.copy("t.csv", db.Login(), "--commit-rows", "10").exits(1, "error limit").RunID
		u.write("t.csv", strings.Replace(rows, "20", "31", 1))
		c.paste(c.command(id, "--repair")).exits(0, "VERIFIED")
		db.Want(allRows, "29|29")
		c.openProblems()
	})
}

func TestTheCommandsAfterAMismatchRepairIt(t *testing.T) {
	u, db, c := adviceShop(t, "PRIMARY KEY")
	db.Exec(`CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.note = 'x'; RETURN NEW; END $$`,
		"CREATE TRIGGER spoil BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 7) EXECUTE FUNCTION spoil()")
	id := u.copy(copyingShop(db, "--where", "id <= 50", "--task-id", "shop", "--schedule-time", "2026-03-01")...).exits(3).RunID
	db.Exec("DROP TRIGGER spoil ON t")
	c.paste(c.command(id, "waybill diff")).exits(3, "1 changed", c.command(id, "--repair"))
	c.paste(c.command(id, "--repair")).exits(0, "1 row repaired")
	db.Want("SELECT count(*), min(note), max(note) FROM t", "50|it's|it's")
	c.openProblems()
	equal(t, "the commands of a repaired run", len(c.commands("/runs/"+id)), 0)
}

func TestTheCommandAfterAGoodRunChecksIt(t *testing.T) {
	u, db, c := adviceShop(t, "")
	check := c.command(u.copy(copyingShop(db, "--where", "id <= 50")...).verified(50).RunID, "waybill verify")
	c.paste(check).exits(0, "VERIFIED")
	db.Exec("DELETE FROM t WHERE id = 7")
	c.paste(check).exits(3)
	c.paste(c.command(c.runs("")[0].RunID, "--repair")).exits(0)
	db.Want(allRows, "50|50")
	c.openProblems()
}

func TestAPeersCommandLineIsRepeatedAsWaybillsOwn(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	c := newOnCall(u, "PARAM_table=t")
	file := u.job(counter("100"), into(db, "${table}"))
	u.waybill("-mode", "local", "-job", file, "-jobid", "load", "-p", "table=t", "-taskId", "shop").exits(1)
	db.Exec("CREATE TABLE t (id int)")
	c.paste(c.command(c.runs("")[0].RunID, "waybill run")).exits(0, "as a FlinkX job")
	db.Want(allRows, "100|100")
	equal(t, "the job", c.runs("")[0].Of().Name(), "shop / load")
	c.openProblems()
}

func TestACommandFromAForgedReportDoesNothing(t *testing.T) {
	u, db, c := adviceShop(t, "CHECK (id <> 50)")
	run := u.copy(copyingShop(db)...).exits(1).Document
	db.Exec("ALTER TABLE t DROP CONSTRAINT t_id_check")
	before := db.Rows(allRows)[0]
	for name, forge := range map[string]func(*report.Document){
		"another mode": func(d *report.Document) {
			d.Invocation.Flags = append(d.Invocation.Flags, report.Flag{Name: "mode", Value: "replace"})
		},
		"another source": func(d *report.Document) { d.Invocation.Arguments[0] = "$(touch x); other.csv" },
		"another server": func(d *report.Document) {
			d.Invocation.Flags = append(d.Invocation.Flags, report.Flag{Name: "server", Value: c.url + "/other"})
		},
		"another run": func(d *report.Document) { d.RunID, d.TaskID = strings.Repeat("f", 32), "other" },
	} {
		run.Ending++
		forged := new(report.Document)
		if err := json.Unmarshal(encode(run), forged); err != nil {
			t.Fatal(err)
		}
		forge(forged)
		c.post(forged)
		c.paste(c.command(forged.RunID, "waybill copy")).exits(2, "--after")
		equal(t, "the target after "+name, db.Rows(allRows)[0], before)
	}
}

func TestEachCommandOfTheWelcomePageWorks(t *testing.T) {
	u := parallelUser(t)
	cluster := u.serveWith(nil, u.path("flink.db")).url // which has the routes of Flink, and no job
	c := newOnCall(u, "JOB_FILE="+u.path(u.job(counter("3"), nowhere)), "FLINK_URL="+cluster, "TASK_ID=nightly")
	commands := c.commands("/")
	for _, command := range commands {
		c.paste(command).exits(0)
	}
	equal(t, "the commands", len(commands), 5)
	equal(t, "the runs", len(c.runs("")), 3)
	equal(t, "the expectations", len(fetch[[]report.Job](c.service, "/api/v1/expectations")), 1)
}
