package e2e

import (
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestLocalDatesAndNumbersGetTypesButTextColumnsKeepTheirSpelling(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		in := u.write("in.csv", "day;amount\n31/01/2024;1.234,25\n01/02/2024;2.000,75\n")
		u.copy(in, db.Login(), "--table", "typed").verified(2).altered(0)
		db.Want("SELECT CAST(day AS char(10)), amount FROM typed", "2024-01-31|1234.25", "2024-02-01|2000.75")
		u.waybill("diff", in, db.Login(), "--table", "typed").exits(0)

		db.Exec("CREATE TABLE spelled (day varchar(20), amount varchar(20))")
		u.copy(in, db.Login(), "--table", "spelled").verified(2)
		db.Want("SELECT * FROM spelled", "31/01/2024|1.234,25", "01/02/2024|2.000,75")
	})
}

func TestDateFormatSaysWhichWayRoundADateIs(t *testing.T) {
	u := parallelUser(t)
	db := testserver.SQLite(t).Exec("CREATE TABLE t (day date)")
	in := u.write("t.csv", "day\n01/02/2024\n")
	u.copy(in, db.Name).exits(1, "--date-format")
	u.copy(in, db.Name, "--date-format", "dd/MM/yyyy").verified(1)
	u.copy(in, db.Name, "--date-format", "MM/dd/yyyy").verified(1)
	db.Want("SELECT CAST(day AS text) FROM t", "2024-02-01", "2024-01-02")
}

func TestLongNamesAreShortenedAndFoundAgain(t *testing.T) {
	t.Parallel()
	question := strings.Repeat("How happy are you ", 4)
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		u.copy(u.write("1.csv", question+"here,"+question+"there\n1,2\n"), db.Login(), "--table", "t").
			verified(1).exits(0, "is shortened to")
		u.copy(u.write("2.csv", question+"there,"+question+"here\n4,3\n"), db.Login(), "--table", "t").verified(1)
		db.Want("SELECT * FROM t", "1|2", "3|4")
	})

	u := newUser(t)
	lite := testserver.SQLite(t).Exec(`CREATE TABLE t ("` + question + `here" int)`)
	u.copy(u.write("t.csv", question+"here\n1\n"), lite.Name).verified(1)
}

func TestTheExportOfferedForLoadingIsExact(t *testing.T) {
	u := parallelUser(t)
	db := testserver.SQLite(t).Exec("CREATE TABLE t (id int, name text, amount decimal(9,2))")
	in := u.write("t.csv", "id;name;amount\n1;ann;1,5\nx2;@dan;1.234\nx3;'@eve;2,5\n")
	u.copy(in, db.Name, "--error-limit", "2").is(report.Verified, 3, 1, 2)
	u.waybill("dirty", "--help").exits(0, "--csv --raw > rows.csv")
	u.waybill("dirty", "last", "--csv").exits(0, "'@dan", "--csv --raw")
	fixed := strings.ReplaceAll(u.waybill("dirty", "last", "--csv", "--raw").stdout.String(), "x", "")
	u.copy(u.write("fixed.csv", fixed), db.Name, "--table", "t").verified(2)
	db.Want("SELECT * FROM t", "1|ann|1.5", "2|@dan|1234", "3|'@eve|2.5")
}
