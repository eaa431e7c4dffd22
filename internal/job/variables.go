package job

import (
	"regexp"
	"strings"
)

var placeholder = regexp.MustCompile(`\$\{([\w.-]+)\}|\$(\w+)`)

// fill replaces ${name}, and for DataX $name, in one pass, so a value is never
// searched for placeholders. Unset ones stay, and to DataX a blank value is
// unset. It fails if the result passes [MaxFileBytes].
func fill(text string, variables map[string]string, dataX bool) (_ string, ok bool) {
	size := len(text)
	text = placeholder.ReplaceAllStringFunc(text, func(match string) string {
		value, set := variables[strings.Trim(match, "${}")]
		if !set || dataX && strings.TrimSpace(value) == "" || !dataX && match[1] != '{' || size > MaxFileBytes {
			return match
		}
		size += len(value) - len(match)
		return value
	})
	return text, size <= MaxFileBytes
}
