package report

import (
	"fmt"
	"strconv"
	"strings"
)

// A DirtyRow is a row that was read and not written.
type DirtyRow struct {
	Split int `json:"split"`
	// Row is the line in a file, or else the row's number in its split.
	Row int64 `json:"row"`
	// Position says the same for people.
	Position string `json:"position"`
	// Column is the target's, or empty if no one column is at fault.
	Column   string `json:"column"`
	Category string `json:"category"`
	Reason   string `json:"reason"`
	// Values are text, with nil for NULL. Bytes that are not text are \x and hex.
	Values []*string `json:"values"`
}

// Abridge cuts long values, for a row that is only to be looked at.
func (d *DirtyRow) Abridge() {
	const mostRunes, mostValues = 100, 50
	cut := func(text string, most int) string {
		if short := fmt.Sprintf("%.*s", most, text); short != text {
			return short + "…"
		}
		return text
	}
	d.Reason, d.Values = cut(d.Reason, 10*mostRunes), d.Values[:min(len(d.Values), mostValues)]
	for i, value := range d.Values {
		if value != nil {
			d.Values[i] = new(cut(*value, mostRunes))
		}
	}
}

// Summary returns the row on one line, with long values cut.
func (d *DirtyRow) Summary() string {
	const mostRunes, mostValues = 40, 16
	var values []string
	for i, value := range d.Values {
		if i == mostValues {
			values = append(values, "…")
			break
		}
		if value == nil {
			values = append(values, "NULL")
			continue
		}
		text, runes := *value, 0
		for at := range text {
			runes++
			if runes > mostRunes {
				text = text[:at] + "…"
				break
			}
		}
		values = append(values, strconv.Quote(text))
	}
	where := d.Position
	if d.Column != "" {
		where += ", column " + d.Column
	}
	return where + ": " + d.Reason + " (" + strings.Join(values, ", ") + ")"
}
