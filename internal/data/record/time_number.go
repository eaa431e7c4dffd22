package record

import (
	"math"
	"strconv"
)

// The Julian days of 1970 and of the years 1 and 10000.
const julianEpoch, firstJulianDay, pastJulianDays = 2440587.5, 1721425.5, 5373484.5

// instantOfNumber reads a number in a column with [NumericTimes]. Its size tells the unit, and
// it fails for a size at which a wrong guess is likely.
func instantOfNumber(v Value) (at Value, ok bool) {
	const (
		mostSeconds  = 1e10 // from 1653 to 2286
		fewestMillis = 1e11 // before November 1966, or after March 1973
		lastDay      = (pastPlainDays - 1) * 86_400
		pastSeconds  = pastPlainDays * 86_400
	)
	n := float64(v.N)
	if v.Kind != Int {
		n = v.Float()
	}
	var micros int64
	switch size := math.Abs(n); {
	case v.Kind == Int && spellsDate(v.N):
		return Value{}, false
	case n >= firstJulianDay && n < pastJulianDays:
		// Such a double is not exact to less than a millisecond.
		micros = int64(math.Round((n-julianEpoch)*86_400_000)) * microsPerMilli
	case size < mostSeconds, n >= lastDay && n < pastSeconds: // 9999-12-31 often stands for "never"
		micros = scaled(n, MicrosPerSecond)
	case size >= fewestMillis && n >= firstPlainDay*86_400_000 && n < pastSeconds*1000:
		micros = scaled(n, microsPerMilli)
	default:
		return Value{}, false
	}
	return Value{Kind: Instant, N: micros}, true
}

// scaled multiplies without losing digits of the whole part.
func scaled(n float64, unit int64) int64 {
	whole, fraction := math.Modf(n)
	return int64(whole)*unit + int64(math.Round(fraction*float64(unit)))
}

// spellsDate reports whether a number may be a year, or a date such as 20240301, with or without a time.
func spellsDate(n int64) bool {
	var buf [20]byte
	digits := strconv.AppendInt(buf[:0], n, 10)
	if year := string(digits[:min(len(digits), 4)]); year < "1900" || year >= "2200" {
		return false
	}
	_, _, ok := ParseTime(digits)
	return ok || len(digits) == len("2024")
}
