package sqldb

import (
	"regexp"
	"strings"
)

var closingComment = regexp.MustCompile(`;\s*--[^'"\n]*$`)

// trimSQL drops the spaces around SQL, and the semicolons that end it.
func trimSQL(sql string) string {
	return strings.TrimRight(closingComment.ReplaceAllString(strings.TrimSpace(sql), ""), "; \t\r\n；")
}

// SplitOutside splits SQL at each separator that is outside quotes and parentheses.
func SplitOutside(sql string, separator byte) []string {
	var parts []string
	var quote byte
	depth, start := 0, 0
	for i := range len(sql) {
		switch c := sql[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"' || c == '`':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, sql[start:i]), i+1
		}
	}
	return append(parts, sql[start:])
}
