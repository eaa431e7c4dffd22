package web

import (
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// The limits keep a page small, whatever a report has.
const (
	shownAccumulators = 200
	// shownParts is the most bars of a histogram, or fields of another value.
	shownParts      = 30
	shownPartLength = 100
	shownTextLength = 2000
)

// An accumulator is shown as a histogram, as fields or as text.
type accumulator struct {
	Name, Kind string
	Histogram  *histogram
	Fields     *fieldList
	Text       string
	// Note is for a histogram or fields, as Text includes it.
	Note report.Note
}

type accumulatorList struct {
	Shown   []accumulator
	Omitted int64
}

// accumulatorsOf returns the job's own, and those that every run has.
func accumulatorsOf(run *report.Document) (own, standard accumulatorList) {
	for _, name := range slices.Sorted(maps.Keys(run.Accumulators)) {
		list := &own
		if counters.Reserved(name) && run.Notes[name].Kind == "" {
			list = &standard
		}
		if len(list.Shown) == shownAccumulators {
			list.Omitted++
			continue
		}
		list.Shown = append(list.Shown, newAccumulator(&run.Totals, name))
	}
	return own, standard
}

func newAccumulator(totals *report.Totals, name string) accumulator {
	value, note := totals.Accumulators[name], totals.Notes[name]
	a := accumulator{Name: name, Kind: note.Kind, Note: note}
	if note.Error == "" {
		a.Histogram = newHistogram(note.Kind, value)
	}
	if note.Error == "" && a.Histogram == nil {
		a.Fields = newFieldList(value)
	}
	if a.Histogram == nil && a.Fields == nil {
		a.Text = humanize.Accumulator(totals, name, shownTextLength)
	}
	return a
}
