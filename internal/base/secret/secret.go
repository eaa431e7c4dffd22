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
	"sync"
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

// A Scrubber masks the passwords it was told of, also where they are escaped or cut
// short. The zero value is ready, and it is safe for concurrent use.
type Scrubber struct {
	mu        sync.RWMutex
	spellings []spelling // longest first, as one may contain another
	told      bool
}

// Add tells the scrubber of a password.
func (s *Scrubber) Add(password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.told = s.told || password != ""
	if len(password) < shortest {
		return
	}
	s.learn(spellingsOf(password))
}

// AlsoMask masks the passwords that another scrubber knows, but [Scrubber.Any] does not count them.
// It is for passwords that stay on this machine when the job is sent to workers.
func (s *Scrubber) AlsoMask(other *Scrubber) {
	other.mu.RLock()
	defer other.mu.RUnlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learn(other.spellings)
}

func (s *Scrubber) learn(spellings []spelling) {
	for _, found := range spellings {
		if !slices.Contains(s.spellings, found) {
			s.spellings = append(s.spellings, found)
		}
	}
	slices.SortFunc(s.spellings, func(a, b spelling) int { return cmp.Compare(len(b.text), len(a.text)) })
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
	for _, known := range s.spellings {
		text = known.maskWhole(text)
	}
	for _, known := range s.spellings {
		text = known.maskCut(text, "…")
		text = known.maskCut(text, "...")
	}
	return text
}
