package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// A browser is headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not installed; scripts/test installs it")
	} else if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) *browser {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
	return b
}

func (b *browser) open(url string) *browser { return b.do(chromedp.Navigate(url)) }

// press types keys into whatever has the focus.
func (b *browser) press(keys string) *browser { return b.do(chromedp.KeyEvent(keys)) }

// until waits for a condition in JavaScript, through any change of page.
func (b *browser) until(condition string) *browser {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+condition+")"))
		if holds {
			return b
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			b.t.Fatalf("not so: %s (%v), on\n%s", condition, err, text)
		}
	}
}

// shows waits for texts, in their order.
func (b *browser) shows(texts ...string) *browser {
	b.t.Helper()
	return b.until(fmt.Sprintf("%s.reduce((at, text) => at < 0 ? at : document.body.innerText.indexOf(text, at), 0) >= 0", encode(texts)))
}

// looksRight checks the page on a desk and a phone, in light and dark. It keeps the
// pictures if WAYBILL_TEST_SCREENSHOTS names a folder.
func (b *browser) looksRight(name string) *browser {
	b.t.Helper()
	for _, view := range []struct {
		width  int64
		scheme string
	}{{320, "dark"}, {320, "light"}, {1200, "dark"}, {1200, "light"}} {
		b.do(chromedp.EmulateViewport(view.width, 760))
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			b.t.Fatal(err)
		}
		for _, condition := range []string{
			fmt.Sprintf("getComputedStyle(document.body).backgroundColor.startsWith('rgb(2') === %t", view.scheme == "light"),
			"document.documentElement.scrollWidth <= innerWidth",
			// A card hides what overflows it, so the page's width does not show that.
			"[...document.querySelectorAll('.card:not(.scroll), .hero')].every(e => e.scrollWidth <= e.clientWidth)",
			"document.querySelectorAll('h1').length === 1",
			"!document.querySelector('main :is(script, img, iframe)')",
			"performance.getEntriesByType('resource').every(r => r.name === location.href)",
			"[...document.querySelectorAll('a:not(svg a), button, input:not([type=hidden])')].every(e => e.textContent.trim() || e.ariaLabel || e.labels.length)",
		} {
			b.until(condition)
		}
		if folder := os.Getenv("WAYBILL_TEST_SCREENSHOTS"); folder != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err == nil {
				err = os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, view.width, view.scheme)), picture, 0o600)
			}
			if err != nil {
				b.t.Fatal(err)
			}
		}
	}
	return b.tabsThrough()
}

// controls is an expression for all that a page lets one follow, press or fill.
const controls = `[...document.querySelectorAll("a:not(svg a), button, summary, input:not([type=hidden])")].filter(e => e.checkVisibility())`

// tabsThrough checks that the Tab key reaches each control, and that it then shows the focus. It leaves the focus where it was.
func (b *browser) tabsThrough() *browser {
	b.t.Helper()
	const spareStops = 12 // for the parts of a date, the boxes that scroll, and the way round to the top
	b.until(`(window.began = document.activeElement, window.reached = new Set([began]), window.watching = new AbortController(),
		addEventListener("focusin", ({target}) => getComputedStyle(target).outlineStyle !== "none" && reached.add(target), watching), true)`)
	stops, err := chromedp.Run(b.ctx, chromedp.Evaluate[int](controls+".length"))
	if err != nil {
		b.t.Fatal(err)
	}
	b.press(strings.Repeat("\t", stops+spareStops)).until(controls + ".every(e => reached.has(e))")
	return b.until("(watching.abort(), document.activeElement.blur(), began.focus(), scrollTo(0, 0), true)")
}

// enter presses the Enter key on the link or button that has some text.
func (b *browser) enter(text string) *browser {
	b.t.Helper()
	return b.until(fmt.Sprintf(`(%s.find(e => e.innerText === %s).focus(), true)`, controls, encode(text))).press("\r")
}

// fill types into the field that has some name.
func (b *browser) fill(name, keys string) *browser {
	b.t.Helper()
	return b.until(fmt.Sprintf(`(document.getElementsByName(%s)[0].focus(), true)`, encode(name))).press(keys)
}
