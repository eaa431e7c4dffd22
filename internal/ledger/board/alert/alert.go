// Package alert tells a webhook of each problem on the board, once, and once more when it clears.
package alert

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

// An Alert is the body that a webhook is sent. docs/dev/formats.md describes it.
type Alert struct {
	// Event is "problem" or "cleared". Problem is the same in both, and Status is what is or was wrong.
	Event   string       `json:"event"`
	Problem string       `json:"problemId"`
	Status  board.Status `json:"status"`
	Date    string       `json:"date"`
	Name    string       `json:"name"`
	Table   string       `json:"table,omitempty"`
	report.Identity
	DueAt    time.Time      `json:"dueAt"`
	RunID    string         `json:"runId"`
	Verdict  report.Verdict `json:"verdict"`
	Problems []string       `json:"problems"`
	// Next is what to do about a problem. Acknowledgement is set on one that cleared by being acknowledged.
	Next            []advice.Step           `json:"next,omitempty"`
	Acknowledgement *ledger.Acknowledgement `json:"acknowledgement,omitempty"`
	URL             string                  `json:"url,omitempty"`
	// Text says it all for a chat room.
	Text    string `json:"text"`
	Version int    `json:"version"`
}

// A Watcher puts alerts in the outbox. It belongs to one goroutine; any number may share a ledger.
type Watcher struct {
	board.Calendar
	// PublicURL, if set, is where people reach the server.
	PublicURL string

	looked, swept time.Time
	// open has the problems of the last look.
	open []*board.Line
}

const sweepEvery = 10 * time.Minute

// Look brings the alerts up to date, unless another watcher is doing so.
func (w *Watcher) Look(ctx context.Context) error {
	lease := w.Ledger.Lease("alerts")
	if locked, err := lease.TryLock(ctx); !locked || err != nil {
		lease.Unlock(context.WithoutCancel(ctx))
		return err
	}
	defer lease.Unlock(context.WithoutCancel(ctx))
	now := time.Now()
	sweeping := now.Sub(w.swept) >= sweepEvery
	today, err := w.Today(ctx)
	if err != nil {
		return err
	}
	open := today.Problems()
	dates, err := w.dates(ctx, now, sweeping, closedSince(w.open, open))
	for i := 0; i < len(dates) && err == nil; i++ {
		err = w.lookAt(ctx, dates[i])
	}
	if err != nil {
		return err
	}
	w.looked, w.open = now, open
	if sweeping {
		w.swept, err = now, w.Ledger.NoteLook(ctx, now)
	}
	return err
}

// closedSince returns the dates of the problems that are no longer open. An acknowledgement, or a run of
// another day, closes one with no change to its own day.
func closedSince(before, now []*board.Line) (dates []string) {
	open := map[string]bool{}
	for _, line := range now {
		open[line.Date+line.Key] = true
	}
	for _, line := range before {
		if !open[line.Date+line.Key] {
			dates = append(dates, line.Date)
		}
	}
	return dates
}

// dates returns those that are given, and those on which something may have changed: by a report, or by time passing.
func (w *Watcher) dates(ctx context.Context, now time.Time, sweeping bool, given []string) ([]time.Time, error) {
	since, today := w.looked, now.UTC().Truncate(schedule.Day)
	if since.IsZero() { // so that nothing which happened while no server ran is passed over
		stored, err := w.Ledger.LastLook(ctx)
		if err != nil {
			return nil, err
		}
		since = slices.MaxFunc([]time.Time{cmp.Or(stored, now.Add(-schedule.Day)), now.Add(-ledger.AlertsRemembered)},
			time.Time.Compare)
	}
	around, err := w.Ledger.ChangedDays(ctx, since.Add(-board.ChangeSlack))
	if err != nil {
		return nil, err
	}
	expectations, err := w.Ledger.Expectations(ctx)
	for _, e := range expectations {
		first := since.Add(-e.Grace.Duration).UTC().Truncate(schedule.Day)
		end := now.Add(-e.Grace.Duration)
		for day := first; day.Before(end); day = day.Add(schedule.Day) {
			around = append(around, day)
		}
	}
	dates := map[time.Time]bool{}
	for _, day := range append(around, today) { // in another zone it may be the day before, or after
		dates[day.AddDate(0, 0, -1)], dates[day], dates[day.AddDate(0, 0, 1)] = true, true, true
	}
	if sweeping && err == nil {
		var alerted []string
		alerted, err = w.Ledger.AlertedDays(ctx, today.Add(-ledger.AlertsRemembered).Format(time.DateOnly))
		given = append(given, alerted...)
	}
	for _, text := range given {
		date, _ := w.ParseDate(text) // it is a board's
		dates[date] = true
	}
	return slices.SortedFunc(maps.Keys(dates), time.Time.Compare), err
}

func (w *Watcher) lookAt(ctx context.Context, date time.Time) error {
	b, err := w.Load(ctx, date)
	if err != nil {
		return err
	}
	stored, err := w.Ledger.Alerts(ctx, b.Date)
	open := map[string]*Alert{}
	for i := 0; i < len(stored) && err == nil; i++ {
		open[stored[i].Slot] = new(Alert)
		err = json.Unmarshal(stored[i].Body, open[stored[i].Slot])
	}
	for i := 0; i < len(b.Lines) && err == nil; i++ {
		line := b.Lines[i]
		switch was := open[line.Key]; {
		case line.Status == board.Running && (was == nil || was.Status != board.Hung): // it is too soon to say
		case line.Open() && (was == nil || was.Status != line.Status):
			err = w.raise(ctx, b.Date, line, was)
		case !line.Open() && was != nil:
			was.RunID, was.Verdict, was.Acknowledgement = line.RunID, line.Verdict, line.Acknowledgement
			err = w.send(ctx, line.Key, w.cleared(was))
		}
		delete(open, line.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(open)) {
		if was := open[key]; err == nil && w.settled(ctx, was, b) {
			was.RunID, was.Verdict = "", ""
			err = w.send(ctx, key, w.cleared(was))
		}
	}
	return err
}

// settled reports whether a problem is over whose slot is gone: no longer expected, or filled under another name.
func (w *Watcher) settled(ctx context.Context, was *Alert, b *board.Board) bool {
	if b.Pruned {
		return false
	}
	if was.RunID == "" {
		return !slices.ContainsFunc(b.Lines, func(s *board.Line) bool {
			return s.RunID != "" && s.TaskID == was.TaskID && s.DueAt.Equal(was.DueAt) && was.Sync == "" &&
				(s.Status == board.Running || s.Open() && s.Status.Serious())
		})
	}
	// A run that is still in the ledger, but not on this board, is on another day only in this server's zone.
	past, err := w.Ledger.Past(ctx, was.RunID)
	return err == nil && (past == nil || slices.ContainsFunc(b.Lines, func(s *board.Line) bool {
		return s.RunID == was.RunID || slices.Contains(s.Supersedes(), was.RunID)
	}))
}

// raise leaves to the next look a run that has changed since the board was loaded.
func (w *Watcher) raise(ctx context.Context, date string, line *board.Line, was *Alert) error {
	for slot, err := range w.Slots(ctx, []*board.Line{line}) {
		if err != nil || slot.Status != line.Status {
			return err
		}
		return w.send(ctx, line.Key, w.raised(date, slot, was))
	}
	return nil
}

// raised keeps the id of a problem that has only changed its kind.
func (w *Watcher) raised(date string, slot *board.Slot, was *Alert) *Alert {
	next := advice.For(slot)
	slot = slot.Briefly()
	a := &Alert{
		Event:    "problem",
		Problem:  strings.ToLower(rand.Text()),
		Status:   slot.Status,
		Date:     date,
		Name:     slot.Name(),
		Table:    slot.Table,
		Next:     next,
		Identity: slot.Identity,
		DueAt:    slot.DueAt,
		RunID:    slot.RunID,
		Verdict:  slot.Verdict,
		Problems: slot.Problems,
		Version:  1,
	}
	if was != nil {
		a.Problem = was.Problem
	}
	return w.worded(a, strings.ToUpper(string(a.Status)), strings.Join(a.Problems, "; "))
}

func (w *Watcher) cleared(a *Alert) *Alert {
	a.Event, a.Problems, a.Next = "cleared", []string{}, nil
	if a.Acknowledgement != nil {
		return w.worded(a, "ACKNOWLEDGED", a.Acknowledgement.Note)
	}
	return w.worded(a, "CLEARED", "it is no longer "+string(a.Status))
}

// chatEscapes keep a name such as <!channel> from calling anyone.
var chatEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

func (w *Watcher) worded(a *Alert, headline, detail string) *Alert {
	const mostRunes = 1000
	name := a.Name
	if a.Table != "" {
		name += " (" + a.Table + ")"
	}
	a.Text = chatEscapes.Replace(fmt.Sprintf("%s: %s, due %s: %.*s",
		headline, name, a.DueAt.In(w.Zone).Format("2006-01-02 15:04 MST"), mostRunes, detail))
	if w.PublicURL != "" {
		a.URL = w.PublicURL + "/?date=" + url.QueryEscape(a.Date)
		if a.RunID != "" {
			a.URL = w.PublicURL + "/runs/" + a.RunID
		}
		a.Text += " " + a.URL
	}
	return a
}

func (w *Watcher) send(ctx context.Context, slot string, a *Alert) error {
	body, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return w.Ledger.Alert(ctx, a.Date, "alert-"+strings.ToLower(rand.Text()), ledger.Alert{Slot: slot, Body: body},
		a.Event == "cleared")
}
