package e2e

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestCopyInfersTypesWithoutDamage(t *testing.T) {
	t.Parallel()
	const content = `id,zip,phone,price,huge,day,at,Mixed Case,order,late,code
1,01234,+4930123,1.50,123456789012345678901234567890,2024-01-31,2024-01-31 10:00:00.5,"a,b",,1,1E5
2,98765,+1555,-0.25,1,1999-12-31,2024-02-01 00:00:00,"",x,one,2E3
`
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		u.copy(u.write("My orders.csv", content), db.Login()).verified(2).altered(0).
			exits(0, `zip is read as text, because line 2 has "01234"`)
		u.copy(db.Login(), "back.csv", "--table", "My_orders", "--channels", "1").verified(2)
		equal(t, "the file after a round trip", u.read("back.csv"), content)
		if db.System == testserver.PostgreSQLSystem {
			db.Want(`SELECT string_agg(data_type, ', ' ORDER BY ordinal_position) FROM information_schema.columns WHERE table_name = 'My_orders'`,
				"bigint, text, text, numeric, numeric, date, timestamp without time zone, text, text, text, text")
		}
	})
}

func TestCopyIntoATableThatExists(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE t (id int, name text, other int DEFAULT 7)")
		to := func(content string, flags ...string) *outcome {
			return u.copy(append([]string{u.write("in.csv", content), db.Login(), "--table", "t"}, flags...)...)
		}
		to("NAME, Id \nTRUE, 1\n").verified(1)
		to("id,colour\n2,red\n").exits(2, "no column colour")
		to("id\n3\nx\n").exits(1, "--error-limit", "line 3")
		to("id\n3\nx\n", "--error-limit", "1").is(report.Verified, 2, 1, 1)
		to("4,a,8\n5,b,9\n").exits(2, "--no-header")
		to("4,a,8\n", "--no-header").verified(1)
		db.Want("SELECT * FROM t", "1|TRUE|7", "3|NULL|7", "4|a|8")
	})
}

func TestCopyStopsOrWarnsWhereAFileIsInDoubt(t *testing.T) {
	u := parallelUser(t)
	u.copy(u.write("t.csv", "id,v\n1,a\n(1 row)\n"), "new.db").exits(2, "line 3", "--error-limit")
	u.copy(u.write("t.csv", "01234,ann\n02345,bob\n"), "new.db").exits(2, "--no-header")
	u.copy(u.write("t.csv", "Report,2024-01\nname,city\nann,rome\n"), "new.db").exits(2, "--skip-lines")
	u.copy(u.write("t.csv", "Exported by,Bob,\nid,name,x\n1,a,3\n"), "new.db").exits(2, "--skip-lines")
	equal(t, "databases made", len(u.list("new.db")), 0)

	u.copy(u.write("t.csv", ",2024Q1,0-14,25%\n0,1,2,3\n"), "names.db").verified(1)
	lite := testserver.SQLite(t).Exec("CREATE TABLE t (at DATETIME)")
	u.copy(u.write("t.csv", "at\n2024-01-02 11:04:05+08:00\n"), lite.Name).verified(1).altered(1)

	versions := u.write("t.csv", "id,v\n1,1.10\n2,1.1\n,\n")
	u.copy(versions, "numbers.db").verified(2).exits(0, "1.10 is the same as 1.1", "--footer-rows 0")
	u.copy(versions, "text.db", "--text", "v", "--footer-rows", "0").verified(3)
	u.copy("text.db", u.path("text.db"), "--table", "t").exits(2, "--to-table")
	u.copy("text.db", "back.csv", "--table", "t", "--channels", "1").verified(3)
	equal(t, "after a round trip", u.read("back.csv"), u.read(versions))

	u.copy(u.write("gbk.txt", "SQLite for;\"\xd6\xd0\n"), "utf8.tsv", "--encoding", "GBK", "--delimiter", ";",
		"--no-quotes", "--no-header").verified(1)
	equal(t, "converted", u.read("utf8.tsv"), "SQLite for\t\"\"\"中\"\n")
	u.copy(u.write("one.csv", "\"a;b\"\n\"x;y\"\n"), "again.csv").verified(1)
	equal(t, "one column", u.read("again.csv"), u.read("one.csv"))
}

func TestCopyBetweenDatabasesKeepsTheKey(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (id int PRIMARY KEY, v varchar(9) NOT NULL)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
	pg := testserver.PostgreSQL(t)
	u.copy(my.Login(), pg.Login(), "--table", "t", "--to-table", "public.copied", "--where", "id > 1").verified(1)
	u.copy(my.Login(), pg.Login(), "--table", "t", "--to-table", "copied", "--where", "id > 1").exits(1, "duplicate key")
	u.copy(pg.Login(), "new/folder/copy.sqlite", "--table", "copied").verified(1)
	u.copy("new/folder/copy.sqlite", "copy.tsv", "--table", "copied").verified(1)
	equal(t, "TSV", u.read("copy.tsv"), "id\tv\n2\tb\n")

	u.copy(my.Login(), "x.csv").exits(2, "--table")
	u.copy(my.Login(), my.Login(), "--table", "t").exits(2, "--to-table")
	u.copy("copy.tsv", "copy.tsv").exits(2, "which the reader reads")
	u.copy("copy.tsv", "x.avro").exits(2, "Avro is not supported")
	u.copy("missing.db", "x.csv", "--table", "t").exits(1, "the source", "missing.db")
	equal(t, "files made by failed copies", len(u.list("x.*"))+len(u.list("missing.db")), 0)
}
