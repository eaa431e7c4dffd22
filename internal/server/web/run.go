package web

import (
	"net/http"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

type runPage struct {
	page
	Slot  *board.Slot
	Steps []advice.Step
	// Acknowledge is nil unless the run has an open problem. Notes are all that it has been given.
	Acknowledge *acknowledgeForm
	Notes       []ledger.Acknowledgement
	Timeline    *timeline
	Dirty       *dirtyTable
	// Table is the address of the run's target, if it has only one.
	Table  string
	Tables *tableList
	// Own are the job's accumulators, and Standard those of every run.
	Own, Standard accumulatorList
}

func (p *Pages) run(w http.ResponseWriter, r *http.Request) error {
	run, err := p.Ledger.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	slot, err := p.JudgeOne(r.Context(), run)
	if err != nil {
		return err
	}
	attempts, err := p.Ledger.Attempts(r.Context(), run)
	if err != nil {
		return err
	}
	view := &runPage{
		page:        page{Title: slot.Title(), Refresh: 5},
		Slot:        slot,
		Steps:       append(advice.For(slot), advice.Checks(slot)...),
		Acknowledge: p.formFor(r, slot),
		Tables:      newTableList(run, r.URL.Query()),
		Timeline:    newTimeline(run, attempts),
	}
	view.Dirty, err = p.dirtyRows(r.Context(), run)
	if err != nil {
		return err
	}
	view.Notes, err = p.Ledger.Acknowledgements(r.Context(), run.RunID)
	if err != nil {
		return err
	}
	if targets := run.Targets(); len(targets) == 1 {
		view.Table = targets[0].Address
	}
	if run.State == report.Running {
		view.Refresh = 1
	}
	view.Own, view.Standard = accumulatorsOf(run)
	p.render(w, http.StatusOK, "run", view)
	return nil
}
