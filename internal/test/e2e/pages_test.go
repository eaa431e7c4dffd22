package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// aBadNight gives a server a month of runs, of which those on the first of March have one of each problem.
func aBadNight(s *service, ledger string) {
	random, n := rand.New(rand.NewPCG(1, 1)), 0
	for i, name := range []string{
		"shop orders", "shop order_items", "shop customers", "billing invoices", "billing refunds", "crm contacts",
		"stock levels",
	} {
		task, sync, _ := strings.Cut(name, " ")
		for ago := 30; ago >= 0; ago-- {
			n++
			rows := float64(3_000_000/(1+i*i)) * (1 - float64(ago)/150 + random.Float64()/5)
			run := delivery(n, task, sync, march1.AddDate(0, 0, -ago).Add(time.Duration(i/2)*30*time.Minute), int64(rows))
			switch {
			case ago == 0 && sync == "invoices":
				continue
			case ago == 0 && sync == "order_items", ago == 9 && sync == "refunds":
				run.NumReads, run.NumWrites = run.NumReads/3, run.NumReads/3-20_000
				failed(run, "reading the source, order_items, part 4 of 10: the connection was lost or timed out")
				run.Invocation = &report.Invocation{Command: "run", Arguments: []string{run.Job}, Flags: []report.Flag{{Name: "param", Value: "day"}}}
				run.Work = "w"
				run.Parameters = []string{"sync"}
			case ago == 0 && sync == "refunds":
				run.NumReads, run.NumWrites = 0, 0
			}
			s.post(run)
		}
	}
	s.waybill("expect", "add", "--ledger", ledger, "--task-id", "billing", "--sync", "invoices", "--cron",
		"30 2 * 2,3 *", "--since", "2026-02-01").exits(0)
	flink := delivery(999, "legacy", "clicks_to_hive", march1.Add(time.Hour), 90_000)
	flink.Origin = report.Collected
	flink.AppID = "application_1772330400000_0042"
	flink.Fingerprint = report.Fingerprint{}
	s.post(flink)
	s.ask("/api/v1/reports?appId="+flink.AppID, encode(report.Claim{NumReads: 78_718, NumWrites: 78_718}))
}

func TestPages(t *testing.T) {
	const hostile = `<img src=x onerror="document.title='run'"><script>alert(1)</script>`
	u, b := parallelUser(t), newBrowser(t)
	s := u.serve(u.path("server.db"))
	u.env = []string{"WAYBILL_TOKEN=" + token, "WAYBILL_SERVER=" + s.url}

	b.open(s.url).shows("Sign in").looksRight("sign-in").press("wrong\r").shows("That is not the token")
	b.until("document.activeElement.id === 'token'").press(token+"\r").shows("No run has reported yet", "--server "+s.url).
		looksRight("empty")

	aBadNight(s, u.path("server.db"))
	db := testserver.SQLite(t).Exec("CREATE TABLE payments (id int, amount decimal(9, 2), payer text)")
	for name, rows := range map[string]string{
		"1": "1,12.50,Lee\n2,\"1.204,00\",Okafor\n",
		"2": "3,7.25,Rossi\n4,n/a,=1+1\n5,x,<img src=x>\n",
	} {
		u.write("in/"+name+".csv", rows)
	}
	o := u.run(u.job(fromFile("in", ""), into(db, "payments"), channels(2), totals("sum amount")), "--task-id",
		"billing", "--sync", "payments", "--schedule-time", "2026-03-01 03:30")
	b.shows("5 runs of other days need attention").looksRight("today")
	b.open(s.url+"/?date=2026-03-01").shows("5 of 9 runs need attention", "Missing", "billing / invoices", "Failed", "shop / order_items", "Dirty rows",
		"billing / payments",
		"Unusual", "It read 0 rows", "Doubtful", "The job reported 78,718 read", "Delivered", "shop / customers").looksRight("board")

	b.enter("billing / payments").shows("VERIFIED", "waybill dirty "+o.RunID[:8], "is not a valid DECIMAL",
		"<img src=x>", "Splits and attempts", o.Fingerprint.Sent, "sum amount", "19.75")
	b.looksRight("run").until("document.querySelectorAll('.timeline rect').length === 2")
	if export := string(s.ask("/runs/"+o.RunID+"/dirty.csv", nil)); !strings.Contains(export, ",4,n/a,'=1+1\n") {
		t.Errorf("the dirty rows are\n%s", export)
	}

	// By the keyboard alone.
	b.until(`(document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "/", bubbles: true})), true)`)
	b.press("refunds\r").shows("Jobs", "billing / refunds").press("\t\r").until("document.activeElement.id === 'main'").press("\t\r")
	b.shows("Rows written", "Duration", "Last runs", "Unusual").until("document.querySelectorAll('.chart rect').length === 62").
		looksRight("job")
	b.open(s.url + "/search?q=application_1772").shows("legacy / clicks_to_hive").looksRight("search")
	b.enter("legacy / clicks_to_hive").shows("waybill verify", "Its own report", "Differs").looksRight("flink-run")
	b.open(s.url+"/?date=2026-03-01").enter("shop / order_items").
		shows("FAILED", `waybill run jobs/order_items.json -p day="${PARAM_day?}" --task-id shop`, "First set").looksRight("failed-run")
	b.fill("note", "the source was down\r").shows("Acknowledged", "the source was down").looksRight("acknowledged-run")
	b.open(s.url+"/?date=2026-03-01").enter("billing / invoices").shows("Expected at 30 2", "Missing", "due Mar 1, 02:30", "Acknowledge").looksRight("missed-job")
	b.fill("note", "a holiday\r").shows("Acknowledged with the note: a holiday")

	whole := delivery(998, "shop", "all", march1.AddDate(0, 0, 1), 2000)
	for n := range 2000 {
		name := fmt.Sprint("sales.customer_order_lines_", n)
		whole.Tables = append(whole.Tables, report.Table{Source: name, Target: name, Verdict: report.Verified, NumReads: 1, NumWrites: 1})
	}
	s.post(whole)
	b.open(s.url + "/runs/" + whole.RunID).enter("Next").shows("101 to 200 of 2000")
	b.fill("table", "lines_1777\r").until("document.querySelectorAll('#tables tbody tr').length === 1").looksRight("tables")
	b.enter("sales.customer_order_lines_1777").shows("It was last verified at", "shop / all").looksRight("table")
	b.open(s.url + "/?date=2026-02-27").shows("All 7 runs delivered").looksRight("good-board")
	b.open(s.url + "/runs/ffff0000").shows("There is no such run").looksRight("error")

	odd := failed(delivery(1000, hostile, strings.Repeat("long", 100), march1, 1), hostile)
	odd.Source, odd.Job, odd.AppID = hostile, hostile, hostile
	s.post(odd)
	b.open(s.url+"/runs/"+odd.RunID).shows(hostile).looksRight("odd-run").enter("the job's history").shows("Rows written", hostile).
		looksRight("odd-job")
	b.open(s.url + "/?date=2026-03-01").shows(hostile).looksRight("odd-board")

	live := u.start(u.running(u.job(counter("[300000, 200000]"), nowhere, "speed: {channel: 2, record: 2000}"),
		"--task-id", "stock", "--sync", "moves")...)
	b.open(s.url).enter("stock / moves").shows("RUNNING", "Splits and attempts").looksRight("live-run")
	b.until("(window.first ??= document.getElementById('read').innerText) !== document.getElementById('read').innerText")
	live.signal(syscall.SIGTERM).wait()
	b.shows("CANCELED").until("window.first")

	b.until("(document.getElementById('theme').focus(), true)").press("\r").open(s.url).
		until("getComputedStyle(document.body).backgroundColor.startsWith('rgb(14')")
	b.enter("Sign out").shows("Sign in", "WAYBILL_TOKEN")
}
