package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// What waybill writes reads back as the same rows, in waybill and elsewhere.

func TestQuotedLineBreaksInGBK(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int, s text)")
	content := "1|\"\xd6\xd0\r\n\xce\xc4\"\n2|\x83\x7c\n3|\"a|\"\"b\"\"\""
	format := `encoding: "GBK", fieldDelimiter: "|"`
	for _, n := range []int{1, 4} {
		u.run(u.job(fromFile(u.write("in.txt", content), "long string", format), into(db, "t", `preSql: "DELETE FROM t"`), channels(n))).
			verified(3)
		db.Want("SELECT * FROM t", "1|中\r\n文", "2|億", `3|a|"b"`)
	}
	u.run(u.job(from(db, "t"), intoCSV(format))).verified(3)
	equal(t, "file", u.read("out/*"), content+"\n")
}

func TestNullEmptyAndAByteOrderMark(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int, a text, b text)")
	in := u.write("in.csv", "\ufeff1,,\"\"\n2,\\N,\"\\N\"\n")
	for null, want := range map[string][]string{`"\\N"`: {"1||", `2|NULL|\N`}, `""`: {"1|NULL|", `2|\N|\N`}, "null": {"1||", `2|\N|\N`}} {
		u.run(u.job(fromFile(in, "long string string", "nullFormat: "+null), into(db, "t", `preSql: "DELETE FROM t"`))).verified(2)
		db.Want("SELECT * FROM t", want...)
	}
}

func TestAFormatWithNoQuoting(t *testing.T) {
	u := parallelUser(t)
	in := u.write("in.csv", "1,plain\n2,\"a\nb\"\n3,c\td\n4,\"\"\"q\"\"\"\n5,null\n")
	u.run(u.job(fromFile(in, ""), intoCSV(`fileFormat: "text", fieldDelimiter: "\\t", nullFormat: null`))).
		is(report.Verified, 5, 2, 3).altered(1).because("write CSV or Parquet", "the delimiter", "starts with a quote")
	equal(t, "file", u.read("out/*"), "1\tplain\n5\tnull\n")
}

func TestAnotherReaderAgrees(t *testing.T) {
	u, db := parallelUser(t), testserver.SQLite(t).Exec("CREATE TABLE t (id int, s text)")
	want := [][]string{{"id", "a,b"}}
	for i, text := range []string{"", " a ", `"`, "x\ny", ",", `\`, "é😀", "=1+1"} {
		db.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, '%s')", i, text))
		want = append(want, []string{fmt.Sprint(i), text})
	}
	u.run(u.job(from(db, "t"), intoCSV(`compress: "gzip", header: ["id", "a,b"]`)), "--commit-rows", "3").verified(8)
	unpacked, err := gzip.NewReader(strings.NewReader(u.read("out/*")))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := csv.NewReader(unpacked).ReadAll(); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, text) // a buffer takes everything
	_ = packer.Close()
	return packed.String()
}

// This is A3 for the formats that exist.
func TestAFileThatIsCutFailsAndIsNamed(t *testing.T) {
	u := parallelUser(t)
	var rows strings.Builder
	for id := range 100_000 {
		fmt.Fprintf(&rows, "%d,\"text\"\n", id)
	}
	whole := gzipped(rows.String())
	u.write("in/a.gz", whole)
	u.write("in/deeper/b.csv", "1,x\n")
	for _, n := range []int{1, 4} {
		u.run(u.job(fromFile("in", "long string"), nowhere, channels(n))).is(report.Balanced, 100_001, 100_001, 0)
	}
	u.run(u.job(fromFile("in/*.g?", "long string"), nowhere)).is(report.Balanced, 100_000, 100_000, 0)
	for _, cut := range []int{1, 8, 100, len(whole) - 20} {
		u.run(u.job(fromFile(u.write("cut.gz", whole[:len(whole)-cut]), ""), nowhere)).exits(1, "cut.gz", "cut short")
	}
	u.run(u.job(fromFile(u.write("cut.csv", "1,a\n2,\"b"), ""), nowhere)).exits(1, "cut.csv", "line 2", "never closed")
	u.run(u.job(fromFile("in/*.tsv", ""), nowhere)).exits(1, "no file matches")
}

func TestWriteModesOfAFolder(t *testing.T) {
	u := parallelUser(t)
	u.write("out/partial/keep", "")
	u.write("out/other", "")
	mode := func(name string) *outcome { return u.run(u.job(counter("2"), intoCSV(`writeMode: "`+name+`"`))) }
	mode("append").verified(2)
	mode("append").verified(2)
	equal(t, "after two appends", u.read("out/part__*"), "1\n2\n1\n2\n")
	mode("nonConflict").exits(1, "nonConflict")
	mode("truncat").exits(2, "truncat")
	mode("truncate").verified(2)
	if names := strings.Join(u.list("out/*"), " "); !regexp.MustCompile(`^out/other out/part__\w{8}_\w{4}_\w{4}_\w{4}_\w{12} out/partial$`).MatchString(names) {
		t.Errorf("the folder holds %s", names)
	}
	u.run(u.job(fromFile("out/part__*", ""), intoCSV())).exits(2, "which the reader reads")
	u.run(u.job(fromFile(u.write("empty.csv", ""), ""), intoCSV(`header: ["id"]`))).verified(0)
	equal(t, "after a run of no rows", u.read("out/part__*"), "id\n")
}

func TestWhatMayBeMisreadIsSaid(t *testing.T) {
	u := parallelUser(t)
	file := u.job(fromFile(u.write("in.csv", "ann,10\nbob,1,250\ncat,4\n"), "string long"), intoCSV())
	u.run(file).verified(3).altered(1).exits(0, "line 2 has 3 fields")
	u.run(file, "--strict").is(report.Verified, 3, 2, 1).because(`"1", "250"`)
	u.run(u.job(fromFile(u.write("in.csv", "ann;1,5\nbob;2,5\n"), "string long"), intoCSV())).exits(0, `also split evenly at ";"`)
	u.run(u.job(fromFile(u.write("in.csv", strings.Repeat("a\x00\n\x00", 9)), ""), intoCSV())).exits(1, "UTF-16LE")

	u.write("in/a.csv", "id,name\n1,a\n")
	u.write("in/b.csv", "name,id\n")
	u.write("in/.a.csv.tmp", "id,name\n1,a\n")
	u.run(u.job(fromFile("in", "", "skipHeader: true"), intoCSV())).verified(1).exits(0, "another header", "hidden files")

	u.run(u.job(fromFile(u.write("in.csv", "a b\nc d\n"), ""), intoCSV())).verified(2).exits(0, "read as one column")
	tabs := u.run(u.job(fromFile(u.write("in.csv", "1\tSmith, J\n2\tDoe, J\n"), "long string", `fieldDelimiter: "\t"`), intoCSV())).
		verified(2)
	equal(t, "a warning about a correct job", strings.Contains(tabs.output(), "warning"), false)
}

func TestDatesInFiles(t *testing.T) {
	u := parallelUser(t)
	reader := plugin("txtfilereader", fmt.Sprintf("path: %q", u.write("in.csv", "31/01/2024 10:30,20240131\n01/31/2024 10:30,20240131\n")),
		`column: [{index: 0, type: "date", format: "dd/MM/yyyy HH:mm"}, {index: 1, type: "date"}, {value: "x", type: "string"}]`)
	u.run(u.job(reader, intoCSV())).is(report.Verified, 2, 1, 1).because("format dd/MM/yyyy HH:mm")
	equal(t, "ISO", u.read("out/*"), "2024-01-31 10:30:00,2024-01-31,x\n")
	u.run(u.job(reader, intoCSV(`dateFormat: "yyyy年M月d日"`))).is(report.Verified, 2, 1, 1).altered(1)
	equal(t, "formatted", u.read("out/*"), "2024年1月31日,2024年1月31日,x\n")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const clean = "id,name,amount\n1,Ann,1.50\n2,\"B, é\",-3.00\n"
	replace := strings.NewReplacer
	for name, c := range map[string]struct{ content, jobError, copyError string }{
		"clean":              {content: clean},
		"CRLF":               {content: replace("\n", "\r\n").Replace(clean)},
		"CR":                 {content: replace("\n", "\r").Replace(clean)},
		"CR CR LF":           {content: replace("\n", "\r\r\n").Replace(clean)},
		"mixed line ends":    {content: replace("1.50\n", "1.50\r", "00\n", "00\r\n").Replace(clean)},
		"blank lines":        {content: replace("\n", "\n\n  \n").Replace(clean)},
		"UTF-16":             {content: "\xff\xfe" + strings.Join(strings.Split(replace("é", "\xe9").Replace(clean), ""), "\x00") + "\x00"},
		"gzip":               {content: gzipped("\ufeff" + clean)},
		"sep line":           {content: "sep=,\n" + clean},
		"trailing comma":     {content: replace("\n", ",\n").Replace(clean)},
		"space after commas": {content: "id, name, amount\n1, Ann, 1.50\n2, \"B, é\", -3.00\n"},
		"rows of commas":     {content: clean + ",,\n,,\n"},
		"semicolons":         {content: "id;name;amount\n1;Ann;1.50\n2;B, é;-3.00\n", jobError: `separated by ";"`},
		"tabs":               {content: "id\tname\tamount\n1\tAnn\t1.50\n2\tB, é\t-3.00\n", jobError: `separated by "\t"`},
		"title":              {content: "Sales\n\n" + clean},
		"title with commas":  {content: "Sales,,\n,,\n" + clean},
		"totals":             {content: clean + "Total,,-1.50\n", jobError: `"Total" is not a valid`, copyError: "--footer-rows 1"},
		"windows-1252":       {content: replace("é", "\xe9").Replace(clean), jobError: "not valid UTF-8", copyError: "--encoding"},
		"unquoted comma":     {content: clean + "3,C,1,5\n", jobError: "unquoted", copyError: "unquoted"},
		"stray quote":        {content: "id,name,amount\n1,\"Ann,1.50\n2,\"B\",3\n", jobError: "line 2", copyError: "line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			in := u.write("in.csv", c.content)
			judge := func(o *outcome, cause, pattern, want string) {
				t.Helper()
				if cause == "" {
					o.verified(2)
					equal(t, "result", u.read(pattern), want)
				} else if o.code == 0 || !strings.Contains(o.stderr.String(), cause) {
					t.Errorf("exit %d, want a failure that says %q\n%s", o.code, cause, o.stderr.String())
				}
			}
			judge(u.run(u.job(fromFile(in, "long string double", "skipHeader: true"),
				intoCSV(`header: ["id", "name", "amount"]`), "errorLimit: {record: 0}")),
				c.jobError, "out/*", clean)
			judge(u.copy(in, "copied.csv"), c.copyError, "copied.csv", clean)
		})
	}
}
