package api

import (
	"net/http"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/server"
	"github.com/waybill-sync/waybill/internal/server/intake"
)

type acknowledgement struct {
	RunID string `json:"runId"`
	// Stored is false if the ledger had this report, or a later one.
	Stored bool `json:"stored"`
}

func (a *API) takeReport(w http.ResponseWriter, r *http.Request) error {
	outcome := "refused"
	defer func() { a.metrics.reports.WithLabelValues(outcome).Inc() }()
	body, done, err := a.readBody(w, r)
	if err != nil {
		return err
	}
	defer done()
	run, err := intake.Parse(body, r.Header.Get("Idempotency-Key"), r.URL.Query())
	if err != nil {
		return badRequest(err)
	}
	var taken acknowledgement
	taken.RunID, taken.Stored, err = a.Ledger.Receive(r.Context(), ledger.Entry{Run: run})
	switch {
	case err != nil:
		outcome = "failed"
		return err
	case !taken.Stored:
		outcome = "repeated"
	case run.State == report.Running:
		outcome = "live"
	default:
		outcome = "stored"
		if a.Received != nil {
			a.Received()
		}
	}
	if server.OnlyReports(r.Context()) {
		taken.RunID = run.RunID // the report may have been added to a collected run, whose id is not for the sender
	}
	server.Reply(w, http.StatusOK, taken)
	return nil
}

func (a *API) takeDetails(w http.ResponseWriter, r *http.Request) error {
	body, done, err := a.readBody(w, r)
	if err != nil {
		return err
	}
	defer done()
	details, err := intake.ParseDetails(body)
	if err != nil {
		return badRequest(err)
	}
	switch known, err := a.Ledger.ReceiveDetails(r.Context(), r.PathValue("id"), details); {
	case err != nil:
		return err
	case !known:
		return errNoRun
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
