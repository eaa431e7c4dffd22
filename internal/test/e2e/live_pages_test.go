package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// A relay gives a browser a server's pages, with a field on each line. They update only when prompted.
type relay struct {
	*httptest.Server
	// hangs leaves requests unanswered, and cacheable lets the browser keep a page alive for going back.
	hangs, cacheable atomic.Bool
}

func newRelay(s *service) *relay {
	edits := strings.NewReplacer(
		`data-refresh="5"`, `data-refresh="3600"`,
		`<td class="due">`, `<td class="due"><input name="note">`)
	r := new(relay)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.hangs.Load() {
			<-request.Context().Done()
			return
		}
		if !r.cacheable.Load() {
			w.Header().Set("Cache-Control", "no-store")
		}
		page, _ := s.try(request.URL.RequestURI(), nil) // the browser shows any error
		_, _ = edits.WriteString(w, string(page))
	}))
	s.t.Cleanup(func() {
		r.CloseClientConnections()
		r.Close()
	})
	return r
}

// evaluate runs JavaScript once.
func (b *browser) evaluate(script string) *browser {
	b.t.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("{"+script+"}; true")); err != nil {
		b.t.Fatal(err)
	}
	return b
}

func (b *browser) returnToTab() *browser {
	b.t.Helper()
	return b.evaluate(`document.dispatchEvent(new Event("visibilitychange"))`)
}

func TestALivePageKeepsTheReadersPlaceAndIsNeverSilentlyStale(t *testing.T) {
	u := parallelUser(t)
	s := u.serve(u.path("server.db"))
	r, b := newRelay(s), newBrowser(t)
	runs := 0
	post := func(name string) *report.Document {
		runs++
		run := delivery(runs, name, "load", march1.Add(-time.Duration(runs)*time.Minute), 10)
		s.post(run)
		return run
	}
	failLater := func(run *report.Document) {
		run.Resumes, run.Ending = 1, 2
		s.post(failed(run, run.TaskID+" broke"))
	}
	link := func(name string) string {
		return fmt.Sprintf(`[...document.links].find(a => a.innerText === "%s / load")`, name)
	}
	note := func(name string) string { return link(name) + `.closest("tr").querySelector("input")` }
	focusIsOn := func(element string) string { return "document.activeElement === " + element }

	mike, november, oscar := post("mike"), post("november"), post("oscar")
	post("papa")
	b.open(r.URL + "/?date=2026-03-01")

	// Lines come before the reader's, and then the reader's own goes to another list.
	b.evaluate(link("november") + ".focus(); getSelection().selectAllChildren(document.activeElement)")
	keptPlace := focusIsOn(link("november")) + ` && String(getSelection()) === "november / load"`
	post("alpha")
	failLater(oscar)
	b.returnToTab().shows("Oscar broke").until(keptPlace)
	failLater(november)
	b.returnToTab().shows("November broke").until(keptPlace)

	// Typing goes on where it stopped.
	b.evaluate(note("mike") + ".focus()").press("on ")
	failLater(mike)
	b.returnToTab().shows("Mike broke").press("it").until(note("mike") + `.value === "on it"`)
	b.evaluate(`document.getElementById("date").focus()`).press("020")
	post("bravo")
	b.returnToTab().shows("bravo").press("2").until(`document.getElementById("date").value === "2026-02-02"`)

	// Going back shows the present, under the page's own date, whether or not the browser kept the page.
	for _, kept := range []bool{false, true} {
		r.cacheable.Store(kept)
		b.open(r.URL + "/?date=2026-03-01&kept=" + fmt.Sprint(kept))
		b.evaluate(`window.kept = true; document.getElementById("date").focus()`).press("0202\r").shows("2 February")
		meanwhile := post(fmt.Sprint("meanwhile-", kept))
		b.evaluate("history.back()").shows(meanwhile.TaskID)
		b.until(`document.getElementById("date").value === "2026-03-01"`)
		if kept {
			b.until("window.kept")
		}
	}

	const banner = "The server is not answering"
	r.hangs.Store(true)
	b.returnToTab().shows(banner)
	r.hangs.Store(false)
	b.returnToTab().until(`document.getElementById("stale").hidden`)
}
