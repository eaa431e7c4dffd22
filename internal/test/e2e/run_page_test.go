package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestDirtyRowsDownloadedFromAServerLoadExactly(t *testing.T) {
	u := parallelUser(t)
	s := u.serve(u.path("server.db"))
	u.env = []string{"WAYBILL_TOKEN=" + token}
	texts := []string{
		"NULL", "''", "'NULL'", `'\N'`, "'=1+1'", "'-1+1'", "'''quoted'", "' padded '",
		`'a,"b";' || char(13, 10) || 'c'`,
		"'" + strings.Repeat("订单", 500) + "'",
	}
	var columns, values, quoted []string
	for n := range 60 {
		columns = append(columns, fmt.Sprintf("c%d text", n))
		values = append(values, texts[n%len(texts)])
		quoted = append(quoted, fmt.Sprintf("quote(c%d)", n))
	}
	definition := "(id int %s, " + strings.Join(columns, ", ") + ")"
	source := testserver.SQLite(t)
	source.Exec("CREATE TABLE t "+fmt.Sprintf(definition, ""),
		"INSERT INTO t SELECT n, "+strings.Join(values, ", ")+" FROM "+source.Numbers(151))
	target := testserver.SQLite(t).Exec("CREATE TABLE t "+fmt.Sprintf(definition, "CHECK (id = 1)"),
		"CREATE TABLE corrected "+fmt.Sprintf(definition, ""))
	o := u.copy(source.Login(), target.Login(), "--table", "t", "--error-limit", "-1", "--server", s.url).
		is(report.Verified, 151, 1, 150)

	export := string(s.ask("/runs/"+o.RunID+"/dirty.csv?raw", nil))
	for _, ledger := range []string{".local/state/waybill/ledger.db", "server.db"} {
		listed := u.waybill("dirty", o.RunID, "--csv", "--raw", "--ledger", ledger).exits(0)
		equal(t, "the warnings on "+ledger, listed.stderr.String(), "")
		equal(t, "the download is as listed on "+ledger, export == humanize.ByteOrderMark+listed.stdout.String(), true)
	}
	u.copy(u.write("rows.csv", export), target.Login(), "--table", "corrected").verified(150)
	query := "SELECT id, " + strings.Join(quoted, ", ")
	target.Want(query+" FROM corrected", source.Rows(query+" FROM t WHERE id > 1")...)

	// An older release sends a part of the rows, and cuts them.
	cut := report.DirtyRow{Position: "row 2", Values: []*string{new(strings.Repeat("x", 100) + "…")}}
	s.ask("/api/v1/runs/"+o.RunID+"/details", encode(ledger.Details{Dirty: []report.DirtyRow{cut}}))
	u.waybill("dirty", o.RunID, "--ledger", "server.db").
		exits(0, "[sent cut] row 2", "1 of the run's 150", "on the machine that ran the job")
	header := u.waybill("dirty", o.RunID, "--csv", "--ledger", "server.db").stdout.String()
	equal(t, "only a marked header", strings.HasPrefix(header, "\ufeffid,") && !strings.Contains(header, "xxx"), true)
}

func TestAKilledAndResumedRunTellsOneStory(t *testing.T) {
	u := parallelUser(t)
	s := u.serve(u.path("server.db"))
	u.env = []string{"WAYBILL_TOKEN=" + token, "WAYBILL_SERVER=" + s.url}
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id int CHECK (id % 500 <> 0))")
	file := u.job(counter("[2000, 2000]"), into(db, "t"), "speed: {channel: 2, record: 100}",
		totals("histogram id", "quantiles id"))
	first := u.start(u.running(file, "--commit-rows", "10")...)
	id := u.writing().RunID
	eventually(t, "the server heard of the attempts", func() bool {
		details, _ := s.try("/api/v1/runs/"+id+"/details", nil)
		return strings.Contains(string(details), `"state":"RUNNING"`)
	})
	first.signal(syscall.SIGKILL).wait()
	killedAt := time.Now()
	lost := u.waybill("show", id, "--json").parsed()
	u.write(file, strings.Replace(u.read(file), ", record: 100", "", 1))
	o := u.run(file).is(report.Verified, 4000, 3992, 8)

	if len(o.Pauses) != 1 || !o.Pauses[0].From.Equal(lost.EndedAt) || o.Pauses[0].To.Before(killedAt) {
		t.Fatalf("the run was lost at %v, and has the pauses %v", lost.EndedAt, o.Pauses)
	}
	pause := humanize.Pause(&o.Document, o.Pauses[0])
	for _, path := range []string{".local/state/waybill/ledger.db", "server.db"} {
		var shown ledger.Details
		u.waybill("show", id, "--attempts", "--ledger", path).exits(0, "lost with its process", pause)
		u.waybill("show", id, "--attempts", "--json", "--ledger", path).decode(&shown)
		var lostAt []time.Time
		written := map[int]int64{}
		for _, a := range shown.Attempts {
			written[a.Split] = a.NumWrites
			if a.State != report.Finished {
				lostAt = append(lostAt, a.EndedAt)
			}
		}
		equal(t, "the lost attempts' ends in "+path, fmt.Sprint(lostAt),
			fmt.Sprint([]time.Time{lost.EndedAt, lost.EndedAt}))
		equal(t, "the splits' rows in "+path, written[0]+written[1], o.NumWrites)
	}

	b := newBrowser(t).open(s.url + "/runs/" + id).shows("Sign in").press(token + "\r")
	b.shows("Splits and attempts", "1,996", "1,996", "Rows written", "3,992", pause)
	b.shows("histogram id", "quantiles id", "p50")
	b.until(`document.querySelector(".timeline rect.bad").textContent.includes("LOST")`)
	b.until(`document.querySelector(".timeline .pause") && document.querySelectorAll(".histogram rect").length === 30`)
	b.looksRight("resumed-run").do(chromedp.EmulateViewport(320, 760))
	b.until(`[document.documentElement, ...document.querySelectorAll("#dirty-rows, #timeline, #accumulators")]
		.every(e => e.scrollWidth <= e.clientWidth)`)
}
