package schema

import (
	"regexp"
	"slices"
	"strings"
)

// SQL is a piece of a statement, in which each pair of parentheses or brackets is one token.
type SQL []Token

// A Token is a word, a name, a literal, a symbol or a group.
type Token struct {
	Kind TokenKind
	// Text is as it was spelled. Value is a name or a string without its quotes.
	Text, Value string
	// Items are what a group holds.
	Items SQL
	// Spaced is set if white space came before it.
	Spaced bool
}

// A TokenKind is what a token is.
type TokenKind uint8

// The kinds. A Hint is a comment that MySQL reads as SQL.
const (
	Symbol TokenKind = iota
	Word
	QuotedName
	String
	Number
	Group
	Hint
)

var (
	wordStart   = regexp.MustCompile(`^[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*`)
	numberStart = regexp.MustCompile(`^(0[xX][[:xdigit:]]+|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)`)
	symbolStart = regexp.MustCompile(`^(?s:::|[<>=!~|&@#?^]+|.)`)

	mysqlEscapes = map[byte]byte{'0': 0, 'b': '\b', 'n': '\n', 'r': '\r', 't': '\t', 'Z': 0x1a}
)

// Lex splits SQL that a system's catalog has given. It leaves out comments.
func Lex(system System, text string) SQL {
	l := &lexer{system: system, rest: text}
	return l.until(0)
}

type lexer struct {
	system System
	rest   string
}

func (l *lexer) until(closing byte) (tokens SQL) {
	for {
		spaced := l.skipSpace()
		if l.rest == "" {
			return tokens
		}
		if l.rest[0] == closing {
			l.take(1)
			return tokens
		}
		token := l.next()
		token.Spaced = spaced
		tokens = append(tokens, token)
	}
}

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest = l.rest[n:]
	return taken
}

func (l *lexer) takeThrough(end string, from int) string {
	if i := strings.Index(l.rest[from:], end); i >= 0 {
		return l.take(from + i + len(end))
	}
	return l.take(len(l.rest))
}

func (l *lexer) atHint() bool {
	return l.system == MySQL && (strings.HasPrefix(l.rest, "/*!") || strings.HasPrefix(l.rest, "/*M!"))
}

// mysqlComment needs the space, since MySQL reads 1--1 as a subtraction.
var mysqlComment = regexp.MustCompile(`^(#|--\s)`)

// atLineComment is for the text that a user wrote, which SQLite's catalog and MySQL's log keep.
func (l *lexer) atLineComment() bool {
	return l.system == SQLite && strings.HasPrefix(l.rest, "--") || l.system == MySQL && mysqlComment.MatchString(l.rest)
}

func (l *lexer) skipSpace() (skipped bool) {
	before := len(l.rest)
	for {
		l.rest = strings.TrimLeft(l.rest, " \t\r\n\f")
		switch {
		case l.atLineComment():
			l.takeThrough("\n", 1)
		case strings.HasPrefix(l.rest, "/*") && !l.atHint():
			l.takeThrough("*/", 2)
		default:
			return len(l.rest) < before
		}
	}
}

func (l *lexer) next() Token {
	switch first := l.rest[0]; {
	case l.atHint():
		return Token{Kind: Hint, Text: l.takeThrough("*/", 2)}
	case first == '(':
		return Token{Kind: Group, Text: l.take(1), Items: l.until(')')}
	case first == '[' && l.system == SQLite:
		text := l.takeThrough("]", 1)
		return Token{Kind: QuotedName, Text: text, Value: strings.TrimSuffix(text[1:], "]")}
	case first == '[':
		return Token{Kind: Group, Text: l.take(1), Items: l.until(']')}
	case first == '\'':
		return l.quoted(String)
	case first == '"', first == '`':
		return l.quoted(QuotedName)
	}
	if number := numberStart.FindString(l.rest); number != "" {
		return Token{Kind: Number, Text: l.take(len(number))}
	}
	if word := wordStart.FindString(l.rest); word != "" {
		return Token{Kind: Word, Text: l.take(len(word)), Value: word}
	}
	return Token{Kind: Symbol, Text: l.take(len(symbolStart.FindString(l.rest)))}
}

func (l *lexer) quoted(kind TokenKind) Token {
	quote := l.rest[0]
	var value []byte
	for i := 1; i < len(l.rest); i++ {
		c, last := l.rest[i], i == len(l.rest)-1
		switch {
		case c == quote && (last || l.rest[i+1] != quote):
			return Token{Kind: kind, Text: l.take(i + 1), Value: string(value)}
		case c == quote:
			i++
		case c == '\\' && kind == String && l.system == MySQL && !last:
			i++
			c = l.rest[i]
			if escaped, ok := mysqlEscapes[c]; ok {
				c = escaped
			}
		}
		value = append(value, c)
	}
	return Token{Kind: kind, Text: l.take(len(l.rest)), Value: string(value)}
}

// String spells it as it was, but for its comments and the width of its spaces.
func (s SQL) String() string {
	var text strings.Builder
	for i, token := range s {
		if token.Spaced && i > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(token.Text)
		switch {
		case token.Kind != Group:
		case token.Text == "(":
			text.WriteString(token.Items.String() + ")")
		default:
			text.WriteString(token.Items.String() + "]")
		}
	}
	return text.String()
}

// Is reports whether a token is any of some keywords or symbols.
func (t Token) Is(words ...string) bool {
	return (t.Kind == Word || t.Kind == Symbol) &&
		slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(t.Text, word) })
}

func (t Token) isName() bool { return t.Kind == Word || t.Kind == QuotedName }

// At returns an empty symbol past the end.
func (s SQL) At(i int) Token {
	if i < 0 || i >= len(s) {
		return Token{}
	}
	return s[i]
}

// From returns nothing past the end.
func (s SQL) From(i int) SQL { return s[min(i, len(s)):] }

// Starts reports whether it begins with the keywords of a phrase.
func (s SQL) Starts(phrase string) bool {
	for i, word := range strings.Fields(phrase) {
		if !s.At(i).Is(word) {
			return false
		}
	}
	return true
}

// Find returns where a phrase starts outside any group, or -1.
func (s SQL) Find(phrase string) int {
	for i := range s {
		if s[i:].Starts(phrase) {
			return i
		}
	}
	return -1
}

// skip moves past a phrase, if it comes next.
func (s *SQL) skip(phrase string) bool {
	found := s.Starts(phrase)
	if found {
		*s = s.From(len(strings.Fields(phrase)))
	}
	return found
}

func (s *SQL) pop() Token {
	first := s.At(0)
	*s = s.From(1)
	return first
}

// popUntil takes the tokens before the first that ends approves.
func (s *SQL) popUntil(ends func(Token) bool) SQL {
	n := slices.IndexFunc(*s, ends)
	if n < 0 {
		n = len(*s)
	}
	taken := (*s)[:n:n]
	*s = s.From(n)
	return taken
}

func isGroup(t Token) bool { return t.Kind == Group }

// List splits it at its commas.
func (s SQL) List() (items []SQL) {
	for len(s) > 0 {
		items = append(items, s.popUntil(func(t Token) bool { return t.Is(",") }))
		s.pop()
	}
	return items
}

// Unwrapped leaves out any parentheses around the whole.
func (s SQL) Unwrapped() SQL {
	for len(s) == 1 && s[0].Kind == Group && s[0].Text == "(" {
		s = s[0].Items
	}
	return s
}

// Rewritten returns a copy in which change has seen each token, between its neighbours.
func (s SQL) Rewritten(change func(before Token, token *Token, after Token)) SQL {
	changed := slices.Clone(s)
	for i := range changed {
		changed[i].Items = changed[i].Items.Rewritten(change)
		change(s.At(i-1), &changed[i], s.At(i+1))
	}
	return changed
}
