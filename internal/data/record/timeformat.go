package record

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A TimeFormat is a compiled Java date pattern such as yyyy-MM-dd HH:mm:ss.
type TimeFormat struct {
	pattern string
	fields  []timeField
}

// timeField is a run of one pattern letter or, if letter is 0, literal text.
type timeField struct {
	letter  byte
	width   int
	literal string
}

const patternLetters = "yYuMdHhmsSaEXxZ"

// ParseTimeFormat compiles a pattern.
func ParseTimeFormat(pattern string) (*TimeFormat, error) {
	f := &TimeFormat{pattern: pattern}
	quoted := false
	for rest := pattern; rest != ""; {
		c, width := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			f.fields, width = append(f.fields, timeField{literal: "'"}), 2
		case c == '\'':
			quoted = !quoted
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
			f.fields = append(f.fields, timeField{literal: rest[:1]})
		case strings.IndexByte(patternLetters, c) < 0:
			return nil, fmt.Errorf("date pattern %q has the letter %c; only %s are supported, and other text needs 'quotes'",
				pattern, c, patternLetters)
		default:
			width = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			f.fields = append(f.fields, timeField{letter: c, width: width})
		}
		rest = rest[width:]
	}
	if quoted {
		return nil, fmt.Errorf("date pattern %q has an unclosed quote", pattern)
	}
	return f, nil
}

func (f *TimeFormat) String() string { return f.pattern }

func (t timeField) numeric() bool {
	return strings.IndexByte("yYudHhmsS", t.letter) >= 0 || t.letter == 'M' && t.width < 3
}

// Append appends a finite temporal value. An instant is shown on zone's clock.
func (f *TimeFormat) Append(dst []byte, v Value, zone *time.Location) []byte {
	days, clock, offset := splitTemporal(v, zone)
	t := time.Unix(days*86_400, clock*1000).UTC()
	if v.Kind != Instant {
		instant, _ := instantOf(t.UnixMicro(), zone)
		_, offset = wallClock(instant, zone)
	}
	for _, field := range f.fields {
		dst = field.append(dst, t, offset)
	}
	return dst
}

func (t timeField) append(dst []byte, at time.Time, offset int) []byte {
	switch t.letter {
	case 'y', 'Y', 'u':
		year := max(at.Year(), 1-at.Year())
		if t.width == 2 {
			year %= 100
		}
		return appendPadded(dst, year, t.width)
	case 'M':
		if t.numeric() {
			return appendPadded(dst, int(at.Month()), t.width)
		}
		return t.appendName(dst, at.Month().String())
	case 'E':
		return t.appendName(dst, at.Weekday().String())
	case 'd':
		return appendPadded(dst, at.Day(), t.width)
	case 'H':
		return appendPadded(dst, at.Hour(), t.width)
	case 'h':
		return appendPadded(dst, (at.Hour()+11)%12+1, t.width)
	case 'm':
		return appendPadded(dst, at.Minute(), t.width)
	case 's':
		return appendPadded(dst, at.Second(), t.width)
	case 'S':
		return appendPadded(dst, at.Nanosecond(), 9)[:len(dst)+min(t.width, 9)]
	case 'a':
		return at.AppendFormat(dst, "PM")
	case 'X', 'x', 'Z':
		if offset == 0 && t.letter == 'X' {
			return append(dst, 'Z')
		}
		return appendOffset(dst, offset, t.width >= 3)
	}
	return append(dst, t.literal...)
}

func (t timeField) appendName(dst []byte, name string) []byte {
	if t.width < 4 {
		name = name[:3]
	}
	return append(dst, name...)
}

// Parse reads text that follows the pattern to its end, as [ParseTime] does.
func (f *TimeFormat) Parse(text []byte) (v Value, rounded, ok bool) {
	m, rest := f.scan(text)
	v, ok = m.value()
	return v, m.rounded, ok && rest.done()
}

// scan reads as much of the text as the pattern covers, and returns the cursor after that.
func (f *TimeFormat) scan(text []byte) (moment, cursor) {
	c := cursor{text: text}
	m := moment{year: 1970, month: 1, day: 1}
	hoursToAdd := -1 // 0 after AM, 12 after PM
	for i, field := range f.fields {
		// Only its width tells where a number ends if another follows at once.
		abutted := i+1 < len(f.fields) && f.fields[i+1].numeric()
		switch {
		case field.letter == 'a' && c.skipWord("AM"):
			hoursToAdd = 0
		case field.letter == 'a':
			c.require(c.skipWord("PM"))
			hoursToAdd = 12
		default:
			field.parse(&c, &m, abutted)
		}
		if field.letter == 's' && i == len(f.fields)-1 && c.fractionNext() {
			c.skip('.')
			c.fraction(&m)
		}
	}
	if hoursToAdd >= 0 && m.hour <= 12 {
		m.hour = m.hour%12 + hoursToAdd
	}
	return m, c
}

func (t timeField) parse(c *cursor, m *moment, abutted bool) {
	fewest := 1
	if abutted {
		fewest = 2
	}
	switch t.letter {
	case 0:
		c.require(c.skip(t.literal[0]))
	case 'y', 'Y', 'u':
		m.hasDate = true
		if t.width == 2 {
			m.year = 1969 + (c.number(2, 2)+31)%100
		} else {
			m.year = c.number(4, 4)
		}
	case 'M':
		m.hasDate = true
		if t.numeric() {
			m.month = c.number(fewest, 2)
		} else {
			m.month = 1 + c.name(12, func(i int) string { return time.Month(i + 1).String() })
		}
	case 'E':
		c.name(7, func(i int) string { return time.Weekday(i).String() })
	case 'd':
		m.hasDate, m.day = true, c.number(fewest, 2)
	case 'H', 'h':
		m.hasClock, m.hour = true, c.number(fewest, 2)
	case 'm':
		m.hasClock, m.minute = true, c.number(fewest, 2)
	case 's':
		m.hasClock, m.second = true, c.number(fewest, 2)
	case 'S':
		c.fraction(m)
	default:
		c.zone(m)
		c.require(m.hasOffset)
	}
}

// name reads one of n English names, whole or as its first three letters.
func (c *cursor) name(n int, nameOf func(int) string) int {
	for i := range n {
		if name := nameOf(i); c.skipWord(name) || c.skipWord(name[:3]) {
			return i
		}
	}
	c.failed = true
	return 0
}

// Quoted returns the pattern in quotes. It takes nil for an empty one.
func (f *TimeFormat) Quoted() string {
	if f == nil {
		return `""`
	}
	return strconv.Quote(f.pattern)
}
