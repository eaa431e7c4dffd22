package web

import (
	"net/http"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

const mostFound = 50

type searchPage struct {
	page
	Jobs  []report.Job
	Slots []*board.Slot
	Most  int
}

func (p *Pages) search(w http.ResponseWriter, r *http.Request) error {
	return p.searchFor(w, r, strings.TrimSpace(r.URL.Query().Get("q")))
}

func (p *Pages) searchFor(w http.ResponseWriter, r *http.Request, text string) (err error) {
	view := &searchPage{page: page{Title: "Search", Query: text}, Most: mostFound}
	var runs []*report.Document
	if text == "" {
		runs, err = p.Ledger.Briefs(r.Context(), ledger.Filter{Limit: mostFound})
	} else {
		runs, err = p.Ledger.Search(r.Context(), text, mostFound)
	}
	for _, run := range runs {
		view.Slots = append(view.Slots, board.Of(run))
	}
	if err == nil {
		view.Jobs, err = p.Ledger.Jobs(r.Context(), text, mostFound)
	}
	if err == nil {
		p.render(w, http.StatusOK, "search", view)
	}
	return err
}
