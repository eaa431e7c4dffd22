package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/waybill-sync/waybill/internal/ledger/board"
)

// Acknowledge closes a problem on the server's board, and returns its slot. It is not retried.
func (s Server) Acknowledge(ctx context.Context, problem *board.Request) (*board.Slot, error) {
	body, err := json.Marshal(problem)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	answer, err := request{method: http.MethodPost, address: s.base + "/api/v1/acknowledgements", token: s.token, body: body}.send(ctx)
	if err != nil {
		return nil, s.refusalOf(answer, err)
	}
	slot := new(board.Slot)
	if json.Unmarshal(answer.body, slot) != nil || slot.Document == nil {
		return nil, fmt.Errorf("%s did not answer as a waybill server does", s.base)
	}
	return slot, nil
}

// refusalOf gives the server's own words, if it had any.
func (s Server) refusalOf(a answer, err error) error {
	var reply struct{ Errors []string }
	if json.Unmarshal(a.body, &reply) != nil || len(reply.Errors) == 0 {
		return fmt.Errorf("the server %s: %w", s.base, err)
	}
	why := strings.TrimPrefix(reply.Errors[0], board.ErrNotAcknowledged.Error()+": ")
	if a.status == http.StatusBadRequest || a.status == http.StatusNotFound {
		return fmt.Errorf("%w: %s", board.ErrNotAcknowledged, why)
	}
	return fmt.Errorf("the server %s: %s", s.base, why)
}
