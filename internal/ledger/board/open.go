package board

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

// Remembered is how long after it was due, or last changed, an open problem is shown beside today's.
const Remembered = ledger.AlertsRemembered

const (
	// ChangeSlack covers slow commits, and the clocks of other machines.
	ChangeSlack = time.Minute
	// cacheLife bounds how long a day goes unjudged while only the days before it change, which can make a count unusual.
	cacheLife = 10 * time.Minute
)

// A Cache spares a server from loading the days that have not changed. The zero value is ready, for one zone.
type Cache struct {
	resolutions memo

	// mu guards the rest.
	mu sync.Mutex
	// begun is when it was last emptied.
	begun, looked time.Time
	expectations  []schedule.Expectation
	horizon       time.Time
	days          map[time.Time]*cachedDay
}

func (c Calendar) cache() *Cache {
	if c.Cache == nil {
		return new(Cache)
	}
	return c.Cache
}

type cachedDay struct {
	// lines are the live runs and the open problems.
	lines []*Line
	// fresh is when the day must be loaded again.
	fresh time.Time
}

// Show returns a date's board as people are shown it: today's is that of [Calendar.Today].
func (c Calendar) Show(ctx context.Context, date time.Time) (*Board, error) {
	if date.Equal(c.today()) {
		return c.Today(ctx)
	}
	return c.Load(ctx, date)
}

// Today returns today's board, with the open problems and the live runs of every other day.
func (c Calendar) Today(ctx context.Context) (*Board, error) {
	b, err := c.Load(ctx, c.today())
	if err != nil {
		return nil, err
	}
	b.Others, err = c.unsettled(ctx, b)
	return b, err
}

// unsettled returns the lines that need watching on the days other than a board's, the worst first.
func (c Calendar) unsettled(ctx context.Context, except *Board) (lines []*Line, _ error) {
	cache := c.cache()
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if err := cache.expire(ctx, c); err != nil {
		return nil, err
	}
	for date, day := range cache.days {
		if date.Format(time.DateOnly) == except.Date {
			continue
		}
		if err := day.update(ctx, c, date); err != nil {
			return nil, err
		}
		for _, line := range day.lines {
			lines = append(lines, new(*line)) // since the next update changes the cached one
		}
	}
	slices.SortFunc(lines, worstFirst)
	return lines, nil
}

// expire brings the set of days up to date, and marks those that may have changed.
func (cache *Cache) expire(ctx context.Context, c Calendar) error {
	now := time.Now()
	expectations, err := c.Ledger.Expectations(ctx)
	if err != nil {
		return err
	}
	horizon, err := c.Ledger.Horizon(ctx)
	if err != nil {
		return err
	}
	since := cache.looked.Add(-ChangeSlack)
	// Starting afresh each day also forgets the days that have grown too old.
	if !slices.EqualFunc(expectations, cache.expectations, sameExpectation) || !horizon.Equal(cache.horizon) || now.Sub(cache.begun) > schedule.Day {
		cache.days, cache.begun, since = map[time.Time]*cachedDay{}, time.Time{}, now.Add(-Remembered)
	}
	changed, err := c.Ledger.ChangedDays(ctx, since)
	if err != nil {
		return err
	}
	for _, day := range changed {
		for _, date := range datesAround(day) {
			cache.days[date] = new(cachedDay)
		}
	}
	// Another zone may be up to two dates ahead.
	for date := c.today().Add(-Remembered); !date.After(c.today().AddDate(0, 0, 2)); date = date.Add(schedule.Day) {
		if cache.days[date] == nil {
			cache.days[date] = new(cachedDay)
		}
	}
	cache.looked, cache.expectations, cache.horizon = now, expectations, horizon
	if cache.begun.IsZero() {
		cache.begun = now
	}
	return nil
}

func (day *cachedDay) update(ctx context.Context, c Calendar, date time.Time) error {
	if time.Now().Before(day.fresh) {
		err := c.resolve(ctx, day.lines)
		day.lines = slices.DeleteFunc(day.lines, func(line *Line) bool { return !line.Open() })
		return err
	}
	// The days expire at different times, so that no one request pays for them all.
	fresh := time.Now().Add(cacheLife - rand.N(cacheLife/2))
	b, err := c.Load(ctx, date)
	if err != nil {
		return err
	}
	for _, line := range b.Awaited {
		if line.deadline.Before(fresh) {
			fresh = *line.deadline
		}
	}
	day.lines = nil
	for _, line := range b.Lines {
		if line.live() { // it may be lost or hung at any moment, with no change to the ledger
			fresh = time.Time{}
		}
		// An old day is here only for a run that has changed, on it or beside it.
		longMissing := line.Status == Missing && date.Before(c.today().Add(-Remembered))
		if line.Open() && !longMissing || line.Status == Running {
			day.lines = append(day.lines, line)
		}
	}
	day.fresh = fresh
	return nil
}

func sameExpectation(a, b schedule.Expectation) bool {
	a.Since, b.Since = a.Since.UTC(), b.Since.UTC()
	return a == b
}
