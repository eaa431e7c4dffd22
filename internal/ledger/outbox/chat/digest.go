package chat

import (
	"fmt"
	"strings"
	"time"
)

const (
	// few is the most entries that are told at length, each with its link and its advice.
	few = 3
	// An entry's detail has this many runes among a few entries, and among many.
	longDetail, shortDetail = 400, 120
)

// A Board is what a message needs to know of the server.
type Board struct {
	// URL has no slash at its end, and is empty if the server has no public one.
	URL  string
	Zone *time.Location
}

// A Digest tells of any number of alerts in one message.
type Digest struct {
	entries []entry
	board   Board
}

// NewDigest takes at least one alert, in the order in which they were raised.
func NewDigest(alerts []Alert, board Board) Digest {
	return Digest{entriesOf(alerts), board}
}

// Counts is a message that has no users' text and no link.
func (d Digest) Counts(s *Service) string {
	return fmt.Sprintf("%s\n%s refused the details, which are on the board.", d.headline(), s.Name)
}

// Text is the message, within the service's limit. Room goes first to the worst entry and its detail,
// then to the names of the others, then to their details, and last to links and advice.
func (d Digest) Text(s *Service) string {
	// No footer is longer than the one that counts every entry.
	frame := s.escape(d.headline() + d.footer(d.entries))
	body := draft{service: s, room: s.mostBytes - len(frame), parts: make([]string, len(d.entries))}
	detailRunes := shortDetail
	if len(d.entries) <= few {
		detailRunes = longDetail
	}

	shown := 0
	for i, e := range d.entries {
		if !body.add(i, "\n"+e.heading(d.board.Zone)) {
			break
		}
		shown++
		if i == 0 {
			body.add(i, e.detail(detailRunes), e.detail(shortDetail))
		}
	}
	for i := 1; i < shown; i++ {
		body.add(i, d.entries[i].detail(detailRunes), d.entries[i].detail(shortDetail))
	}
	if len(d.entries) <= few {
		for i, e := range d.entries[:shown] {
			body.add(i, e.link(d.board))
			for _, advice := range e.last().Next {
				body.add(i, advice.wordings()...)
			}
		}
	}
	return d.headline() + strings.Join(body.parts, "") + s.escape(d.footer(d.entries[shown:]))
}

// headline begins with the same word each time, for robots that let through only messages with a keyword.
func (d Digest) headline() string { return "waybill: " + tally(d.entries) }

func (d Digest) footer(omitted []entry) string {
	var footer string
	if len(omitted) > 0 {
		footer = fmt.Sprintf("\nThe board has %d more: %s.", len(omitted), tally(omitted))
	}
	if d.board.URL != "" {
		footer += "\nBoard: " + d.board.URL + "/"
	}
	return footer
}

// tally is such as "38 failed, 2 cleared".
func tally(entries []entry) string {
	counts := make([]int, len(states))
	for _, e := range entries {
		counts[e.rank()]++
	}
	var parts []string
	for rank, count := range counts {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, states[rank]))
		}
	}
	return strings.Join(parts, ", ")
}

// A draft has the text of each entry so far, and the bytes that are left for more.
type draft struct {
	service *Service
	parts   []string
	room    int
}

// add appends to an entry's text the first of the choices that fits, and reports whether any did.
func (d *draft) add(entry int, choices ...string) bool {
	for _, choice := range choices {
		text := d.service.escape(choice)
		if len(text) <= d.room {
			d.parts[entry] += text
			d.room -= len(text)
			return true
		}
	}
	return false
}
