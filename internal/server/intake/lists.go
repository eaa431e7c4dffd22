package intake

import (
	"encoding/json"
	"fmt"
)

// MaxItems is the most items in one list of a report. An item as short as {} takes a hundred
// times as much memory once it is decoded, so the limit on a body's bytes is not enough.
const MaxItems = 50_000

var errLongList = fmt.Errorf("a list has more than the limit of %d items", MaxItems)

// A boundedList decodes a JSON array or object only to count its items.
type boundedList struct{}

// skipped takes no memory, however many there are.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

func (*boundedList) UnmarshalJSON(data []byte) error {
	var items []skipped
	var fields map[string]skipped
	// A value of the wrong type is named when the body is decoded in earnest.
	if data[0] == '{' {
		_ = json.Unmarshal(data, &fields)
	} else {
		_ = json.Unmarshal(data, &items)
	}
	if len(items)+len(fields) > MaxItems {
		return errLongList
	}
	return nil
}

// An outline is what must be known of a report before the rest is decoded.
type outline struct {
	NumReads  *int64 `json:"numReads"`
	NumWrites *int64 `json:"numWrites"`
	NumErrors *int64 `json:"numErrors"`

	Warnings, Tables, Columns, UnverifiedColumns, Parameters boundedList
	AccumulatorNotes, Pauses                                 boundedList

	Invocation struct{ Arguments, Flags boundedList }
	Comparison comparisonOutline
	Repair     struct{ Found comparisonOutline }
}

type comparisonOutline struct{ Rows, KeyColumns boundedList }

// detailsOutline is the same for a run's details.
type detailsOutline struct{ Attempts, DirtyRows boundedList }
