package secret

import (
	"context"
	"log/slog"

	"github.com/waybill-sync/waybill/internal/base/logs"
)

// Logger returns a logger that masks passwords in its records and passes them to next.
func (s *Scrubber) Logger(next *slog.Logger) *slog.Logger {
	return logs.New(scrubbing{next.Handler(), s})
}

type scrubbing struct {
	logs.Sink
	secrets *Scrubber
}

func (h scrubbing) Handle(ctx context.Context, record slog.Record) error {
	masked := slog.NewRecord(record.Time, record.Level, h.secrets.Scrub(record.Message), record.PC)
	for attr := range record.Attrs {
		attr.Value = attr.Value.Resolve()
		if text := attr.Value.String(); h.secrets.Scrub(text) != text {
			attr.Value = slog.StringValue(h.secrets.Scrub(text))
		}
		masked.AddAttrs(attr)
	}
	return h.Sink.Handle(ctx, masked)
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
