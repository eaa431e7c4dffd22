package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// quoted respells backticks for the engine.
func quoted(db *testserver.DB, sql string) string {
	if db.System == testserver.MySQLSystem {
		return sql
	}
	return strings.ReplaceAll(sql, "`", `"`)
}

// Any name that the database allows works in every statement that waybill builds.
func TestReservedWords(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		for _, table := range []string{"order", "group"} {
			db.Exec(quoted(db, "CREATE TABLE `"+table+"` (id int PRIMARY KEY, `desc` text, `key` int, `from` text)"))
		}
		db.Exec(quoted(db, "INSERT INTO `order` VALUES (1, 'a', 10, 'x'), (2, 'b', 20, 'y')"))
		writer := func(columns string) string {
			return into(db, "group", "column: "+columns, `writeMode: "update", preSql: "DELETE FROM @table"`)
		}
		for _, columns := range []string{
			`["*"]`, `["id", "desc", "KEY", "from"]`, "['`id`', '`desc`', '`key`', '`from`']",
			`['"id"', '"desc"', '"key"', '"from"']`,
		} {
			u.run(u.job(from(db, "order", "column: "+columns, `splitPk: "key"`), writer(columns), channels(2))).verified(2)
			db.Want(quoted(db, "SELECT * FROM `group`"), "1|a|10|x", "2|b|20|y")
		}
		u.run(u.job(from(db, quoted(db, "`order`"), `column: ["id + 1", "'text'", "null", {name: "c", value: "it's \\ ok"}]`),
			writer(`["*"]`))).verified(2)
		db.Want(quoted(db, "SELECT * FROM `group`"), `2|text|NULL|it's \ ok`, `3|text|NULL|it's \ ok`)
	})
}

func TestOddNames(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		columns := " (`Id` int PRIMARY KEY, `a b` int, `x.y` int, `50%?` int, `it's;--` int, `名,字` int, `q``q` int, `a\\` int)"
		db.Exec(quoted(db, "CREATE TABLE `My.Table 1`"+columns), quoted(db, "CREATE TABLE `Copy's ``2`"+columns),
			quoted(db, "INSERT INTO `My.Table 1` VALUES (1, 2, 3, 4, 5, 6, 7, 8), (2, 2, 3, 4, 5, 6, 7, 8)"))
		for _, mode := range []string{"insert", "update", "replace", "insert ignore"} {
			u.run(u.job(from(db, "My.Table 1", `splitPk: "Id"`),
				into(db, quoted(db, "Copy's `2"), fmt.Sprintf(`writeMode: %q, preSql: "DELETE FROM @table"`, mode)), channels(2))).
				verified(2)
		}
		u.copy(db.Login(), "out.csv", "--table", "My.Table 1", "--where", "1 = 0").verified(0)
		equal(t, "header", u.read("out.csv"),
			"Id,a b,x.y,50%?,it's;--,\"名,字\","+map[bool]string{true: "q`q", false: `"q""q"`}[db.System == testserver.MySQLSystem]+",a\\\n")
	})
}

func TestPostgreSQLFoldsNamesAsEachPeerDoes(t *testing.T) {
	u := parallelUser(t)
	db := testserver.PostgreSQL(t).Exec("CREATE SCHEMA other", `CREATE TABLE other."Users" AS SELECT 'exact' AS v`,
		`CREATE TABLE other.users AS SELECT 'folded' AS v`)
	for dialect, want := range map[string]string{"datax": "folded\n", "flinkx": "folded\n", "chunjun": "exact\n"} {
		u.run(u.job(fromURL(db, db.URL("currentSchema=other"), "Users"), intoCSV()), "--dialect", dialect).verified(1)
		equal(t, dialect, u.read("out/*"), want)
	}
	u.run(u.job(from(db, `other."Users" u JOIN other.users l ON true`, `column: ["u.v", "l.v"]`), intoCSV())).verified(1)
	equal(t, "a join for a table", u.read("out/*"), "exact,folded\n")
}

func TestWriteModesOfATable(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE t (id int NOT NULL PRIMARY KEY, v varchar(9), other int DEFAULT 0, CHECK (id < 9))")
		reader := fromFile(u.write("in.csv", "1,new\n2,\n3,new\n9,bad\n"), "", `nullFormat: ""`)
		write := func(keys string, flags ...string) *outcome {
			db.Exec("DELETE FROM t", "INSERT INTO t VALUES (1, 'old', 7), (2, 'old', 7)")
			return u.run(u.job(reader, into(db, "t", `column: ["id", "v"]`, keys)), flags...)
		}
		write(`writeMode: "insert"`).is(report.Verified, 4, 1, 3)
		db.Want("SELECT * FROM t", "1|old|7", "2|old|7", "3|new|0")
		equal(t, "filtered", write(`writeMode: "INSERT IGNORE"`).is(report.Verified, 4, 1, 1).NumFiltered, 2)
		db.Want("SELECT * FROM t", "1|old|7", "2|old|7", "3|new|0")
		for _, keys := range []string{
			`writeMode: "update (id)"`, `writeMode: "update", updateKey: {key: ["id"]}`,
			`mode: "update", uniqueKey: ["id"], allReplace: true`,
		} {
			write(keys).is(report.Verified, 4, 3, 1)
			db.Want("SELECT * FROM t", "1|new|7", "2|NULL|7", "3|new|0")
		}
		write(`writeMode: "replace"`).is(report.Verified, 4, 3, 1)
		db.Want("SELECT * FROM t WHERE id = 1", map[bool]string{true: "1|new|7", false: "1|new|0"}[db.System == testserver.PostgreSQLSystem])
		if db.System == testserver.MySQLSystem {
			write(`writeMode: "update"`, "--dialect", "chunjun").is(report.Balanced, 4, 3, 1)
			db.Want("SELECT * FROM t", "1|new|7", "2|old|7", "3|new|0")
		} else {
			write(`writeMode: "update(v)", preSql: "DELETE FROM t"`).exits(2, "unique key on (v)")
			db.Want("SELECT count(*) FROM t", "2")
		}

		repeats := fromFile(u.write("in.csv", "1,a\n2,b\n1,c\n3,d\n"), "")
		o := u.run(u.job(repeats, into(db, "t", `column: ["id", "v"], writeMode: "insert ignore", preSql: "DELETE FROM t"`))).
			is(report.Verified, 4, 3, 0)
		equal(t, "filtered", o.NumFiltered, 1)
	})
}

func TestNothingIsTouchedUntilBothEndsAreChecked(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE s (id int, v int)", "CREATE TABLE t (id int, v int)", "INSERT INTO t VALUES (1, 1)")
		type attempt struct {
			reader, writer string
			run, check     int
			says           string
		}
		empties := `preSql: "DELETE FROM t"`
		attempts := []attempt{
			{from(db, "missing"), into(db, "t", empties), 1, 2, "the source: no such table: missing"},
			{fromQuery(db, "SELECT * FROM missing"), into(db, "t", empties), 1, 2, "querySql[0]"},
			{from(db, "s"), into(db, "missing", empties), 1, 2, "the target: no such table: missing"},
			{from(db, "s", `column: ["id", "nope"]`), into(db, "t", empties), 2, 2, "reader.parameter.column"},
			{from(db, "s", `where: "nope > 1"`), into(db, "t", empties), 2, 2, "reader.parameter.where"},
			{from(db, "s", `splitPk: "nope"`), into(db, "t", empties), 2, 2, "reader.parameter.splitPk"},
			{from(db, "s"), into(db, "t", empties, `column: ["id", "nope"]`), 2, 2, "column[1]: t has no column nope"},
			{from(db, "s", `column: ["id"]`), into(db, "t", empties), 2, 2, "gives 1 columns and the writer takes 2"},
			{
				from(db, "s"),
				into(db, "t", `preSql: ["DELETE FROM t", "CREATE TABLE IF NOT EXISTS t (id int)", "DROP TABLE s"]`,
					`column: ["id", "nope"]`),
				2, 2, "nope",
			},
			{from(db, "s"), into(db, "missing", `preSql: ["DELETE FROM t", "CREATE TABLE other (id int)"]`), 1, 2, "no such table"},
			{fromQuery(db, "DELETE FROM t"), into(db, "t"), 2, 2, "querySql[0]"},
			{fromFile("missing.csv", ""), into(db, "t", empties), 1, 1, "missing.csv"},
		}
		if db.System != testserver.SQLiteSystem {
			attempts = append(attempts,
				attempt{from(db.ClosedPort(), "s"), into(db, "t", empties), 1, 1, "the source: cannot connect"},
				attempt{from(db, "s"), into(db.ClosedPort(), "t", empties), 1, 1, "the target: cannot connect"},
				attempt{from(db, "s", `password: "wrong"`), into(db, "t", empties), 1, 1, "the source: cannot connect"})
		}
		for _, a := range attempts {
			file := u.job(a.reader, a.writer)
			u.run(file).exits(a.run, a.says)
			u.waybill("check", file).exits(a.check, a.says)
		}
		u.waybill("check", u.job(from(db, "s"), into(db, "t", empties))).exits(0, "would run")
		u.waybill("run", u.job(from(db, "s"), into(db, "t", empties), "dryRun: true")).exits(0, "would run")
		db.Want("SELECT * FROM t", "1|1")
	})
}

func TestHooks(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		u.run(u.job(counter("3"), into(db, "t", `preSql: ["CREATE TABLE @table (id int)"]`,
			`postSql: ["CREATE TABLE @table_done AS SELECT '@table' AS name, count(*) AS n FROM @table;", "DELETE FROM t"]`))).verified(3)
		db.Want("SELECT * FROM t_done", "t|3")
		u.run(u.job(counter("3"), into(db, "t", `preSql: "nonsense"`))).is(report.Failure, 0, 0, 0).
			exits(1, "preSql failed", "writer.parameter.preSql")
		u.run(u.job(counter("3"), into(db, "t", `postSql: "nonsense"`))).is(report.Failure, 3, 3, 0).exits(1, "postSql failed")
	})
}

func TestPostgreSQLViewsAndPartitions(t *testing.T) {
	u := parallelUser(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY) PARTITION BY RANGE (id)",
		"CREATE TABLE low PARTITION OF t FOR VALUES FROM (1) TO (3)", "CREATE VIEW v AS SELECT * FROM t")
	for _, table := range []string{"t", "v"} {
		u.run(u.job(counter("3"), into(db, table, `preSql: "TRUNCATE t"`))).is(report.Verified, 3, 2, 1).because("no partition")
	}
}

func TestTLS(t *testing.T) {
	u := parallelUser(t)
	for db, query := range map[*testserver.DB]string{
		testserver.PostgreSQL(t): "SELECT coalesce(version, '') FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
		testserver.MySQL(t):      "SHOW STATUS LIKE 'Ssl_version'",
	} {
		connect := func(host string, parameters ...string) *outcome {
			if db.System == testserver.MySQLSystem && db.Before(8) { // whose build has nothing newer
				parameters = append(parameters, "enabledTLSProtocols=TLSv1.1")
			}
			url := strings.Replace(db.URL(parameters...), "127.0.0.1", host, 1)
			return u.run(u.job(database(db, "reader", url, fmt.Sprintf("querySql: %q", query), nil), intoCSV()))
		}
		root := "sslrootcert=" + db.RootCert
		for parameters, want := range map[string]bool{
			"sslmode=disable":             false,
			"sslMode=prefer":              true,
			"sslMode=REQUIRED":            true,
			"useSSL=true":                 true,
			"sslmode=verify-full&" + root: true,
		} {
			connect("127.0.0.1", parameters).verified(1)
			equal(t, parameters+" encrypts", strings.Contains(u.read("out/*"), "TLSv1"), want)
		}
		connect("localhost", "sslMode=VERIFY_CA", root).verified(1)
		connect("localhost", "sslMode=VERIFY_IDENTITY", root).exits(1, "certificate")
		connect("127.0.0.1", "sslMode=VERIFY_CA").exits(1, "certificate")
	}
}

func TestTimeouts(t *testing.T) {
	u := parallelUser(t)
	pg, my := testserver.PostgreSQL(t), testserver.MySQL(t).Exec("CREATE TABLE t AS SELECT 1 AS id")
	u.run(u.job(database(pg, "reader", "", `querySql: "SELECT pg_sleep(60)::text"`, []string{"queryTimeOut: 1"}), nowhere)).
		exits(1, "queryTimeOut")
	u.run(u.job(database(pg, "reader", pg.URL("socketTimeout=1"), `querySql: "SELECT pg_sleep(60)::text"`, nil), nowhere)).
		exits(1, "socketTimeout")
	u.run(u.job(fromURL(my, my.URL("socketTimeout=1000"), "t", `column: ["sleep(5)"]`), nowhere)).exits(1, "timed out")
}
