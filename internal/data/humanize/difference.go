package humanize

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// Fields spells values with their names.
func Fields(fields report.Fields) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		parts[i] = f.Name + "=" + f.String()
	}
	return strings.Join(parts, " ")
}

// Difference spells a row that differs, on one line.
func Difference(d report.Difference) string {
	const mostFields = 8
	line := fmt.Sprintf("%-7s  %s", d.Kind, strings.TrimSpace(d.Table+" "+Fields(d.Key[:min(len(d.Key), mostFields)])))
	var changes []string
	for i, column := range d.Columns[:min(len(d.Columns), len(d.Source), len(d.Target))] {
		changes = append(changes, fmt.Sprintf("%s is %s in the source, %s in the target", column, d.Source[i], d.Target[i]))
	}
	if changes != nil {
		line += ": " + strings.Join(changes, "; ")
	}
	if d.Reason != "" {
		line += " (" + d.Reason + ")"
	}
	return line
}
