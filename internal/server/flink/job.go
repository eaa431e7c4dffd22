package flink

import (
	"html"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
)

const jobType = "BATCH"

type jobName struct {
	ID   string `json:"jid"`
	Name string `json:"name"`
}

func (v *view) jobName() jobName { return jobName{v.RunID, v.name()} }

type vertexName struct {
	ID             string `json:"id"`
	Name           string `json:"name"`
	Parallelism    int    `json:"parallelism"`
	MaxParallelism int    `json:"maxParallelism"`
}

func (v *view) vertex() vertexName {
	return vertexName{vertexID, v.vertexName(), v.NumSplits, v.NumSplits}
}

type vertexSummary struct {
	vertexName
	period
	SlotSharingGroup string                 `json:"slotSharingGroupId"`
	Status           report.State           `json:"status"`
	Tasks            map[report.State]int64 `json:"tasks"`
	Metrics          ioMetrics              `json:"metrics"`
}

func (v *view) details() reply {
	period, vertices := v.period(), taskStates()
	vertices[v.State] = 1
	timestamps := zeros(report.Finished, report.Failed, report.Canceled, "RECONCILING", "SUSPENDED", "RESTARTING",
		"FAILING", "CANCELLING")
	timestamps[v.State] = period.End
	for _, state := range []report.State{"INITIALIZING", created, report.Running} {
		timestamps[state] = period.Start
	}
	return jobDetails{
		jobName: v.jobName(), period: period, State: v.State, Type: jobType, MaxParallelism: -1, Now: time.Now().UnixMilli(),
		Timestamps: timestamps, StatusCounts: vertices, Plan: v.plan(),
		Vertices: []vertexSummary{{v.vertex(), period, vertexID, v.State, v.taskCounts(), ioMetricsOf(&v.Totals, v.State)}},
	}
}

type jobDetails struct {
	jobName
	period
	Stoppable        bool                   `json:"isStoppable"`
	State            report.State           `json:"state"`
	Type             string                 `json:"job-type"`
	MaxParallelism   int                    `json:"maxParallelism"`
	Now              int64                  `json:"now"`
	Timestamps       map[report.State]int64 `json:"timestamps"`
	Vertices         []vertexSummary        `json:"vertices"`
	StatusCounts     map[report.State]int64 `json:"status-counts"`
	Plan             plan                   `json:"plan"`
	PendingOperators int                    `json:"pending-operators"`
}

type plan struct {
	jobName
	Type  string     `json:"type"`
	Nodes []planNode `json:"nodes"`
}

type planNode struct {
	ID          string `json:"id"`
	Parallelism int    `json:"parallelism"`
	Operator    string `json:"operator"`
	Strategy    string `json:"operator_strategy"`
	// Description is HTML.
	Description string   `json:"description"`
	Properties  struct{} `json:"optimizer_properties"`
}

func (v *view) plan() plan {
	return plan{
		v.jobName(), jobType,
		[]planNode{{ID: vertexID, Parallelism: v.NumSplits, Description: html.EscapeString(v.vertexName()) + "<br/>"}},
	}
}

func (v *view) planReply() reply { return map[string]plan{"plan": v.plan()} }

type executionConfig struct {
	RestartStrategy string            `json:"restart-strategy"`
	Parallelism     int               `json:"job-parallelism"`
	ObjectReuse     bool              `json:"object-reuse-mode"`
	User            map[string]string `json:"user-config"`
}

// config shows only the names of most parameters, since any value may be a password.
func (v *view) config() reply {
	user := params.Set{}.With(v.Identity)
	user.Put(params.ReportPath, v.ReportPath)
	for _, name := range v.Parameters {
		if user[name] == "" {
			user[name] = "******"
		}
	}
	return struct {
		jobName
		Config executionConfig `json:"execution-config"`
	}{
		v.jobName(),
		executionConfig{
			RestartStrategy: "From the last receipt of the split, with back-off.",
			Parallelism:     v.Channels,
			User:            user,
		},
	}
}
