package record

import (
	"bytes"
	"time"
)

// moment is a date, a time or both, as text gave it.
type moment struct {
	hasDate, hasClock, hasOffset bool

	year, month, day     int
	hour, minute, second int
	micros               int64
	offset               int // seconds east of UTC
	rounded              bool
}

// setFraction reads the digits after a second's point.
func (m *moment) setFraction(digits []byte) {
	kept := min(len(digits), 6)
	m.micros, _ = ParseInt(digits[:kept])
	m.micros *= powersOfTen[6-kept]
	if len(digits) > kept {
		m.rounded = !allZeros(digits[kept:])
		if digits[kept] >= '5' {
			m.micros++
		}
	}
}

// value fails if the calendar or the clock has no such moment.
func (m *moment) value() (v Value, ok bool) {
	if m.minute > 59 || m.second > 59 {
		return Value{}, false
	}
	clock := int64(m.hour*3600+m.minute*60+m.second)*MicrosPerSecond + m.micros
	if !m.hasDate {
		return Value{Kind: Time, N: clock}, !m.hasOffset
	}
	if m.month < 1 || m.month > 12 || m.day < 1 || m.year > maxYear || m.year < -maxYear || clock > MicrosPerDay {
		return Value{}, false
	}
	days := Days(m.year, time.Month(m.month), m.day)
	if m.day > 28 && days >= Days(m.year, time.Month(m.month+1), 1) {
		return Value{}, false
	}
	switch wall := days*MicrosPerDay + clock; {
	case m.hasOffset:
		return Value{Kind: Instant, N: wall - int64(m.offset)*MicrosPerSecond}, true
	case m.hasClock:
		return Value{Kind: DateTime, N: wall}, true
	}
	return Value{Kind: Date, N: days}, true
}

// cursor reads text from the left. After a failure it stays failed.
type cursor struct {
	text   []byte
	failed bool
}

func (c *cursor) done() bool { return !c.failed && len(c.text) == 0 }

func (c *cursor) skip(b byte) bool {
	if len(c.text) == 0 || c.text[0] != b {
		return false
	}
	c.text = c.text[1:]
	return true
}

func (c *cursor) skipWord(word string) bool {
	if len(c.text) < len(word) || !bytes.EqualFold(c.text[:len(word)], []byte(word)) {
		return false
	}
	c.text = c.text[len(word):]
	return true
}

func (c *cursor) require(ok bool) { c.failed = c.failed || !ok }

func (c *cursor) number(fewest, most int) (n int) {
	i := 0
	for ; i < most && i < len(c.text) && isDigit(c.text[i]); i++ {
		n = n*10 + int(c.text[i]-'0')
	}
	c.require(i >= fewest)
	c.text = c.text[i:]
	return n
}

func (c *cursor) digitNext() bool { return len(c.text) > 0 && isDigit(c.text[0]) }

func (c *cursor) fractionNext() bool {
	return len(c.text) > 1 && c.text[0] == '.' && isDigit(c.text[1])
}

func (c *cursor) fraction(m *moment) {
	var digits []byte
	digits, c.text = leadingDigits(c.text)
	c.require(len(digits) > 0)
	m.setFraction(digits)
}

func (c *cursor) clock(m *moment, hourDigits int) {
	m.hasClock = true
	m.hour = c.number(1, hourDigits)
	c.require(c.skip(':'))
	m.minute = c.number(2, 2)
	if c.skip(':') {
		m.second = c.number(2, 2)
		if c.skip('.') {
			c.fraction(m)
		}
	}
}

// zone reads Z, UTC, +08, +0800, +08:00 or +08:05:43, if one is next.
func (c *cursor) zone(m *moment) {
	m.hasOffset = c.skip('Z') || c.skipWord("UTC") || c.skipWord("GMT")
	sign := 1
	if c.skip('-') {
		sign = -1
	} else if !c.skip('+') {
		return
	}
	hours, minutes, seconds := c.number(1, 2), 0, 0
	if c.skip(':') || c.digitNext() {
		minutes = c.number(2, 2)
	}
	if c.skip(':') {
		seconds = c.number(2, 2)
	}
	c.require(hours <= 18 && minutes <= 59 && seconds <= 59)
	m.hasOffset, m.offset = true, sign*(hours*3600+minutes*60+seconds)
}

// ParseTime reads the spellings that can mean only one thing: a date with the
// year first, a time of day, or both, with or without an offset. The text
// decides the value's kind. A seventh digit of a second is rounded.
func ParseTime(text []byte) (v Value, rounded, ok bool) {
	if kind, n, ok := ParsePlainTime(text); ok {
		return Value{Kind: kind, N: n}, false, true
	}
	return parseAnyTime(text)
}

func parseAnyTime(text []byte) (v Value, rounded, ok bool) {
	c := cursor{text: text}
	var m moment
	negative := c.skip('-')
	digits, rest := leadingDigits(c.text)
	switch {
	case len(digits) == 0:
		c.skip('+')
		v = Value{Kind: DateTime, N: PlusInfinity}
		if negative {
			v.N = MinusInfinity
		}
		return v, false, c.skipWord("infinity") && c.done()
	case len(rest) > 0 && rest[0] == ':':
		c.clock(&m, 3)
	case negative:
		return Value{}, false, false
	case len(rest) == 0:
		c.compactDate(&m)
	default:
		c.dateAndClock(&m)
	}
	v, ok = m.value()
	if negative {
		v.N = -v.N
	}
	return v, m.rounded, ok && c.done()
}

// compactDate reads yyyyMMdd or yyyyMMddHHmmss.
func (c *cursor) compactDate(m *moment) {
	m.hasDate = true
	m.year, m.month, m.day = c.number(4, 4), c.number(2, 2), c.number(2, 2)
	m.hasClock = c.digitNext()
	if m.hasClock {
		m.hour, m.minute, m.second = c.number(2, 2), c.number(2, 2), c.number(2, 2)
	}
}

func (c *cursor) dateAndClock(m *moment) {
	m.hasDate = true
	m.year = c.number(4, 6)
	if len(c.text) == 0 {
		c.failed = true
		return
	}
	separator := c.text[0]
	c.require((separator == '-' || separator == '/' || separator == '.') && c.skip(separator))
	m.month = c.number(1, 2)
	c.require(c.skip(separator))
	m.day = c.number(1, 2)
	if (c.skip('T') || c.skip(' ')) && c.digitNext() {
		c.clock(m, 2)
		c.skip(' ')
		c.zone(m)
		c.skip(' ')
	}
	if c.skipWord("BC") {
		m.year = 1 - m.year
	}
}
