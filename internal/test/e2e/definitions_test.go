package e2e

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestPostgreSQLRulesApplyToEachRow(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE t (id int PRIMARY KEY CHECK (id <> 300))", "CREATE TABLE log (id int)",
		"CREATE RULE logged AS ON INSERT TO t DO ALSO INSERT INTO log VALUES (NEW.id)")
	u.run(u.job(counter("500"), into(db, "t"))).is(report.Verified, 500, 499, 1)
	db.Want("SELECT count(*), count(DISTINCT id) FROM log", "499|499")
	u.foreseen(db, into(db, "t", emptiesT, `writeMode: "update"`), "rules")

	db.Exec("CREATE TABLE parent (id int)", "CREATE TABLE child () INHERITS (parent)",
		"CREATE RULE route AS ON INSERT TO parent WHERE NEW.id > 100 DO INSTEAD INSERT INTO child VALUES (NEW.id)")
	u.run(u.job(counter("500"), into(db, "parent"))).verified(500)
	db.Want("SELECT count(*) FROM child", "400")

	db.Exec("CREATE TABLE sieve (id int)", "CREATE RULE few AS ON INSERT TO sieve WHERE NEW.id > 100 DO INSTEAD NOTHING")
	u.run(u.job(counter("500"), into(db, "sieve"))).exits(3, "MISMATCH")
	db.Want("SELECT count(*) FROM sieve", "100")
}

func TestSQLiteWithoutAJournalCannotRollBack(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int CHECK (id <> 70))")
	file := u.job(counter("100"), into(db, "t", `session: "PRAGMA journal_mode = OFF"`))
	u.run(file).is(report.Verified, 100, 99, 1).exits(0, "unable to roll back")
	db.Want("SELECT count(*), count(DISTINCT id) FROM t", "99|99")

	db.Exec("DELETE FROM t")
	u.crash("commit.after", 2, u.running(file, "--commit-rows", "10")...)
	u.waybill("run", file).exits(2, "--fresh")
}

func TestStarsDoNotPairTheSameNamesInAnotherOrder(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t)
	db.Exec("CREATE TABLE s (id int, a text, b text)", "INSERT INTO s VALUES (1, 'a', 'b')",
		"CREATE TABLE t (id int, B text, A text)", "INSERT INTO t VALUES (0, '', '')", "CREATE TABLE shifted (id int, b text, c text)")
	for _, reader := range []string{from(db, "s"), fromQuery(db, "SELECT * FROM s")} {
		file := u.job(reader, into(db, "t", `preSql: "DELETE FROM t"`))
		u.waybill("check", file).exits(2, "list the columns in the source's order: id, a, b")
		u.waybill("run", file).exits(2, "the source's a would go into B")
		db.Want("SELECT id FROM t", "0")
	}
	u.run(u.job(from(db, "s"), into(db, "t", `preSql: "DELETE FROM t", column: ["id", "a", "b"]`))).verified(1)
	u.copy(db.Login(), db.Login(), "--table", "s", "--to-table", "t").verified(1)
	db.Want("SELECT a, b FROM t", "a|b", "a|b")
	u.run(u.job(from(db, "s"), into(db, "shifted"))).verified(1).exits(0, "the source's b would go into c")
}
