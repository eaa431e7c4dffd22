package humanize

import (
	"regexp"
	"strings"
	"unicode"
)

// ByteOrderMark starts a CSV file that is for a spreadsheet. Without it, Excel does not read the file as UTF-8.
const ByteOrderMark = "\ufeff"

var (
	// formulaStart has the full-width signs too, which East Asian spreadsheets take for the others.
	formulaStart = regexp.MustCompile(`(?s)^([=@＝＠]|[-+－＋].)`)
	// negativeNumber starts as a formula does, but is a value.
	negativeNumber = regexp.MustCompile(`^-((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|Infinity)$`)
)

// IsFormula reports whether a spreadsheet would evaluate some text.
func IsFormula(text string) bool {
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	return formulaStart.MatchString(text) && !negativeNumber.MatchString(text)
}

// CSVLine spells fields as waybill copy reads them: NULL is nothing, and empty text is quoted.
// Unless raw is set, a formula gets the apostrophe that keeps it text.
func CSVLine(raw bool, fields ...*string) string {
	cells := make([]string, len(fields))
	for i, field := range fields {
		if field == nil {
			continue
		}
		cells[i] = *field
		if !raw && IsFormula(*field) {
			cells[i] = "'" + *field
		}
		if *field == "" || strings.ContainsAny(*field, ",;|\t\"\r\n") || strings.TrimSpace(*field) != *field {
			cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
		}
	}
	return strings.Join(cells, ",") + "\n"
}
