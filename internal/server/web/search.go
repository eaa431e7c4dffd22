package web

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

const mostFound = 50

type searchPage struct {
	page
	Jobs   []report.Job
	Tables []string
	// Missing are the open problems of the jobs that have no run to show for them.
	Missing, Runs []*board.Slot
	Most          int
}

func (p *Pages) search(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, text := r.Context(), strings.TrimSpace(r.URL.Query().Get("q"))
	view := &searchPage{page: page{Title: "Search", Query: text, Refresh: 30}, Most: mostFound}
	words := ledger.WordsOf(text)
	view.Jobs, err = p.Ledger.Jobs(ctx, words, mostFound)
	if err == nil && text != "" {
		view.Tables, err = p.Ledger.Tables(ctx, words, mostFound)
	}
	if err == nil && len(view.Jobs) > 0 {
		view.Missing, err = p.missingRuns(ctx, words)
	}
	if err != nil {
		return err
	}
	runs, err := p.findRuns(ctx, text, view.Jobs)
	if err == nil {
		view.Runs, err = p.Judge(ctx, runs)
	}
	if err == nil {
		p.render(w, http.StatusOK, "search", view)
	}
	return err
}

func (p *Pages) missingRuns(ctx context.Context, words ledger.Words) ([]*board.Slot, error) {
	b, err := p.Today(ctx)
	if err != nil {
		return nil, err
	}
	lines := slices.DeleteFunc(b.Problems(), func(line *board.Line) bool {
		return line.Status != board.Missing || !words.Match(line.Name())
	})
	slices.Reverse(lines)
	return p.Briefs(ctx, lines[:min(len(lines), mostFound)])
}

// findRuns tries the ways that an index serves before the one that reads every id.
func (p *Pages) findRuns(ctx context.Context, text string, jobs []report.Job) ([]*report.Document, error) {
	if text == "" {
		return p.Ledger.Briefs(ctx, ledger.Filter{Limit: mostFound})
	}
	runs, err := p.Ledger.Search(ctx, text, mostFound)
	if len(runs) > 0 || err != nil {
		return runs, err
	}
	if len(jobs) == 0 {
		return p.Ledger.SearchIDs(ctx, text, mostFound)
	}
	for _, job := range jobs {
		ofJob, err := p.Ledger.RunsOf(ctx, ledger.Scope{TaskID: &job.TaskID, Sync: &job.Sync}, mostFound/len(jobs))
		if err != nil {
			return nil, err
		}
		runs = append(runs, ofJob...)
	}
	return ledger.Newest(runs, mostFound), nil
}
