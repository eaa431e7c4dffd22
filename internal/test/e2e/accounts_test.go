package e2e

import (
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func as(account string) string { return fmt.Sprintf("username: %q", account) }

// foreseen checks that a job whose preSql empties the table t is refused before that, by check and by run.
func (u *user) foreseen(db *testserver.DB, writer, reason string) {
	u.t.Helper()
	before := db.Rows("SELECT * FROM t")
	file := u.job(counter("5"), writer)
	u.waybill("check", file).exits(1, reason)
	u.waybill("run", file).exits(1, reason)
	db.Want("SELECT * FROM t", before...)
}

const emptiesT = `column: ["id"], preSql: "DELETE FROM t"`

func TestAMissingRightIsFoundBeforePreSQL(t *testing.T) {
	u := parallelUser(t)
	for _, db := range []*testserver.DB{testserver.PostgreSQL(t), testserver.MySQL(t)} {
		db.Exec("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (100, 1)")
		account := db.Guest("SELECT, DELETE, INSERT (v) ON t")
		u.foreseen(db, into(db, "t", as(account), emptiesT), "denied")

		db.Exec("GRANT INSERT (id) ON t TO " + account)
		upsert := into(db, "t", as(account), emptiesT, `writeMode: "update"`)
		u.foreseen(db, upsert, "denied")
		u.run(u.job(counter("5"), into(db, "t", as(account), emptiesT))).verified(5)

		db.Exec("GRANT UPDATE (id) ON t TO " + account)
		u.run(u.job(counter("5"), upsert)).verified(5)
	}
}

func TestATargetThatTakesNoRowsIsFoundBeforePreSQL(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE t (id int)", "INSERT INTO t VALUES (100)", "CREATE VIEW v AS SELECT DISTINCT id FROM t")
		u.foreseen(db, into(db, "v", emptiesT), "v cannot be written to")
		readOnly := map[testserver.System]string{
			testserver.PostgreSQLSystem: "SET default_transaction_read_only = on",
			testserver.MySQLSystem:      "SET SESSION TRANSACTION READ ONLY",
			testserver.SQLiteSystem:     "PRAGMA query_only = 1",
		}[db.System]
		u.foreseen(db, into(db, "t", emptiesT, fmt.Sprintf("session: %q", readOnly)), "t cannot be written to")
	})
}

func TestTheRightToASequenceIsCheckedUnlessPreSQLGrantsIt(t *testing.T) {
	u := parallelUser(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int, n serial)", "INSERT INTO t VALUES (100)",
		"REVOKE ALL ON t_n_seq FROM CURRENT_USER")
	u.foreseen(db, into(db, "t", emptiesT), "the sequence t_n_seq")
	u.run(u.job(counter("5"), into(db, "t", emptiesT, `preSql: "GRANT USAGE ON t_n_seq TO CURRENT_USER"`))).verified(5)
}

func TestAnUpsertNeedsNoTemporaryTable(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE s AS SELECT n AS id, 'new'::text AS v FROM "+db.Numbers(1500),
		"CREATE TABLE t (id int PRIMARY KEY, v text CHECK (id <> 700))", "INSERT INTO t VALUES (1, 'old')",
		"REVOKE TEMP ON DATABASE "+db.Name+" FROM PUBLIC")
	account := db.Guest("SELECT, INSERT, UPDATE ON t")
	u.run(u.job(from(db, "s"), into(db, "t", as(account), `writeMode: "update"`))).is(report.Verified, 1500, 1499, 1)
	db.Want("SELECT v, count(*) FROM t GROUP BY v", "new|1499")
}

func TestPostgreSQLTimeLimitsAreLiftedUnlessTheJobSetsThem(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE t (id int)", "CREATE TABLE seen (setting text)",
		"CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1.2); RETURN NULL; END'",
		"CREATE TRIGGER slow AFTER INSERT ON t FOR EACH STATEMENT EXECUTE PROCEDURE slow()")
	limits := db.Rows(`SELECT name FROM pg_settings WHERE name ~ '^(statement|transaction|idle_.*session)_timeout$'`)
	account := db.Guest("ALL ON t", "ALL ON seen")
	for _, limit := range limits {
		db.Exec("ALTER ROLE " + account + " SET " + limit + " = '1s'")
	}
	slow := func(url string, keys ...string) string {
		return database(db, "reader", url, `querySql: "SELECT 1 FROM pg_sleep(1.2)"`, append(keys, as(account)))
	}
	hook := `postSql: "INSERT INTO seen SELECT name FROM pg_settings WHERE name LIKE '%timeout' AND source = 'user'"`
	u.run(u.job(slow(""), into(db, "t", as(account), hook))).verified(1)
	db.Want("SELECT * FROM seen", "statement_timeout")

	u.run(u.job(slow("", `session: "SET statement_timeout = 1000"`), nowhere)).exits(1, "statement timeout")
	u.run(u.job(slow(db.URL("options=-c%20statement_timeout=1000")), nowhere)).exits(1, "statement timeout")
}

func TestMySQLTimeLimitsAreLiftedUnlessTheJobSetsThem(t *testing.T) {
	u, db := parallelUser(t), testserver.OwnMySQL(t)
	db.Exec("CREATE TABLE s AS SELECT n FROM " + db.Numbers(3))
	account := db.Guest("SELECT ON s")
	limit := "max_execution_time = 1000"
	if testserver.IsMariaDB() {
		limit = "max_statement_time = 1"
		db.Exec("ALTER USER " + account + " WITH MAX_STATEMENT_TIME 1")
	}
	db.Exec("SET GLOBAL "+limit, "SET GLOBAL wait_timeout = 30")
	slow := func(keys ...string) string {
		return database(db, "reader", "", `querySql: "SELECT sleep(0.4), @@wait_timeout > 30 FROM s"`, append(keys, as(account)))
	}
	u.run(u.job(slow(), intoCSV())).verified(3)
	equal(t, "the rows", u.read("out/*"), "0,1\n0,1\n0,1\n")
	u.run(u.job(slow(`session: "SET `+limit+`"`), nowhere)).exits(1, "exceeded")
}
