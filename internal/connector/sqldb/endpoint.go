package sqldb

import (
	"context"
	"log/slog"

	"github.com/waybill-sync/waybill/internal/connector"
)

var _ connector.Endpoint = location{}

func (l location) Address() string { return l.server.String() }

func (location) HoldsFiles() bool { return false }

// Reach connects as a reader, for which no dialect creates a missing file.
func (l location) Reach(ctx context.Context, log *slog.Logger) error {
	conn, err := l.server.Dialect.Connect(ctx, l.server, Read, log)
	if err != nil {
		return err
	}
	return conn.Close()
}
