package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/engine"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/params"
	"github.com/waybill-sync/waybill/internal/report"
)

// A Request is a command line, as far as it decides a run.
type Request struct {
	Recipe job.Recipe `json:"recipe"`
	Name   string     `json:"name"`
	// Identity is the client's, so that no worker's environment decides it.
	Identity   report.Identity `json:"identity"`
	Parameters params.Set      `json:"parameters"`
	CountsOnly bool            `json:"countsOnly,omitempty"`
	Strict     bool            `json:"strict,omitempty"`
	Resume     bool            `json:"resume,omitempty"`
	Fresh      bool            `json:"fresh,omitempty"`
	CommitRows int             `json:"commitRows,omitempty"`
	RetryFor   time.Duration   `json:"retryFor"`
}

// News is what a conductor tells a client, in its heartbeats and at last in its result.
type News struct {
	// Document is nil until there is a run.
	Document *report.Document `json:"document,omitempty"`
	Progress engine.Progress  `json:"progress"`
	Log      []logLine        `json:"log,omitempty"`

	// The rest is set in the result.
	Ended    bool                  `json:"ended,omitempty"`
	Totals   []byte                `json:"totals,omitempty"`
	Error    string                `json:"error,omitempty"`
	Invalid  bool                  `json:"invalid,omitempty"`
	Question *engine.QuestionError `json:"question,omitempty"`
}

type logLine struct {
	At    time.Time  `json:"at"`
	Level slog.Level `json:"level"`
	Text  string     `json:"text"`
}

// Run has the workers run a job, or joins them if they are at it, and returns what [engine.Series.Execute]
// does. key is the job's. The end of ctx cancels the run; the end of this process does not.
func (c *Cluster) Run(ctx context.Context, key string, request *Request, watch func(*News)) (*engine.Result, error) {
	input, err := seal(c.sealer, request)
	if err != nil {
		return nil, job.Place{}.Errorf("%w", err)
	}
	id, began := "waybill-"+key, time.Now()
	c.log.Info(fmt.Sprintf("following the workflow %s, which goes on if this process is killed", id))
	var logged time.Time
	tell := func(box sealed) (*News, error) {
		news, err := unseal[News](c.sealer, box)
		for i := 0; err == nil && i < len(news.Log); i++ {
			if line := news.Log[i]; line.At.After(logged) {
				c.log.Log(ctx, line.Level, line.Text)
				logged = line.At
			}
		}
		if err == nil {
			watch(news)
		}
		return news, err
	}
	box, err := c.follow(ctx, client.StartWorkflowOptions{ID: id}, runWorkflow, input, following{patience: time.Minute, beat: func(box sealed) {
		if _, err := tell(box); err != nil && time.Since(began) > lostAfter {
			c.log.Warn(fmt.Sprintf("no worker with this WAYBILL_TOKEN has taken the run yet; is one running on the queue %s?", c.queue))
			began = time.Now().Add(time.Minute)
		}
	}})
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return nil, errors.New(refusal.Message())
	} else if err != nil {
		return nil, errors.Join(context.Cause(ctx), fmt.Errorf("the workflow %s has no result: %w", id, err))
	}
	news, err := tell(box)
	if err != nil {
		return nil, err
	}
	return news.result()
}

func (n *News) result() (result *engine.Result, err error) {
	if n.Ended {
		result = &engine.Result{Document: n.Document}
		result.Totals, _ = accumulator.DecodeSnapshot(n.Totals) // the document has the values of a kind that this binary lacks
	}
	switch {
	case n.Question != nil:
		err = n.Question
	case n.Invalid:
		err = job.Place{}.Errorf("%s", n.Error)
	case n.Error != "":
		err = errors.New(n.Error)
	}
	return result, err
}
