package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// The quick ways give what the plain ones would.

func TestSkewedKeysGiveEvenSplits(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		db.Exec("CREATE TABLE s (id bigint PRIMARY KEY, k bigint)",
			"INSERT INTO s SELECT CASE WHEN n <= 9000 THEN n ELSE n * 1000000000000 END, CASE WHEN n <= 9000 THEN n % 500 ELSE n END FROM "+
				db.Numbers(10_000))
		for _, key := range []string{"id", "k"} {
			u := newUser(t)
			u.run(u.job(from(db, "s", fmt.Sprintf("splitPk: %q", key)), intoCSV(), channels(2))).verified(10_000)
			for _, name := range u.list("out/*") { // each should have 1,000, and a sample errs by about 100
				if rows := strings.Count(u.read(name), "\n"); rows > 2000 {
					t.Errorf("a split by %s has %d rows", key, rows)
				}
			}
		}
	})
}

func TestALargeFileIsReadInPiecesAndResumed(t *testing.T) {
	const rows, bad = 100_000, 77_777
	u, db := parallelUser(t), testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int, body text)")
	content := []byte("id,body\n")
	for id := 1; id <= rows; id++ {
		content = fmt.Appendf(content, "%d%s,\"%0120d\n%[1]d,looks like a row\"\n", id, map[bool]string{true: "x"}[id == bad], id)
	}
	file := u.job(fromFile(u.write("in.csv", string(content)), "", "skipHeader: true"), into(db, "t"), channels(2))
	u.crash("commit.after", 3, u.running(file, "--commit-rows", "10000")...)
	o := u.run(file, "--log-level", "debug").is(report.Verified, rows, rows-1, 1).exits(0, "resuming", "planned 3 splits")
	o.because(fmt.Sprint("in.csv, line ", 2*bad))
	db.Want("SELECT count(*), count(DISTINCT id) FROM t WHERE body = lpad(id::text, 120, '0') || chr(10) || id || ',looks like a row'",
		"99999|99999")
	u.copy("in.csv", db.Login(), "--table", "copied", "-v").verified(rows).exits(0, "planned 3 splits")

	if err := os.Truncate(u.path("in.csv"), int64(len(content)-5)); err != nil {
		t.Fatal(err)
	}
	u.run(file).exits(1, fmt.Sprintf("line %d: a quote is never closed", 2*rows))
}

func TestDuplicatesAreLeftOutAsTheServerWould(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		db.Exec("CREATE TABLE t (id int PRIMARY KEY, mail varchar(9) UNIQUE, n int CHECK (n > 0))")
		for mode, dirty := range map[string]int{"insert": 5, "insert ignore": 1} {
			u := newUser(t)
			db.Exec("DELETE FROM t", "INSERT INTO t VALUES (1, 'a', 9), (2, NULL, 9)")
			// 3 is taken by its mail, and so is free for the next row. 6 is refused, and so is free too.
			in := u.write("in.csv", "1,x,1\n3,a,1\n3,b,1\n4,,1\n5,,1\n5,c,1\n6,d,0\n6,d,1\n7,b,1\n8,x,1\n")
			o := u.run(u.job(fromFile(in, "", `nullFormat: ""`), into(db, "t", fmt.Sprintf("writeMode: %q", mode)))).
				is(report.Verified, 10, 5, dirty)
			db.Want("SELECT * FROM t", "1|a|9", "2|NULL|9", "3|b|1", "4|NULL|1", "5|NULL|1", "6|d|1", "8|x|1")
			triggered := db.System == testserver.MySQLSystem && db.Before(8) // in place of CHECK, so the server finds the duplicates
			if mode == "insert" && db.System != testserver.SQLiteSystem && !triggered {
				o.because("t already has id 1", `t already has mail "a"`, "t already has id 5", "line 7", `t already has mail "b"`)
			}
		}
	})
}

func TestAnAccountThatCannotLookForDuplicatesStillMeetsThem(t *testing.T) {
	t.Parallel()
	for _, db := range []*testserver.DB{testserver.PostgreSQL(t), testserver.MySQL(t)} {
		u := newUser(t)
		db.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (2), (4)")
		u.run(u.job(counter("5"), into(db, "t", fmt.Sprintf("username: %q", db.Guest("INSERT ON t"))))).is(report.Balanced, 5, 3, 2)
		db.Want("SELECT count(*) FROM t", "5")
	}
}

func TestRowsWithoutAParentAreFoundAmongMany(t *testing.T) {
	t.Parallel()
	for _, db := range []*testserver.DB{testserver.PostgreSQL(t), testserver.MySQL(t)} {
		u := newUser(t)
		db.Exec("CREATE TABLE p (id bigint PRIMARY KEY)",
			"INSERT INTO p SELECT n FROM "+db.Numbers(2000)+" WHERE n NOT IN (1, 700, 701, 2000)",
			"CREATE TABLE t (id bigint, FOREIGN KEY (id) REFERENCES p (id))")
		u.run(u.job(counter("2000"), into(db, "t"))).is(report.Verified, 2000, 1996, 4).because("row 1", "row 700", "row 701", "row 2000")
	}
}

func TestADoubleWithAScaleIsReadAsTheServerShowsIt(t *testing.T) {
	u := parallelUser(t)
	db := testserver.MySQL(t).Exec("CREATE TABLE s (p double(10, 2))", "INSERT INTO s VALUES (1.14), (1.36), (-0.07)")
	u.run(u.job(from(db, "s"), intoCSV())).verified(3)
	equal(t, "the file", u.read("out/*"), "1.14\n1.36\n-0.07\n")
}

// LOAD DATA fails whole at a SIGNAL, and takes the transaction's earlier chunks with it.
func TestATransactionOfSeveralChunksThatIsUndoneIsNoFailure(t *testing.T) {
	u, db := parallelUser(t), testserver.MySQL(t).Exec("CREATE TABLE t (id bigint, body text)",
		"CREATE TRIGGER picky BEFORE INSERT ON t FOR EACH ROW IF NEW.id = 170 THEN SIGNAL SQLSTATE '45000'; END IF")
	var content []byte
	for id := 1; id <= 200; id++ {
		content = fmt.Appendf(content, "%d,%060000d\n", id, id)
	}
	u.retryFor = "0"
	u.run(u.job(fromFile(u.write("in.csv", string(content)), ""), into(db, "t"))).is(report.Verified, 200, 199, 1)
}
