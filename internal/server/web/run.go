package web

import (
	"net/http"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

const shownTables = 500

type runPage struct {
	page
	Slot     *board.Slot
	Steps    []step
	Timeline *timeline
	Dirty    *dirtyTable
	// Tables has the worst first. It is empty unless the run has several.
	Tables []report.Table
	// Own are the job's accumulators, and Standard those of every run.
	Own, Standard accumulatorList
}

func (p *Pages) run(w http.ResponseWriter, r *http.Request) error {
	run, err := p.Ledger.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	slots, err := p.Judge(r.Context(), run)
	if err != nil {
		return err
	}
	attempts, err := p.Ledger.Attempts(r.Context(), run)
	if err != nil {
		return err
	}
	view := &runPage{
		page:     page{Title: slots[0].Name()},
		Slot:     slots[0],
		Steps:    nextSteps(slots[0]),
		Timeline: newTimeline(run, attempts),
	}
	view.Dirty, err = p.dirtyRows(r.Context(), run)
	if err != nil {
		return err
	}
	if len(run.Tables) > 1 {
		view.Tables = report.WorstFirst(run.Tables)[:min(len(run.Tables), shownTables)]
	}
	if run.State == report.Running || run.Lost {
		view.Refresh = 1
	}
	view.Own, view.Standard = accumulatorsOf(run)
	p.render(w, http.StatusOK, "run", view)
	return nil
}
