package chat

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// An Alert is the part of an alert's JSON that a chat is told of.
type Alert struct {
	Event           string           `json:"event"`
	ProblemID       string           `json:"problemId"`
	Status          string           `json:"status"`
	Name            string           `json:"name"`
	Table           string           `json:"table"`
	DueAt           time.Time        `json:"dueAt"`
	URL             string           `json:"url"`
	Problems        []string         `json:"problems"`
	Next            []Advice         `json:"next"`
	Acknowledgement *Acknowledgement `json:"acknowledgement"`
}

// Advice is something to do about a problem. Either field may be empty.
type Advice struct {
	Why     string `json:"why"`
	Command string `json:"command"`
}

// An Acknowledgement is why a problem cleared without being fixed.
type Acknowledgement struct {
	Note string `json:"note"`
}

const (
	cleared      = "cleared"
	acknowledged = "acknowledged"
	// other stands for a status that a later release has added.
	other = "other"
)

// states has the worst first.
var states = []string{
	"missing", "failed", "mismatch", "hung", "dirty", "unusual", "doubtful", other, acknowledged, cleared,
}

// state returns one of states.
func (a Alert) state() string {
	switch {
	case a.Event == cleared && a.Acknowledgement != nil:
		return acknowledged
	case a.Event == cleared:
		return cleared
	case slices.Contains(states, a.Status):
		return a.Status
	}
	return other
}

// An entry has the alerts about one line of the board, oldest first. They are told together, so that
// neither sorting nor a lack of room can part a problem from its clearing.
type entry []Alert

// entriesOf groups alerts that are in the order in which they were raised, and puts the worst first.
func entriesOf(alerts []Alert) []entry {
	type line struct {
		name, table string
		due         int64
	}
	var entries []entry
	// A problem keeps its id if its line is renamed, and gets a new id if it clears and comes back.
	byProblem, byLine := map[string]int{}, map[line]int{}
	for _, a := range alerts {
		where := line{a.Name, a.Table, a.DueAt.UnixNano()}
		i, found := byProblem[a.ProblemID]
		if !found {
			i, found = byLine[where]
			found = found && entries[i].last().Event == cleared // two open problems may share a name
		}
		if !found {
			i = len(entries)
			entries = append(entries, nil)
		}
		entries[i] = append(entries[i], a)
		byProblem[a.ProblemID], byLine[where] = i, i
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.rank(), b.rank()) })
	return entries
}

func (e entry) last() Alert { return e[len(e)-1] }

func (e entry) rank() int { return slices.Index(states, e.last().state()) }

// heading is such as "FAILED, then CLEARED: orders, due 2026-03-01 02:00 UTC".
func (e entry) heading(zone *time.Location) string {
	const mostStates, mostNameRunes = 3, 100
	var history []string
	for _, a := range e[max(0, len(e)-mostStates):] {
		history = append(history, strings.ToUpper(a.state()))
	}
	a := e.last()
	name := inert(shorten(a.Name, mostNameRunes))
	if a.Table != "" { // whose end names the table, after its server
		name += " (" + inert(shorten(a.Table[strings.LastIndex(a.Table, " ")+1:], mostNameRunes)) + ")"
	}
	due := a.DueAt.In(zone).Format("2006-01-02 15:04 MST")
	return fmt.Sprintf("%s: %s, due %s", strings.Join(history, ", then "), name, due)
}

// detail continues the heading, and may be empty.
func (e entry) detail(mostRunes int) string {
	a := e.last()
	text := strings.Join(a.Problems, "; ")
	if a.Event == cleared {
		text = "it is no longer " + a.Status
	}
	if a.Acknowledgement != nil {
		text = a.Acknowledgement.Note
	}
	if text == "" {
		return ""
	}
	return ": " + inert(shorten(text, mostRunes))
}

// safePath is one that no chat reads as anything but part of a link. It can have an id that a posted report chose.
var safePath = regexp.MustCompile(`^/[\w/?=&%+.~-]+$`)

// link is a line with the address of the problem's page, or is empty.
func (e entry) link(board Board) string {
	address := e.last().URL
	path, onBoard := strings.CutPrefix(address, board.URL)
	if !onBoard || !safePath.MatchString(path) {
		return ""
	}
	return "\n" + address
}

// wordings returns the lines that tell of the advice, the best way first.
// A command that had to be altered or cut could do harm when pasted, so it is given whole or not at all.
func (a Advice) wordings() []string {
	const mostRunes = 300
	why := "\nNext:"
	if a.Why != "" {
		why += " " + inert(shorten(a.Why, mostRunes))
	}
	referral := why + " (Open the job on the board for the command.)"
	switch {
	case a == Advice{}:
		return nil
	case a.Command == "":
		return []string{why}
	case inert(a.Command) != a.Command:
		return []string{referral}
	}
	return []string{why + "\n" + a.Command, referral}
}
