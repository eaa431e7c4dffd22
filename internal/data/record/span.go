package record

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"time"
)

// A Span is a distance between two values: a Number, or else a Time.
type Span struct {
	Number *big.Rat
	Time   time.Duration
}

var spanSyntax = regexp.MustCompile(`^(?:(\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})([eE][-+]?\d{1,2})?|(?:(\d{1,5})d)?(\d.*)?)$`)

// ParseSpan reads a number such as 0.01, or a time such as 3d, 1d12h or 500ms. Neither is negative.
func ParseSpan(text string) (span Span, err error) {
	malformed := fmt.Errorf("%q is neither a number such as 100 nor a span of time such as 3d, 12h or 30m", text)
	match := spanSyntax.FindStringSubmatch(text)
	switch {
	case match == nil || text == "":
		return span, malformed
	case match[1] != "":
		span.Number, _ = new(big.Rat).SetString(text) // it has been matched
		return span, nil
	}
	span.Time, err = time.ParseDuration(cmp.Or(match[4], "0"))
	days, _ := strconv.Atoi(match[3]) // none is 0
	span.Time += time.Duration(days) * 24 * time.Hour
	if err != nil || span.Time < 0 {
		return Span{}, malformed
	}
	return span, nil
}

// Covers reports whether two numbers, or two times of one kind, are no further apart than the span.
func (s Span) Covers(a, b Value) bool {
	if s.Number == nil {
		most := s.Time.Microseconds()
		if a.Kind == Date {
			most /= MicrosPerDay
		}
		distance := max(a.N, b.N) - min(a.N, b.N)
		return a.Kind == b.Kind && a.Kind.Temporal() && !a.Infinite() && !b.Infinite() && distance >= 0 && distance <= most
	}
	if !a.Kind.Numeric() || !b.Kind.Numeric() {
		return false
	}
	x, finite := new(big.Rat).SetString(a.String())
	y, alsoFinite := new(big.Rat).SetString(b.String())
	return finite && alsoFinite && x.Abs(x.Sub(x, y)).Cmp(s.Number) <= 0
}
