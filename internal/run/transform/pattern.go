package transform

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/waybill-sync/waybill/internal/data/record"
)

const matchLimit = 5 * time.Second

// A javaPattern matches whole values. Java's patterns may look around and refer
// back, which the standard library's cannot.
type javaPattern struct{ *regexp2.Regexp }

var (
	// javaToken finds what the two engines read differently, and what hides it.
	javaToken = regexp.MustCompile(`(?s)\\Q.*?(\\E|$)|\\[pP]\{\w+\}|\\.|&&|\[\^?\]?|[\].]`)
	dotAll    = regexp.MustCompile(`\(\?[a-z]*s`)

	posixClasses = map[string]string{
		`\p{Alpha}`:  "a-zA-Z",
		`\p{Digit}`:  "0-9",
		`\p{Alnum}`:  "a-zA-Z0-9",
		`\p{Upper}`:  "A-Z",
		`\p{Lower}`:  "a-z",
		`\p{XDigit}`: "0-9a-fA-F",
		`\p{Space}`:  `\t-\r `,
		`\s`:         `\t-\r `,
		`\p{Blank}`:  `\t `,
		`\p{Punct}`:  "!-/:-@\\x5b-`{-~",
		`\p{ASCII}`:  `\x00-\x7f`,
		`\p{IsHan}`:  `\p{Han}`,
	}
)

func compileJava(pattern string) (*javaPattern, error) {
	var inClass, nested bool
	translated := javaToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch class, isClass := posixClasses[token]; {
		case strings.HasPrefix(token, `\Q`):
			return regexp2.Escape(strings.TrimSuffix(token[2:], `\E`))
		case isClass && inClass:
			return class
		case isClass:
			return "[" + class + "]"
		case token[0] == '[' || token == "&&" && inClass:
			inClass, nested = true, nested || inClass
		case token == "]":
			inClass = false
		case token == "." && !inClass && !dotAll.MatchString(pattern):
			return `[^\n\r\u0085\u2028\u2029]`
		}
		return token
	})
	if nested {
		return nil, errors.New("a character class within another is not supported")
	}
	// Alone first, so that a stray parenthesis cannot pair with the anchors' own.
	if _, err := regexp2.Compile(translated, regexp2.RE2); err != nil {
		return nil, err
	}
	compiled, err := regexp2.Compile(`\A(?:`+translated+`)\z`, regexp2.RE2)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = matchLimit
	return &javaPattern{compiled}, nil
}

func (p *javaPattern) matches(text []byte) (bool, error) {
	matches, err := p.MatchString(record.UnsafeString(text))
	if err != nil { // it would quote the whole value
		return false, fmt.Errorf("the pattern backtracks too far, or for over %s, on %s",
			matchLimit, record.Excerpt(record.TextValue(text)))
	}
	return matches, nil
}
