// Package schedule says when a job is expected to run.
package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// MaxGrace bounds how far back a run can still turn out to be missing.
const MaxGrace = 7 * Day

// Day is 24 hours.
const Day = 24 * time.Hour

// An Expectation is that a job runs at the times of a cron expression. Without a Sync, any run of the task will do.
type Expectation struct {
	report.Job
	Cron string `json:"cron"`
	Zone string `json:"tz"`
	// Grace is how long after its time a run is missing.
	Grace Duration `json:"grace"`
	// Since is the first time at which a run may be expected.
	Since time.Time `json:"since"`
}

// A Duration is stored as it is typed.
type Duration struct{ time.Duration }

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error { return d.Set(string(text)) }

func (d Duration) String() string {
	if d.Duration > 0 && d.Duration%Day == 0 {
		return strconv.Itoa(int(d.Duration/Day)) + "d"
	}
	text := d.Duration.String()
	for _, zero := range [][2]string{{"m0s", "m"}, {"h0m", "h"}} {
		if whole, ok := strings.CutSuffix(text, zero[0]); ok {
			text = whole + zero[1]
		}
	}
	return text
}

// Set reads a Go duration, or a number of days such as 90d. With Type, it makes a flag.
func (d *Duration) Set(text string) (err error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		d.Duration = time.Duration(n) * Day
	} else {
		d.Duration, err = time.ParseDuration(text)
	}
	if err != nil || d.Duration < 0 {
		return errors.New("write it like 30m, 2h or 90d")
	}
	return nil
}

// Type names a flag's value.
func (*Duration) Type() string { return "duration" }

// A Schedule is an expectation that has been checked.
type Schedule struct {
	Expectation
	Location *time.Location
	times    cron.Schedule
}

// As in cron itself, a day of the month or one of the week will do.
var parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
	cron.Descriptor | cron.Extended | cron.DowOrDom)

// Compile checks an expectation.
func (e Expectation) Compile() (_ *Schedule, err error) {
	s, fields := &Schedule{Expectation: e}, strings.Fields(e.Cron)
	switch {
	case e.TaskID == "":
		return nil, errors.New("an expectation needs a task id")
	case e.Grace.Duration > MaxGrace:
		return nil, fmt.Errorf("the grace is over the limit of %s", Duration{MaxGrace})
	case len(fields) == 6 || len(fields) == 7:
		return nil, fmt.Errorf("the cron expression %q has %d fields, and should have 5; from Quartz's, "+
			"drop the seconds and the year, and name any days of the week", e.Cron, len(fields))
	case len(fields) != 5 && (len(fields) != 1 || !strings.HasPrefix(e.Cron, "@")) || strings.Contains(e.Cron, "="):
		return nil, fmt.Errorf(`the cron expression %q is not like "0 2 * * *" `+
			"(minute, hour, day, month, day of the week) or @daily", e.Cron)
	}
	s.Location, err = record.ParseZone(e.Zone)
	if err != nil {
		return nil, err
	}
	s.times, err = parser.Parse(e.Cron)
	if err != nil {
		return nil, fmt.Errorf("the cron expression %q: %w", e.Cron, err)
	}
	if s.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("the cron expression %q never comes round", e.Cron)
	}
	return s, nil
}

// Next returns the first time after another, or zero. The expression is matched against a clock that never
// changes, since the library loses times around some changes.
func (s *Schedule) Next(after time.Time) (next time.Time) {
	const widestChange = 3 * time.Hour
	wall := after.UTC().Add(min(s.offsetAt(after), s.offsetAt(after.Add(-widestChange))))
	for wall = s.times.Next(wall); !wall.IsZero(); wall = s.times.Next(wall) {
		at, skipped := s.firstShown(wall)
		if at.After(after) && (next.IsZero() || at.Before(next)) {
			next = at.In(s.Location)
		}
		if at.After(after) && !skipped {
			break
		}
	}
	return next
}

func (s *Schedule) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(s.Location).Zone()
	return time.Duration(seconds) * time.Second
}

// firstShown returns when the zone's clock first shows a time or, if it skips that, when it would have.
func (s *Schedule) firstShown(wall time.Time) (_ time.Time, skipped bool) {
	before := s.offsetAt(wall.Add(-Day))
	for _, offset := range []time.Duration{before, s.offsetAt(wall.Add(Day))} {
		if at := wall.Add(-offset); s.offsetAt(at) == offset {
			return at, false
		}
	}
	return wall.Add(-before), true
}

// Between returns the times from one up to another.
func (s *Schedule) Between(from, to time.Time) (times []time.Time) {
	for t := s.Next(from.Add(-time.Second)); !t.IsZero() && t.Before(to); t = s.Next(t) {
		times = append(times, t)
	}
	return times
}
