package humanize

import (
	"regexp"
	"strings"
)

// formula finds text that a spreadsheet would run. A signed number is not that.
var formula = regexp.MustCompile(`(?s)^\s*([=@]|[+-].*[^\d\s.,:()eE+-])`)

// IsFormula reports whether a spreadsheet would run some text.
func IsFormula(text string) bool { return formula.MatchString(text) && text != "-Infinity" }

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
