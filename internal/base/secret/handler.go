package secret

import (
	"context"
	"log/slog"
)

// Logger returns a logger that masks passwords in its messages and passes them to next.
func (s *Scrubber) Logger(next *slog.Logger) *slog.Logger {
	return slog.New(scrubbing{next.Handler(), s})
}

// waybill's messages are whole sentences, so scrubbing has no attributes to look at.
type scrubbing struct {
	slog.Handler
	secrets *Scrubber
}

func (h scrubbing) Handle(ctx context.Context, record slog.Record) error {
	record.Message = h.secrets.Scrub(record.Message)
	return h.Handler.Handle(ctx, record)
}

// Error returns err with the passwords masked in its text. errors.Is sees through it.
func (s *Scrubber) Error(err error) error {
	if err == nil {
		return nil
	}
	return &scrubbedError{s.Scrub(err.Error()), err}
}

type scrubbedError struct {
	text  string
	cause error
}

func (e *scrubbedError) Error() string { return e.text }
func (e *scrubbedError) Unwrap() error { return e.cause }
