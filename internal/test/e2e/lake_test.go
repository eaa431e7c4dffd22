package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func eachLake(t *testing.T, test func(*testing.T, *user, *testserver.Lake)) {
	t.Parallel()
	for name, kind := range testserver.Lakes {
		t.Run(name, func(t *testing.T) { test(t, parallelUser(t), kind(t)) })
	}
}

// rowsOf reads a file that is not delimited.
func rowsOf(t testing.TB, l *testserver.Lake, name string, format format.Type) (rows []string) {
	t.Helper()
	reader := &files.Reader{Store: l.Config, Paths: []config.Phrase{{Text: l.Path(name)}}}
	reader.FileFormat = format
	sources, err := reader.Open(t.Context(), connector.SourceOptions{Log: connectortest.Quiet})
	if err != nil {
		t.Fatal(err)
	}
	source := sources[0]
	defer source.Close()
	test, _ := t.(*testing.T)
	for _, values := range connectortest.ReadAll(test, source, 1) {
		texts := make([]string, len(values))
		for i, v := range values {
			texts[i] = v.String()
		}
		rows = append(rows, strings.Join(texts, "|"))
	}
	return rows
}

func TestCopyVerifyAndDiffTakeURLs(t *testing.T) {
	eachLake(t, func(t *testing.T, u *user, l *testserver.Lake) {
		db := testserver.PostgreSQL(t).Exec("CREATE TABLE s (id int PRIMARY KEY, amount numeric(9, 2), name text, day date, at timestamp, zoned timestamptz, flag bool, data bytea)",
			`INSERT INTO s VALUES (1, 12.50, E'a\n"张"', '1988-07-01', '2024-03-10 02:30:00.000001', '2024-11-03 05:30Z', true, '\x00ff'), (2, NULL, '', NULL, NULL, NULL, NULL, NULL)`)
		for i, name := range []string{"a.parquet", "a.orc", "a.jsonl.gz", "a.csv.zst"} {
			back := fmt.Sprint("back", i)
			u.copy(db.Login(), l.URL(name), "--table", "s").verified(2)
			u.waybill("verify", db.Login(), l.URL(name), "--table", "s").exits(0, "VERIFIED")
			db.Exec("CREATE TABLE " + back + " (LIKE s)")
			u.copy(l.URL(name), db.Login(), "--table", back).verified(2)
			db.Want("SELECT count(*) FROM (TABLE s EXCEPT TABLE "+back+") d", "0")
			db.Exec("UPDATE " + back + " SET amount = 1 WHERE id = 2")
			u.waybill("diff", l.URL(name), db.Login(), "--table", back, "--key", "id", "--recheck-after", "0").exits(3, "amount")
		}
		equal(t, "the files", strings.Join(l.Files(""), " "), "a.csv.zst a.jsonl.gz a.orc a.parquet")
		u.waybill("copy", l.URL("none.csv"), "x.db").exits(1, "no such file", "none.csv")
	})
}

func TestAPartitionedFolderBecomesOneFile(t *testing.T) {
	eachLake(t, func(t *testing.T, u *user, l *testserver.Lake) {
		u.copy(u.write("1.csv", "id\n1\n2\n"), l.URL("t/day=a%3Ab/000000_0"), "--compression", "none").verified(2)
		l.Write("t/day=__HIVE_DEFAULT_PARTITION__/000000_0", "id\n3\n")
		l.Write("t/_SUCCESS", "")
		l.Write("t/.staging/part", "id\n4\n")
		u.copy(l.URL("t"), l.URL("one.parquet")).verified(3).exits(0, "hidden files such as")
		equal(t, "the rows", fmt.Sprint(rowsOf(t, l, "one.parquet", format.Parquet)), "[3| 1|a:b 2|a:b]")
	})
}

func TestAFlinkXJobLandsATableInAPartition(t *testing.T) {
	u, db, l := parallelUser(t), testserver.MySQL(t), testserver.HDFS(t)
	db.Exec("CREATE TABLE s AS SELECT n AS id, nullif(concat('user', n), 'user2') AS name FROM " + db.Numbers(91) + " ORDER BY n")
	for _, name := range []string{"pt=1/old", "pt=1/deep/old", "pt=0/kept"} {
		l.Write("t/"+name, "old\n")
	}
	file := u.job(from(db, "s", `column: [{name: "id", type: "int"}, {name: "name", type: "varchar"}]`), inLake(l, "writer",
		fmt.Sprintf(`path: %q, fileName: "pt=1", writeMode: "overwrite", fileType: "text", fieldDelimiter: "\\001"`,
			l.Config.String()+l.Path("t")),
		`column: [{name: "id", type: "int"}, {name: "name", type: "string"}], fullColumnName: ["name", "added", "id"], fullColumnType: ["string", "int", "bigint"]`))
	u.waybill("-mode", "local", "-job", file, "-appId", "application_1_0091", "-reportPath", "report.jsonl").
		exits(0, `send result:{"numReads":91,"numWrites":91,"numErrors":0} of appId:application_1_0091`)
	names := l.Files("t")
	matches(t, strings.Join(names, " "), `^t/pt=0/kept t/pt=1/0\.[0-9a-f]{32}\.0$`)
	matches(t, l.Read(names[1]), `^user1\x01\\N\x011\n\\N\x01\\N\x012\n`)

	reader := inLake(l, "reader", fmt.Sprintf(`path: %q, fileType: "text", filterRegex: "0\\..*"`, l.Path("t")),
		`column: [{name: "name", type: "string"}, {name: "id", index: 2, type: "int"}, {name: "pt", type: "int", isPart: true}]`)
	matches(t, u.waybill("run", u.job(reader, plugin("streamwriter", "print: true"))).exits(0).stdout.String(),
		"^user1\t1\t1\nnull\t2\t1\n")
}

func TestWhatIsDeletedIsNeverGuessed(t *testing.T) {
	u, l := parallelUser(t), testserver.Disk(t)
	source := testserver.SQLite(t).Exec("CREATE TABLE s AS SELECT 1 AS id")
	writing := func(keys string) string {
		return u.job(from(source, "s"), inLake(l, "writer", fmt.Sprintf(`path: %q, fileName: "p", fileType: "text"`, l.Folder), keys))
	}
	for _, name := range []string{"p/old", "p__old", "other"} {
		l.Write(name, "old\n")
	}
	u.waybill("run", writing(`writeMode: "overwrite"`)).exits(2, "give --dialect")
	u.waybill("run", writing(`writeMode: "overwrite"`), "--dialect", "datax").exits(2, "is not one of the job's files")
	u.waybill("run", writing(`writeMode: "overwrit"`), "--dialect", "flinkx").exits(2, "unknown write mode")
	u.waybill("run", writing(`fullColumnName: []`)).exits(2, "FlinkX empties the folder and ChunJun adds")
	u.waybill("run", writing(`writeMode: "overwrite", fileName: "../x"`), "--dialect", "flinkx").exits(2, "within path")
	u.waybill("run", u.job(inLake(l, "reader", fmt.Sprintf(`path: %q`, l.Path("p/old"))),
		inLake(l, "writer", fmt.Sprintf(`path: %q, writeMode: "overwrite"`, l.Folder)))).
		exits(2, "which the reader reads")
	u.waybill("run", writing(`writeMode: "overwrite", fileName: "${day}"`), "--dialect", "flinkx", "-p", "day=").exits(2, "${day} is blank")
	if err := os.Symlink(l.Path("p/old"), u.path("link")); err != nil {
		t.Fatal(err)
	}
	u.waybill("run", u.job(fromFile("link", ""), inLake(l, "writer", fmt.Sprintf(`path: %q, writeMode: "overwrite"`, l.Folder))),
		"--dialect", "flinkx").exits(2, "which the reader reads")
	equal(t, "the files", strings.Join(l.Files(""), " "), "other p/old p__old")

	u.run(writing(`fullColumnName: []`), "--dialect", "chunjun").verified(1)
	u.run(writing(`writeMode: "truncate", fileType: "parquet"`)).verified(1)
	matches(t, strings.Join(l.Files(""), " "), `^other p/[0-9a-f]{32}_0_0 p/old p__[0-9a-f_]{36}\.snappy\.parquet$`)
}

func TestASourceIsSparedUnderAnotherNameOfItsServer(t *testing.T) {
	u, l := parallelUser(t), testserver.FTP(t)
	l.Write("a.csv", "id\n1\n")
	u.waybill("copy", l.URL("a.csv"), strings.Replace(l.URL("a.csv"), "127.0.0.1", "localhost", 1)).exits(2, "which the reader reads")
}

func TestColumnsAreFoundInFilesThatDiffer(t *testing.T) {
	u, l := parallelUser(t), testserver.Disk(t)
	for name, text := range map[string]string{
		"t/a":    "ID,phone\n1,p\n",
		"t/b":    "id,email,phone\n2,e,q\n",
		"hive/a": "_col0,_col1,_col2\nx,y,z\n",
	} {
		u.copy(u.write("in.csv", text), l.Path(name+".orc")).verified(1)
	}
	printed := func(folder, columns string) string {
		reader := inLake(l, "reader", fmt.Sprintf(`path: %q, fileType: "orc", column: %s`, l.Path(folder), columns))
		return u.waybill("run", u.job(reader, plugin("streamwriter", "print: true")), "--dialect", "flinkx").exits(0).stdout.String()
	}
	matches(t, printed("t", `["*"]`), "^1\tp\tnull\n2\tq\te\n")
	matches(t, printed("t", `[{name: "email", index: 1}]`), "^null\ne\n")
	matches(t, printed("hive", `[{name: "a"}, {name: "k", value: "K"}, {name: "b"}]`), "^x\tK\ty\n")
	u.waybill("verify", "in.csv", l.Path("t")).exits(1, "the file is ORC, not delimited text")
}

func TestHiveGetsItsOwnTimesAndEmptyLines(t *testing.T) {
	u, l := parallelUser(t), testserver.Disk(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE s AS SELECT '' AS name, timestamptz '2024-03-01 10:00Z' AS at")
	writer := func(format string) string {
		return inLake(l, "writer", fmt.Sprintf(`path: %q, fileType: %q, writeMode: "append"`, l.Path(format), format))
	}
	u.run(u.job(from(db, "s", `column: ["at"]`), writer("orc")), "--dialect", "flinkx").verified(1)
	equal(t, "the time on the server's clock", fmt.Sprint(rowsOf(t, l, l.Files("orc")[0], format.ORC)),
		fmt.Sprint(db.Rows("SELECT (at AT TIME ZONE 'America/Chicago')::text FROM s")))

	u.run(u.job(from(db, "s", `column: ["name"]`), writer("text")), "--dialect", "flinkx").verified(1)
	l.Write("text/more", "a\n\n\\N\n")
	u.run(u.job(inLake(l, "reader", fmt.Sprintf(`path: %q, fileType: "text"`, l.Path("text"))), writer("parquet")), "--dialect", "flinkx").
		verified(4)
}

func TestS3ObjectsAreNamedAsChunJunNamesThem(t *testing.T) {
	u, l := parallelUser(t), testserver.S3(t)
	into := func(keys string) {
		u.run(u.job(counter("[2, 1]"),
			inLake(l, "writer", fmt.Sprintf(`object: %q, suffix: ".csv", column: [{name: "n", type: "int"}]`, l.Path("a")), keys),
			channels(2))).verified(3)
	}
	l.Write("ab/kept", "")
	into("isFirstLineHeader: true")
	into(`writeMode: "append"`)
	into("writeSingleObject: false")
	matches(t, strings.Join(l.Files(""), " "), `^a\.csv (a/[0-9a-f]{32}_[01]\.csv ){2}(a_[0-9a-f]{32}_[01]\.csv ){2}ab/kept$`)
	matches(t, l.Read("a.csv"), `^n\n\d\n\d\n\d\n$`)

	reader := inLake(l, "reader",
		fmt.Sprintf(`objects: [%q], objectsRegex: "_0[.]", column: [{index: 0, type: "int"}]`, l.Path("a")[1:]+".*"))
	u.run(u.job(reader, nowhere)).is(report.Balanced, 4, 4, 0)
}

func TestAFileWithSeveralBlocks(t *testing.T) {
	u, l, db := parallelUser(t), testserver.HDFS(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int)")
	if output, err := testserver.PyArrow(t, "testdata/convert.py", "ids", u.path("ids")).CombinedOutput(); err != nil || len(u.read("ids")) < 2*testserver.BlockSize {
		t.Fatalf("%v\n%s", err, output)
	}
	l.Write("ids.parquet", u.read("ids"))
	reader := inLake(l, "reader", fmt.Sprintf(`path: %q, fileType: "parquet", column: [{index: 0, type: "long"}]`, l.Folder))
	for n, splits := range map[int]int{1: 1, 4: 3} {
		equal(t, "splits", u.run(u.job(reader, into(db, "t", `preSql: "DELETE FROM t"`), channels(n))).verified(3000).NumSplits, splits)
		db.Want("SELECT count(DISTINCT id), sum(id) FROM t", "3000|4501500")
	}
	l.Write("ids.parquet", u.read("ids")[:len(u.read("ids"))-100])
	u.run(u.job(reader, into(db, "t"))).exits(1, "ids.parquet", "cut short")
}

func TestUnquotedTextAndDecimalScaleOnHDFS(t *testing.T) {
	u, l := parallelUser(t), testserver.HDFS(t)
	in := u.write("in.csv", "1,plain\n2,\"a\nb\"\n3,c\td\n")
	u.run(u.job(fromFile(in, ""), intoLake(l, format.Delimited, `fileFormat: "text", fieldDelimiter: "\t"`))).is(report.Verified, 3, 1, 2).
		because("CSV or Parquet", "CSV or Parquet")
	equal(t, "the file", l.Read(l.Files("")[0]), "1\tplain\n")

	db := testserver.PostgreSQL(t).Exec("CREATE TABLE s (v decimal(10, 5))", "INSERT INTO s VALUES (4100), (12.5), (-0.00001)")
	u.run(u.job(from(db, "s"), intoLake(l, format.Parquet, `column: [{name: "v", type: "decimal(18,6)"}]`))).verified(3)
	script := "import sys, pyarrow.parquet as p; v = p.read_table(sys.argv[1])['v']; print(v.type, *v.to_pylist())"
	output, _ := testserver.PyArrow(t, "-c", script, u.path(u.write("v", l.Read(l.Files("")[0])))).CombinedOutput()
	equal(t, "what pyarrow reads", string(output), "decimal128(18, 6) 4100.000000 12.500000 -0.000010\n")
}

func TestHivesTypesAndDirtyRowsOnHDFS(t *testing.T) {
	u, l := parallelUser(t), testserver.HDFS(t)
	in := u.write("in.csv", "1,ab,1.005,2024-03-01 10:00:00\n300,ab,1,\n2,abc,1,\n3,ab,1,1969-12-31 23:59:59.5\n")
	const columns = `column: [{name: "a", type: "tinyint"}, {name: "b", type: "varchar(2)"}, {name: "c", type: "decimal(5,2)"}, {name: "d", type: "timestamp"}]`
	u.run(u.job(fromFile(in, ""), intoLake(l, format.Delimited, `fileFormat: "text", fieldDelimiter: "|"`, columns))).
		is(report.Verified, 4, 2, 2).altered(1).because("tinyint", "too long")
	equal(t, "the text", l.Read(l.Files("")[0]), "1|ab|1.01|2024-03-01 10:00:00\n3|ab|1.00|1969-12-31 23:59:59.5\n")
	o := u.run(u.job(fromFile(in, ""), intoLake(l, format.ORC, columns), fmt.Sprintf("dirty: {path: %q}", l.Config.String()+l.Path("dirty")))).
		is(report.Verified, 4, 1, 3)
	matches(t, l.Read("dirty/"+o.RunID+".txt"), "(?s)300.*abc.*ORC cannot hold")
	u.waybill("check", "--offline", u.job(fromFile(in, ""), intoLake(l, format.ORC, `column: [{name: "a", type: "map<int,int>"}]`))).
		exits(2, "map<int,int>", "nested")
	for key, name := range map[string]string{`fileType: "rc"`: "RCFile", `fileType: "seq"`: "SequenceFile", `compress: "lzo"`: "LZO"} {
		u.waybill("check", "--offline", u.job(inLake(l, "reader", `path: "/a"`, key), nowhere)).exits(2, name+" is not supported")
	}
}

func TestAFailedOverwriteOnEveryStore(t *testing.T) {
	eachLake(t, func(t *testing.T, u *user, l *testserver.Lake) {
		db, received := testserver.PostgreSQL(t), 0
		db.Exec("CREATE TABLE t AS SELECT n AS id, repeat('x', 200) AS v FROM "+db.Numbers(10_000), "ALTER TABLE t ADD PRIMARY KEY (id)")
		flaky := db.Behind(func(toServer bool, data []byte) testserver.Fate {
			received += len(data)
			if received >= 1<<20 && !toServer {
				return testserver.Vanish
			}
			return testserver.Pass
		})
		old := map[bool]string{false: "out/part__old", true: "out/part/old"}[l.Config.Protocol == store.S3]
		l.Write(old, "1\n2\n3\n")
		l.Write("out/notes.txt", "mine")
		u.run(u.job(from(flaky, "t"), intoLake(l, format.Parquet)), "--commit-rows", "1000").exits(1, "reading the source")
		equal(t, "the files", fmt.Sprint(l.Files(""), l.Read(old)), fmt.Sprint([]string{"out/notes.txt", old}, "1\n2\n3\n"))

		u.run(u.job(from(db, "t"), intoLake(l, format.Parquet))).verified(10_000)
		if names := l.Files(""); len(names) != 2 || slices.Contains(names, old) || l.Read("out/notes.txt") != "mine" {
			t.Errorf("the files are %q", names)
		}
	})
}

func TestFilesEndAtMaxFileSize(t *testing.T) {
	u := parallelUser(t)
	var rows strings.Builder
	for id := range 20_000 {
		fmt.Fprintf(&rows, "%d,%s\n", id, rand.Text())
	}
	in := u.write("in.csv", rows.String())
	for _, format := range []format.Type{format.Delimited, format.JSONLines, format.Parquet, format.ORC} {
		l := testserver.Disk(t)
		u.run(u.job(fromFile(in, ""), intoLake(l, format, "maxFileSize: 100000"))).verified(20_000)
		names := l.Files("")
		for i, name := range names {
			if size := len(l.Read(name)); size > 100_000 || size < 60_000 && i < len(names)-1 || len(names) < 6 {
				t.Errorf("%s file %d of %d has %d bytes", format, i+1, len(names), size)
			}
		}
	}
}
