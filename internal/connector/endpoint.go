package connector

import (
	"context"
	"log/slog"
)

// An Endpoint is a [Location] that `waybill connections` can show and test.
type Endpoint interface {
	// Address names it for people, and holds no password.
	Address() string
	// HoldsFiles reports whether a path may be added to its URL.
	HoldsFiles() bool
	// Reach logs in and sees that it is there. It changes and creates nothing.
	Reach(ctx context.Context, log *slog.Logger) error
}
