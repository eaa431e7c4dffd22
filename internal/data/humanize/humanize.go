// Package humanize words runs and numbers for people, the same way in a terminal and on a page.
package humanize

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// ShortID returns enough of a run's id to name it.
func ShortID(run *report.Document) string { return run.RunID[:min(len(run.RunID), 8)] }

// Headline is a run's outcome in one word.
func Headline(run *report.Document) string {
	switch {
	case run.Lost:
		return "LOST"
	case run.State == report.Canceled:
		return string(run.State)
	}
	return cmp.Or(string(run.Verdict), string(run.State))
}

// Count spells a number with commas.
func Count(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Plural is like "1 split" or "2,000 splits", for a noun whose plural adds an s.
func Plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(int64(n)) + " " + noun + "s"
}

// Rows is like "1 row" or "2,000 rows".
func Rows(n int64) string { return Plural(n, "row") }

// RowsAre is [Rows] with its verb.
func RowsAre(n int64) string {
	if n == 1 {
		return "1 row is"
	}
	return Count(n) + " rows are"
}

// Claim spells a bare report's counts.
func Claim(c report.Claim) string {
	return Count(c.NumReads) + " read, " + Count(c.NumWrites) + " written, " + Count(c.NumErrors) + " dirty"
}

// Took spells the time between two moments, of which the second may be zero for now.
func Took(from, to time.Time) string { return Duration(cmp.Or(to, time.Now()).Sub(from)) }

// Duration is no more exact than people care about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return max(d, 0).Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// ShellWord quotes a word if a shell would not take it as it is. It spells out each character that does not show,
// since a terminal may act on one that is pasted.
func ShellWord(word string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+.,:/@%=", r)
	}
	switch {
	case !utf8.ValidString(word) || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }):
		return escapedShellWord(word)
	case word == "" || word[0] == '=' || strings.ContainsFunc(word, special):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

// escapedShellWord escapes quotes too, so that the word stays one in a shell that does not know this form.
func escapedShellWord(word string) string {
	var out strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}
