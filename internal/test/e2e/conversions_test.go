package e2e

import (
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestDataXTakesIntegersForEpochMilliseconds(t *testing.T) {
	u := parallelUser(t)
	pg := testserver.PostgreSQL(t).Exec(
		"CREATE TABLE millis (a bigint, b bigint)", "INSERT INTO millis VALUES (1709258400123, 1709258400123)",
		"CREATE TABLE times (a timestamp, b timestamptz)", "CREATE TABLE back (a bigint, b bigint)")
	there := u.job(from(pg, "millis"), into(pg, "times"))
	u.run(there, "--dialect", "datax").verified(1).altered(0)
	pg.Want("SELECT a::text, b::text FROM times", "2024-03-01 10:00:00.123|2024-03-01 02:00:00.123+00")
	u.run(u.job(from(pg, "times"), into(pg, "back"))).verified(1).altered(0)
	pg.Want("SELECT * FROM back", "1709258400123|1709258400123")
	u.run(there, "--dialect", "flinkx").because("cannot become timestamp")
}

func TestDataXSpellsOneBitAsABoolean(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (a bit(1), b bit(1), c bit(8))", "INSERT INTO t VALUES (1, 0, 1)")
	for _, reader := range []string{from(my, "t"), fromQuery(my, "SELECT * FROM t")} {
		u.run(u.job(reader, intoCSV())).verified(1).altered(0)
		equal(t, "CSV", u.read("out/*"), "true,false,00000001\n")
	}
}

func TestDataXReadsDeclaredColumnsAlikeInEveryFormat(t *testing.T) {
	u := parallelUser(t)
	u.write("in.csv", "price,day,note,code,at\n12.7,20240301,\\N,1,01/03/2024 10:30\n")
	const columns = `column: [{index: 0, type: "long"}, {index: 1, type: "date", format: "yyyyMMdd"}, {index: 2, type: "string"},
		{index: 3, type: "long"}, {index: 4, type: "date", format: "dd/MM/yyyy"}, {value: "\\N", type: "long"}]`
	for _, format := range []string{"csv", "orc", "parquet"} {
		name := "rows." + format
		u.copy("in.csv", name).verified(1)
		keys := fmt.Sprintf(`fileFormat: %q, skipHeader: true, nullFormat: "\\N"`, format)
		u.run(u.job(fromFile(name, "", columns, keys), intoCSV(`nullFormat: "NULL"`))).verified(1).altered(2)
		equal(t, format, u.read("out/*"), "12,2024-03-01,NULL,1,2024-03-01,NULL\n")
	}
	u.run(u.job(fromFile("rows.orc", "", `column: [{index: 3, type: "long"}], fileFormat: "orc", nullFormat: "1"`),
		intoCSV(`nullFormat: "NULL"`))).verified(1).altered(0)
	equal(t, "a number that stands for NULL", u.read("out/*"), "NULL\n")
}

func TestSQLiteTimesThatAreNumbersArriveAsTimes(t *testing.T) {
	u := parallelUser(t)
	lite := testserver.SQLite(t).Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME)",
		"INSERT INTO t VALUES (1, 1709287200), (2, julianday('2024-03-01 10:00:00')), (3, '2024-03-01 10:00:00')")
	pg := testserver.PostgreSQL(t)
	u.copy(lite.Login(), pg.Login(), "--table", "t").verified(3).altered(0)
	pg.Want("SELECT DISTINCT at::text FROM t", "2024-03-01 10:00:00")
	u.verify(report.Verified, lite.Login(), pg.Login(), "--table", "t")

	other := testserver.SQLite(t)
	u.copy(lite.Login(), other.Login(), "--table", "t").verified(3)
	other.Want("SELECT typeof(at) FROM t ORDER BY id", "integer", "real", "text")
}

func TestMySQLTimesArriveAsVerifiedIntervals(t *testing.T) {
	u := parallelUser(t)
	my := testserver.MySQL(t).Exec("CREATE TABLE t (id int PRIMARY KEY, took time(6))",
		"INSERT INTO t VALUES (1, '25:00:00'), (2, '-838:59:59'), (3, '-00:00:00.50'), (4, '00:00:00'), (5, '01:02:03.000004')")
	pg := testserver.PostgreSQL(t)
	copied := u.copy(my.Login(), pg.Login(), "--table", "t").verified(5).altered(0)
	equal(t, "unverified columns", len(copied.UnverifiedColumns), 0)
	pg.Want("SELECT pg_typeof(took)::text, took::text FROM t ORDER BY id",
		"interval|25:00:00", "interval|-838:59:59", "interval|-00:00:00.5", "interval|00:00:00", "interval|01:02:03.000004")
	pg.Exec("UPDATE t SET took = '26:00:00' WHERE id = 1")
	u.verify(report.Mismatch, my.Login(), pg.Login(), "--table", "t")
}

func TestFilesFromBeforeAColumnWasAddedGoByName(t *testing.T) {
	for _, format := range []string{"parquet", "orc"} {
		t.Run(format, func(t *testing.T) {
			u := parallelUser(t)
			db := testserver.SQLite(t).Exec("CREATE TABLE t (id INTEGER, note TEXT, city TEXT)",
				"INSERT INTO t VALUES (1, NULL, 'Oslo'), (2, 'new', 'Rome')")
			inFormat := fmt.Sprintf("fileFormat: %q", format)
			appendAs := func(name string) string {
				return intoCSV(inFormat, `writeMode: "append"`, fmt.Sprintf("fileName: %q", name))
			}
			u.run(u.job(fromQuery(db, "SELECT id, city FROM t WHERE id = 1"), appendAs("part1"))).verified(1)
			u.run(u.job(fromQuery(db, "SELECT * FROM t WHERE id = 2"), appendAs("part2"))).verified(1)
			whole := u.job(from(db, "t"), appendAs("part"))
			u.verify(report.Verified, whole)

			db.Exec("CREATE TABLE back (id INTEGER, note TEXT, city TEXT)")
			u.copy("out", db.Login(), "--table", "back").verified(2)
			db.Want("SELECT id, coalesce(note, '-'), city FROM back ORDER BY id", "1|-|Oslo", "2|new|Rome")
			u.run(u.job(fromFile("out", "long string", inFormat), nowhere)).exits(0, "index 1 is the column city")

			db.Exec("UPDATE t SET note = 'Oslo' WHERE id = 1")
			u.verify(report.Mismatch, whole)
		})
	}
}
