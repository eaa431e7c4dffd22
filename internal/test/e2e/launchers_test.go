package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
)

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("no match for %s in\n%s", pattern, text)
	}
}

func TestDataXsLine(t *testing.T) {
	u := parallelUser(t)
	u.write("day 1.csv", "1\nx\n3\n")
	file := u.job(fromFile("$name.csv", "long"), plugin("streamwriter"), "speed: {channel: ${n}}", "errorLimit: null")
	o := u.waybill("--jvm", "-Xmx1g -Dn=2", "-p-Dname='day 1'", "--jobid", "-1", file).exits(0, "read as a DataX job", "1 row is dirty")
	matches(t, o.stdout.String(),
		`^1\n3\nTotal 3 records, \d+ bytes \| Speed \d+B/s, \d+ records/s \| Error 1 records, 1 bytes \| .* Percentage 100.00%\n\n`+
			`任务启动时刻 {20}: \d{4}-\d\d-\d\d \d\d:\d\d:\d\d\n任务结束时刻 {20}: .{19}\n任务总计耗时 {20}: +\d+s\n任务平均流量 {20}: +\d+B/s\n`+
			`记录写入速度 {20}: +\drec/s\n读出记录总数 {20}: {19}3\n读写失败总数 {20}: {19}1\n`)

	u.waybill(file, "-p", "-Dn=1 -Dname='day 1'", "--json", "--task-id", "t").parsed().is(report.Balanced, 3, 2, 1).exits(0, "读出记录总数")
	equal(t, "a summary on failure", strings.Contains(u.waybill(file, "-p", "-Dn=1 -Dname=none").exits(1).output(), "读出记录总数"), false)
	u.waybill(file).exits(2, "${n} is not set")
	u.waybill("-p", "-Dn=1").exits(2, "no job file")

	u.write("template.json", u.waybill("-r", "mysqlreader", "-w", "txtfilewriter").exits(0).stdout.String())
	u.waybill("check", "--offline", "template.json").exits(0)
}

func TestFlinkXsAndChunJunsLines(t *testing.T) {
	u := parallelUser(t)
	u.write("a=b.csv", "1\nx\n3\n")
	file := u.job(fromFile("${name}.csv", "long"), nowhere, `dirty: {path: "dirty"}, log: {isLogger: true, path: "logs"}`)
	o := u.waybill("-mode", "yarnPer", "-job", file, "-jobid", "orders", "-monitor", "", "-queue", "-p",
		"name=a=b,empty=", "-pluginRoot", "/opt").
		exits(0, "read as a FlinkX job", "-mode yarnPer, -pluginRoot")
	matches(t, o.stdout.String(), `(?s)^\*{45}\nnumRead +\|  3\nnumWrite +\|  3\nnErrors +\|  1\n.*\n\*{45}\n`)
	matches(t, u.read("dirty/*.txt"), `^\["x"\]\x01conversion\x01.*\x01\d{4}-.*\n$`)
	matches(t, u.read("logs/*.log"), "1 row is dirty")
	u.waybill("show", "last").exits(0, "sync         orders", "name, pluginRoot")

	chunjun := func(maxRows string) *outcome {
		return u.waybill("-job", file, "-jobType", "sync", "-pj", `{"name": " a=b "}`, "-confProp",
			`{"chunjun.dirty-data.max-rows": `+maxRows+`}`)
	}
	matches(t, chunjun("2").exits(0, "read as a ChunJun job").stdout.String(), `numWrite +\|  2\n`)
	chunjun("1").exits(1, "max-rows 1")
	u.waybill("-job", file, "-jobType", "sql").exits(2, "-jobType sql")
}

func TestAJobFromAURL(t *testing.T) {
	u := parallelUser(t)
	server := httptest.NewServer(http.FileServer(http.Dir(u.folder)))
	defer server.Close()
	equal(t, "sync", u.run(server.URL+"/"+u.job(counter("2"), nowhere)).is(report.Balanced, 2, 2, 0).Sync, "job1")
	u.run(server.URL+"/missing.json").exits(2, "404")
}

func TestUsage(t *testing.T) {
	u := parallelUser(t)
	file := u.job(counter("1"), nowhere)
	u.waybill().exits(2, "Available Commands")
	u.waybill("--help").exits(0, "Examples:")
	u.waybill("rnu").exits(2, "unknown command", "run")
	u.waybill("run").exits(2, "takes JOB")
	u.waybill("run", "missing.json").exits(2, "missing.json", "no such file")
	for _, flags := range [][]string{
		{"--nope"}, {"--verify", "all"}, {"--dialect", "x"}, {"--schedule-time", "yesterday"}, {"-p", "x"},
		{"--report-path", "ftp://x"},
	} {
		u.run(file, flags...).exits(2)
	}
	u.waybill("-job", file, "--help").exits(0, "Examples:")
	u.waybill("runs").exits(0, "No such runs")
	u.waybill("completion", "bash").exits(0, "__start_waybill")
	id := u.run(file).RunID
	u.waybill("__complete", "show", "").exits(0, id[:8])
	u.waybill("run", file, "--ledger", u.write("junk.db", "this is not a database at all")).exits(1, "the ledger junk.db")
}

func TestTheQuickStartCanBeRepeated(t *testing.T) {
	u := parallelUser(t)
	if err := os.CopyFS(u.path("examples"), os.DirFS("../../../examples")); err != nil {
		t.Fatal(err)
	}
	u.waybill("check", "examples/quickstart.json").exits(0)
	equal(t, "databases made by check", len(u.list("*.db")), 0)
	for range 2 {
		u.waybill("run", "examples/quickstart.json").exits(0, "VERIFIED  418 of 418 rows written")
	}
}
