package job

import (
	"slices"
	"strings"
)

// A TotalKind is what a control total computes.
type TotalKind string

// The kinds of control total.
const (
	Sum       TotalKind = "sum"
	Min       TotalKind = "min"
	Max       TotalKind = "max"
	Avg       TotalKind = "avg"
	Nulls     TotalKind = "nulls"
	Histogram TotalKind = "histogram"
	Distinct  TotalKind = "distinct"
	Quantiles TotalKind = "quantiles"
)

var totalKinds = []TotalKind{Sum, Min, Max, Avg, Nulls, Histogram, Distinct, Quantiles}

// A Total is a control total: an aggregate of one column over the rows written.
type Total struct {
	Name   Phrase
	Kind   TotalKind
	Column Phrase
}

func totals(list node) []Total {
	var all []Total
	for _, n := range atMost(list, MaxTransformers) {
		kind := n.get("kind").required()
		total := Total{
			Name:   n.get("name").required().phrase(),
			Kind:   TotalKind(kind.word()),
			Column: n.get("column").required().phrase(),
		}
		if kind.set() && !slices.Contains(totalKinds, total.Kind) {
			kind.fail("unknown kind %q; use sum, min, max, avg, nulls, histogram, distinct or quantiles", kind.text())
		}
		if total.Name.Text != "" && slices.ContainsFunc(all, func(other Total) bool {
			return other.Name.Text == total.Name.Text
		}) {
			n.get("name").fail("two accumulators are named %s", total.Name.Text)
		}
		all = append(all, total)
	}
	return all
}

// checkTotals refuses a column that the writer's own list lacks.
func checkTotals(job *Job) error {
	writer, ok := job.Writer.(*DatabaseWriter)
	if !ok || len(writer.Columns) == 0 {
		return nil
	}
	names := make([]string, len(writer.Columns))
	for i, column := range writer.Columns {
		names[i] = strings.Trim(column.Text, "`\"")
	}
	for _, total := range job.Totals {
		if _, err := FindColumn(names, total.Column); err != nil {
			return err
		}
	}
	return nil
}
