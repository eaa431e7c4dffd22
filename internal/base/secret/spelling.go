package secret

import (
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A spelling is one way in which a password may appear in text.
type spelling struct {
	text string
	// wholeWord is set if it is masked only where no letter or digit touches it.
	wholeWord bool
}

// escapes are what waybill, drivers and servers do to a value that they quote.
var escapes = []func(string) string{
	func(text string) string { return unquoted(strconv.Quote(text)) },
	func(text string) string { return jsonText(text, true) },
	func(text string) string { return jsonText(text, false) },
	strings.NewReplacer(`"`, `""`).Replace,                       // CSV, and names in SQL
	strings.NewReplacer(`'`, `''`).Replace,                       // text in SQL
	strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace,            // the same, where a backslash escapes
	strings.NewReplacer(`"`, `""`, `\`, `\\`).Replace,            // PostgreSQL's composite values
	strings.NewReplacer(`'`, `\'`, `"`, `\"`, `\`, `\\`).Replace, // MySQL's drivers
	strings.NewReplacer(`'`, `'\''`).Replace,                     // a shell
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

func jsonText(text string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return unquoted(strings.TrimSuffix(out.String(), "\n"))
}

// spellingsOf may return one spelling several times.
func spellingsOf(password string) []spelling {
	texts := []string{password}
	// Twice, since a message may quote a value that is itself JSON or SQL.
	for range 2 {
		for _, text := range slices.Clone(texts) {
			for _, escape := range escapes {
				texts = append(texts, escape(text))
			}
		}
	}
	texts = append(texts, url.QueryEscape(password), url.PathEscape(password), url.User(password).String())

	digits := hex.EncodeToString([]byte(password)) // as bytes are shown
	spellings := []spelling{{text: digits}, {text: strings.ToUpper(digits)}}
	for _, text := range texts {
		spellings = append(spellings, spelling{text: text, wholeWord: len(password) < shortestInWord})
	}
	return spellings
}

func (s spelling) maskWhole(text string) string {
	if s.wholeWord {
		return maskWord(text, s.text)
	}
	return strings.ReplaceAll(text, s.text, mask)
}

// maskCut masks the start of the spelling where a message has cut it short with an ellipsis.
func (s spelling) maskCut(text, ellipsis string) string {
	if s.wholeWord || !strings.Contains(text, ellipsis) {
		return text
	}
	for length := len(s.text) - 1; length >= shortest; length-- {
		text = strings.ReplaceAll(text, s.text[:length]+ellipsis, mask+ellipsis)
	}
	return text
}

func maskWord(text, word string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, word)
		if !found {
			return out.String() + text
		}
		left, _ := utf8.DecodeLastRuneInString(before)
		right, _ := utf8.DecodeRuneInString(after)
		out.WriteString(before)
		if inWord(left) || inWord(right) {
			out.WriteString(word)
		} else {
			out.WriteString(mask)
		}
		text = after
	}
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
