package web

import (
	"bufio"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/server"
)

const shownDirtyRows, shownTables = 50, 500

type runPage struct {
	page
	Slot     *board.Slot
	Steps    []step
	Timeline *timeline
	Dirty    []report.DirtyRow
	// Tables has the worst first. It is empty unless the run has several.
	Tables []report.Table
	// Own are the job's accumulators, and Standard those of every run.
	Own, Standard []accumulator
}

type accumulator struct{ Name, Kind, Value string }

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
	view.Dirty, err = p.Ledger.FirstDirty(r.Context(), run.RunID, shownDirtyRows)
	if err != nil {
		return err
	}
	for i := range view.Dirty {
		view.Dirty[i].Abridge()
	}
	if len(run.Tables) > 1 {
		view.Tables = report.WorstFirst(run.Tables)[:min(len(run.Tables), shownTables)]
	}
	if run.State == report.Running || run.Lost {
		view.Refresh = 1
	}
	for _, name := range slices.Sorted(maps.Keys(run.Accumulators)) {
		const width = 2000
		if a := (accumulator{name, run.Notes[name].Kind, humanize.Accumulator(&run.Totals, name, width)}); a.Kind != "" {
			view.Own = append(view.Own, a)
		} else {
			view.Standard = append(view.Standard, a)
		}
	}
	p.render(w, http.StatusOK, "run", view)
	return nil
}

func (p *Pages) dirtyCSV(w http.ResponseWriter, r *http.Request) error {
	run, err := p.Ledger.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	header := []*string{new("position"), new("column"), new("reason")}
	for i := range run.Columns {
		header = append(header, &run.Columns[i])
	}
	server.Download(w, "waybill-dirty-"+humanize.ShortID(run)+".csv")
	out := bufio.NewWriter(w)
	_, _ = out.WriteString(humanize.CSVLine(false, header...)) // Flush has its error
	err = p.Ledger.EachDirty(r.Context(), run.RunID, 0, func(row *report.DirtyRow) error {
		_, err := io.WriteString(out,
			humanize.CSVLine(false, append([]*string{&row.Position, &row.Column, &row.Reason}, row.Values...)...))
		return err
	})
	if err != nil || out.Flush() != nil {
		panic(http.ErrAbortHandler) // so that a part does not pass for the whole
	}
	return nil
}
