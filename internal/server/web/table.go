package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

const runsOfTable = 20

type tablePage struct {
	page
	Name string
	// Verified is the last run that verified it, or nil. Disturbed is set if a later one wrote to it or found it wrong.
	Verified  *tableRun
	Disturbed bool
	Runs      []*tableRun
}

// A tableRun is what one run did to a table.
type tableRun struct {
	Run   *board.Slot
	Table report.Table
}

func (p *Pages) table(w http.ResponseWriter, r *http.Request) error {
	name := r.URL.Query().Get("name")
	view := &tablePage{page: page{Title: name, Refresh: 30}, Name: name}
	ids, err := p.Ledger.RunsInto(r.Context(), name, runsOfTable)
	if err != nil {
		return err
	}
	view.Runs, err = p.tableRuns(r.Context(), name, ids)
	if err != nil {
		return err
	}
	if len(view.Runs) == 0 {
		return &problem{
			status:  http.StatusNotFound,
			Heading: "There is no such table",
			Detail:  "No run in this ledger has written or checked it.",
		}
	}
	view.Verified, err = p.lastToVerify(r.Context(), name)
	if err != nil {
		return err
	}
	view.Disturbed = view.Verified != nil && slices.ContainsFunc(view.Runs, view.Verified.disturbedBy)
	p.render(w, http.StatusOK, "table", view)
	return nil
}

func (verified *tableRun) disturbedBy(other *tableRun) bool {
	writes := other.Run.Kind != report.Verify
	return other.Run.LastActive().After(verified.Run.LastActive()) && (writes || other.Table.Verdict == report.Mismatch)
}

func (p *Pages) lastToVerify(ctx context.Context, name string) (*tableRun, error) {
	id, err := p.Ledger.LastToVerify(ctx, name)
	if err != nil {
		return nil, err
	}
	runs, err := p.tableRuns(ctx, name, []string{id})
	if len(runs) == 0 {
		return nil, err
	}
	return runs[0], nil
}

func (p *Pages) tableRuns(ctx context.Context, name string, ids []string) (runs []*tableRun, _ error) {
	for run, err := range p.Ledger.Documents(ctx, ids) {
		if err != nil {
			return nil, err
		}
		if run == nil {
			continue
		}
		for _, table := range run.Targets() {
			if !ledger.SameTable(table.Address, name) {
				continue
			}
			if table.Verdict == report.Verified && !run.Proves(&table) {
				table.Verdict, table.Reason = run.Verdict, "its new files were discarded with those of the other tables"
			}
			runs = append(runs, &tableRun{Run: board.Of(run.Brief()), Table: table})
		}
	}
	return runs, nil
}
