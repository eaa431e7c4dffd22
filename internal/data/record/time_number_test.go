package record

import (
	"testing"
	"time"
)

func TestNumbersInAColumnOfTimes(t *testing.T) {
	from := Type{Kind: DateTime, Traits: NumericTimes}
	to := Column{Type: Type{Kind: DateTime, Scale: 6, Zone: time.FixedZone("", 3600)}}
	for _, c := range []struct {
		value Value
		want  string
	}{
		{IntValue(0), "1970-01-01 00:00:00"},
		{IntValue(1709287200), "2024-03-01 10:00:00"},
		{IntValue(-1709287200), "1915-11-02 14:00:00"},
		{FloatValue(1709287200.25), "2024-03-01 10:00:00.25"},
		{IntValue(253402300799), "9999-12-31 23:59:59"},
		{IntValue(1709287200123), "2024-03-01 10:00:00.123"},
		{FloatValue(2460370.9166666665), "2024-03-01 10:00:00"},
		{IntValue(2460371), "2024-03-01 12:00:00"},
		{IntValue(2024), "!2024 is not clearly"},
		{IntValue(20240301), "!"},
		{IntValue(20240301100000), "!"},
		{IntValue(50_000_000_000), "!"},
		{IntValue(1709287200123456), "!"},
	} {
		for _, options := range []CastOptions{{}, dataX} {
			if got := outcome(NewCast(from, to, options).Apply(c.value)); !matches(got, c.want) {
				t.Errorf("%s: got %s, want %s", c.value, got, c.want)
			}
		}
	}
}
