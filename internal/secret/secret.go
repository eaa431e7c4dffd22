// Package secret keeps passwords out of what waybill prints and stores.
//
// The first defence is that no message is built from a password or a URL that
// may hold one. A [Scrubber] is the second, for text that comes from a server.
package secret

import (
	"cmp"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const mask = "***"

// A Password prints and encodes as a mask. Convert it to string to use it.
type Password string

func (Password) String() string { return mask }

// GoString masks the password under %#v.
func (Password) GoString() string { return mask }

// MarshalText masks the password in JSON.
func (Password) MarshalText() ([]byte, error) { return []byte(mask), nil }

// LogValue masks the password in logs.
func (Password) LogValue() slog.Value { return slog.StringValue(mask) }

var secretName = regexp.MustCompile(`(?i)pass(w|phrase|code|$|[^a-z])|pwd|secret|token|credential|(api|access|app|private)[-_]?key|^sig(nature)?$|^auth(orization)?$`)

// Named reports whether a key or parameter of this name probably holds a secret.
func Named(name string) bool { return secretName.MatchString(name) }

// Masking a very short password would garble every message and so give it away.
// One of middling length is masked only as a whole word, for the same reason.
const (
	shortest       = 4
	shortestInWord = 8
)

// A Scrubber masks the passwords it was told of. The zero value is ready, and
// it is safe for concurrent use.
type Scrubber struct {
	mu      sync.RWMutex
	secrets []string // longest first, as one may contain another
	told    bool
}

// Add tells the scrubber of a password.
func (s *Scrubber) Add(password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.told = s.told || password != ""; len(password) >= shortest && !slices.Contains(s.secrets, password) {
		s.secrets = append(s.secrets, password)
		slices.SortFunc(s.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
}

// Any reports whether it has been told of a password, however short.
func (s *Scrubber) Any() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.told
}

// Scrub returns text with the passwords masked.
func (s *Scrubber) Scrub(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, password := range s.secrets {
		if len(password) >= shortestInWord {
			text = strings.ReplaceAll(text, password, mask)
		} else {
			text = maskWord(text, password)
		}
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
