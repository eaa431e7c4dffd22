package flink

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/waybill-sync/waybill/internal/data/report"
)

type exception struct {
	Name        string   `json:"exceptionName"`
	Stacktrace  string   `json:"stacktrace"`
	Timestamp   int64    `json:"timestamp"`
	Labels      struct{} `json:"failureLabels"`
	Task        string   `json:"taskName,omitempty"`
	Endpoint    string   `json:"endpoint,omitempty"`
	TaskManager string   `json:"taskManagerId,omitempty"`
}

type rootException struct {
	exception
	Concurrent []exception `json:"concurrentExceptions"`
}

// failure returns what went wrong with a run. A mismatch counts, or a client that
// knows only Flink would take such a run for a success.
func (v *view) failure() (e exception, failed bool) {
	e = exception{Name: "waybill.RunFailed", Stacktrace: v.Error, Timestamp: v.period().End}
	if v.Verdict == report.Mismatch {
		e.Name, e.Stacktrace = "waybill.Mismatch", v.Reason
	}
	e.Stacktrace = e.Name + ": " + e.Stacktrace
	return e, v.State == report.Failed || v.Verdict == report.Mismatch
}

func (v *view) exceptions() reply {
	entries := []rootException{}
	root, failed := v.failure()
	concurrent, latest := []exception{}, v.subtasks()
	for _, a := range v.attempts {
		if a.State != report.Failed {
			continue
		}
		e := exception{
			Name:        "waybill.AttemptFailed",
			Stacktrace:  "waybill.AttemptFailed: " + a.Error,
			Timestamp:   a.EndedAt.UnixMilli(),
			Task:        fmt.Sprintf("%s (%d/%d) - execution #%d", v.vertexName(), a.Split+1, v.NumSplits, a.Attempt-1),
			Endpoint:    endpoint,
			TaskManager: endpoint,
		}
		if failed && a.Split < len(latest) && latest[a.Split].Attempt == a.Attempt {
			concurrent = append(concurrent, e)
		} else {
			entries = append(entries, rootException{e, []exception{}})
		}
	}
	slices.SortStableFunc(entries, func(a, b rootException) int { return cmp.Compare(b.Timestamp, a.Timestamp) })
	if failed {
		entries = slices.Insert(entries, 0, rootException{root, concurrent})
	}
	most, err := strconv.Atoi(v.query.Get("maxExceptions"))
	if err != nil || most < 0 {
		most = 20
	}
	type history struct {
		Entries   []rootException `json:"entries"`
		Truncated bool            `json:"truncated"`
	}
	return map[string]history{"exceptionHistory": {entries[:min(len(entries), most)], len(entries) > most}}
}

type executionResult struct {
	ID           string            `json:"id"`
	Status       string            `json:"application-status"`
	Accumulators map[string][]byte `json:"accumulator-results"`
	Runtime      int64             `json:"net-runtime"`
	Cause        *failureCause     `json:"failure-cause,omitempty"`
}

type failureCause struct {
	Class      string `json:"class"`
	Stacktrace string `json:"stack-trace"`
	// Serialized is empty, as there is no Java object.
	Serialized string `json:"serialized-throwable"`
}

func (v *view) executionResult() reply {
	var out struct {
		Status struct {
			ID string `json:"id"`
		} `json:"status"`
		Result *executionResult `json:"job-execution-result,omitempty"`
	}
	out.Status.ID = "IN_PROGRESS"
	if v.State == report.Running {
		return out
	}
	out.Status.ID = "COMPLETED"
	out.Result = &executionResult{
		ID:           v.RunID,
		Status:       "SUCCEEDED",
		Accumulators: serialized(&v.Totals),
		Runtime:      v.period().Duration,
	}
	if e, failed := v.failure(); failed {
		out.Result.Status = string(report.Failed)
		out.Result.Cause = &failureCause{Class: e.Name, Stacktrace: e.Stacktrace}
	} else if v.State == report.Canceled {
		out.Result.Status = string(v.State)
	}
	return out
}
