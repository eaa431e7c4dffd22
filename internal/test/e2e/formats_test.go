package e2e

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

//go:embed testdata/records1.sql
var records1 string

func TestRecordsOfVersion1AreResumed(t *testing.T) {
	u := parallelUser(t)
	source := testserver.SQLite(t)
	db := testserver.SQLite(t).Exec("CREATE TABLE t (id int, at int)")
	source.Exec("CREATE TABLE s (id integer PRIMARY KEY, at int)",
		"INSERT INTO s VALUES (1, 1), (2, 1), (3, 2), (4, 2), (5, 3), (6, 3), (7, 4)")
	file := u.job(from(source, "s", `increColumn: "at"`), into(db, "t", `preSql: "INSERT INTO t VALUES (0, 0)"`), totals("sum id"))

	// The keys depend on where the databases are, so they are taken from a run that does nothing else.
	u.crash("begun", 1, u.running(file, tonight...)...)
	positionKey, jobKey, _ := strings.Cut(db.Rows("SELECT substr(job_key, 1, 32), body ->> 'jobKey' FROM _waybill_receipts")[0], "|")
	db.Exec("DROP TABLE _waybill_receipts", "DROP TABLE t",
		strings.NewReplacer("POSITION_KEY", positionKey, "JOB_KEY", jobKey).Replace(records1))

	o := u.run(file, tonight...).verified(7)
	equal(t, "the run and its total", o.RunID+" "+o.total("sum id"), "bf08a018067b19a366e586653f081ba8 28")
	db.Want("SELECT id FROM t", "0", "1", "2", "3", "4", "5", "6", "7")

	u.crash("begun", 1, u.running(file, append(tonight, "--fresh")...)...)
	db.Exec(`UPDATE _waybill_receipts SET body = json_set(body, '$.version', 1000)`)
	u.waybill(u.running(file, tonight...)...).exits(2, "version 1000", "--fresh")
}

func TestARunOfTheFirstReleaseKeepsItsConversions(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int)")
	file := u.job(fromFile(u.write("in.csv", "1\n12.7\n"), "long"), into(db, "t"))
	u.crash("commit.after", 1, u.running(file, "--commit-rows", "1")...)
	db.Exec(`UPDATE _waybill_receipts SET body = json_remove(body, '$.settings', '$.namespace') WHERE slot = -1`)
	u.run(file).verified(2)
	db.Want("SELECT id FROM t", "1", "13")

	u.run(file).verified(2)
	db.Want("SELECT id FROM t", "1", "13", "1", "12")
}
