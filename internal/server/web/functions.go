package web

import (
	"html/template"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

func (p *Pages) functions() template.FuncMap {
	in := func(layout string) func(time.Time) string {
		return func(t time.Time) string { return t.In(p.Zone).Format(layout) }
	}
	return template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"script":  func() template.JS { return template.JS(script) },
		"guarded": func() bool { return p.site.Guarded },
		"zone":    p.Zone.String,

		"count":       humanize.Count,
		"changes":     humanize.Changes,
		"lag":         humanize.Lag,
		"claim":       humanize.Claim,
		"took":        humanize.Took,
		"short":       humanize.ShortID,
		"headline":    humanize.Headline,
		"sentence":    sentence,
		"difference":  humanize.Difference,
		"minute":      in("Jan 2, 15:04"),
		"second":      in("2006-01-02 15:04:05"),
		"date":        in(time.DateOnly),
		"jobURL":      jobURL,
		"tableURL":    tableURL,
		"slotURL":     slotURL,
		"steps":       advice.For,
		"last":        func(n int, ids []string) []string { return ids[max(len(ids)-n, 0):] },
		"label":       label,
		"tone":        tone,
		"verdictTone": verdictTone,
		"toneOf":      toneOf,
		"percent":     percentDone,
	}
}

func jobURL(job report.Job) string {
	return "/job?" + url.Values{"task": {job.TaskID}, "sync": {job.Sync}}.Encode()
}

func tableURL(name string) string { return "/table?" + url.Values{"name": {name}}.Encode() }

// slotURL leads to the slot's run, or to its job if it has none.
func slotURL(s *board.Slot) string {
	if s.RunID == "" {
		return jobURL(s.Of()) + "&due=" + url.QueryEscape(s.ScheduleTime)
	}
	return "/runs/" + url.PathEscape(s.RunID)
}

// sentence starts one of waybill's messages with a capital.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if word, _, _ := strings.Cut(text, " "); size == 0 || strings.ContainsAny(word, "./:") {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// label is the word on a slot's badge.
func label(s *board.Slot) string {
	switch {
	case s.SupersededBy != "":
		return "Superseded"
	case s.RepairedBy != "":
		return "Repaired"
	case s.Acknowledgement != nil:
		return "Acknowledged"
	}
	switch s.Status {
	case board.Dirty:
		return "Dirty rows"
	case board.Hung, board.Unusual, board.Doubtful:
		return sentence(string(s.Status))
	case "":
		return "Expected"
	}
	return sentence(strings.ToLower(humanize.Headline(s.Document)))
}

// tone is the class that gives a status its colour and its mark.
func tone(s *board.Slot) string {
	switch {
	case s.Status == "" || s.Closed():
		return "idle"
	case s.Status == board.Running:
		return "live"
	case s.Status.Serious():
		return "bad"
	case s.Status.Problem():
		return "warn"
	}
	return verdictTone(s)
}

// verdictTone leaves aside what the board finds beyond the verdict, such as dirty rows.
func verdictTone(s *board.Slot) string {
	if s.State == report.Running {
		return "live"
	}
	return toneOf(s.Verdict)
}

func toneOf(verdict report.Verdict) string {
	switch verdict {
	case report.Verified:
		return "good"
	case report.Balanced:
		return "fair"
	default:
		return "bad"
	}
}

// percentDone stays below 100 while a run is live, as the total is a guess. It is -1 if there is none.
func percentDone(run *report.Document) int {
	if run.Expected <= 0 {
		return -1
	}
	return int(min(100*float64(run.NumReads)/float64(run.Expected), 99))
}
