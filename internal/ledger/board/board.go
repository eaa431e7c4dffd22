// Package board answers the morning's question: did every job deliver on a day?
package board

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

// A Board is one day's slots.
type Board struct {
	// Date is like 2026-03-01.
	Date string
	// Lines has the worst first.
	Lines []*Line
	// Awaited are the slots that have no run, and are not missing yet.
	Awaited []*Line
	// Others, on the board that [Calendar.Today] gives, are the open problems and the live runs of other days.
	Others []*Line
	// Pruned is set if some of the day's runs may have been.
	Pruned bool
}

// A Calendar makes boards.
type Calendar struct {
	Ledger *ledger.Ledger
	// Zone has the days of the jobs that have no expectation, and so no zone of their own.
	Zone *time.Location
	// Cache may be nil.
	Cache *Cache
}

// dateOf returns a time's date in its own zone, as midnight in UTC.
func dateOf(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func (c Calendar) today() time.Time { return dateOf(time.Now().In(c.Zone)) }

// ParseDate reads a date, "today" or "yesterday". An empty one is today.
func (c Calendar) ParseDate(text string) (date time.Time, err error) {
	switch text {
	case "", "today":
		return c.today(), nil
	case "yesterday":
		return c.today().AddDate(0, 0, -1), nil
	}
	date, err = time.Parse(time.DateOnly, text)
	if err != nil {
		return date, fmt.Errorf("the date %q is not one like 2026-03-01, today or yesterday", text)
	}
	return date, nil
}

// A span is a date in one zone.
type span struct{ from, to time.Time }

func spanOf(date time.Time, zone *time.Location) span {
	start := func(date time.Time) time.Time {
		t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
		if t.Day() != date.Day() { // the clocks skipped midnight
			_, t = t.ZoneBounds()
		}
		return t
	}
	return span{start(date), start(date.AddDate(0, 0, 1))}
}

func (s span) with(from, to time.Time) span {
	return span{
		slices.MinFunc([]time.Time{s.from, from}, time.Time.Compare),
		slices.MaxFunc([]time.Time{s.to, to}, time.Time.Compare),
	}
}

func (s span) has(t time.Time) bool { return !t.Before(s.from) && t.Before(s.to) }

// loading bounds the memory of a process that is asked for many boards at once.
var loading = make(chan struct{}, 2)

// Load returns the board of a date, as it stands now.
func (c Calendar) Load(ctx context.Context, date time.Time) (*Board, error) {
	return c.load(ctx, date, ledger.Scope{})
}

// load returns the part of a board that is in a scope. No slot has runs of two jobs, so its lines are the whole board's.
func (c Calendar) load(ctx context.Context, date time.Time, scope ledger.Scope) (*Board, error) {
	select {
	case loading <- struct{}{}:
		defer func() { <-loading }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	expectations, err := c.Ledger.Expectations(ctx)
	if err != nil {
		return nil, err
	}
	expectations = slices.DeleteFunc(expectations, func(e schedule.Expectation) bool {
		return scope.TaskID != nil && e.TaskID != *scope.TaskID
	})
	d, err := newDay(date, c.Zone, expectations)
	if err != nil {
		return nil, err
	}
	if err := c.Ledger.EachDue(ctx, scope, d.reach.from, d.reach.to, d.add); err != nil {
		return nil, err
	}
	horizon, err := c.Ledger.Horizon(ctx)
	if err != nil {
		return nil, err
	}
	b := &Board{Date: date.Format(time.DateOnly), Lines: d.merged(), Pruned: d.reach.from.Before(horizon) && horizon.Unix() > 0}
	if err := c.flagUnusual(ctx, b.Lines); err != nil {
		return nil, err
	}
	if err := c.flagHung(ctx, b.Lines); err != nil {
		return nil, err
	}
	for _, line := range d.empty(horizon) {
		if !scope.Has(line.Job) {
			continue
		}
		if time.Now().Before(*line.deadline) {
			b.Awaited = append(b.Awaited, line)
			continue
		}
		line.Status = Missing
		line.Verdict = report.Missing
		b.Lines = append(b.Lines, line)
	}
	slices.SortFunc(b.Lines, worstFirst)
	slices.SortFunc(b.Awaited, worstFirst)
	return b, c.resolve(ctx, b.Lines)
}

func worstFirst(a, b *Line) int {
	return cmp.Or(cmp.Compare(slices.Index(Statuses, a.Status), slices.Index(Statuses, b.Status)),
		a.DueAt.Compare(b.DueAt), strings.Compare(a.Key, b.Key))
}

// Count returns how many of the day's own slots have any of some statuses.
func (b *Board) Count(statuses ...Status) int {
	return count(b.Lines, func(line *Line) bool { return slices.Contains(statuses, line.Status) })
}

// Bad reports whether any of the day's own slots has a bad verdict or a dirty row, even if that has been dealt with.
func (b *Board) Bad() bool {
	return slices.ContainsFunc(b.Lines, func(s *Line) bool { return s.Status.Bad() || s.NumErrors > 0 })
}

// All returns the day's own lines and the others, the worst first.
func (b *Board) All() []*Line {
	return slices.SortedFunc(slices.Values(slices.Concat(b.Lines, b.Others)), worstFirst)
}

// Problems returns those of [Board.All] that are open.
func (b *Board) Problems() []*Line {
	return slices.DeleteFunc(b.All(), func(line *Line) bool { return !line.Open() })
}

// Schedule returns the expectation that covers a job, or nil.
func (c Calendar) Schedule(ctx context.Context, job report.Job) (*schedule.Schedule, error) {
	expectations, err := c.Ledger.Expectations(ctx)
	for _, e := range slices.Backward(expectations) { // so one that names the sync comes first
		if e.TaskID == job.TaskID && (e.Sync == job.Sync || e.Sync == "") {
			return e.Compile()
		}
	}
	return nil, err
}
