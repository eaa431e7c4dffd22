package web

import (
	"fmt"
	"unicode/utf8"
)

// An excerpt is the start of a text, with the number of characters that follow it.
type excerpt struct {
	Text string
	More int64
}

func newExcerpt(text string, length int) excerpt {
	more := utf8.RuneCountInString(text) - length
	if more <= 0 {
		return excerpt{Text: text}
	}
	return excerpt{Text: fmt.Sprintf("%.*s", length, text), More: int64(more)}
}
