package humanize

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// Accumulator gives a value for people, in at most width characters unless that
// is 0, and says if it is an estimate or was cut.
func Accumulator(totals *report.Totals, name string, width int) string {
	value, note := totals.Accumulators[name], totals.Notes[name]
	var text string
	switch decoder := json.NewDecoder(bytes.NewReader(value)); {
	case note.Error != "":
		return "unavailable: " + note.Error
	case value == nil || string(value) == "null":
		return "none"
	case decoder.Decode(&text) != nil || text == "":
		text = unescaped(value)
	}
	if runes := []rune(text); width > 0 && len(runes) > width {
		text = string(runes[:width]) + "… (`waybill show` has the rest)"
	}
	if note.Estimated {
		text += " (estimate)"
	}
	if note.Omitted > 0 {
		text += fmt.Sprintf(" (cut: %s more were left out)", Count(note.Omitted))
	}
	return text
}

// unescaped spells JSON without the escapes that only a web page needs.
func unescaped(value json.RawMessage) string {
	for _, pair := range [][2]string{{`\u003c`, "<"}, {`\u003e`, ">"}, {`\u0026`, "&"}} {
		value = bytes.ReplaceAll(value, []byte(pair[0]), []byte(pair[1]))
	}
	return string(value)
}
