package textfile

import (
	"bytes"
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// The places of the rivals in a contest of numbers.
const (
	withPoint = iota
	withComma
)

func newNumberContest(decimalComma bool) contest {
	if decimalComma {
		return newContest(record.Notation{DecimalMark: ',', Given: true})
	}
	return newContest(record.Notation{DecimalMark: '.'}, record.Notation{DecimalMark: ','})
}

// marks tell numbers from what only looks like them, such as the list 1,2 or the telephone number 555 123 456.
type marks struct {
	// comma is set if a value has one, and both if a value has a point too.
	comma, both bool
	// millions is set by a value such as 1,234,567, whose first group is short.
	millions bool
}

func (m *marks) observe(text []byte) {
	commas := bytes.Count(text, []byte(","))
	m.comma = m.comma || commas > 0
	m.both = m.both || commas > 0 && bytes.IndexByte(text, '.') >= 0
	m.millions = m.millions || commas > 1 && bytes.IndexByte(text, ',') < 3
}

func (c *columnSurvey) observeNumber(text []byte, line int64) {
	contest := &c.asNumber
	pointProven := !c.decimalComma && contest.readings[withPoint].proof.found()
	if c.plain.kind == record.Int || c.plain.kind == record.Decimal && pointProven {
		contest.fits++
		return
	}
	if c.plain.kind == record.Decimal && contest.twoWays.found() && hasTwoReadings(text) { // which tells nothing new
		grouped := &contest.readings[withComma].guess
		grouped.whole = max(grouped.whole, len(text)-len("."))
		contest.fits++
		return
	}
	before := contest.fits
	contest.observe(text, line, record.Decimal)
	if contest.fits > before {
		c.marks.observe(text)
	}
}

// hasTwoReadings reports whether a number is like 1.234, whose point may group thousands.
func hasTwoReadings(text []byte) bool {
	whole, places, isPlain := record.PlainDecimal(text)
	return isPlain && whole >= 1 && whole <= 3 && places == 3
}

// hasDecimalCommas reports whether the column's own values show that it does.
func (c *columnSurvey) hasDecimalCommas(semicolons bool) bool {
	if !c.asNumber.matters() {
		return false
	}
	winner := c.asNumber.winner()
	return winner != nil && winner.notation.DecimalMark == ',' && (c.marks.both || c.marks.comma && semicolons)
}

func (c *columnSurvey) concludeNumbers(around surroundings) finding {
	contest := &c.asNumber
	winner := contest.winner()
	if c.decimalComma || c.hasDecimalCommas(around.semicolons) {
		return inNotation(contest, winner, c.withPassed(winner), "numbers with a decimal comma")
	}
	point, comma := &contest.readings[withPoint], &contest.readings[withComma]
	switch {
	case contest.mixed() && c.marks.comma:
		return inDoubt(comma.notation, comma.proof, fmt.Sprintf("may have a decimal comma, although %s; "+
			"correct the numbers that are wrong, or give --decimal-comma", point.proof))
	case winner == point && point.respelled.found() && (c.withPassed(point).frac > 0 || c.marks.millions):
		return inNotation(contest, point, c.withPassed(point), "numbers with a decimal point")
	case winner == comma && c.marks.comma:
		return inDoubt(comma.notation, comma.proof, "may be a number with a decimal comma; if so, give --decimal-comma")
	case winner == comma:
		return inDoubt(comma.notation, comma.proof, "may be a number whose points group thousands; if so, give --decimal-comma")
	case winner == nil && !contest.mixed():
		return c.concludeTwoWays(around)
	}
	return c.plainFinding()
}

// concludeTwoWays is for a column in which every mark has three digits after it, as in 1.234 or 1,234.
func (c *columnSurvey) concludeTwoWays(around surroundings) finding {
	value := c.asNumber.twoWays
	comma := c.asNumber.readings[withComma].notation
	if c.marks.comma {
		return inDoubt(comma, value, "could have a decimal comma or a comma between thousands; "+
			"give --decimal-comma for the first, or save the file without the commas for the second")
	}
	if around.decimalCommas {
		return inDoubt(comma, value, "could have a point between thousands, as the file has decimal commas; "+
			"if so, give --decimal-comma, and if not, name the column in --text")
	}
	f := c.plainFinding()
	if around.semicolons && f.Kind == record.Decimal {
		f.warning = fmt.Sprintf("is read as numbers with a decimal point; %s, and if that point groups thousands, "+
			"give --decimal-comma", value)
	}
	return f
}

// withPassed adds to a reading's guess the plain numbers that passed the contest by.
func (c *columnSurvey) withPassed(r *reading) *guess {
	const int64Digits = 18
	whole := r.guess
	whole.whole = max(whole.whole, c.plain.whole)
	if r.notation.DecimalMark == '.' {
		whole.frac = max(whole.frac, c.plain.frac)
	}
	switch {
	case whole.whole+whole.frac > mostDigits:
		whole.kind = record.Text
	case whole.frac > 0, whole.whole > int64Digits:
		whole.kind = record.Decimal
	}
	return &whole
}
