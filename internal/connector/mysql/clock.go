package mysql

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A clock turns the digits of a session's zone back into instants. It is learnt from the
// server, since the zone may be its system's, which has no name that could be looked up.
type clock []period

// A period has one offset from UTC, from its start until the next one's. Both are in seconds.
type period struct{ start, offset int64 }

// instant returns the earlier instant, and doubtful, for digits that the clock shows twice.
func (c clock) instant(digits int64) (seconds int64, doubtful bool) {
	const greatestOffset = 24 * 3600
	after, _ := slices.BinarySearchFunc(c, digits-greatestOffset, func(p period, t int64) int { return int(p.start - t) })
	first := max(after-1, 0)
	seconds = digits - c[first].offset
	found := false
	for i := first; i < len(c) && c[i].start <= digits+greatestOffset; i++ {
		candidate := digits - c[i].offset
		if candidate < c[i].start || i+1 < len(c) && candidate >= c[i+1].start {
			continue
		}
		if found {
			return seconds, true
		}
		seconds = candidate
		found = true
	}
	return seconds, !found
}

// learnClock samples the offset over the range of TIMESTAMP, and then narrows down each change.
func (c *conn) learnClock(ctx context.Context) (clock, error) {
	const step = 1 << 19 // six days, within which no zone changes and changes back
	var samples []int64
	for t := int64(0); t < math.MaxInt32; t += step {
		samples = append(samples, t)
	}
	offsets, err := c.offsetsAt(ctx, samples)
	if err != nil {
		return nil, err
	}
	periods := clock{{start: math.MinInt32, offset: offsets[0]}}
	for i := 1; i < len(samples); i++ {
		if offsets[i] != offsets[i-1] {
			periods = append(periods, period{start: samples[i], offset: offsets[i]})
		}
	}

	changes := periods[1:]
	for leap := int64(step / 2); leap > 0 && len(changes) > 0; leap /= 2 {
		earlier := make([]int64, len(changes))
		for i, change := range changes {
			earlier[i] = change.start - leap
		}
		offsets, err := c.offsetsAt(ctx, earlier)
		if err != nil {
			return nil, err
		}
		for i := range changes {
			if offsets[i] == changes[i].offset {
				changes[i].start = earlier[i]
			}
		}
	}
	return periods, nil
}

func (c *conn) offsetsAt(ctx context.Context, instants []int64) ([]int64, error) {
	calls := make([]string, len(instants))
	for i, t := range instants {
		calls[i] = "FROM_UNIXTIME(" + strconv.FormatInt(t, 10) + ")"
	}
	rows, err := c.Query(ctx, "SELECT CONCAT_WS(',', "+strings.Join(calls, ", ")+") AS digits")
	if err != nil {
		return nil, err
	}
	shown := strings.Split(rows[0][0], ",")
	if len(shown) != len(instants) {
		return nil, fmt.Errorf("asked for its clock at %d instants, the server gave %d", len(instants), len(shown))
	}
	offsets := make([]int64, len(instants))
	for i, text := range shown {
		digits, err := time.Parse(time.DateTime, text)
		if err != nil {
			return nil, fmt.Errorf("reading the server's clock: %w", err)
		}
		offsets[i] = digits.Unix() - instants[i]
	}
	return offsets, nil
}

// isDigits tells a date and time from a number of seconds.
func isDigits(text []byte) bool { return bytes.IndexByte(text, ':') >= 0 }
