package textfile

import (
	"fmt"
	"slices"
	"strings"
)

// preamble returns the index of the first row that may head a table. Rows before
// it are narrower than the table, or have a cell or two where it has many.
func preamble(rows []sampleRow) int {
	width, _ := usualWidth(rows)
	fullest := 0
	for _, row := range rows {
		fullest = max(fullest, row.filled)
	}
	return max(slices.IndexFunc(rows, func(row sampleRow) bool {
		return (len(row.fields) >= width || row.filled >= fullest) && row.filled*2 > fullest
	}), 0)
}

// titleRows returns how many rows are sure to be a title above the header. It is 0 if they could also be a
// short header, or rows that lack some fields.
func titleRows(rows []sampleRow) int {
	first := preamble(rows)
	if first == 0 {
		return 0
	}
	title, header, body := rows[:first], rows[first], rows[first+1:]
	if len(body) == 0 || slices.ContainsFunc(header.fields, isValue) {
		return 0
	}
	last := title[first-1]
	apart := last.filled == 0 || header.line > last.line+1
	if !apart && last.fields[0] == "" && last.filled == header.filled-1 { // pandas gives its index no name
		return 0
	}
	widest := 0
	for _, row := range title {
		if row.filled > 1 && isValue(row.fields[0]) {
			return 0
		}
		widest = max(widest, row.filled)
	}
	// The values of a single column may hold commas, but seldom as many in each row, with no space after them.
	wide := header.filled > 2 && !header.padded() && len(title[0].fields) == 1
	namesValues := hasColumnOfValues(header, body)
	if widest <= 1 && (namesValues || apart || wide) || namesValues && (apart || widest*2 <= header.filled) {
		return first
	}
	return 0
}

// isValue reports whether a cell is like a number or a date, and not like a name such as 2024Q1.
func isValue(cell string) bool {
	cell = strings.TrimSpace(cell)
	return strings.ContainsAny(cell, "0123456789") && strings.Trim(cell, "0123456789+-.,:/ ") == ""
}

// hasColumnOfValues reports whether some name stands above nothing but numbers or dates.
func hasColumnOfValues(header sampleRow, body []sampleRow) bool {
	for i, name := range header.fields {
		values, others := 0, 0
		for _, row := range body {
			switch {
			case i >= len(row.fields) || row.fields[i] == "":
			case isValue(row.fields[i]):
				values++
			default:
				others++
			}
		}
		if strings.TrimSpace(name) != "" && values > 0 && others == 0 {
			return true
		}
	}
	return false
}

// skipTitle returns the sample's rows from the header on, and has the file read from there.
func (s *Reader) skipTitle(file *sourceFile, rows []sampleRow) []sampleRow {
	count := titleRows(rows)
	if count == 0 || !s.options.Header || s.options.SkipLines > 0 {
		return rows
	}
	var title example
	for _, row := range rows[:count] {
		if row.filled > 0 {
			text := strings.Join(row.fields, s.options.Format.Delimiter)
			title.keepFirst([]byte(strings.TrimRight(text, s.options.Format.Delimiter)), row.line)
		}
	}
	note := fmt.Sprintf("%s has its header in line %d, so the lines above that are not copied", file, rows[count].line)
	if title.found() {
		note += "; " + title.String()
	}
	s.log.Warn(note)
	file.skipLines = int(rows[count].line - 1)
	return rows[count:]
}
