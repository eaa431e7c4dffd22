package api

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/server"
)

func (a *API) listProblems(w http.ResponseWriter, r *http.Request) error {
	b, err := a.Today(r.Context())
	if err == nil {
		server.ReplyList(w, a.Slots(r.Context(), b.Problems()))
	}
	return err
}

func (a *API) acknowledge(w http.ResponseWriter, r *http.Request) error {
	body, done, err := a.readBody(w, r)
	if err != nil {
		return err
	}
	defer done()
	var request board.Request
	if json.Unmarshal(body, &request) != nil {
		return badRequest(errors.New("the body must be a JSON object whose fields are text"))
	}
	slot, err := a.Acknowledge(r.Context(), &request)
	switch {
	case errors.Is(err, board.ErrNotAcknowledged):
		return badRequest(err)
	case errors.Is(err, ledger.ErrNoRun):
		return errNoRun
	case err != nil:
		return err
	}
	server.Reply(w, http.StatusOK, slot)
	return nil
}
