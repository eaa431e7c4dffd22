package record

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Notation is how a column of a file spells dates or numbers, if not as databases do. Its values
// stay as they are written until a cast needs their meaning, so a column of text gets them unchanged.
type Notation struct {
	// Date, if set, is the pattern of the dates. A time of day may follow one.
	Date *TimeFormat
	// DecimalMark is '.' or ',' for numbers whose digits may be grouped, or else 0.
	DecimalMark byte
	// Given is set if the user named the notation. Then files get the plain spellings too.
	Given bool
	// Doubt, if set, says why the notation may be the wrong one. A value that depends on it is dirty.
	Doubt string
}

// ParseDateFormat compiles a pattern that must give a whole date.
func ParseDateFormat(pattern string) (*TimeFormat, error) {
	f, err := ParseTimeFormat(pattern)
	if err != nil {
		return nil, err
	}
	for _, letters := range []string{"yYu", "M", "d"} {
		if !slices.ContainsFunc(f.fields, func(t timeField) bool { return strings.IndexByte(letters, t.letter) >= 0 }) {
			return nil, fmt.Errorf("date pattern %q needs y for the year, M for the month and d for the day, "+
				"as in dd/MM/yyyy", pattern)
		}
	}
	return f, nil
}

// AppendPlain appends the plain spelling of a date, if as is temporal, or else of a number. Text that
// is not in the notation is appended as it is, and ok is false if it would then pass for a number.
func (n *Notation) AppendPlain(dst, text []byte, as Kind) (_ []byte, ok bool) {
	if as.Temporal() {
		if v, isDate := n.Date.parseWithClock(text); isDate {
			return v.AppendText(dst, time.UTC), true
		}
		return append(dst, text...), true
	}
	if plain, isNumber := appendUngrouped(dst, text, n.DecimalMark); isNumber {
		return plain, true
	}
	_, isNumber := scanNumber(text)
	contradicts := isNumber && n.DecimalMark == ',' && bytes.IndexByte(text, '.') >= 0
	return append(dst, text...), !contradicts
}

// parseWithClock also reads a time of day after a pattern that has none. It fails rather than round.
func (f *TimeFormat) parseWithClock(text []byte) (v Value, ok bool) {
	m, c := f.scan(text)
	if !m.hasClock && (c.skipWord(", ") || c.skip(' ') || c.skip('T')) {
		c.clock(&m, 2)
		c.halfOfDay(&m)
		c.skip(' ')
		c.zone(&m)
	}
	if !c.done() || m.rounded {
		return Value{}, false
	}
	return m.value()
}

// halfOfDay reads AM or PM, if one is next.
func (c *cursor) halfOfDay(m *moment) {
	for _, space := range [...]string{" ", "\u202f", ""} {
		for half, word := range [...]string{"AM", "PM"} {
			ahead := *c
			if ahead.skipWord(space) && ahead.skipWord(word) {
				*c = ahead
				c.require(m.hour >= 1 && m.hour <= 12)
				m.hour = m.hour%12 + 12*half
				return
			}
		}
	}
}

// groupMarks may stand between thousands, unless they are the decimal mark.
var groupMarks = [...]string{",", ".", " ", "\u00a0", "\u202f", "'", "’"}

// appendUngrouped respells a number such as 1.234,50 or ,5.
func appendUngrouped(dst, text []byte, mark byte) (_ []byte, ok bool) {
	c := cursor{text: text}
	if c.skip('-') || c.skipWord("\u2212") { // the minus sign of typesetters
		dst = append(dst, '-')
	}
	whole := c.digits()
	dst = append(dst, whole...)
	if len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' {
		dst = c.appendGroups(dst, mark)
	}
	if !c.skip(mark) {
		return dst, len(whole) > 0 && c.done()
	}
	if len(whole) == 0 {
		dst = append(dst, '0')
	}
	fraction := c.digits()
	c.require(len(fraction) > 0)
	dst = append(append(dst, '.'), fraction...)
	if exponent := c.text; c.skipWord("e") {
		_, isInt := ParseInt(c.text)
		return append(dst, exponent...), isInt && !c.failed
	}
	return dst, c.done()
}

// appendGroups reads groups of three digits, each after the same mark.
func (c *cursor) appendGroups(dst []byte, decimalMark byte) []byte {
	for _, mark := range groupMarks {
		before := len(dst)
		for mark[0] != decimalMark && c.skipWord(mark) {
			group := c.digits()
			c.require(len(group) == 3)
			dst = append(dst, group...)
		}
		if len(dst) > before {
			break
		}
	}
	return dst
}

func (c *cursor) digits() (digits []byte) {
	digits, c.text = leadingDigits(c.text)
	return digits
}
