package web

import (
	"errors"
	"net/http"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/server"
)

// An acknowledgeForm closes one open problem.
type acknowledgeForm struct {
	*board.Slot
	// Instead is shown in place of the form to a sign-in that may only read.
	Instead *advice.Step
	MaxNote int
}

// formFor returns nil unless a slot is open.
func (p *Pages) formFor(r *http.Request, slot *board.Slot) *acknowledgeForm {
	if !slot.Open {
		return nil
	}
	form := &acknowledgeForm{Slot: slot, MaxNote: board.MaxNote}
	if !server.MayAcknowledge(r.Context()) {
		form.Instead = new(p.siteOf(r).Acknowledge(slot))
	}
	return form
}

// siteOf returns the server as a request has reached it.
func (p *Pages) siteOf(r *http.Request) advice.Site {
	site := p.site
	site.URL = "http://" + r.Host
	if server.OverHTTPS(r) {
		site.URL = "https://" + r.Host
	}
	return site
}

func (p *Pages) acknowledge(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
	slot, err := p.Acknowledge(r.Context(), &board.Request{
		RunID:        r.PostFormValue("run"),
		Job:          report.Job{TaskID: r.PostFormValue("task"), Sync: r.PostFormValue("sync")},
		ScheduleTime: r.PostFormValue("time"),
		Status:       board.Status(r.PostFormValue("status")),
		Note:         r.PostFormValue("note"),
	})
	switch {
	case errors.Is(err, board.ErrNotAcknowledged):
		return &problem{status: http.StatusBadRequest, Heading: "The problem is as it was", Detail: sentence(err.Error()) + "."}
	case err != nil:
		return err
	}
	http.Redirect(w, r, slotURL(slot), http.StatusSeeOther)
	return nil
}
