package web

import (
	"context"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

// mostListed keeps a page quick when a job runs every few seconds. The CSV has all.
const mostListed = 500

type boardPage struct {
	page
	Date, Headline string
	// Listed is set if the day has any slot, and Pruned if some of its runs may have been.
	Listed, Pruned bool
	Day            time.Time
	Previous, Next string
	Today          bool
	Tone           string
	StatusCounts   []statusCount
	Sections       []section
	Written        int64
	// Yesterday is the headline of the day before, if today's board is shown and that day has problems.
	Yesterday string
	// Origin is the server's address, if the ledger is empty. Latest is otherwise the last day with a run.
	Origin, Latest string
}

type statusCount struct {
	Name, Tone string
	Count      int
}

type section struct {
	ID, Heading string
	Slots       []*board.Slot
	All         int
}

func (p *Pages) board(w http.ResponseWriter, r *http.Request) error {
	date, err := p.ParseDate(r.URL.Query().Get("date"))
	if err != nil {
		return &problem{status: http.StatusBadRequest, Heading: "That is not a date", Detail: sentence(err.Error()) + "."}
	}
	view, err := p.newBoardPage(r.Context(), date)
	if err != nil {
		return err
	}
	today, _ := p.ParseDate("today")
	view.Today = date.Equal(today)
	if view.Today {
		yesterday, err := p.Load(r.Context(), date.AddDate(0, 0, -1))
		if err != nil {
			return err
		}
		if yesterday.Bad() {
			view.Yesterday = yesterday.Headline()
		}
	}
	if len(view.Sections) == 0 {
		newest, err := p.Ledger.Briefs(r.Context(), ledger.Filter{Limit: 1})
		switch {
		case err != nil:
			return err
		case len(newest) > 0:
			view.Latest = newest[0].Due().In(p.Zone).Format(time.DateOnly)
		case r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https":
			view.Origin = "https://" + r.Host
		default:
			view.Origin = "http://" + r.Host
		}
	}
	p.render(w, http.StatusOK, "board", view)
	return nil
}

func (p *Pages) newBoardPage(ctx context.Context, date time.Time) (*boardPage, error) {
	b, err := p.Load(ctx, date)
	if err != nil {
		return nil, err
	}
	view := &boardPage{
		page: page{Title: b.Headline(), Refresh: 5}, Day: date, Tone: "idle",
		Date: b.Date, Headline: b.Headline(), Listed: len(b.Lines) > 0, Pruned: b.Pruned,
		Previous: date.AddDate(0, 0, -1).Format(time.DateOnly), Next: date.AddDate(0, 0, 1).Format(time.DateOnly),
		StatusCounts: []statusCount{
			{"Missing", "bad", b.Count(board.Missing)}, {"Failed", "bad", b.Count(board.Failed)},
			{"Mismatch", "bad", b.Count(board.Mismatch)},
			{"Dirty rows", "bad", b.Count(board.Dirty)},
			{"Worth a look", "warn", b.Count(board.Unusual, board.Doubtful)},
			{"Running", "live", b.Count(board.Running)}, {"Delivered", "good", b.Count(board.OK)},
		},
	}
	if i := slices.IndexFunc(view.StatusCounts, func(t statusCount) bool { return t.Count > 0 }); i >= 0 {
		view.Tone = view.StatusCounts[i].Tone
	}
	var problems, running, delivered []*board.Line
	for _, line := range b.Lines {
		view.Written += min(line.NumWrites, math.MaxInt64-view.Written) // posted counts may be huge
		switch {
		case line.Status.Problem():
			problems = append(problems, line)
		case line.Status == board.Running:
			running = append(running, line)
		default:
			delivered = append(delivered, line)
		}
	}
	for _, s := range []struct {
		id, heading string
		lines       []*board.Line
	}{
		{"problems", "Problems", problems},
		{"running", "Running", running},
		{"awaited", "Still to come", b.Awaited},
		{"delivered", "Delivered", delivered},
	} {
		if len(s.lines) == 0 {
			continue
		}
		slots, err := p.Briefs(ctx, s.lines[:min(len(s.lines), mostListed)])
		if err != nil {
			return nil, err
		}
		view.Sections = append(view.Sections, section{ID: s.id, Heading: s.heading, Slots: slots, All: len(s.lines)})
	}
	return view, nil
}
