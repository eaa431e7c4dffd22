package report

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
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
	// Sent is set only on a row that came from another ledger.
	Sent Sending `json:"sent,omitempty"`
}

// A Sending says how much of a dirty row was sent to a server.
type Sending string

// The sendings. Older releases gave none.
const (
	SentWhole Sending = "whole"
	// SentCut is a row that has, or may have, lost some values or their ends.
	SentCut Sending = "cut"
)

// CutMark goes before the text of a row that was sent cut.
const CutMark = "[sent cut]"

// IsCut reports whether the values must not be taken for the row's.
func (d *DirtyRow) IsCut() bool { return d.Sent == SentCut }

// InferSending judges a received row that does not say how it was sent. Older releases kept 50 values, and put
// an ellipsis after the first 100 characters of a longer one.
func (d *DirtyRow) InferSending() {
	const keptValues, keptRunes = 50, 100
	looksCut := func(value *string) bool {
		return value != nil && strings.HasSuffix(*value, "…") && utf8.RuneCountInString(*value) == keptRunes+1
	}
	switch {
	case d.Sent != "":
	case len(d.Values) == keptValues || slices.ContainsFunc(d.Values, looksCut):
		d.Sent = SentCut
	default:
		d.Sent = SentWhole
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
	if d.IsCut() {
		where = CutMark + " " + where
	}
	return where + ": " + d.Reason + " (" + strings.Join(values, ", ") + ")"
}

// DirtyCounts compare the dirty rows that a run counted with those that a ledger has.
type DirtyCounts struct {
	Counted int64 `json:"counted"`
	Kept    int64 `json:"kept"`
	// Cut is how many of those kept were sent cut.
	Cut int64 `json:"cut"`
}

// Whole is how many rows the ledger has with all their values.
func (c DirtyCounts) Whole() int64 { return c.Kept - c.Cut }

// Complete reports whether the ledger has every row whole.
func (c DirtyCounts) Complete() bool { return c.Cut == 0 && c.Kept >= c.Counted }

// DirtyInOtherTables reports whether some dirty rows are not of the first target, whose columns the document names.
func (d *Document) DirtyInOtherTables() bool {
	return slices.ContainsFunc(d.Tables, func(t Table) bool {
		return t.NumErrors > 0 && t.Target != d.Tables[0].Target
	})
}

// DirtyColumns returns the names of the dirty rows' values, or nil if they are not known for every row.
func (d *Document) DirtyColumns() []string {
	if d.DirtyInOtherTables() {
		return nil
	}
	return d.Columns
}
