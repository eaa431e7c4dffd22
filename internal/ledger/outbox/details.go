package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// sentAttempts go in one request.
const sentAttempts = 100

// The limits on the dirty rows that a server is sent. They go in one request, which any release of the server takes.
const (
	mostDirtyRows  = 10_000
	mostDirtyBytes = 4_000_000
	// largestDirtyRow keeps one row from taking the room of all the others.
	largestDirtyRow = 1_000_000
)

// followUp sends a server the details of a run whose report it has taken. They are not tried again.
func (c *Sender) followUp(ctx context.Context, base string, body []byte) {
	var run report.Document
	warn := func(what string, err error) {
		if err != nil {
			c.Log.Warn(fmt.Sprintf("the server has the report of %s, but not its %s: %v", run.RunID, what, err))
		}
	}
	err := json.Unmarshal(body, &run)
	if err == nil {
		err = c.forwardAttempts(ctx, base, &run)
	}
	warn("attempts", err)
	if base == c.Server.base && run.NumErrors > 0 {
		warn("dirty rows", c.forwardDirty(ctx, &run))
	}
}

func (c *Sender) forwardAttempts(ctx context.Context, base string, run *report.Document) error {
	attempts, err := c.Ledger.Attempts(ctx, run)
	if err != nil {
		return err
	}
	return c.Server.sendAttempts(ctx, base, run.RunID, attempts)
}

func (c *Sender) forwardDirty(ctx context.Context, run *report.Document) error {
	rows, err := c.dirtyRowsToSend(ctx, run)
	if err != nil {
		return err
	}
	for len(rows) > 0 {
		var answer answer
		answer, err = c.Server.sendDetails(ctx, c.Server.base, run.RunID, ledger.Details{Dirty: rows})
		if answer.status != http.StatusRequestEntityTooLarge {
			break
		}
		rows = rows[:len(rows)/2] // a proxy may take less than the server does
	}
	return err
}

// dirtyRowsToSend returns the first of a run's that are within the limits. A row is sent whole or not at all.
func (c *Sender) dirtyRowsToSend(ctx context.Context, run *report.Document) ([]report.DirtyRow, error) {
	errFull := errors.New("the request is full")
	var rows []report.DirtyRow
	room := mostDirtyBytes
	err := c.Ledger.EachDirty(ctx, run.RunID, mostDirtyRows, func(row *report.DirtyRow) error {
		row.Sent = report.SentWhole
		encoded, err := json.Marshal(row)
		switch {
		case err != nil || len(encoded) > largestDirtyRow:
			return err
		case len(encoded) > room:
			return errFull
		}
		room -= len(encoded)
		rows = append(rows, *row)
		return nil
	})
	if errors.Is(err, errFull) {
		return rows, nil
	}
	return rows, err
}

func (s Server) sendAttempts(ctx context.Context, base, run string, attempts []report.Attempt) error {
	for some := range slices.Chunk(attempts, sentAttempts) {
		if _, err := s.sendDetails(ctx, base, run, ledger.Details{Attempts: some}); err != nil {
			return err
		}
	}
	return nil
}

func (s Server) sendDetails(ctx context.Context, base, run string, details ledger.Details) (answer, error) {
	body, err := json.Marshal(details)
	if err != nil {
		return answer{}, err
	}
	return s.request(http.MethodPost, base, "/api/v1/runs/"+run+"/details", body).send(ctx)
}
