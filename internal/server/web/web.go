// Package web is the server's pages. Each is one reply, with its style and script in it, so nothing is fetched from
// anywhere.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"strings"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

var (
	//go:embed templates
	templates embed.FS
	//go:embed style.css
	style string
	//go:embed script.js
	script string
)

// Pages serves one ledger.
type Pages struct {
	board.Calendar
	// site has no URL, which each request gives.
	site   advice.Site
	log    *slog.Logger
	pages  map[string]*template.Template
	policy string
}

// New returns the pages of a server.
func New(calendar board.Calendar, site advice.Site, log *slog.Logger) *Pages {
	p := &Pages{Calendar: calendar, site: site, log: log, pages: map[string]*template.Template{}}
	for _, name := range []string{"board", "job", "run", "table", "search", "sign-in", "error"} {
		p.pages[name] = template.Must(template.New("layout.html").Funcs(p.functions()).
			ParseFS(templates, "templates/layout.html", "templates/parts.html", "templates/"+name+"*.html"))
	}
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	p.policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; connect-src 'self'; "+
		"form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
		hash(style), hash(script))
	return p
}

// A page is what the layout needs. Each kind of page embeds it.
type page struct {
	Title, Query string
	// Refresh is the seconds between a live page's updates, or 0.
	Refresh int
	// Closed hides what needs a sign-in.
	Closed bool
}

// Register adds the pages to a mux, and gives other the paths that no one else has.
func (p *Pages) Register(mux *http.ServeMux, other http.Handler) {
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":                 p.board,
		"GET /job":                 p.job,
		"GET /table":               p.table,
		"POST /acknowledge":        p.acknowledge,
		"GET /search":              p.search,
		"GET /runs/{id}":           p.run,
		"GET /runs/{id}/dirty.csv": p.dirtyCSV,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { p.fail(w, r, serve(w, r)) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !strings.Contains(r.Header.Get("Accept"), "text/html"), first == "jobs", first == "v1", first == "config",
			first == "overview":
			other.ServeHTTP(w, r)
		case first == "sign-in":
			http.Redirect(w, r, "/", http.StatusSeeOther)
		default:
			p.fail(w, r, &problem{status: http.StatusNotFound, Heading: "There is no such page"})
		}
	})
}

// A problem is a page that says why there is no other.
type problem struct {
	page
	status          int
	Heading, Detail string
}

func (p *problem) Error() string { return p.Heading }

func (p *Pages) fail(w http.ResponseWriter, r *http.Request, err error) {
	shown, ok := errors.AsType[*problem](err)
	switch {
	case err == nil:
		return
	case errors.Is(err, ledger.ErrNoRun):
		shown = &problem{
			status:  http.StatusNotFound,
			Heading: "There is no such run",
			Detail:  "It may have been pruned, or its report may not have come yet.",
		}
	case !ok:
		if r.Context().Err() == nil {
			p.log.Error(fmt.Sprintf("%s: %v", r.Pattern, err))
		}
		shown = &problem{
			status:  http.StatusServiceUnavailable,
			Heading: "The ledger cannot be read just now",
			Detail:  "The server's log says why.",
		}
	}
	shown.Title = shown.Heading
	p.render(w, shown.status, "error", shown)
}

func (p *Pages) render(w http.ResponseWriter, status int, name string, data any) {
	var html bytes.Buffer
	if err := p.pages[name].Execute(&html, data); err != nil {
		p.log.Error(fmt.Sprintf("the page %s: %v", name, err))
		http.Error(w, "The page could not be made; the server's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", p.policy)
	w.Header().Set("Referrer-Policy", "same-origin")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the client may have gone
}
