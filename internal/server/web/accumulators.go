package web

import (
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
)

type accumulator struct{ Name, Kind, Value string }

// accumulatorsOf returns the job's own, and those that every run has.
func accumulatorsOf(run *report.Document) (own, standard []accumulator) {
	const width = 2000
	for _, name := range slices.Sorted(maps.Keys(run.Accumulators)) {
		a := accumulator{name, run.Notes[name].Kind, humanize.Accumulator(&run.Totals, name, width)}
		if a.Kind != "" {
			own = append(own, a)
		} else {
			standard = append(standard, a)
		}
	}
	return own, standard
}
