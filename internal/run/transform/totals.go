package transform

import (
	"fmt"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
)

// A Total is a control total, fitted to a column.
type Total struct {
	Name   string
	Column int
	// Uncast is set if the target only spells values, or keeps them as they come.
	// The total then takes each as it was before the cast.
	Uncast bool

	kind    job.TotalKind
	column  record.Column
	options record.CastOptions
	secrets *secret.Scrubber
}

// FitTotals finds the column of each of a job's control totals. source describes the
// rows that are cast to target. Its error is a [*config.Error].
func FitTotals(j *job.Job, source, target []record.Column, secrets *secret.Scrubber) ([]Total, error) {
	totals := make([]Total, len(j.Totals))
	for i, spec := range j.Totals {
		if len(target) == 0 { // an empty file has no columns, and no rows either
			totals[i] = Total{Name: spec.Name.Text, kind: spec.Kind, column: record.Column{Type: record.Type{Kind: record.Any}}}
			continue
		}
		index, err := findTotalled(j, record.Names(target), spec.Column)
		if err != nil {
			return nil, err
		}
		t := Total{
			Name:    spec.Name.Text,
			Column:  index,
			kind:    spec.Kind,
			column:  target[index],
			options: j.Casts,
			secrets: secrets,
		}
		held := &t.column.Type
		if held.Kind == record.Any && held.Has(record.Unpredictable) {
			return nil, spec.Column.Place.Errorf("the target computes %s, so there are no written values to total", t.column.Name)
		}
		t.Uncast = len(source) > 0 && (held.Has(record.Spelled) || held.Kind == record.Any)
		if t.Uncast {
			*held = source[index].Type
		}
		if t.newSummer() == nil {
			return nil, spec.Column.Place.Errorf("the kind %s does not fit %s, which holds %s values%s",
				spec.Kind, t.column.Name, heldName(held), typeHint(j, &t))
		}
		totals[i] = t
	}
	return totals, nil
}

// findTotalled prefers the names in a file's header to the source's.
func findTotalled(j *job.Job, names []string, column config.Phrase) (int, error) {
	if header := j.Writer.Header; len(header) == len(names) {
		if index, err := config.FindColumn(header, column); err == nil {
			return index, nil
		}
	}
	return config.FindColumn(names, column)
}

func heldName(t *record.Type) string {
	if t.Kind == record.Text && !t.OrderedAsText() {
		return t.Name
	}
	return t.Kind.String()
}

func typeHint(j *job.Job, t *Total) string {
	if j.Reader.Files && t.Uncast && t.column.Type.Kind == record.Text {
		return "; give its type in the reader's column list"
	}
	return ""
}

// Empty returns the total of no rows.
func (t *Total) Empty() accumulator.Accumulator { return t.newSummer().result() }

// Over returns the total of one column of some rows.
func (t *Total) Over(column int, parts []record.Rows) (accumulator.Accumulator, error) {
	s := t.newSummer()
	convert := record.NewConversion(t.column.Type, s.takes, t.options)
	for _, rows := range parts {
		for row := range rows.Len() {
			v := rows.Value(row, column)
			if v.Kind != s.takes && s.takes != record.Any {
				var err error
				v, _, err = convert.Apply(v)
				if err != nil {
					return nil, fmt.Errorf("the control total %s cannot take a value of %s: %w", t.Name, t.column.Name, err)
				}
			}
			if (v.Kind == record.Null) == (t.kind == job.Nulls) {
				s.add(v)
			}
		}
	}
	return s.result(), nil
}
