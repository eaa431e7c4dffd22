package flink

import (
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
)

func counter(t *report.Totals, name string) int64 {
	n, _ := strconv.ParseInt(string(t.Accumulators[name]), 10, 64) // one that is missing is 0
	return n
}

// twins stand in for the system counters in runs that were stored without them.
var twins = map[string]string{
	counters.NumRecordsIn:  counters.NumRead,
	counters.NumRecordsOut: counters.NumWrite,
	counters.NumBytesIn:    counters.ByteRead,
	counters.NumBytesOut:   counters.ByteWrite,
}

func metric(t *report.Totals, name string) int64 {
	if n, ok := t.Metrics[name]; ok {
		return n
	}
	return counter(t, twins[name])
}

// A metricValue has only its id in a list of the metrics that there are.
type metricValue struct {
	ID    string   `json:"id"`
	Value string   `json:"value,omitempty"`
	Min   *float64 `json:"min,omitempty"`
	Max   *float64 `json:"max,omitempty"`
	Avg   *float64 `json:"avg,omitempty"`
	Sum   *float64 `json:"sum,omitempty"`
}

// listed returns the comma-separated items of a query parameter.
func (v *view) listed(parameter string) []string {
	return strings.FieldsFunc(strings.Join(v.query[parameter], ","), func(r rune) bool { return r == ',' })
}

// asked returns those of the metrics that ?get= names or, without it, the ids of all.
func (v *view) asked(all []metricValue) []metricValue {
	wanted, values := v.listed("get"), []metricValue{}
	for _, id := range wanted {
		if i := slices.IndexFunc(all, func(m metricValue) bool { return m.ID == id }); i >= 0 {
			values = append(values, all[i])
		}
	}
	for i := 0; i < len(all) && len(wanted) == 0; i++ {
		values = append(values, metricValue{ID: all[i].ID})
	}
	return values
}

func metricsOf(a *report.Attempt, prefix string) (values []metricValue) {
	for _, name := range counters.SystemNames {
		values = append(values, metricValue{ID: prefix + name, Value: strconv.FormatInt(metric(&a.Totals, name), 10)})
	}
	return values
}

func (v *view) subtaskMetrics() reply { return v.asked(metricsOf(&v.chosen, "")) }

func (v *view) vertexMetrics() reply {
	var all []metricValue
	for _, a := range v.subtasks() {
		all = append(all, metricsOf(&a, strconv.Itoa(a.Split)+".")...)
	}
	return v.asked(all)
}

func (v *view) aggregatedMetrics() reply {
	subtasks, aggregates := v.subtasks(), v.listed("agg")
	if ranges := v.listed("subtasks"); len(ranges) > 0 {
		subtasks = slices.DeleteFunc(subtasks, func(a report.Attempt) bool { return !within(ranges, a.Split) })
	}
	give := func(aggregate string, value float64) *float64 {
		if len(aggregates) == 0 || slices.ContainsFunc(aggregates, func(a string) bool {
			return strings.EqualFold(a, aggregate)
		}) {
			return &value
		}
		return nil
	}
	var all []metricValue
	for _, name := range counters.SystemNames {
		s := spreadOf(subtasks, func(a *report.Attempt) int64 { return metric(&a.Totals, name) })
		all = append(all, metricValue{
			ID: name, Min: give("min", float64(s.Min)), Max: give("max", float64(s.Max)),
			Avg: give("avg", float64(s.Sum)/float64(max(len(subtasks), 1))), Sum: give("sum", float64(s.Sum)),
		})
	}
	return v.asked(all)
}

// within reports whether n is in any of ranges like "3" and "0-2".
func within(ranges []string, n int) bool {
	return slices.ContainsFunc(ranges, func(text string) bool {
		first, last, isRange := strings.Cut(text, "-")
		if !isRange {
			last = first
		}
		lo, loErr := strconv.Atoi(first)
		hi, hiErr := strconv.Atoi(last)
		return loErr == nil && hiErr == nil && lo <= n && n <= hi
	})
}
