package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// foldersOf returns that of each file in a lake.
func foldersOf(l *testserver.Lake) string {
	var folders []string
	for _, name := range l.Files("t") {
		folders = append(folders, strings.TrimPrefix(path.Dir(name), "t/"))
	}
	slices.Sort(folders)
	return strings.Join(folders, " ")
}

func TestPartitionsAreAddedToReplacedAndCompared(t *testing.T) {
	eachLake(t, func(t *testing.T, u *user, l *testserver.Lake) {
		db := days(t, 2).Exec("INSERT INTO s VALUES (5, 'e', NULL), (6, 'f', 'a/b:c%')")
		command := []string{db.Login(), l.URL("t/"), "--table", "s", "--format", "parquet", "--partition-by", "day"}
		u.crash("publish.renamed", 2, append([]string{"copy"}, command...)...)
		u.copy(command...).verified(6)
		const once = "day=__HIVE_DEFAULT_PARTITION__ day=a%2Fb%3Ac%25 day=d1 day=d2"
		equal(t, "the folders", foldersOf(l), once)
		u.waybill("verify", db.Login(), l.URL("t/"), "--table", "s").exits(0, "VERIFIED")
		u.waybill("verify", l.URL("t/"), db.Login(), "--table", "s").exits(0, "VERIFIED")

		u.copy(append(command, "--where", "id = 3")...).verified(1)
		u.waybill("diff", db.Login(), l.URL("t/"), "--table", "s", "--recheck-after", "0").exits(3, "extra    id=3")
		db.Exec("DELETE FROM s WHERE day = 'd1'")
		u.crash("publish.deleted", 1, append([]string{"copy", "--mode", "replace"}, command...)...)
		u.copy(append(command, "--mode", "replace")...).verified(4).exits(0, "replaced only the 3 partitions")
		equal(t, "the folders, of which one had no new rows", foldersOf(l), once)
		u.copy(l.URL("t/"), "all.csv").verified(6)
	})
}

func TestANightsRowsAreAddedToTheirPartitions(t *testing.T) {
	u, db := parallelUser(t), days(t, 2)
	night := func(day int) *outcome {
		return u.copy(db.Login(), "t/", "--table", "s", "--partition-by", "day", "--incremental", "id", "--schedule-time", fmt.Sprintf("2026-04-0%dT02:00:00Z", day))
	}
	night(1).verified(4)
	db.Exec("INSERT INTO s VALUES (5, 'late', 'd2'), (6, 'new', 'd3')")
	night(2).verified(2)
	night(1).verified(4)
	night(3).verified(0)
	equal(t, "the files", len(u.list("t/*/*")), 4)
	u.waybill("verify", db.Login(), "t/", "--table", "s").exits(0, "VERIFIED")
}

func TestFreshWithdrawsWhatAKilledRunHadAdded(t *testing.T) {
	for _, point := range []string{"publish.renamed", "register.before", "finished"} {
		u, db := newUser(t), days(t, 2)
		command := []string{"copy", db.Login(), "t/", "--table", "s", "--partition-by", "day", "--incremental", "id"}
		u.crash(point, 1, command...)
		u.waybill(append(command, "--fresh")...).exits(0, "4 of 4 rows")
		u.waybill("verify", db.Login(), "t/", "--table", "s").exits(0, "VERIFIED")
	}
}

func TestAConditionMayNotPickAPartOfThePartitionForNULL(t *testing.T) {
	u, db := parallelUser(t), days(t, 1).Exec("INSERT INTO s VALUES (3, 'a', ''), (4, 'b', NULL)")
	command := []string{"copy", db.Login(), "t/", "--table", "s", "--partition-by", "day"}
	u.waybill(command...).exits(0)
	u.waybill(append(command, "--mode", "replace", "--where", "day IS NULL")...).exits(1, "both NULL and empty text", "are discarded")
	u.copy("t/", "all.csv").verified(4)
}

func TestManyPartitionsGetOneFileEach(t *testing.T) {
	u, db, partitions := parallelUser(t), testserver.PostgreSQL(t), scaled(200, 2000)
	rows := scaled(60_000, 1_000_000) // more than is sorted in memory
	db.Exec(fmt.Sprintf("CREATE TABLE s AS SELECT n AS id, repeat(md5(n::text), 4) AS filler, n %% 2 = 0 AS even, n %% %d AS part FROM %s", partitions, db.Numbers(rows)))
	u.copy(db.Login(), "t/", "--table", "s", "--format", "parquet", "--partition-by", "even,part", "--channels", "1").verified(rows)
	equal(t, "the files", len(u.list("t/even=*/part=*/*.parquet")), partitions)
	testserver.DuckDB(t).Want("SELECT count(DISTINCT id) FROM read_parquet('"+u.path("t/*/*/*.parquet")+"', hive_partitioning = true) "+
		fmt.Sprintf("WHERE id %% %d = part AND (id %% 2 = 0) = even::boolean", partitions), fmt.Sprint(rows))
}

func TestAPartitionKeepsTheSpellingThatItHas(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE s (id int, hour int)", "INSERT INTO s VALUES (1, 7)")
	u.write("t/hour=07/old.csv", "id\n9\n")
	u.copy(db.Login(), "t/", "--table", "s", "--partition-by", "hour", "--mode", "replace").verified(1)
	matches(t, strings.Join(u.list("t/*/*"), " "), `^t/hour=07/\w{32}_0_0.csv$`)
}

func TestValuesThatCannotNameAPartitionAreCounted(t *testing.T) {
	u, db := parallelUser(t), days(t, 1)
	db.Exec("INSERT INTO s VALUES (3, 'a', ''), (4, 'b', '__HIVE_DEFAULT_PARTITION__'), (5, 'c', '" + strings.Repeat("x", 300) + "')")
	u.copy(db.Login(), "t/", "--table", "s", "--partition-by", "day", "--error-limit", "2").
		is(report.Verified, 5, 3, 2).altered(1).because("name for NULL", "over the limit of 255")
}

func TestCopiesThatWouldSpoilAPartitionedFolderAreRefused(t *testing.T) {
	u, db := parallelUser(t), days(t, 2)
	command := []string{"copy", db.Login(), "t/", "--table", "s"}
	u.waybill(append(command, "--partition-by", "day", "--format", "orc")...).exits(0)
	before := u.list("t/*/*")
	for flags, reason := range map[string]string{
		"--format orc":                     "give --partition-by day",
		"--format orc --partition-by name": "give --partition-by day",
		"--partition-by day":               "give --format orc",
		"--partition-by nothing":           "no such column",
		"--partition-by id,name,day":       "leaves none",
		"--format orc --partition-by day --mode replace --where id>1":    "may pick only some",
		"--format orc --partition-by day --mode replace --where rowid>1": "may pick only some",
	} {
		u.waybill(append(command, strings.Fields(flags)...)...).exits(2, reason)
	}
	u.waybill("copy", "t", "t/", "--format", "orc", "--partition-by", "day", "--mode", "replace").exits(2, "which the reader reads")
	u.waybill("copy", "t", "t/", "--format", "orc", "--partition-by", "day").exits(2, "which the reader reads")
	u.copy(db.Login(), "text/", "--table", "s", "--partition-by", "day").verified(4)
	u.waybill("copy", db.Login(), "text/", "--table", "s", "--partition-by", "day", "--columns", "name,id,day").exits(2, "the same columns")
	u.copy(db.Login(), "text/", "--table", "s", "--partition-by", "day", "--mode", "replace", "--where", "day = 'd1'").verified(2)
	u.waybill("copy", db.Login(), "other.db", "--table", "s", "--partition-by", "day").exits(2, "needs a folder or a Hive table")
	equal(t, "the files", fmt.Sprint(u.list("t/*/*")), fmt.Sprint(before))
}

func TestAnEmptyPartitionHasNoRows(t *testing.T) {
	eachLake(t, func(t *testing.T, u *user, l *testserver.Lake) {
		l.Write("day=1/_SUCCESS", "")
		db := days(t, 1)
		for _, name := range []string{"day=1", "day=1/*"} {
			reader := inLake(l, "reader", fmt.Sprintf(`path: %q, object: %[1]q, fileType: "parquet"`, l.Path(name)))
			u.run(u.job(reader, into(db, "s"))).verified(0).exits(0, "no file to read")
		}
		u.copy(l.URL("day=1"), db.Login(), "--table", "s").verified(0)
	})
}

func TestHiveReadsSnappyTextAndDataXsPartitionColumns(t *testing.T) {
	u, w := parallelUser(t), testserver.Hive(t)
	writer := inLake(w.Lake, "writer", fmt.Sprintf(`path: %q, fileName: "part", writeMode: "truncate", fileType: "text", compress: "SNAPPY"`, w.Lake.Path("t/pt=7")))
	u.run(u.job(counter("100000"), writer)).verified(100_000)
	matches(t, w.Lake.Files("t")[0], `\.snappy$`)
	w.Exec("CREATE EXTERNAL TABLE "+w.Table("t")+" (id bigint) PARTITIONED BY (pt int)", "MSCK REPAIR TABLE "+w.Table("t"))
	w.Want("SELECT * FROM "+w.Table("t")+" WHERE id > 99999", "100000|7")
	for _, columns := range []string{`["*"]`, `[{index: 0, type: "long"}]`} {
		u.run(u.job(inLake(w.Lake, "reader", fmt.Sprintf(`path: %q, fileType: "text", column: %s`, w.Lake.Path("t"), columns),
			`hivePartitionColumn: [{value: "pt", type: "long"}]`), intoCSV())).verified(100_000)
		matches(t, u.read("out/part*"), "^1,7\n2,7\n")
	}
}

func TestAStoreThatWantsTheBucketInTheHost(t *testing.T) {
	u, l := parallelUser(t), testserver.S3(t)
	minio, err := url.Parse(l.Config.Endpoint)
	if err != nil {
		t.Fatal(err)
	}
	// The name has no address, so the requests go through a proxy.
	forward := httputil.NewSingleHostReverseProxy(minio)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != l.Config.Host+"."+testserver.S3Domain {
			http.Error(w, "", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	named := *l
	named.Config.Endpoint, u.env = "http://"+testserver.S3Domain, []string{"HTTP_PROXY=" + proxy.URL}
	u.copy(u.write("in.csv", "id\n1\n"), named.URL("a.csv")+"&addressing=virtual&region=us-east-1").verified(1)
	for inPath, code := range map[bool]int{false: 0, true: 1} {
		reader := inLake(&named, "reader", fmt.Sprintf(`object: %q, region: "us-east-1", disableBucketNameInEndpoint: %t`, l.Path("a.csv"), inPath))
		u.waybill("run", u.job(reader, nowhere)).exits(code)
	}
}
