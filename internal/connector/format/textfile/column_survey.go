package textfile

import (
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// notations say which spellings a survey considers, besides the plain ones.
type notations struct {
	dates, numbers bool
	// dateFormat and decimalComma are what the user gave.
	dateFormat   *record.TimeFormat
	decimalComma bool
}

func notationsOf(options *format.ReadOptions) (n notations, err error) {
	if options.Survey == nil || options.Casts.FirstRelease {
		return n, nil
	}
	n.dates = true
	n.numbers = options.FileFormat == format.Delimited
	n.decimalComma = n.numbers && options.Survey.DecimalComma
	if pattern := options.Survey.DateFormat; pattern != "" {
		n.dateFormat, err = record.ParseDateFormat(pattern)
		if err != nil {
			return n, config.Place{Path: "--date-format"}.Errorf("%w", err)
		}
	}
	return n, nil
}

// A columnSurvey finds a column's type, and the notation of its values.
type columnSurvey struct {
	notations
	plain guess
	// settled is the kind that plain had before it became text. Most values of that kind pass the contests by.
	settled          record.Kind
	asDate, asNumber contest
	marks            marks
}

func newColumnSurvey(n notations) *columnSurvey {
	c := &columnSurvey{notations: n, asNumber: newNumberContest(n.decimalComma)}
	if n.dateFormat != nil {
		c.asDate = newContest(record.Notation{Date: n.dateFormat, Given: true})
	}
	return c
}

func (c *columnSurvey) observe(text []byte, line int64) {
	c.plain.observe(text, line)
	if c.plain.kind != record.Text {
		c.settled = c.plain.kind
	}
	if c.dates && !c.asDate.hopeless() {
		c.observeDate(text, line)
	}
	if c.numbers && !c.asNumber.hopeless() {
		c.observeNumber(text, line)
	}
}

// A finding is what a survey makes of a column.
type finding struct {
	record.Type
	// warning and note continue a sentence about the column.
	warning, note string
}

// surroundings are what the rest of a file says of a column's numbers.
type surroundings struct {
	// semicolons is set if they split the fields, as they do where the comma is the decimal mark.
	semicolons bool
	// decimalCommas is set if some column is sure to have them.
	decimalCommas bool
}

func (c *columnSurvey) conclude(around surroundings) (f finding) {
	switch {
	case c.asDate.matters():
		f = c.concludeDates()
	case c.asNumber.matters():
		f = c.concludeNumbers(around)
	default:
		f = c.plainFinding()
	}
	if c.decimalComma && f.Kind == record.Decimal && f.Notation == nil && c.asNumber.misfit.found() {
		f = spoiled(c.asNumber.misfit, "which has no decimal comma")
	}
	if f.Kind == record.Text && (c.dateFormat != nil || c.decimalComma) {
		c.addGiven(&f)
	}
	f.Traits |= record.Spelled
	return f
}

// addGiven has the user's notations apply to a column of text, since its target may have a type.
func (c *columnSurvey) addGiven(f *finding) {
	if f.Notation == nil {
		f.Notation = new(record.Notation)
	}
	if c.dateFormat != nil {
		f.Notation.Date = c.dateFormat
	}
	if c.decimalComma {
		f.Notation.DecimalMark = ','
	}
}

func (c *columnSurvey) plainFinding() finding {
	return finding{Type: c.plain.result(), warning: c.plain.doubt()}
}

// inNotation is the finding for a column whose notation is certain. whole has seen all of its values that fit.
func inNotation(c *contest, r *reading, whole *guess, name string) finding {
	f := finding{Type: whole.result()}
	switch {
	case c.misfit.found():
		f = spoiled(c.misfit, "and its other values are "+name)
	case whole.kind == record.Text:
		f = spoiled(r.respelled, "and no one type holds all of its values")
	case !r.notation.Given:
		f.note = fmt.Sprintf("is read as %s, because %s", name, r.evidence())
	}
	f.Notation = new(r.notation)
	return f
}

func (r *reading) evidence() example {
	if r.proof.found() {
		return r.proof
	}
	return r.respelled
}

func spoiled(by example, why string) finding {
	return finding{
		Type:    record.Type{Kind: record.Text},
		warning: fmt.Sprintf("is read as text, because %s, %s", by, why),
	}
}

// inDoubt is the finding for a column that could be in a notation or not. It is text, and no cast guesses.
func inDoubt(notation record.Notation, value example, doubt string) finding {
	f := spoiled(value, "which "+doubt)
	notation.Doubt = doubt
	f.Notation = &notation
	return f
}
