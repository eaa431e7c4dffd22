package postgres

import (
	"context"
	"errors"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	errNotPrimary   = errors.New("it is read-only, and targetServerType asks for a primary")
	errNotSecondary = errors.New("it can be written to, and targetServerType asks for a secondary")
)

// connectTo opens the first of a configuration's hosts that is of the wanted kind or, if that is only preferred, any.
func connectTo(ctx context.Context, config *pgconn.Config, wanted hostChoice) (*pgconn.PgConn, error) {
	if wanted.Kind == anyHost {
		return pgconn.ConnectConfig(ctx, config)
	}
	choosy := config.Copy()
	choosy.ValidateConnect = func(ctx context.Context, pg *pgconn.PgConn) error { return checkKind(ctx, pg, wanted.Kind) }
	pg, err := pgconn.ConnectConfig(ctx, choosy)
	if wanted.OrAny && (errors.Is(err, errNotPrimary) || errors.Is(err, errNotSecondary)) {
		return pgconn.ConnectConfig(ctx, config)
	}
	return pg, err
}

// checkKind goes by whether the session may write, as the JDBC driver does.
func checkKind(ctx context.Context, pg *pgconn.PgConn, wanted hostKind) error {
	rows, err := (&conn{pg: pg}).query(ctx, "SHOW transaction_read_only")
	if err != nil {
		return err
	}
	readOnly := rows[0][0] == "on"
	switch {
	case wanted == primaryHost && readOnly:
		return errNotPrimary
	case wanted == secondaryHost && !readOnly:
		return errNotSecondary
	}
	return nil
}

// onlyHostOf returns a configuration that reaches the host of an open connection, whichever of several that is.
func onlyHostOf(config *pgconn.Config, pg *pgconn.PgConn) *pgconn.Config {
	address, dial := pg.Conn().RemoteAddr(), config.DialFunc
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return dial(ctx, address.Network(), address.String())
	}
	return config
}
