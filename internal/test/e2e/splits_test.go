package e2e

import (
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// splitPk and channel change speed only.

// sameOnAnyChannels copies the table s to files, and compares the fingerprints.
func sameOnAnyChannels(u *user, db *testserver.DB, rows int, keys ...string) {
	u.t.Helper()
	want := u.run(u.job(from(db, "s", keys...), intoCSV())).verified(rows).Fingerprint.Sent
	for n, dialect := range map[int]string{3: "datax", 4: "flinkx", 8: "chunjun"} {
		o := u.run(u.job(from(db, "s", keys...), intoCSV(), channels(n)), "--dialect", dialect).verified(rows)
		if dialect == "datax" {
			equal(u.t, "fingerprint", o.Fingerprint.Sent, want)
		}
		if files := len(u.list("out/*")); files < 2 || files > 5*n+1 {
			u.t.Errorf("%d channels gave %d files", n, files)
		}
	}
}

func TestNullAndNegativeKeys(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		db.Exec("CREATE TABLE s (id int, k int)", "INSERT INTO s VALUES (1, NULL), (2, -7), (3, 0), (4, 4), (5, 4), (6, NULL)")
		sameOnAnyChannels(newUser(t), db, 6, `splitPk: "k"`)
		sameOnAnyChannels(newUser(t), db, 5, `splitPk: "k", where: "id = 1 OR id > 2 -- a comment"`)
		sameOnAnyChannels(newUser(t), db, 5, `splitPk: "k", customSql: "SELECT * FROM s WHERE id > 1;"`)
	})
}

func TestTextKeysUnderACaseBlindCollation(t *testing.T) {
	u := parallelUser(t)
	db := testserver.MySQL(t).Exec("CREATE TABLE s (k varchar(8) COLLATE utf8mb4_general_ci PRIMARY KEY)",
		"INSERT INTO s VALUES ('0a'), ('9z'), ('B1'), ('a2'), ('f3'), ('Z4'), ('中')")
	sameOnAnyChannels(u, db, 7, `splitPk: "k"`)
}

func TestKeysAtTheEndsOfTheRange(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		db.Exec("CREATE TABLE s (k bigint)", "INSERT INTO s VALUES (-9223372036854775808), (0), (9223372036854775807)")
		sameOnAnyChannels(newUser(t), db, 3, `splitPk: "k"`)
		if db.System == testserver.MySQLSystem {
			db.Exec("DROP TABLE s", "CREATE TABLE s (k bigint unsigned)", "INSERT INTO s VALUES (1), (2), (18446744073709551615)")
			sameOnAnyChannels(newUser(t), db, 3, `splitPk: "k"`)
		}
	})
}

func TestKeysOfEveryKind(t *testing.T) {
	t.Parallel()
	texts := `('a'), ('A'), ('a '), (''), ('o''k'), ('b\\'), ('中'), (NULL)`
	keys := map[testserver.System]map[string]string{
		testserver.PostgreSQLSystem: {
			"text": texts, "float4": "(0.1), (0.2), ('NaN'), ('-Infinity'), (0.1), (1e30), (0), (NULL)",
			"numeric":     "(0.1), (0.10), ('NaN'), (-1), (2.5), (1e30), (0), (NULL)",
			"timestamptz": "('2024-11-03 06:30Z'), ('2024-11-03 07:30Z'), ('infinity'), ('0001-01-01 BC'), ('2000-01-01'), ('2001-01-01'), ('2002-01-01'), (NULL)",
		},
		testserver.MySQLSystem: {
			"varchar(8)": texts, "varbinary(8)": "(x'ff'), (x'00'), (x'e4'), (''), ('a'), ('A'), ('\\''), (NULL)",
			"float":                         "(0.1), (0.2), (0.3), (-1), (0.1), (1e30), (0), (NULL)",
			"enum('z', 'm', 'a', 'q', 'b')": "('z'), ('m'), ('a'), ('q'), ('b'), ('a'), ('z'), (NULL)",
			"date":                          "('2024-01-01'), ('2024-01-02'), ('1000-01-01'), ('9999-12-31'), ('2024-01-02'), ('2000-01-01'), ('2001-01-01'), (NULL)",
		},
		testserver.SQLiteSystem: {"text COLLATE NOCASE": texts, "": "(1), (2.5), ('10'), ('9'), (x'00'), (-1), ('a'), (NULL)"},
	}
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		for kind, values := range keys[db.System] {
			db.Exec("DROP TABLE IF EXISTS s", "CREATE TABLE s (k "+kind+")", "INSERT INTO s VALUES "+values)
			sameOnAnyChannels(newUser(t), db, 8, `splitPk: "k"`)
		}
	})
}

func TestAZeroDateIsInOneSplit(t *testing.T) {
	db := testserver.MySQL(t).Exec("CREATE TABLE s (k date NOT NULL)",
		"SET sql_mode = ''; INSERT INTO s VALUES (0), (20240101), (20240102), (20240103)")
	sameOnAnyChannels(parallelUser(t), db, 4, `splitPk: "k"`)
}

func TestTheLastRowOfAKeyWinsOnAnyChannels(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int PRIMARY KEY, k int)", "INSERT INTO s SELECT n, n % 3 FROM "+db.Numbers(300)+" ORDER BY n",
			"CREATE TABLE t (id int, k int PRIMARY KEY)")
		u.run(u.job(from(db, "s", `splitPk: "id"`), into(db, "t", `writeMode: "update"`), channels(4))).
			is(report.Verified, 300, 300, 0).exits(0, "may repeat a key")
		db.Want("SELECT * FROM t", "298|1", "299|2", "300|0")
	})
}

func TestChannelsThatMeetOnKeys(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		var up, down string
		for id := range 300 {
			up, down = up+fmt.Sprintln(id), down+fmt.Sprintln(299-id)
		}
		u.write("in/up", up)
		u.write("in/down", down)
		u.run(u.job(fromFile("in", ""), into(db.Exec("CREATE TABLE t (id int PRIMARY KEY)"), "t"), channels(2), "errorLimit: {}")).
			is(report.Verified, 600, 300, 300)
	})
}

func TestManyTables(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		for i := 8; i <= 10; i++ {
			db.Exec(fmt.Sprintf("CREATE TABLE s_%02d AS SELECT %d AS id", i, i), fmt.Sprintf("CREATE TABLE t%d (id int)", i))
		}
		u.run(u.job(from(db, "s_[08-10]"), into(db, "t[8-10]", `postSql: "UPDATE @table SET id = -id"`), channels(2))).verified(3)
		db.Want("SELECT * FROM t8, t9, t10", "-8|-9|-10")
		u.run(u.job(from(db, "s_08,s_10"), into(db, "t9", `preSql: "DELETE FROM @table"`), channels(2))).verified(2)
		db.Want("SELECT * FROM t9", "8", "10")
		u.run(u.job(from(db, "s_08"), into(db, "t8,t9"))).exits(2, "2 target tables")
	})
}

func TestCopyingWithinOneDatabase(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int PRIMARY KEY)", "INSERT INTO s SELECT n FROM "+db.Numbers(50_000), "CREATE TABLE t (id int)")
		u.run(u.job(from(db, "s"), into(db, "t", `postSql: "DROP TABLE s"`), channels(3)), "--commit-rows", "5000").verified(50_000)
	})
}

func TestPostgreSQLSplitsShareASnapshot(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	// Each row that arrives moves a source row from the last split to the first.
	db.Exec("CREATE TABLE s AS SELECT n AS id FROM "+db.Numbers(100), "CREATE TABLE t (id int)",
		`CREATE FUNCTION move() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE s SET id = 0 WHERE id = 101 - NEW.id; RETURN NEW; END'`,
		"CREATE TRIGGER move BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION move()")
	u.run(u.job(from(db, "s", `splitPk: "id"`), into(db, "t"), channels(2))).verified(100)
	db.Want("SELECT count(DISTINCT id), min(id) FROM t", "100|1")
}
