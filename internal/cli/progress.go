package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/run/progress"
)

// logEvery is the time between lines of progress where there is no terminal.
const logEvery = 5 * time.Second

// A progressLine shows a live run: as a bar on a terminal, and otherwise as lines.
type progressLine struct {
	app     *app
	started time.Time
	logged  time.Time
	// readingSince is when the read-back was first seen.
	readingSince time.Time
}

func (a *app) newProgress() *progressLine {
	return &progressLine{app: a, started: time.Now(), logged: time.Now()}
}

func (p *progressLine) show(state progress.Status) {
	now := time.Now()
	s := stage{
		verb:  "copying",
		done:  state.Counts.Read,
		total: state.Expected,
		dirty: state.Counts.Dirty,
		took:  now.Sub(p.started),
	}
	if step := state.Tables.Step; step == progress.Creating && state.Tables.Total > 1 { // which is no time spent on rows
		p.started = now
	}
	if state.ReadingBack {
		if p.readingSince.IsZero() {
			p.readingSince = now
		}
		s = stage{verb: "verifying", done: state.Found, total: state.Counts.Written, took: now.Sub(p.readingSince)}
	}
	if tables := state.Tables; tables.Total > 1 || tables.Step == progress.Indexing {
		s.verb, s.tables = string(tables.Step), tables
	}
	console := p.app.console
	switch {
	case console.terminal != nil:
		console.showStatus(s.bar(console.width() - 1))
	case now.Sub(p.logged) < logEvery:
	case p.app.peer != nil && p.app.peer.DataX:
		p.logged = now
		fmt.Fprintln(p.app.text(), dataXProgress(state.Counts, now.Sub(p.started), s.share()))
	default:
		p.logged = now
		p.app.log.Info(s.verb + ": " + s.text())
	}
}

// A stage is how far the copy or the read-back has come.
type stage struct {
	verb        string
	done, dirty int64
	// total is a guess, or 0.
	total int64
	took  time.Duration
	// tables is set if there are several.
	tables progress.TableStatus
}

// share is 0 if the total is unknown, or has turned out too low.
func (s stage) share() float64 {
	if s.total <= 0 || s.tables.Step == progress.Indexing || s.done > s.total*11/10 {
		return 0
	}
	return min(float64(s.done)/float64(s.total), 0.99)
}

func (s stage) text() string {
	if step := s.tables.Step; step == progress.Creating || step == progress.Indexing {
		return humanize.Plural(s.tables.Total, "table")
	}
	parts := []string{humanize.Rows(s.done)}
	if s.took > 0 {
		parts = append(parts, humanize.Count(int64(float64(s.done)/s.took.Seconds()))+"/s")
	}
	if share := s.share(); share > 0 {
		left := time.Duration(float64(s.took) * (1 - share) / share)
		parts = append([]string{fmt.Sprintf("%.0f%%", 100*share)},
			append(parts, max(left.Round(time.Second), time.Second).String()+" left")...)
	}
	if s.dirty > 0 {
		parts = append(parts, humanize.Count(s.dirty)+" dirty")
	}
	if s.tables.Total > 0 {
		parts = append(parts, fmt.Sprintf("%d/%d tables", s.tables.Done, s.tables.Total), printable(strings.Join(s.tables.Active, ", ")))
	}
	return strings.TrimSpace(strings.Join(parts, "  "))
}

// bar fits in width columns, so that it can be redrawn in place.
func (s stage) bar(width int) string {
	const widest, narrowest = 24, 6
	text := s.text()
	if cells := min(width-len(s.verb)-len(text)-4, widest); cells >= narrowest && s.share() > 0 {
		full := int(s.share() * float64(cells))
		text = "[" + strings.Repeat("=", full) + ">" + strings.Repeat(" ", cells-full-1) + "] " + text
	}
	return fmt.Sprintf("%.*s", max(width, 0), s.verb+" "+text)
}
