package flink

import (
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
)

type ioMetrics struct {
	ReadBytes            int64   `json:"read-bytes"`
	ReadBytesComplete    bool    `json:"read-bytes-complete"`
	WriteBytes           int64   `json:"write-bytes"`
	WriteBytesComplete   bool    `json:"write-bytes-complete"`
	ReadRecords          int64   `json:"read-records"`
	ReadRecordsComplete  bool    `json:"read-records-complete"`
	WriteRecords         int64   `json:"write-records"`
	WriteRecordsComplete bool    `json:"write-records-complete"`
	Backpressured        int64   `json:"accumulated-backpressured-time"`
	Idle                 int64   `json:"accumulated-idle-time"`
	Busy                 float64 `json:"accumulated-busy-time"`
}

// ioMetricsOf calls time spent writing back-pressure, and time spent reading and casting busy.
func ioMetricsOf(t *report.Totals, state report.State) ioMetrics {
	known := state != created
	return ioMetrics{
		ReadBytes:            metric(t, counters.NumBytesIn),
		ReadBytesComplete:    known,
		WriteBytes:           metric(t, counters.NumBytesOut),
		WriteBytesComplete:   known,
		ReadRecords:          metric(t, counters.NumRecordsIn),
		ReadRecordsComplete:  known,
		WriteRecords:         metric(t, counters.NumRecordsOut),
		WriteRecordsComplete: known,
		Backpressured:        counter(t, counters.WriteDuration),
		Busy:                 float64(counter(t, counters.ReadDuration)),
	}
}

type subtaskName struct {
	Subtask  int    `json:"subtask"`
	Attempt  int    `json:"attempt"`
	Endpoint string `json:"endpoint"`
}

func subtaskNameOf(a *report.Attempt) subtaskName {
	return subtaskName{a.Split, a.Attempt - 1, endpoint}
}

type subtaskDetails struct {
	subtaskName
	period
	Status         report.State           `json:"status"`
	Metrics        ioMetrics              `json:"metrics"`
	TaskManager    string                 `json:"taskmanager-id"`
	StatusDuration map[report.State]int64 `json:"status-duration"`
	OldStart       int64                  `json:"start_time"`
}

func subtaskDetailsOf(a *report.Attempt) subtaskDetails {
	period := periodOf(a.StartedAt, a.EndedAt)
	durations := zeros(created, "SCHEDULED", "DEPLOYING", "INITIALIZING")
	durations[report.Running] = period.Duration
	return subtaskDetails{subtaskNameOf(a), period, a.State, ioMetricsOf(&a.Totals, a.State), endpoint, durations, period.Start}
}

func (v *view) attemptDetails() reply { return subtaskDetailsOf(&v.chosen) }

// A spread describes one number over the subtasks.
type spread struct {
	Min    int64 `json:"min"`
	Max    int64 `json:"max"`
	Avg    int64 `json:"avg"`
	Sum    int64 `json:"sum"`
	Median int64 `json:"median"`
	P25    int64 `json:"p25"`
	P75    int64 `json:"p75"`
	P95    int64 `json:"p95"`
}

func spreadOf[T any](items []T, value func(*T) int64) (s spread) {
	if len(items) == 0 {
		return s
	}
	values := make([]int64, len(items))
	for i := range items {
		values[i] = max(value(&items[i]), 0)
		s.Sum += values[i]
	}
	slices.Sort(values)
	at := func(percent int) int64 { return values[max((len(values)*percent+99)/100-1, 0)] }
	s.Min, s.P25, s.P75, s.P95, s.Max = at(0), at(25), at(75), at(95), at(100)
	s.Avg, s.Median = s.Sum/int64(len(values)), (at(50)+values[len(values)/2])/2
	return s
}

func (v *view) vertexDetails() reply {
	subtasks := []subtaskDetails{}
	for _, a := range v.subtasks() {
		subtasks = append(subtasks, subtaskDetailsOf(&a))
	}
	metrics := map[string]spread{}
	durations := map[string]spread{"CREATED": {}, "SCHEDULED": {}, "DEPLOYING": {}, "INITIALIZING": {}}
	durations[string(report.Running)] = spreadOf(subtasks, func(s *subtaskDetails) int64 { return s.Duration })
	for name, value := range map[string]func(*subtaskDetails) int64{
		"read-bytes":                     func(s *subtaskDetails) int64 { return s.Metrics.ReadBytes },
		"write-bytes":                    func(s *subtaskDetails) int64 { return s.Metrics.WriteBytes },
		"read-records":                   func(s *subtaskDetails) int64 { return s.Metrics.ReadRecords },
		"write-records":                  func(s *subtaskDetails) int64 { return s.Metrics.WriteRecords },
		"accumulated-backpressured-time": func(s *subtaskDetails) int64 { return s.Metrics.Backpressured },
		"accumulated-idle-time":          func(s *subtaskDetails) int64 { return s.Metrics.Idle },
		"accumulated-busy-time":          func(s *subtaskDetails) int64 { return int64(s.Metrics.Busy) },
	} {
		metrics[name] = spreadOf(subtasks, value)
	}
	return struct {
		vertexName
		Now        int64                        `json:"now"`
		Subtasks   []subtaskDetails             `json:"subtasks"`
		Aggregated map[string]map[string]spread `json:"aggregated"`
	}{
		v.vertex(), time.Now().UnixMilli(), subtasks,
		map[string]map[string]spread{"metrics": metrics, "status-duration": durations},
	}
}
