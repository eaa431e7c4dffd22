package api

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/server"
)

// shownDetails have a page of a run's dirty rows, and say how many there are.
type shownDetails struct {
	ledger.Details
	Counts    report.DirtyCounts `json:"dirtyRowCounts"`
	Shortfall string             `json:"dirtyRowsNote,omitempty"`
}

func (a *API) showDetails(w http.ResponseWriter, r *http.Request) error {
	limit, err := pageSize(r)
	if err != nil {
		return err
	}
	offset, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("offset"), "0"))
	if err != nil || offset < 0 {
		return badRequest(errors.New("offset must be a number from 0"))
	}
	run, err := a.findRun(r)
	if err != nil {
		return err
	}

	var details shownDetails
	details.Attempts, err = a.Ledger.Attempts(r.Context(), run)
	if err != nil {
		return err
	}
	details.Dirty, err = a.Ledger.DirtyPage(r.Context(), run, offset, limit)
	if err != nil {
		return err
	}
	details.Counts, err = a.Ledger.CountDirty(r.Context(), run)
	if err != nil {
		return err
	}
	details.Shortfall = humanize.DirtyShortfall(run, details.Counts).String()
	server.Reply(w, http.StatusOK, details)
	return nil
}
