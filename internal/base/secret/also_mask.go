package secret

import (
	"cmp"
	"slices"
)

// AlsoMask masks the passwords that another scrubber knows, but [Scrubber.Any] does not count them.
// It is for passwords that stay on this machine when the job is sent to workers.
func (s *Scrubber) AlsoMask(other *Scrubber) {
	other.mu.RLock()
	theirs := slices.Clone(other.spellings)
	other.mu.RUnlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, found := range theirs {
		if !slices.Contains(s.spellings, found) {
			s.spellings = append(s.spellings, found)
		}
	}
	slices.SortFunc(s.spellings, func(a, b spelling) int { return cmp.Compare(len(b.text), len(a.text)) })
}
