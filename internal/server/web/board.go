package web

import (
	"context"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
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
	// FirstSteps is set if the ledger is empty. Latest is otherwise the last day with a run, if this one has none.
	FirstSteps []advice.Step
	Latest     string
	// RememberedDays is how far back today's board shows open problems.
	RememberedDays int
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
	if len(view.Sections) == 0 {
		newest, err := p.Ledger.Briefs(r.Context(), ledger.Filter{Limit: 1})
		switch {
		case err != nil:
			return err
		case len(newest) > 0:
			view.Latest = newest[0].Due().In(p.Zone).Format(time.DateOnly)
		case view.Today:
			view.FirstSteps = p.siteOf(r).FirstSteps()
		}
	}
	p.render(w, http.StatusOK, "board", view)
	return nil
}

func (p *Pages) newBoardPage(ctx context.Context, date time.Time) (*boardPage, error) {
	b, err := p.Show(ctx, date)
	if err != nil {
		return nil, err
	}
	view := &boardPage{
		page: page{Title: b.Headline(), Refresh: 5}, Day: date, Tone: "idle",
		Date: b.Date, Headline: b.Headline(), Listed: len(b.Lines) > 0, Pruned: b.Pruned,
		Previous: date.AddDate(0, 0, -1).Format(time.DateOnly), Next: date.AddDate(0, 0, 1).Format(time.DateOnly),
		RememberedDays: int(board.Remembered / schedule.Day),
	}
	for _, line := range b.Lines {
		view.Written += min(line.NumWrites, math.MaxInt64-view.Written) // posted counts may be huge
	}
	groups := groupLines(b)
	if len(b.Lines)+len(b.Others) > 0 {
		view.StatusCounts = groups.counts()
	}
	if i := slices.IndexFunc(view.StatusCounts, func(t statusCount) bool { return t.Count > 0 }); i >= 0 {
		view.Tone = view.StatusCounts[i].Tone
	}
	for _, s := range []struct {
		id, heading string
		lines       []*board.Line
	}{
		{"problems", "Problems", groups.open},
		{"running", "Running", groups.running},
		{"awaited", "Still to come", b.Awaited},
		{"closed", "Dealt with", groups.closed},
		{"delivered", "Delivered", groups.delivered},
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

// lineGroups has each line of a board once, so that the tallies and the lists agree.
type lineGroups struct{ open, running, closed, delivered []*board.Line }

func groupLines(b *board.Board) *lineGroups {
	g := new(lineGroups)
	for _, line := range b.All() {
		switch {
		case line.Open():
			g.open = append(g.open, line)
		case line.Status.Problem():
			g.closed = append(g.closed, line)
		case line.Status == board.Running:
			g.running = append(g.running, line)
		default:
			g.delivered = append(g.delivered, line)
		}
	}
	return g
}

func (g *lineGroups) counts() []statusCount {
	open := map[board.Status]int{}
	for _, line := range g.open {
		open[line.Status]++
	}
	return []statusCount{
		{"Missing", "bad", open[board.Missing]},
		{"Failed", "bad", open[board.Failed]},
		{"Mismatch", "bad", open[board.Mismatch]},
		{"Hung", "bad", open[board.Hung]},
		{"Dirty rows", "bad", open[board.Dirty]},
		{"Worth a look", "warn", open[board.Unusual] + open[board.Doubtful]},
		{"Running", "live", len(g.running)},
		{"Dealt with", "fair", len(g.closed)},
		{"Delivered", "good", len(g.delivered)},
	}
}
