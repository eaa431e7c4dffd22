package record

import (
	"math"
	"testing"
	"time"
)

func TestASpanIsANumberOrATime(t *testing.T) {
	for text, want := range map[string]time.Duration{"3d": 72 * time.Hour, "1d12h": 36 * time.Hour, "500ms": time.Second / 2} {
		if span, err := ParseSpan(text); err != nil || span.Time != want || span.Number != nil {
			t.Errorf("%s gave %v, %v", text, span, err)
		}
	}
	for text, want := range map[string]string{"100": "100", ".5": "1/2", "1e-2": "1/100"} {
		if span, err := ParseSpan(text); err != nil || span.Number.RatString() != want {
			t.Errorf("%s gave %v, %v", text, span, err)
		}
	}
	for _, text := range []string{"", "-1", "-1h", "1d-1h", "d", "3 days", "1/2", "1e999999", "NaN", "99999d2562047h"} {
		if span, err := ParseSpan(text); err == nil {
			t.Errorf("%q was read as %v", text, span)
		}
	}
}

func TestASpanCoversOnlyValuesThatAreThatClose(t *testing.T) {
	decimal := func(digits string) Value { return Value{Kind: Decimal, B: []byte(digits)} }
	for _, c := range []struct {
		span string
		a, b Value
		want bool
	}{
		{"0.01", decimal("1.00"), decimal("1.01"), true},
		{"0.01", decimal("1.011"), IntValue(1), false},
		{"1", IntValue(math.MinInt64), IntValue(math.MaxInt64), false},
		{"1", FloatValue(math.NaN()), FloatValue(0), false},
		{"1", Value{}, IntValue(0), false},
		{"1s", Value{Kind: DateTime}, Value{Kind: DateTime, N: 1_000_000}, true},
		{"1s", Value{Kind: DateTime, N: 1_000_001}, Value{Kind: DateTime}, false},
		{"1s", Value{Kind: DateTime}, Value{Kind: Instant}, false},
		{"1s", IntValue(1), IntValue(2), false},
		{"23h", Value{Kind: Date}, Value{Kind: Date, N: 1}, false},
		{"1d", Value{Kind: Date}, Value{Kind: Date, N: 1}, true},
	} {
		span, _ := ParseSpan(c.span)
		if got := span.Covers(c.a, c.b); got != c.want {
			t.Errorf("%s covers %v and %v: %t", c.span, c.a, c.b, got)
		}
	}
}
