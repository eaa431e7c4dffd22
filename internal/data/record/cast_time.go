package record

import (
	"bytes"
	"strconv"
	"time"
)

func (c *Cast) toTemporal(v Value) (Value, bool, error) {
	at, rounded := v, false
	zone := firstZone(c.from.Zone, c.to.Zone)
	text, spelled := spelling(v)
	if v.Kind == Int && c.from.Has(Numeral) {
		c.tmp = strconv.AppendInt(c.tmp[:0], v.N, 10)
		text, spelled = c.tmp, true
	}
	millis, isMillis := c.epochMillis(v)
	var ok bool
	switch {
	case spelled:
		at, rounded, ok = c.parseTime(text)
		if !ok {
			return c.notATime(v)
		}
		zone = firstZone(c.options.Zone, c.to.Zone)
	case v.Kind.Temporal():
	case c.from.Has(NumericTimes) && (v.Kind == Int || v.Kind == Float):
		at, ok = instantOfNumber(v)
		if !ok {
			return dirty(v, "is not clearly a Unix time or a Julian day; convert it in a query")
		}
		zone = time.UTC
	case isMillis:
		at, ok = instantAtMillis(millis)
		if !ok {
			return c.outOfRange(v)
		}
		zone = firstZone(c.options.Zone)
	default:
		return c.unfit(v)
	}
	if c.options.DataX {
		at = c.asJavaDate(at)
	}

	switch {
	case at.Kind == Time && c.to.Kind != Time, c.to.Kind == Time && (at.Kind == Date || at.Infinite()):
		return c.unfit(v)
	case at.Kind == Date && c.to.Kind != Date && !at.Infinite() && (at.N > maxDays || at.N < -maxDays):
		return c.outOfRange(v)
	}
	out, cut, ok := convertTemporal(at, c.to.Kind, zone)
	if !ok {
		return skippedTime(v, zone)
	}
	// An offset that text gave is lost here. A column of instants has its zone logged instead.
	cut = cut || at.Kind == Instant && out.Kind != Instant && (spelled || v.Kind == Instant && c.from.Kind != Instant)
	if out.Kind != Date && c.to.Scale < 6 && !out.Infinite() {
		unit := powersOfTen[6-c.to.Scale]
		nearest := roundTo(out.N, unit, out.Kind == Time)
		out.N, rounded = nearest, rounded || nearest != out.N
	}
	if !c.inRange(out.N) {
		return c.outOfRange(v)
	}
	return out, rounded || cut, nil
}

func skippedTime(v Value, zone *time.Location) (Value, bool, error) {
	return dirty(v, "does not exist in %s, where the clocks skipped it", zone)
}

const maxDays = maxYear * 365

// roundTo rounds half up or, if symmetric, half away from zero.
func roundTo(n, unit int64, symmetric bool) int64 {
	if symmetric && n < 0 {
		return -roundTo(-n, unit, false)
	}
	units, _ := floorDiv(n+unit/2, unit)
	return units * unit
}

func (c *Cast) parseTime(text []byte) (v Value, altered, ok bool) {
	if c.from.Format != nil {
		v, altered, ok = c.from.Format.Parse(text)
	} else {
		v, altered, ok = c.options.Formats.Parse(text)
	}
	if !ok && c.options.DataX {
		return c.parseTimeAtStart(text)
	}
	return v, altered, ok
}

func (c *Cast) notATime(v Value) (Value, bool, error) {
	if c.from.Format != nil {
		return dirty(v, "is not a date or time in the format %s", c.from.Format)
	}
	return dirty(v, "is not a valid date or time; one that does not start with its year needs a format")
}

// convertTemporal changes a value's kind, going between instants and wall-clock
// times in zone. It reports whether a part of the value was cut off, and fails
// for a time that the zone's clock skipped.
func convertTemporal(v Value, to Kind, zone *time.Location) (out Value, cut, ok bool) {
	if v.Kind == to || v.Infinite() {
		return Value{Kind: to, N: v.N}, false, true
	}
	days, clock, _ := splitTemporal(v, zone)
	switch wall := days*MicrosPerDay + clock; to {
	case Date:
		return Value{Kind: Date, N: days}, clock != 0, true
	case Time:
		return Value{Kind: Time, N: clock}, days != 0, true
	case DateTime:
		return Value{Kind: DateTime, N: wall}, false, true
	default:
		instant, ok := instantOf(wall, zone)
		return Value{Kind: Instant, N: instant}, false, ok
	}
}

// spellTime puts a temporal value in c.buf as text, and reports whether the
// job's pattern left a part of it out.
func (c *Cast) spellTime(v Value) (cut bool) {
	zone := firstZone(c.options.Zone)
	format := c.formatFor(v.Kind)
	if format == nil || v.Infinite() {
		c.buf = appendTemporal(c.buf[:0], v, zone)
		return false
	}
	c.buf = format.Append(c.buf[:0], v, zone)
	back, _, ok := format.Parse(bytes.TrimSpace(c.buf))
	if !ok {
		return true
	}
	days, clock, _ := splitTemporal(v, zone)
	backDays, backClock, _ := splitTemporal(back, zone)
	return days != backDays || clock != backClock
}

func (c *Cast) formatFor(kind Kind) *TimeFormat {
	switch {
	case c.to.Has(Duration):
		return nil
	case c.to.Format != nil:
		return c.to.Format
	case c.from.Format != nil:
		return c.from.Format
	case kind == Date:
		return c.options.Formats.Date
	case kind == Time:
		return c.options.Formats.Time
	}
	return c.options.Formats.DateTime
}

func isClockTime(kind Kind) bool { return kind.Temporal() && kind != Instant }

// CrossingZone returns the zone in which a cast goes between instants and
// wall-clock times, or nil if it does not.
func CrossingZone(from, to *Type, options CastOptions) *time.Location {
	switch {
	case from.Kind == Text && to.Kind == Instant:
		return firstZone(options.Zone, to.Zone)
	case options.DataX && (from.Kind == Int && isClockTime(to.Kind) || isClockTime(from.Kind) && to.Kind == Int):
		return firstZone(options.Zone)
	case from.Kind.Temporal() && to.Kind.Temporal() && (from.Kind == Instant) != (to.Kind == Instant):
		return firstZone(from.Zone, to.Zone)
	}
	return nil
}
