package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

const richPostgreSQL = `
	CREATE SCHEMA archive;
	CREATE TYPE mood AS ENUM ('sad', 'it''s ok');
	CREATE DOMAIN percent AS numeric(5,2) NOT NULL DEFAULT 0 CONSTRAINT in_range CHECK (VALUE BETWEEN 0 AND 100);
	CREATE SEQUENCE shared START 10 INCREMENT 5;
	CREATE TABLE "Item" (
		id int GENERATED ALWAYS AS IDENTITY (START WITH 7) PRIMARY KEY, code varchar(12) COLLATE "C" NOT NULL UNIQUE,
		ticket bigint DEFAULT nextval('shared'), moods mood[], mood mood DEFAULT 'sad', share percent, during int4range,
		made timestamptz(3) DEFAULT now(), path text DEFAULT 'C:\x', CHECK (code <> ''), EXCLUDE USING gist (during WITH &&)
	) WITH (fillfactor = 80);
	CREATE INDEX lower_code ON "Item" (lower(code) DESC) INCLUDE (mood) WHERE share > 0;
	COMMENT ON TABLE "Item" IS 'things'; COMMENT ON COLUMN "Item".code IS 'a ''code'' here'; COMMENT ON INDEX lower_code IS 'quick';
	CREATE TABLE event (id serial, day date, item int REFERENCES "Item" DEFERRABLE, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
	CREATE TABLE event_old PARTITION OF event FOR VALUES FROM (MINVALUE) TO ('2026-01-01');
	CREATE TABLE archive.event_rest PARTITION OF event DEFAULT;
	CREATE INDEX event_item ON event (item);
	CREATE TABLE city (name text NOT NULL CHECK (name <> ''), size int);
	CREATE TABLE capital (state char(2)) INHERITS (city);
	CREATE UNLOGGED TABLE archive.scratch (n int);
	INSERT INTO "Item" (code, made) VALUES ('a', '1950-06-01 12:00+00'), ('b', now());
	INSERT INTO event (day, item) VALUES ('2025-01-01', 7), ('2026-06-01', 8);
	INSERT INTO city VALUES ('small', -1); INSERT INTO capital VALUES ('large', 2, 'XY');
	ALTER TABLE city ADD CONSTRAINT sized CHECK (size > 0) NO INHERIT NOT VALID`

func schemaOf(t *testing.T, db *testserver.DB) string {
	t.Helper()
	dump, err := db.Program("pg_dump", "--schema-only", "--exclude-table", "_waybill*").Output()
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`(?m)^\\.*$`).ReplaceAllString(string(dump), "")
}

func TestBetweenPostgreSQLServersADumpIsTheSame(t *testing.T) {
	u := parallelUser(t)
	from, to := testserver.PostgreSQL(t).Exec(richPostgreSQL), testserver.PostgreSQL(t)
	o := u.copy(from.Login(), to.Login(), "--tables", "*.*").verified(6)
	equal(t, "not copied", fmt.Sprint(o.omitted()), "[]")
	equal(t, "the dump", schemaOf(t, to), schemaOf(t, from))
	to.Want(`INSERT INTO "Item" (code) VALUES ('c') RETURNING id, ticket`, "9|20")
	to.Want("SELECT name FROM ONLY city", "small")

	from.Exec("DELETE FROM ONLY city", "DELETE FROM event WHERE item = 7")
	for _, mode := range []string{"mirror", "replace"} {
		u.copy(from.Login(), to.Login(), "--tables", "*", "--exclude", "city", "--exclude", "capital", "--mode", mode).exits(0)
		equal(t, "the dump after "+mode, schemaOf(t, to), schemaOf(t, from))
	}
	u.waybill("copy", from.Login(), to.Login(), "--table", "city", "--mode", "replace").exits(2, "capital")
}

func TestAKeyOfTextAndAnOldInstantReachMySQL(t *testing.T) {
	u := parallelUser(t)
	from := testserver.PostgreSQL(t).Exec(
		"CREATE TABLE t (code varchar(20) PRIMARY KEY, mail text UNIQUE, born timestamptz NOT NULL, n serial)",
		"CREATE FUNCTION same() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
		"CREATE TRIGGER touch BEFORE INSERT ON t FOR EACH ROW EXECUTE PROCEDURE same()",
		"INSERT INTO t VALUES ('a', 'x', '1950-06-01 12:00'), ('A', 'X', '2100-01-01')")
	to := testserver.MySQL(t)
	o := u.copy(from.Login(), to.Login(), "--table", "t").verified(2)
	equal(t, "not copied", fmt.Sprint(o.omitted()), "[auto-increment t.n length t.mail time zone t.born trigger t.touch]")
	to.Want("SELECT column_type, is_nullable, column_key FROM information_schema.columns "+
		"WHERE table_schema = DATABASE() AND table_name = 't' AND column_name <> 'n' ORDER BY ordinal_position",
		"varchar(20)|NO|PRI", "varchar(255)|YES|UNI", "datetime(6)|NO|")
}

const richMySQL = `CREATE TABLE t (
	id int unsigned AUTO_INCREMENT PRIMARY KEY COMMENT 'it''s the key', size enum('s','m') NOT NULL DEFAULT 'm', stock tinyint unsigned,
	name varchar(30) CHARACTER SET latin1 DEFAULT 'a\\b', twice int AS (stock * 2) STORED, photo blob, note text,
	seen timestamp(3) NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
	UNIQUE KEY name (name), KEY by_note (note(10), size), FULLTEXT KEY words (note)
) COMMENT 'things'`

func newRichMySQL(t *testing.T) *testserver.DB {
	return testserver.MySQL(t).Exec(richMySQL,
		"INSERT INTO t (id, stock, name, photo) VALUES (1, 200, 'x', 'p'), (2, 1, 'y', 'p'), (9, 1, 'z', NULL)",
		"DELETE FROM t WHERE id = 9", "UPDATE t SET id = 0 WHERE id = 2")
}

func TestBetweenMySQLServersATableIsTheSame(t *testing.T) {
	u := parallelUser(t)
	from, to := newRichMySQL(t), testserver.MySQL(t)
	o := u.copyAll(from, to).verified(2)
	equal(t, "not copied, and not verified", fmt.Sprint(o.omitted(), o.UnverifiedColumns), "[] []")
	to.Want("SHOW CREATE TABLE t", from.Rows("SHOW CREATE TABLE t")...)
}

func TestMySQLsRulesHoldInTheOtherSystems(t *testing.T) {
	t.Parallel()
	from := newRichMySQL(t)
	for _, to := range []*testserver.DB{testserver.PostgreSQL(t), testserver.SQLite(t)} {
		if to.System == testserver.PostgreSQLSystem && to.Before(12) {
			continue // which has no generated columns
		}
		o := newUser(t).copyAll(from, to).verified(2)
		for _, omission := range []string{"index t.words", "on update t.seen"} {
			equal(t, omission+" is listed", slices.Contains(o.omitted(), omission), true)
		}
		to.Want("INSERT INTO t (stock) VALUES (4) RETURNING id, size, name, twice, seen IS NOT NULL OR NULL", `10|m|a\b|8|`+to.Rows("SELECT 1 = 1")[0])
		refuses(t, to, "UPDATE t SET stock = -1", "UPDATE t SET stock = 256", "UPDATE t SET size = 'xl'", "UPDATE t SET name = 'same'")
	}
}

func TestWhatTheTargetCannotHaveIsListedAndTheCopyGoesOn(t *testing.T) {
	u := parallelUser(t)
	from := newShop(testserver.SQLite(t)).Exec("PRAGMA foreign_keys = off; DELETE FROM customer WHERE id = 1", "CREATE INDEX odd ON log (typeof(message))")
	to := testserver.PostgreSQL(t).Exec("CREATE TABLE other (day date)", "CREATE INDEX orders_by_day ON other (day)")
	o := u.copyAll(from, to, "--exclude", "store").verified(shopRows - 3)
	equal(t, "not copied", fmt.Sprint(o.omitted()), "[foreign key orders.customer_id_fkey foreign key staff.store_id_fkey index log.odd]")
	equal(t, "warnings", len(o.Warnings), 1)
	to.Want("SELECT indexname FROM pg_indexes WHERE tablename = 'orders' ORDER BY 1", "orders_by_day_2", "orders_id_pkey")
}

func TestAClauseThatTheTargetRefusesIsFoundAndLeftOut(t *testing.T) {
	u := parallelUser(t)
	from := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int PRIMARY KEY, a varchar(9000) NOT NULL, b varchar(9000))", "INSERT INTO t VALUES (1, 'a', 'b')")
	to := testserver.MySQL(t)
	equal(t, "not copied", fmt.Sprint(u.copyAll(from, to).verified(1).omitted()), "[type t.b]")
	to.Want("SHOW TABLES LIKE '%staging%'")
	refuses(t, to, "INSERT INTO t VALUES (1, 'a', 'b')", "INSERT INTO t VALUES (2, NULL, 'b')")
}

func TestASequenceMovesForwardAndNeverBack(t *testing.T) {
	u := parallelUser(t)
	to := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id serial PRIMARY KEY)")
	u.copy(u.write("t.csv", "id\n5\n"), to.Login()).verified(1)
	to.Want("SELECT nextval('t_id_seq'), setval('t_id_seq', 50)", "6|50")
	u.copy(u.write("t.csv", "id\n9\n"), to.Login()).verified(1)
	to.Want("SELECT nextval('t_id_seq')", "51")

	guest := strings.Replace(to.Login(), testserver.User, to.Guest("SELECT, INSERT ON t"), 1)
	o := u.copy(u.write("t.csv", "id\n99\n"), guest).verified(1)
	equal(t, "warned", strings.Contains(strings.Join(o.Warnings, ""), "t_id_seq was not moved"), true)
}

func TestASchemaIsLeftOutOfANameInSQLite(t *testing.T) {
	u := parallelUser(t)
	from, to := testserver.PostgreSQL(t).Exec("CREATE TABLE plain AS SELECT 1 AS id"), testserver.SQLite(t)
	u.copy(from.Login(), to.Login(), "--table", "public.plain").verified(1)
	to.Want("SELECT * FROM plain", "1")
	from.Exec("CREATE SCHEMA other", "CREATE TABLE other.plain (id int)")
	u.waybill("copy", from.Login(), to.Login(), "--tables", "*.plain").exits(2, "would both go to")
}
