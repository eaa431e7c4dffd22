package chat

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A reply is what a service says in the body of its answer.
type reply struct {
	accepted bool
	// code is 0 if the service gave none.
	code int
	text string
}

// A RefusalError is an answer that does not say that the message was accepted.
type RefusalError struct {
	// Wait is how long the service wants no other message, or 0.
	Wait time.Duration
	// OfText is set if the service objects to this text, and may accept another.
	OfText bool

	description string
}

func (r *RefusalError) Error() string { return r.description }

// Check returns nil only if an answer says that the message was accepted. The status alone does not,
// since most services answer an error with 200.
func (s *Service) Check(status int, body []byte) *RefusalError {
	const mostRunes = 300
	r, understood := s.decode(body)
	succeeded := status/100 == 2
	if succeeded && r.accepted {
		return nil
	}
	if !understood {
		r.text = string(body)
	}
	said := shorten(strings.TrimSpace(oneLine(r.text)), mostRunes)

	refusal := &RefusalError{OfText: slices.Contains(s.textCodes, r.code)}
	if slices.Contains(s.rateCodes, r.code) {
		refusal.Wait = s.ratePause
	}
	switch {
	case r.code != 0:
		refusal.description = fmt.Sprintf("%s answered with the error %d: %s", s.Name, r.code, said)
	case succeeded && !understood:
		refusal.description = fmt.Sprintf("the answer is not one that %s gives: %q", s.Name, said)
	default:
		refusal.description = fmt.Sprintf("%s answered %d %s: %q", s.Name, status, http.StatusText(status), said)
	}
	return refusal
}
