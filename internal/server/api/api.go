// Package api is the server's routes for programs, which openapi.json describes.
package api

import (
	"context"
	_ "embed" // for openapi.json
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/server"
)

//go:embed openapi.json
var description []byte

// HealthPath is the one route that needs no token.
const HealthPath = "/healthz"

// An API serves one ledger.
type API struct {
	board.Calendar
	Log *slog.Logger
	// Received, if set, is called once the report of a run's end has been stored. It must not block.
	Received func()

	metrics *metrics
	// largeBodies has an item for each large request that is being worked on.
	largeBodies chan struct{}
}

// A route writes its reply, or returns an error.
type route func(http.ResponseWriter, *http.Request) error

func (a *API) routes() map[string]route {
	return map[string]route{
		"POST /api/v1/reports":           a.takeReport,
		"POST /api/v1/runs/{id}/details": a.takeDetails,
		"GET /api/v1/runs":               a.listRuns,
		"GET /api/v1/runs/{id}":          a.showRun,
		"GET /api/v1/runs/{id}/details":  a.showDetails,
		"GET /api/v1/reconciliation":     a.reconcile,
		"GET /api/v1/problems":           a.listProblems,
		"POST /api/v1/acknowledgements":  a.acknowledge,
		"GET /api/v1/expectations":       a.listExpectations,
		"GET /api/v1/openapi.json":       describe,
		"GET /metrics":                   a.metrics.serve,
		"GET " + HealthPath:              a.health,
	}
}

// Register adds the routes to a mux.
func (a *API) Register(mux *http.ServeMux) {
	a.metrics = newMetrics(a)
	a.largeBodies = make(chan struct{}, largeBodiesAtOnce)
	own := http.NewServeMux() // which tells a wrong method from a wrong path
	for pattern, serve := range a.routes() {
		handler := a.handler(serve)
		mux.Handle(pattern, handler)
		own.Handle(pattern, handler)
	}
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			if _, pattern := own.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
				w.Header().Set("Allow", method)
				server.Refuse(w, http.StatusMethodNotAllowed, "This route takes "+method+".")
				return
			}
		}
		server.Refuse(w, http.StatusNotFound, "There is no such route; /api/v1/openapi.json lists them.")
	})
}

// A refusal is a request's own fault.
type refusal struct {
	status int
	error
}

func badRequest(err error) error { return refusal{http.StatusBadRequest, err} }

func (a *API) handler(serve route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if refused, ok := errors.AsType[refusal](err); ok {
			server.Refuse(w, refused.status, refused.Error())
			return
		} else if err == nil {
			return
		}
		if !errors.Is(r.Context().Err(), context.Canceled) {
			a.Log.Error(fmt.Sprintf("%s: %v", r.Pattern, err))
		}
		server.Refuse(w, http.StatusServiceUnavailable, "The ledger cannot be used just now; the server's log says why.")
	}
}

func describe(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	_, _ = w.Write(description) // the client may have gone
	return nil
}

func (a *API) health(w http.ResponseWriter, r *http.Request) error {
	if err := a.Ledger.Ping(r.Context()); err != nil {
		return err
	}
	server.Reply(w, http.StatusOK, struct {
		Status string `json:"status"`
	}{"ok"})
	return nil
}
