package e2e

import (
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// A value without a zone keeps its digits, an instant keeps its instant, and the
// zone of the machine changes nothing.

func TestThreeDifferentZones(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (dt datetime(6), ts timestamp(6) NULL)",
		"INSERT INTO t VALUES ('2024-03-02 17:00:00.123456', '2024-03-02 09:00:00.123456')")
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE t (dt timestamp, ts timestamptz)")
	shanghai := `session: "SET time_zone = '+08:00'"`
	fingerprints := map[string]bool{}
	for _, zone := range []string{"UTC", "Asia/Tokyo"} {
		u.env = []string{"TZ=" + zone}
		// The job's own SQL goes by the session's zone: +08:00, or else New York's.
		for _, reader := range []string{
			from(my, "t", shanghai, `where: "ts = '2024-03-02 17:00:00.123456'"`),
			fromQuery(my, "SELECT dt, ts AS dt FROM t WHERE ts = '2024-03-02 04:00:00.123456' ORDER BY 1"),
		} {
			fingerprints[u.run(u.job(reader, into(pg, "t", `preSql: "TRUNCATE t"`))).verified(1).altered(0).Fingerprint.Sent] = true
			pg.Want("SELECT dt::text, ts::text FROM t", "2024-03-02 17:00:00.123456|2024-03-02 09:00:00.123456+00")
		}
		fingerprints[u.run(u.job(from(pg, "t"), into(my, "t", shanghai, `preSql: "TRUNCATE t"`))).verified(1).Fingerprint.Sent] = true
		my.Want("SELECT * FROM t", "2024-03-02 17:00:00.123456|2024-03-02 09:00:00.123456")

		u.run(u.job(from(pg, "t"), intoCSV())).verified(1)
		equal(t, "CSV", u.read("out/*"), "2024-03-02 17:00:00.123456,2024-03-02 17:00:00.123456+08:00\n")
		fingerprints[u.run(u.job(fromFile("out", "date date"), into(pg, "t", `preSql: "TRUNCATE t"`))).verified(1).Fingerprint.Sent] = true
	}
	equal(t, "distinct fingerprints", len(fingerprints), 1)
}

func TestDaylightSaving(t *testing.T) {
	u := parallelUser(t)
	u.env = []string{"TZ=Asia/Shanghai"}
	my := testserver.MySQL(t).Exec("CREATE TABLE t (d date, dt datetime)", "INSERT INTO t VALUES ('1988-07-01', '1988-04-17 02:30:00')")
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE t (d date, dt timestamp)", "CREATE TABLE z (d timestamptz, dt timestamptz)")
	reader := fromURL(my, my.URL("serverTimezone=Asia/Shanghai"), "t")
	u.run(u.job(reader, into(pg, "t"))).verified(1).altered(0)
	pg.Want("SELECT d::text, dt::text FROM t", "1988-07-01|1988-04-17 02:30:00")
	u.run(u.job(reader, intoCSV())).verified(1)
	equal(t, "CSV", u.read("out/*"), "1988-07-01,1988-04-17 02:30:00\n")
	u.run(u.job(reader, into(pg, "z", `session: "SET TimeZone = 'Asia/Shanghai'"`))).is(report.Verified, 1, 0, 1).
		because("clocks skipped it")
}

// Both instants are 01:30 on the clocks of the server's zone.
func TestTheHourThatComesTwice(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (ts timestamp NULL)",
		"INSERT INTO t VALUES ('2024-11-03 05:30:00'), ('2024-11-03 06:30:00'), ('2024-11-03 07:30:00')")
	const want = "2024-11-03 15:30:00+08:00\n2024-11-03 14:30:00+08:00\n2024-11-03 13:30:00+08:00\n"
	u.run(u.job(from(my, "t", `orderByColumn: "ts DESC"`), intoCSV())).verified(3).altered(0)
	equal(t, "from the table", u.read("out/*"), want)
	o := u.run(u.job(fromQuery(my, "SELECT ts FROM t ORDER BY ts DESC"), intoCSV())).verified(3)
	if testserver.IsMariaDB() {
		equal(t, "from a query", o.altered(0).u.read("out/*"), want)
	} else {
		o.altered(2)
	}
}

func TestZeroDates(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (id int, dt datetime, ts timestamp NULL)", `SET sql_mode = ''; INSERT INTO t VALUES
		(1, '2020-01-02 03:04:05', NULL), (2, '0000-00-00 00:00:00', 0), (3, '2021-06-07 08:09:10', 20210607), (4, '2021-00-00', NULL)`)
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int, dt timestamp)", "CREATE TABLE required (id int, dt timestamp NOT NULL)")
	keys, empty := `column: ["id", "dt"], where: "id < 4"`, `preSql: "TRUNCATE @table"`
	o := u.run(u.job(from(my, "t", keys), into(pg, "t"))).verified(3).altered(1)
	equal(t, "altered in dt", o.AlteredColumns["dt"], 1)
	pg.Want("SELECT id, dt::text FROM t", "1|2020-01-02 03:04:05", "2|NULL", "3|2021-06-07 08:09:10")
	u.run(u.job(from(my, "t", keys), into(pg, "required"))).is(report.Verified, 3, 2, 1).altered(0).because("zero date")
	u.run(u.job(from(my, "t", keys), into(pg, "t", empty)), "--strict").is(report.Verified, 3, 2, 1).because("--strict")
	u.run(u.job(fromURL(my, my.URL("zeroDateTimeBehavior=EXCEPTION"), "t", keys), into(pg, "t", empty))).is(report.Verified, 3, 2, 1)
	u.run(u.job(from(my, "t"), intoCSV())).is(report.Verified, 4, 3, 1).altered(2).because("2021-00-00")
	equal(t, "CSV", u.read("out/*"), "1,2020-01-02 03:04:05,\n2,,\n3,2021-06-07 08:09:10,2021-06-07 08:00:00+08:00\n")
}

func TestWhatTheServerWouldRoundIsCounted(t *testing.T) {
	u := parallelUser(t)
	in := u.write("in.csv", "1.005,2024-01-01 23:59:59.987654,1.6,ab  \n1.50,2024-01-01 00:00:00,2,ab\n123456.7,2024-01-01,3,a\n1,2024-02-30,4,a\n")
	for _, db := range []*testserver.DB{
		testserver.PostgreSQL(t).Exec("CREATE TABLE t (d numeric(5,2), at timestamp(0), n int, s varchar(3))"),
		testserver.MySQL(t).Exec("CREATE TABLE t (d decimal(5,2), at datetime, n int, s varchar(3))"),
	} {
		file := u.job(fromFile(in, ""), into(db, "t", `preSql: "DELETE FROM t"`))
		u.run(file).is(report.Verified, 4, 2, 2).altered(4).because("out of range", "2024-02-30")
		db.Want("SELECT concat(d, '|', at, '|', n, '|', s) FROM t", "1.01|2024-01-02 00:00:00|2|ab ", "1.50|2024-01-01 00:00:00|2|ab")
		u.run(file, "--strict").is(report.Verified, 4, 1, 3).altered(0).because(`"1.005" would become 1.01`)
	}
}

// Integers, bit strings and decimals are carried exactly.

func TestUnsigned64Bit(t *testing.T) {
	u := parallelUser(t)
	want := []string{"9223372036854775807", "9223372036854775808", "18446744073709551615"}
	my := testserver.MySQL(t).Exec("CREATE TABLE t (v bigint unsigned)",
		fmt.Sprintf("INSERT INTO t VALUES (%s), (%s), (%s)", want[0], want[1], want[2]))
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE wide (v numeric(20))", "CREATE TABLE t (v bigint)")
	u.run(u.job(from(my, "t"), into(pg, "wide"))).verified(3)
	pg.Want("SELECT v::text FROM wide", want...)
	for _, db := range []*testserver.DB{
		pg, testserver.SQLite(t).Exec("CREATE TABLE t (v INTEGER)"),
		testserver.SQLite(t).Exec("CREATE TABLE t (v NUMERIC)"),
	} {
		u.run(u.job(fromQuery(my, "SELECT v FROM t"), into(db, "t"))).is(report.Verified, 3, 1, 2)
		db.Want("SELECT v FROM t", want[0])
	}
	u.run(u.job(from(my, "t"), intoCSV())).verified(3)
	u.run(u.job(fromFile("out", "long"), into(my, "t", `preSql: "TRUNCATE t"`))).verified(3)
	my.Want("SELECT v FROM t", want...)
	u.run(u.job(fromQuery(pg, "SELECT v + 1 FROM wide UNION ALL SELECT -1"), into(my, "t", `preSql: "TRUNCATE t"`))).
		is(report.Verified, 4, 2, 2)
}

func TestTinyintIsANumber(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (v tinyint(1))", "INSERT INTO t VALUES (0), (1), (2), (-128), (127), (NULL)")
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE n (v smallint)", "CREATE TABLE b (v boolean)")
	empty := `preSql: "TRUNCATE @table"`
	for _, reader := range []string{from(my, "t"), fromQuery(my, "SELECT v FROM t")} {
		u.run(u.job(reader, into(pg, "n", empty))).verified(6)
		pg.Want("SELECT v FROM n", "0", "1", "2", "-128", "127", "NULL")
		u.run(u.job(reader, intoCSV(`nullFormat: "N"`))).verified(6)
		equal(t, "CSV", u.read("out/*"), "0\n1\n2\n-128\n127\nN\n")
		u.run(u.job(reader, into(pg, "b", empty))).is(report.Verified, 6, 3, 3)
		pg.Want("SELECT v::text FROM b", "false", "true", "NULL")
	}
	u.run(u.job(fromURL(my, my.URL("tinyInt1isBit=true"), "t"), intoCSV())).verified(6)
	equal(t, "CSV", u.read("out/*"), "false\ntrue\n2\n-128\n127\n\n")
}

func TestDecimalsBeyondADouble(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (a decimal(17,2), b decimal(38,18))",
		"INSERT INTO t VALUES (99999999999999.99, 0.000000000000000001)")
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE t (a numeric, b numeric)")
	u.run(u.job(from(my, "t"), intoCSV())).verified(1)
	equal(t, "CSV", u.read("out/*"), "99999999999999.99,0.000000000000000001\n")
	for _, reader := range []string{from(my, "t"), fromFile("out", "double double")} {
		u.run(u.job(reader, into(pg, "t", `preSql: "TRUNCATE t"`))).verified(1).altered(0)
		pg.Want("SELECT a::text, b::text FROM t", "99999999999999.99|0.000000000000000001")
	}
	lite := testserver.SQLite(t).Exec("CREATE TABLE t (a DECIMAL(17,2), b TEXT)")
	u.run(u.job(from(my, "t"), into(lite, "t"))).is(report.Verified, 1, 0, 1).because("would lose digits")
}

func TestBitsCrossToNumbersAndBooleans(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (a bit(1), b bit(10), c bit(64), d bit(10))",
		"INSERT INTO t VALUES (1, 513, 18446744073709551615, 5)")
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE t (a boolean, b int, c numeric(20), d bit(10))")
	for _, reader := range []string{from(my, "t"), fromQuery(my, "SELECT * FROM t")} {
		u.run(u.job(reader, into(pg, "t", `preSql: "TRUNCATE t"`))).verified(1).altered(0)
		pg.Want("SELECT t::text FROM t", "(t,513,18446744073709551615,0000000101)")
	}
	u.run(u.job(from(pg, "t"), into(my, "t", `preSql: "TRUNCATE t"`))).verified(1)
	my.Want("SELECT a + 0, b + 0, c + 0, d + 0 FROM t", "1|513|18446744073709551615|5")
}

// Characters arrive unchanged, or the row is dirty.

func TestANulByte(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (id int, s text)",
		"INSERT INTO t VALUES (1, 'a'), (2, x'610062'), (3, 'c')", "CREATE TABLE again LIKE t")
	pg := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int, s text)", "CREATE TABLE b (id int, s bytea)")
	lite := testserver.SQLite(t).Exec("CREATE TABLE t (id int, s text)")
	u.run(u.job(from(my, "t"), into(pg, "t"))).is(report.Verified, 3, 2, 1).because("NUL")
	pg.Want("SELECT * FROM t", "1|a", "3|c")
	u.run(u.job(from(my, "t"), into(pg, "b"))).verified(3)
	pg.Want("SELECT encode(s, 'hex') FROM b WHERE id = 2", "610062")
	u.run(u.job(from(my, "t"), into(lite, "t"))).verified(3)
	lite.Want("SELECT hex(s) FROM t WHERE id = 2", "610062")
	u.run(u.job(from(lite, "t"), into(my, "again"))).verified(3)
	my.Want("SELECT hex(s) FROM again WHERE id = 2", "610062")
}

func TestFourByteCharacters(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE four (s varchar(4) CHARACTER SET utf8mb4)",
		"CREATE TABLE three (s text CHARACTER SET utf8mb3)",
		"CREATE TABLE latin (s text CHARACTER SET latin1)", "CREATE TABLE chinese (s text CHARACTER SET gbk)")
	reader := fromFile(u.write("in.csv", "ok😀𠮷\né\n"), "string")
	for _, load := range []string{"allowLoadLocalInfile=true", "allowLoadLocalInfile=false"} {
		url := my.URL("characterEncoding=utf8", load)
		keys := `session: "SET sql_mode = ''", preSql: "TRUNCATE @table"`
		u.run(u.job(reader, intoURL(my, url, "four", keys))).verified(2)
		my.Want("SELECT s FROM four", "ok😀𠮷", "é")
		for _, table := range []string{"three", "latin", "chinese"} {
			u.run(u.job(reader, intoURL(my, url, table, keys))).is(report.Verified, 2, 1, 1).because("line 1, column s")
			my.Want("SELECT s FROM "+table, "é")
		}
	}
	u.run(u.job(reader, intoCSV(`encoding: "GBK"`))).is(report.Verified, 2, 1, 1).because("GBK")
	equal(t, "file", u.read("out/*"), "\xa8\xa6\n")
}

func TestBytesThatAreNotTextAreDirty(t *testing.T) {
	u := parallelUser(t)
	in := u.write("in.csv", "1,ok\n2,\xd6\xd0\n3,\x81\n")
	u.run(u.job(fromFile(in, ""), intoCSV())).is(report.Verified, 3, 1, 2).because(`"\\xd6d0"`)
	u.run(u.job(fromFile(in, "", `encoding: "GBK"`), intoCSV())).is(report.Verified, 3, 2, 1).because("not valid GBK")
	equal(t, "file", u.read("out/*"), "1,ok\n2,中\n")
}
