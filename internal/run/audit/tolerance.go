package audit

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
)

// splitTolerance reads COLUMN=AMOUNT, in which the column may have its table before it.
func splitTolerance(text string) (column string, amount record.Span, _ error) {
	at := strings.LastIndexByte(text, '=')
	if at < 1 {
		return "", amount, fmt.Errorf("%q is not of the form COLUMN=AMOUNT, as in price=0.01 or updated_at=1s", text)
	}
	amount, err := record.ParseSpan(text[at+1:])
	return text[:at], amount, err
}

// tolerancesOf returns the amounts for a target's columns, by their places, or nil.
func (a *Auditor) tolerancesOf(target int, tolerances []string) (amounts map[int]record.Span) {
	table := pipeline.ShortName(a.pipe.Targets[target])
	for _, text := range tolerances {
		name, amount, _ := splitTolerance(text) // it has been checked
		for i, column := range a.pipe.Sinks[target].Info.Columns {
			if !connector.NamesColumn(name, table, column.Name) {
				continue
			}
			if amounts == nil {
				amounts = map[int]record.Span{}
			}
			amounts[i] = amount
		}
	}
	return amounts
}

// checkTolerances fails unless each suits a column of some target.
func (a *Auditor) checkTolerances(tolerances []string) error {
	place := config.Place{Path: "--tolerance"}
	for i, text := range tolerances {
		name, _, err := splitTolerance(text)
		if err != nil {
			return place.Errorf("%w", err)
		}
		suits := false
		for target := range a.pipe.Sinks {
			for column, amount := range a.tolerancesOf(target, tolerances[i:i+1]) {
				kind := a.kindCompared(target, column)
				suits = suits || amount.Number != nil && kind.Numeric() || amount.Number == nil && kind.Temporal()
			}
		}
		if !suits {
			return place.Errorf("the target has no column %s that %s suits; give a number for a column of numbers, "+
				"and a span such as 1s for one of times", name, text)
		}
	}
	return nil
}

// kindCompared goes by the source if the target holds the column as text, as a file does.
func (a *Auditor) kindCompared(target, column int) record.Kind {
	if kind := a.pipe.Sinks[target].Info.Columns[column].Type.Kind; kind.Numeric() || kind.Temporal() {
		return kind
	}
	return a.pipe.RoutesTo(target)[0].Transformers.Columns[column].Type.Kind
}

// A likeness tests whether a column may rightly hold one value in place of another.
type likeness = func(column int, sent, held record.Value) bool

// tolerant widens a likeness, which may be nil, by some tolerances.
func (a *Auditor) tolerant(target int, tolerances []string, alike likeness) likeness {
	amounts := a.tolerancesOf(target, tolerances)
	if amounts == nil {
		return alike
	}
	return func(column int, sent, held record.Value) bool {
		amount, tolerated := amounts[column]
		read := func(v record.Value) record.Value {
			if v.Kind == record.Text {
				v, _, _ = record.NewConversion(record.Type{}, a.kindCompared(target, column), a.Job.Casts).Apply(v)
			}
			return v
		}
		return tolerated && amount.Covers(read(sent), read(held)) || alike != nil && alike(column, sent, held)
	}
}
