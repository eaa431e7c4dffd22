// Package flink serves runs in the shapes of Flink's REST API. A run is a job of one
// vertex, a split is a subtask, and attempts are counted from 0.
package flink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// maxListed is how many of the ledger's runs, newest first, the lists show.
const maxListed = 200

// Live is a run in this process.
type Live interface {
	// Document returns nil until the run has begun.
	Document() *report.Document
	Attempts() []report.Attempt
	Cancel(cause error)
}

type handler struct {
	ledger *ledger.Ledger
	live   []Live
}

// A reply is any of this package's shapes, on its way to the JSON encoder.
type reply any

type route func(*http.Request) (reply, error)

// NewHandler serves the live runs from memory, and all others from the ledger.
func NewHandler(l *ledger.Ledger, live ...Live) http.Handler {
	h := &handler{l, live}
	const (
		job     = "/jobs/{job}"
		vertex  = job + "/vertices/{vertex}"
		subtask = vertex + "/subtasks/{subtask}"
		attempt = subtask + "/attempts/{attempt}"
	)
	mux := http.NewServeMux()
	for path, serve := range map[string]route{
		"/config":        dashboardConfig,
		"/overview":      h.onJobs(clusterOverview),
		"/jobs":          h.onJobs(jobStatuses),
		"/jobs/overview": h.onJobs(jobsOverview),

		job:                       h.onJob((*view).details),
		job + "/status":           h.status,
		job + "/config":           h.onJob((*view).config),
		job + "/plan":             h.onJob((*view).planReply),
		job + "/accumulators":     h.onJob((*view).jobAccumulators),
		job + "/execution-result": h.onJob((*view).executionResult),
		job + "/exceptions":       h.onJob((*view).exceptions),

		vertex:                            h.onJob((*view).vertexDetails),
		vertex + "/accumulators":          h.onJob((*view).vertexAccumulators),
		vertex + "/metrics":               h.onJob((*view).vertexMetrics),
		vertex + "/subtasks/accumulators": h.onJob((*view).subtasksAccumulators),
		vertex + "/subtasks/metrics":      h.onJob((*view).aggregatedMetrics),

		subtask:                   h.onJob((*view).attemptDetails),
		subtask + "/metrics":      h.onJob((*view).subtaskMetrics),
		attempt:                   h.onJob((*view).attemptDetails),
		attempt + "/accumulators": h.onJob((*view).attemptAccumulators),
	} {
		handle(mux, http.MethodGet, path, http.StatusOK, serve)
	}
	handle(mux, http.MethodPatch, job, http.StatusAccepted, h.cancel)
	mux.Handle("/", respond(http.StatusOK, func(r *http.Request) (reply, error) {
		if r.Method == http.MethodGet {
			return nil, refuse(http.StatusNotFound, "Unable to load requested file %s.", r.URL.Path)
		}
		return nil, refuse(http.StatusNotFound, "Not found: %s", r.URL.Path)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Flink's router ignores a slash at the end, and pollers rely on it.
		if trimmed := strings.TrimSuffix(r.URL.Path, "/"); trimmed != "" {
			r.URL.Path = trimmed
		}
		mux.ServeHTTP(w, r)
	})
}

func handle(mux *http.ServeMux, method, path string, status int, serve route) {
	for _, prefix := range []string{"", "/v1"} {
		mux.Handle(method+" "+prefix+path, respond(status, serve))
	}
}

// A refusal is an error reply.
type refusal struct {
	status int
	Errors []string `json:"errors"`
}

func (r *refusal) Error() string { return strings.Join(r.Errors, " ") }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, []string{fmt.Sprintf(format, args...)}}
}

func internalError(cause error) *refusal {
	return &refusal{http.StatusInternalServerError, []string{"Internal server error.", cause.Error()}}
}

func respond(success int, serve route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status := success
		body, err := serve(r)
		if err != nil {
			refused, ok := errors.AsType[*refusal](err)
			if !ok {
				refused = internalError(err)
			}
			status, body = refused.status, refused
		}
		w.Header().Set("Content-Type", "application/json; charset=UTF-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // the client may have gone
	}
}

var wellFormedID = regexp.MustCompile(`^[0-9a-f]{32}$`)

func pathID(r *http.Request, name string) (string, error) {
	id := strings.ToLower(r.PathValue(name))
	if !wellFormedID.MatchString(id) {
		return "", badParameter("path", name+"id", r.PathValue(name))
	}
	return id, nil
}

func badParameter(where, name, value string) error {
	return refuse(http.StatusBadRequest,
		"Bad request, could not parse parameters: Cannot resolve %s parameter (%s) from value %q.", where, name, value)
}

// find returns the run that a request names.
func (h *handler) find(r *http.Request) (*view, error) {
	id, err := pathID(r, "job")
	if err != nil {
		return nil, err
	}
	for _, live := range h.live {
		if run := live.Document(); run != nil && run.RunID == id {
			return &view{Document: run, live: live}, nil
		}
	}
	run, err := h.ledger.Run(r.Context(), id)
	if errors.Is(err, ledger.ErrNoRun) {
		return nil, refuse(http.StatusNotFound, "Job %s not found", id)
	}
	return &view{Document: run}, err
}

func (h *handler) loadAttempts(ctx context.Context, v *view) (err error) {
	if v.live != nil {
		v.attempts = v.live.Attempts()
	} else {
		v.attempts, err = h.ledger.Attempts(ctx, v.Document)
	}
	return err
}

func (h *handler) onJob(serve func(*view) reply) route {
	return func(r *http.Request) (reply, error) {
		v, err := h.find(r)
		if err == nil {
			err = h.loadAttempts(r.Context(), v)
		}
		if err == nil {
			err = v.narrow(r)
		}
		if err != nil {
			return nil, err
		}
		return serve(v), nil
	}
}

func (h *handler) onJobs(serve func([]*view) reply) route {
	return func(r *http.Request) (reply, error) {
		var views []*view
		for _, live := range h.live {
			if run := live.Document(); run != nil {
				views = append(views, &view{Document: run, live: live})
			}
		}
		own := views
		stored, err := h.ledger.Briefs(r.Context(), ledger.Filter{Limit: maxListed})
		for _, run := range stored {
			if !slices.ContainsFunc(own, func(v *view) bool { return v.RunID == run.RunID }) {
				views = append(views, &view{Document: run})
			}
		}
		for _, v := range views {
			// Every split of a finished run is known to be finished.
			if err == nil && v.State != report.Finished {
				err = h.loadAttempts(r.Context(), v)
			}
		}
		return serve(views), err
	}
}

func (h *handler) status(r *http.Request) (reply, error) {
	v, err := h.find(r)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusNotFound {
		return nil, internalError(err) // as Flink does, on this route only
	}
	if err != nil {
		return nil, err
	}
	return struct {
		Status report.State `json:"status"`
	}{v.State}, nil
}

var errCanceled = errors.New("cancelled through the REST API")

func (h *handler) cancel(r *http.Request) (reply, error) {
	switch mode := r.URL.Query().Get("mode"); strings.ToLower(mode) {
	case "", "cancel":
	case "stop":
		return nil, refuse(http.StatusPermanentRedirect, `The termination mode "stop" has been removed. Use "cancel" instead.`)
	default:
		return nil, badParameter("query", "mode", mode)
	}
	switch v, err := h.find(r); {
	case err != nil:
		return nil, err
	case v.State == report.Canceled:
	case v.State != report.Running:
		return nil, refuse(http.StatusConflict,
			"Job cancellation failed because the job has already reached another terminal state (%s).", v.State)
	case v.live == nil:
		return nil, refuse(http.StatusConflict,
			"Job %s runs in another process, which only a signal or its own routes can cancel.", v.RunID)
	default:
		v.live.Cancel(errCanceled)
	}
	return struct{}{}, nil
}
