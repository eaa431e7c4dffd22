package record

import (
	"math"
	"strconv"
)

// The plain spellings are those that databases write. Each function here is a quicker way to
// what a general one gives, and declines whatever is unusual.

// Days of the years 1 and 10000, between which a year has four digits.
const firstPlainDay, pastPlainDays = -719_162, 2_932_897

// The calendar repeats each era of 400 years. Within one, years are taken to start in March,
// so that the leap day comes last. The first began on 0000-03-01.
const daysInEra, daysBeforeEpoch = 146_097, 719_468

func daysOfDate(year, month, day uint32) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	return int64(year*365+year/4-year/100+year/400+(153*(month-3)+2)/5+day-1) - daysBeforeEpoch
}

func dateOfDays(days int64) (year, month, day uint32) {
	quarters := 4*uint32(days+daysBeforeEpoch) + 3
	century, inCentury := quarters/daysInEra, quarters%daysInEra|3
	year, day = 100*century+inCentury/1461, inCentury%1461/4
	month = (5*day + 2) / 153
	day -= (153*month+2)/5 - 1
	if month >= 10 {
		return year + 1, month - 9, day
	}
	return year, month + 3, day
}

// twoDigits returns over 9999 unless both are digits.
func twoDigits(tens, units byte) uint32 {
	if !isDigit(tens) || !isDigit(units) {
		return math.MaxUint16
	}
	return uint32(tens-'0')*10 + uint32(units-'0')
}

// ParsePlainTime reads 2026-03-01 and 2026-03-01 02:00:00, the latter with up to six more places.
func ParsePlainTime(text []byte) (kind Kind, n int64, ok bool) {
	if len(text) < len("2026-03-01") || text[4] != '-' || text[7] != '-' {
		return Null, 0, false
	}
	year := 100*twoDigits(text[0], text[1]) + twoDigits(text[2], text[3])
	month := twoDigits(text[5], text[6])
	day := twoDigits(text[8], text[9])
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 {
		return Null, 0, false
	}
	days := daysOfDate(year, month, day)
	if day > 28 && days >= daysOfDate(year+month/12, month%12+1, 1) {
		return Null, 0, false
	}
	if len(text) == len("2026-03-01") {
		return Date, days, true
	}
	micros, ok := parsePlainClock(text[len("2026-03-01"):])
	return DateTime, days*MicrosPerDay + micros, ok
}

func parsePlainClock(text []byte) (micros int64, ok bool) {
	if len(text) < len(" 02:00:00") || text[0] != ' ' && text[0] != 'T' || text[3] != ':' || text[6] != ':' {
		return 0, false
	}
	hour := twoDigits(text[1], text[2])
	minute := twoDigits(text[4], text[5])
	second := twoDigits(text[7], text[8])
	if fraction := text[len(" 02:00:00"):]; len(fraction) > 0 {
		if len(fraction) < len(".1") || len(fraction) > len(".123456") || fraction[0] != '.' {
			return 0, false
		}
		for _, c := range fraction[1:] {
			micros = micros*10 + int64(c-'0')
			if !isDigit(c) {
				return 0, false
			}
		}
		micros *= powersOfTen[len(".123456")-len(fraction)]
	}
	return int64(hour*3600+minute*60+second)*MicrosPerSecond + micros, hour < 24 && minute < 60 && second < 60
}

func tens(n uint32) byte  { return byte('0' + n/10) }
func units(n uint32) byte { return byte('0' + n%10) }

func appendPlainTime(dst []byte, kind Kind, n int64) (_ []byte, ok bool) {
	days, clock := n, int64(0)
	if kind == DateTime {
		days, clock = floorDiv(n, MicrosPerDay)
	}
	if kind != Date && kind != DateTime || days < firstPlainDay || days >= pastPlainDays {
		return dst, false
	}
	year, month, day := dateOfDays(days)
	dst = append(dst, tens(year/100), units(year/100), tens(year%100), units(year), '-', tens(month), units(month), '-',
		tens(day), units(day))
	if kind == Date {
		return dst, true
	}
	seconds, micros := uint32(clock/MicrosPerSecond), uint32(clock%MicrosPerSecond)
	hour, minute := seconds/3600, seconds/60%60
	dst = append(dst, ' ', tens(hour), units(hour), ':', tens(minute), units(minute), ':', tens(seconds%60), units(seconds))
	if micros == 0 {
		return dst, true
	}
	dst = append(dst, '.', tens(micros/1e4), units(micros/1e4), tens(micros/100%100), units(micros/100),
		tens(micros%100), units(micros))
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst, true
}

func parsePlainBool(text []byte) (n int64, ok bool) {
	switch string(text) {
	case "t", "true", "1":
		return 1, true
	case "f", "false", "0":
		return 0, true
	}
	return 0, false
}

// PlainDecimal reports whether text is in the form of a Decimal, and returns its
// number of digits before and after the point. A 0 before the point does not count.
func PlainDecimal(text []byte) (whole, places int, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	digits, rest := leadingDigits(text)
	if len(rest) > 0 {
		fraction, after := leadingDigits(rest[1:])
		places = len(fraction)
		if rest[0] != '.' || places == 0 || len(after) > 0 {
			return 0, 0, false
		}
	}
	if len(digits) > 0 && digits[0] == '0' {
		return 0, places, len(digits) == 1 && (!negative || !allZeros(rest))
	}
	return len(digits), places, len(digits) > 0
}

// parsePlainFloat returns the N of a Float that gives the text back.
func parsePlainFloat(text []byte) (n int64, ok bool) {
	whole, places, ok := PlainDecimal(text)
	if !ok {
		return 0, false
	}
	const safeDigits = 15
	f, err := strconv.ParseFloat(UnsafeString(text), 64)
	return int64(math.Float64bits(f)), err == nil && (whole+places <= safeDigits || shortestSpells(f, 64, text))
}
