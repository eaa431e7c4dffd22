package flink

import (
	"net/http"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// Clients choose how to parse by the version, so it is that of the shapes.
const (
	version  = "2.2.0"
	revision = "waybill"
)

func dashboardConfig(*http.Request) (reply, error) {
	return struct {
		RefreshInterval int             `json:"refresh-interval"`
		ZoneName        string          `json:"timezone-name"`
		ZoneOffset      int             `json:"timezone-offset"`
		Version         string          `json:"flink-version"`
		Revision        string          `json:"flink-revision"`
		Features        map[string]bool `json:"features"`
	}{1000, "Coordinated Universal Time", 0, version, revision, map[string]bool{
		"web-submit": false, "web-cancel": true, "web-rescale": false, "web-history": false,
	}}, nil
}

func clusterOverview(views []*view) reply {
	overview := struct {
		TaskManagers   int    `json:"taskmanagers"`
		SlotsTotal     int64  `json:"slots-total"`
		SlotsAvailable int64  `json:"slots-available"`
		Running        int    `json:"jobs-running"`
		Finished       int    `json:"jobs-finished"`
		Canceled       int    `json:"jobs-cancelled"`
		Failed         int    `json:"jobs-failed"`
		Version        string `json:"flink-version"`
		Commit         string `json:"flink-commit"`
	}{TaskManagers: 1, Version: version, Commit: revision}
	for _, v := range views {
		switch v.State {
		case report.Running:
			overview.Running++
			overview.SlotsTotal += int64(v.Channels)
			overview.SlotsAvailable += int64(v.Channels) - v.taskCounts()[report.Running]
		case report.Finished:
			overview.Finished++
		case report.Canceled:
			overview.Canceled++
		case report.Failed:
			overview.Failed++
		}
	}
	return overview
}

func listOf[T any](views []*view, item func(*view) T) reply {
	items := make([]T, len(views))
	for i, v := range views {
		items[i] = item(v)
	}
	return map[string][]T{"jobs": items}
}

type jobStatus struct {
	ID     string       `json:"id"`
	Status report.State `json:"status"`
}

func jobStatuses(views []*view) reply {
	return listOf(views, func(v *view) jobStatus { return jobStatus{v.RunID, v.State} })
}

type jobOverview struct {
	jobName
	period
	State            report.State     `json:"state"`
	LastModification int64            `json:"last-modification"`
	Tasks            map[string]int64 `json:"tasks"`
	PendingOperators int              `json:"pending-operators"`
}

func jobsOverview(views []*view) reply {
	return listOf(views, func(v *view) jobOverview {
		tasks, period := map[string]int64{"total": int64(v.NumSplits)}, v.period()
		for state, count := range v.taskCounts() {
			tasks[strings.ToLower(string(state))] = count
		}
		return jobOverview{
			jobName:          v.jobName(),
			period:           period,
			State:            v.State,
			LastModification: max(period.Start, period.End),
			Tasks:            tasks,
		}
	})
}
