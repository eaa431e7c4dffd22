package report

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/counters"
)

// Totals are a snapshot as people and other programs read it. Unlike the snapshot,
// they can be shown by a binary that lacks a user's kinds.
type Totals struct {
	NumReads    int64 `json:"numReads"`
	NumWrites   int64 `json:"numWrites"`
	NumErrors   int64 `json:"numErrors"`
	NumFiltered int64 `json:"numFiltered"`
	NumAltered  int64 `json:"numAltered"`

	Accumulators map[string]json.RawMessage `json:"accumulators"`
	// Notes describes each accumulator but the standard counters.
	Notes map[string]Note `json:"accumulatorNotes,omitempty"`
	// Metrics has the system counters that Flink has too.
	Metrics map[string]int64 `json:"metrics,omitempty"`
}

// A Note says how to read an accumulator's value.
type Note struct {
	Kind      string `json:"kind"`
	Estimated bool   `json:"estimated,omitempty"`
	// Omitted is how many of the values added were cut from a list or a histogram.
	Omitted int64 `json:"omitted,omitempty"`
	// Column is set on a control total.
	Column string `json:"column,omitempty"`
	// Error says why the value is null.
	Error string `json:"error,omitempty"`
}

// TotalsOf reads a snapshot.
func TotalsOf(s accumulator.Snapshot, secrets *secret.Scrubber) Totals {
	c := counters.Of(s)
	t := Totals{
		NumReads: c.Read, NumWrites: c.Written, NumErrors: c.Dirty, NumFiltered: c.Filtered, NumAltered: c.Altered,
		Accumulators: map[string]json.RawMessage{}, Notes: map[string]Note{}, Metrics: counters.Metrics(s),
	}
	for name, value := range s.All(accumulator.User) {
		note := Note{Kind: value.Kind()}
		if sketch, ok := value.(interface{ Estimated() bool }); ok {
			note.Estimated = sketch.Estimated()
		}
		if bounded, ok := value.(interface{ Omitted() int64 }); ok {
			note.Omitted = bounded.Omitted()
		}
		result, err := resultOf(value)
		if err != nil {
			result, note.Error = []byte("null"), secrets.Scrub(err.Error())
		}
		if !counters.Reserved(name) {
			t.Notes[name] = note
		}
		t.Accumulators[name] = scrubbed(result, secrets)
	}
	return t
}

// Unwrite takes back the rows written, and leaves the control totals without a value.
func (t *Totals) Unwrite() {
	t.NumWrites = 0
	if t.Metrics != nil {
		t.Metrics[counters.NumRecordsOut], t.Metrics[counters.NumBytesOut] = 0, 0
	}
	for name := range t.Accumulators {
		if name == counters.NumWrite || name == counters.SnapshotWrite || name == counters.ByteWrite {
			t.Accumulators[name] = json.RawMessage("0")
		} else if t.Notes[name].Column != "" {
			t.Accumulators[name] = json.RawMessage("null")
		}
	}
}

// resultOf lets no panic in a user's kind end the process.
func resultOf(value accumulator.Accumulator) (result []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return json.Marshal(value)
}

// scrubbed masks passwords in the strings of a JSON value, but for those that spell a
// number: a sum is no password for having the same digits.
func scrubbed(value []byte, secrets *secret.Scrubber) []byte {
	var out []byte
	copied := 0
	tokens := json.NewDecoder(bytes.NewReader(value))
	tokens.UseNumber()
	for {
		start := int(tokens.InputOffset())
		token, err := tokens.Token()
		if err != nil {
			return append(out, value[copied:]...)
		}
		if text, ok := token.(string); ok && secrets.Scrub(text) != text && !isNumber(text) {
			masked, _ := json.Marshal(secrets.Scrub(text))
			out = append(append(out, value[copied:start+bytes.IndexByte(value[start:], '"')]...), masked...)
			copied = int(tokens.InputOffset())
		}
	}
}

// isNumber reports whether text is a number as JSON spells one.
func isNumber(text string) bool {
	return text != "" && (text[0] == '-' || text[0]-'0' <= 9) && json.Valid([]byte(text))
}
