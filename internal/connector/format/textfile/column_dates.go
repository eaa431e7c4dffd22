package textfile

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// datePatterns are the spellings that a survey knows. Those in one list are rivals.
var datePatterns = [][]string{
	{"dd/MM/yyyy", "MM/dd/yyyy"},
	{"dd.MM.yyyy", "MM.dd.yyyy"},
	{"dd-MM-yyyy", "MM-dd-yyyy"},
	{"dd. MM. yyyy", "MM. dd. yyyy"},
	{"dd MMM yyyy"},
	{"dd-MMM-yyyy"},
	{"dd/MMM/yyyy"},
	{"MMM dd, yyyy"},
	{"MMM dd yyyy"},
	{"yyyy/MM/dd"},
	{"yyyy-MM-dd"},
	{"yyyy.MM.dd"},
	{"yyyy年MM月dd日"},
	// These are known only to be asked about.
	{"dd/MM/yy", "MM/dd/yy"},
	{"dd.MM.yy", "MM.dd.yy"},
	{"dd-MM-yy", "MM-dd-yy"},
	{"dd-MMM-yy"},
}

var dateNotations = sync.OnceValue(func() (all [][]record.Notation) {
	for _, patterns := range datePatterns {
		var rivals []record.Notation
		for _, pattern := range patterns {
			format, _ := record.ParseTimeFormat(pattern) // the tests read a date in each
			rivals = append(rivals, record.Notation{Date: format})
		}
		all = append(all, rivals)
	}
	return all
})

// rivalsFor returns the notations of which one reads a value as a date, or nil.
func rivalsFor(text []byte) []record.Notation {
	var plain []byte
	for _, rivals := range dateNotations() {
		for i := range rivals {
			plain, _ = rivals[i].AppendPlain(plain[:0], text, record.Date)
			if !bytes.Equal(plain, text) {
				return rivals
			}
		}
	}
	return nil
}

func (c *columnSurvey) observeDate(text []byte, line int64) {
	switch {
	case c.dateFormat != nil:
	case c.plain.kind.Temporal():
		c.asDate.fits++
		return
	case c.plain.kind != record.Text:
		c.asDate.miss(text, line)
		return
	case c.asDate.readings != nil:
	case new(guess).kindOf(text).Temporal():
		c.asDate.fits++
		return
	default:
		c.asDate.readings = newContest(rivalsFor(text)...).readings
	}
	c.asDate.observe(text, line, record.Date)
}

func (c *columnSurvey) concludeDates() finding {
	contest := &c.asDate
	first := &contest.readings[0]
	winner := contest.winner()
	switch {
	case c.dateFormat == nil && !strings.Contains(first.notation.Date.String(), "yyyy"):
		likely := first
		if winner != nil {
			likely = winner
		}
		return inDoubt(likely.notation, likely.evidence(), fmt.Sprintf("may be a date with a year of two digits; "+
			"if so, give its pattern, such as --date-format %s", likely.notation.Date))
	case contest.mixed():
		return inDoubt(first.notation, first.proof, fmt.Sprintf("may have the day first, although %s; "+
			"correct the dates that are wrong, or give --date-format", contest.readings[1].proof))
	case winner == nil:
		return inDoubt(first.notation, contest.twoWays, fmt.Sprintf("could have the day or the month first; "+
			"give --date-format %s or --date-format %s", first.notation.Date.Quoted(), contest.readings[1].notation.Date.Quoted()))
	}
	whole := winner.guess
	if c.dateFormat == nil && c.settled != record.Null {
		whole.kind = widen(whole.kind, c.settled)
	}
	return inNotation(contest, winner, &whole, "dates in the format "+winner.notation.Date.String())
}
