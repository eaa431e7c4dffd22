package cluster

import (
	"errors"
	"log/slog"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// A Request is a command line, as far as it decides a run.
type Request struct {
	Recipe job.Recipe `json:"recipe"`
	Name   string     `json:"name"`
	// Identity is the client's, so that no worker's environment decides it.
	Identity   report.Identity    `json:"identity"`
	Parameters params.Set         `json:"parameters"`
	CountsOnly bool               `json:"countsOnly,omitempty"`
	Strict     bool               `json:"strict,omitempty"`
	Resume     bool               `json:"resume,omitempty"`
	Fresh      bool               `json:"fresh,omitempty"`
	CommitRows int                `json:"commitRows,omitempty"`
	RetryFor   time.Duration      `json:"retryFor"`
	After      string             `json:"after,omitempty"`
	Invocation *report.Invocation `json:"invocation,omitempty"`
	// Login is the job's [job.Job.Login].
	Login string `json:"login,omitempty"`
	// Key is the [job.Job.Key] of a job with named connections, at which each worker must arrive too.
	Key string `json:"key,omitempty"`
	// Unheard is set by [Cluster.Run].
	Unheard string `json:"unheard,omitempty"`
}

// status is what a leader tells a client, in its heartbeats and at last in its result.
type status struct {
	// Document is nil until there is a run.
	Document *report.Document `json:"document,omitempty"`
	Progress progress.Status  `json:"progress"`
	Log      []logLine        `json:"log,omitempty"`
	// Earlier has the newest runs after which the runner went on.
	Earlier []resultPayload `json:"earlier,omitempty"`

	// The rest is set in the result.
	Last     *resultPayload       `json:"last,omitempty"`
	Error    string               `json:"error,omitempty"`
	Invalid  bool                 `json:"invalid,omitempty"`
	Question *rerun.QuestionError `json:"question,omitempty"`
}

// A resultPayload is an [engine.Result] that can be sent.
type resultPayload struct {
	Document *report.Document `json:"document"`
	Totals   []byte           `json:"totals,omitempty"`
}

// The document has the values of any kind that cannot be encoded, or that the client's binary lacks.
func endingOf(result *engine.Result) resultPayload {
	totals, _ := result.Totals.MarshalBinary()
	return resultPayload{result.Document, totals}
}

func (e *resultPayload) result() *engine.Result {
	totals, _ := accumulator.DecodeSnapshot(e.Totals)
	return &engine.Result{Document: e.Document, Totals: totals}
}

type logLine struct {
	At    time.Time  `json:"at"`
	Level slog.Level `json:"level"`
	Text  string     `json:"text"`
}

func (n *status) failure() (err error) {
	switch {
	case n.Question != nil:
		err = n.Question
	case n.Invalid:
		err = config.Place{}.Errorf("%s", n.Error)
	case n.Error != "":
		err = errors.New(n.Error)
	}
	return err
}
