package textfile

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// An example is a value that a message can point to. Its line is 0 until there is one.
type example struct {
	text string
	line int64
}

func (e *example) found() bool { return e.line > 0 }

// keepFirst takes a value unless it has one.
func (e *example) keepFirst(text []byte, line int64) {
	const longest = 40
	if !e.found() {
		e.text = string(bytes.ToValidUTF8(text[:min(len(text), longest)], nil))
		e.line = line
	}
}

func (e example) String() string { return fmt.Sprintf("line %d has %s", e.line, strconv.Quote(e.text)) }

// A reading is what a column is if it is in one notation.
type reading struct {
	notation record.Notation
	// guess has seen the plain spellings of the values that fit.
	guess guess
	// proof is a value that the rival reading does not fit, and respelled one that needs the notation.
	proof, respelled example
	// plain is the last value's spelling.
	plain []byte
}

// fits reads a value, and reports whether it is a date or a number, as asked.
func (r *reading) fits(text []byte, line int64, as record.Kind) bool {
	var ok bool
	r.plain, ok = r.notation.AppendPlain(r.plain[:0], text, as)
	if !ok {
		return false
	}
	kind := r.guess.kindOf(r.plain)
	if kind.Temporal() != as.Temporal() || kind.Numeric() != as.Numeric() {
		return false
	}
	r.guess.values++
	r.guess.widen(kind, text, line)
	if !bytes.Equal(r.plain, text) {
		r.respelled.keepFirst(text, line)
	}
	return true
}

// A contest weighs one notation, or two that are rivals, against the values of a column.
type contest struct {
	readings []reading
	// twoWays is a value to which the rivals give different meanings, and misfit one that fits neither.
	twoWays, misfit example
	fits, misfits   int64
}

func newContest(notations ...record.Notation) (c contest) {
	for _, notation := range notations {
		c.readings = append(c.readings, reading{notation: notation})
	}
	return c
}

// hopeless spares a column of ordinary text the work. It stays so, since no more values are observed.
func (c *contest) hopeless() bool {
	const patience = 1000
	return c.misfits > c.fits+patience
}

func (c *contest) miss(text []byte, line int64) {
	c.misfits++
	c.misfit.keepFirst(text, line)
}

func (c *contest) observe(text []byte, line int64, as record.Kind) {
	var fitting *reading
	count := 0
	for i := range c.readings {
		if c.readings[i].fits(text, line, as) {
			fitting = &c.readings[i]
			count++
		}
	}
	switch {
	case count == 0:
		c.miss(text, line)
		return
	case count == 1:
		fitting.proof.keepFirst(text, line)
	case !bytes.Equal(c.readings[0].plain, c.readings[1].plain):
		c.twoWays.keepFirst(text, line)
	}
	c.fits++
}

// matters reports whether most values fit, and some of them only by a notation.
func (c *contest) matters() bool {
	for i := range c.readings {
		if c.readings[i].respelled.found() {
			return c.fits >= c.misfits
		}
	}
	return false
}

// mixed reports whether each rival has a value that only it fits.
func (c *contest) mixed() bool {
	return len(c.readings) == 2 && c.readings[0].proof.found() && c.readings[1].proof.found()
}

// winner returns nil if the values do not decide.
func (c *contest) winner() *reading {
	if c.mixed() {
		return nil
	}
	for i := range c.readings {
		if c.readings[i].proof.found() {
			return &c.readings[i]
		}
	}
	if c.twoWays.found() {
		return nil
	}
	return &c.readings[0]
}
