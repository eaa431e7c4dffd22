package record

import (
	"bytes"
	"strconv"
	"time"
)

// Units of the temporal kinds.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerDay    = 86_400 * MicrosPerSecond
)

// maxYear keeps a date's microseconds within an int64.
const maxYear = 290_000

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

// Days returns the N of a Date.
func Days(year int, month time.Month, day int) int64 {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / 86_400
}

func floorDiv(n, d int64) (quotient, remainder int64) {
	quotient, remainder = n/d, n%d
	if remainder < 0 {
		return quotient - 1, remainder + d
	}
	return quotient, remainder
}

// Infinite reports whether a date or a timestamp is one of the two infinities.
func (v Value) Infinite() bool { return v.N == MinusInfinity || v.N == PlusInfinity }

// wallClock returns what zone's clock shows at an instant, and its offset in seconds.
func wallClock(instant int64, zone *time.Location) (wall int64, offset int) {
	_, offset = time.UnixMicro(instant).In(zone).Zone()
	return instant + int64(offset)*MicrosPerSecond, offset
}

// instantOf reverses wallClock. It fails for a time that the clock skipped.
func instantOf(wall int64, zone *time.Location) (instant int64, ok bool) {
	t := time.UnixMicro(wall).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	instant = time.Date(year, month, day, hour, minute, second, t.Nanosecond(), zone).UnixMicro()
	shown, _ := wallClock(instant, zone)
	return instant, shown == wall
}

func appendPadded(dst []byte, n, width int) []byte {
	if width == 2 && n < 100 {
		return append(dst, byte('0'+n/10), byte('0'+n%10))
	}
	for limit := 10; width > 1; width, limit = width-1, limit*10 {
		if n < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func appendClock(dst []byte, micros int64) []byte {
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	seconds := int(micros / MicrosPerSecond)
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	dst = appendPadded(dst, seconds%60, 2)
	if fraction := int(micros % MicrosPerSecond); fraction != 0 {
		dst = bytes.TrimRight(appendPadded(append(dst, '.'), fraction, 6), "0")
	}
	return dst
}

func appendOffset(dst []byte, offset int, colon bool) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = appendPadded(append(dst, sign), offset/3600, 2)
	if colon {
		dst = append(dst, ':')
	}
	dst = appendPadded(dst, offset/60%60, 2)
	if colon && offset%60 != 0 {
		dst = appendPadded(append(dst, ':'), offset%60, 2)
	}
	return dst
}

func appendTemporal(dst []byte, v Value, zone *time.Location) []byte {
	switch {
	case v.Kind == Time:
		return appendClock(dst, v.N)
	case v.N == PlusInfinity:
		return append(dst, "infinity"...)
	case v.N == MinusInfinity:
		return append(dst, "-infinity"...)
	}
	days, clock, offset := splitTemporal(v, zone)
	year, month, day := time.Unix(days*86_400, 0).UTC().Date()
	dst = append(appendPadded(dst, max(year, 1-year), 4), '-')
	dst = append(appendPadded(dst, int(month), 2), '-')
	dst = appendPadded(dst, day, 2)
	if v.Kind != Date {
		dst = appendClock(append(dst, ' '), clock)
	}
	if v.Kind == Instant {
		dst = appendOffset(dst, offset, true)
	}
	if year < 1 {
		dst = append(dst, " BC"...)
	}
	return dst
}

// splitTemporal returns the day and the time of day that a finite value shows.
func splitTemporal(v Value, zone *time.Location) (days, clock int64, offset int) {
	wall := v.N
	switch v.Kind {
	case Date:
		return v.N, 0, 0
	case Instant:
		wall, offset = wallClock(v.N, zone)
	}
	days, clock = floorDiv(wall, MicrosPerDay)
	return days, clock, offset
}
