// Package logs lets a log's handler see all of a record's attributes in the record itself.
package logs

import (
	"context"
	"log/slog"
	"slices"
)

// The attributes that say what a record is about.
const (
	Run   = "run"
	Table = "table"
	Split = "split"
)

// A Sink is the part of [slog.Handler] that takes records.
type Sink interface {
	Enabled(context.Context, slog.Level) bool
	Handle(context.Context, slog.Record) error
}

// New returns a logger that puts the attributes given to With into each record. So a sink can edit them,
// and a [slog.LogValuer] is resolved anew for each record. Groups are flattened.
func New(sink Sink) *slog.Logger { return slog.New(handler{Sink: sink}) }

type handler struct {
	Sink
	attrs []slog.Attr
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	whole := slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
	whole.AddAttrs(h.attrs...)
	for attr := range record.Attrs {
		whole.AddAttrs(attr)
	}
	return h.Sink.Handle(ctx, whole)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Sink, slices.Concat(h.attrs, attrs)}
}

func (h handler) WithGroup(string) slog.Handler { return h }

// Discard is a logger that writes nothing.
var Discard = slog.New(slog.DiscardHandler)
