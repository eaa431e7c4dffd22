package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// A pooler may lend a session for just one transaction. A setting of the session would then be missing from
// the next, and left to other clients. So behind any pooler, each transaction makes the settings for itself.

var _ sqldb.Pooled = (*conn)(nil)

var (
	plainSetting = regexp.MustCompile(`(?is)^\s*set\s+(?:session\s+)?(time\s+zone\s.*|(?:role|schema|names)\s.*|[\w."]+(?:\s*=|\s+to\s).*)$`)

	errSessionMoved = errors.New("a pooler has moved the connection to another session; it must be in session mode")
)

// asLocal respells settings so that they end with the transaction. It fails if a statement is anything else.
func asLocal(statements []config.Phrase) (local []config.Phrase, ok bool) {
	for _, statement := range statements {
		for _, part := range sqldb.SplitOutside(statement.Text, ';') {
			if strings.TrimSpace(part) == "" {
				continue
			}
			match := plainSetting.FindStringSubmatch(part)
			if match == nil {
				return nil, false
			}
			local = append(local, config.Phrase{Text: "SET LOCAL " + match[1], Place: statement.Place})
		}
	}
	return local, true
}

// useLocalSettings tries the settings, and has each later transaction begin with them.
func (c *conn) useLocalSettings(ctx context.Context, settings []config.Phrase) error {
	if err := c.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if err := sqldb.RunSession(ctx, c, settings); err != nil {
		return err
	}
	c.localSettings = joined(settings)[0].Text + "\n; "
	return c.Exec(ctx, "COMMIT")
}

// lacksSettings reports whether the next statement starts a transaction that must make the settings.
func (c *conn) lacksSettings() bool { return c.localSettings != "" && c.pg.TxStatus() == 'I' }

// withSettings puts work in a transaction that has the settings, unless they are in force already.
func (c *conn) withSettings(ctx context.Context, work func() error) error {
	if !c.lacksSettings() {
		return work()
	}
	if err := c.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if err := work(); err != nil {
		_ = c.Exec(ctx, "ROLLBACK") // if it fails, the connection is closed
		return err
	}
	return c.Exec(ctx, "COMMIT")
}

// refuseSessionSQL fails if statements that are more than settings would not stay with the connection.
func (c *conn) refuseSessionSQL(ctx context.Context, statements []config.Phrase) error {
	shared, err := c.SharesSessions(ctx)
	if err != nil || !shared {
		return err
	}
	for i, statement := range statements {
		if _, ok := asLocal(statements[i : i+1]); !ok {
			return statement.Place.Errorf(
				"a pooler in transaction mode would leave this statement's effect to its other clients; " +
					"write it as SET name = value, or connect to the server itself")
		}
	}
	return nil
}

// SharesSessions has a second connection hold a session for a moment. A pooler in transaction mode gives
// it the one that this connection just had, or gives this connection another. Other clients could hide
// that by chance, so it is tried several times.
func (c *conn) SharesSessions(ctx context.Context) (bool, error) {
	const tries = 8
	if !c.proxied {
		return false, nil
	}
	pg, err := pgconn.ConnectConfig(ctx, c.config)
	if err != nil {
		return false, fmt.Errorf("asking a pooler for a second connection: %w", plainConnectError(err))
	}
	other := &conn{pg: pg}
	defer other.Close()
	for range tries {
		if err := c.wantsOwnSession(ctx, other); err != nil {
			if errors.Is(err, errSessionMoved) {
				return true, nil
			}
			return false, err
		}
	}
	return false, nil
}

func (c *conn) wantsOwnSession(ctx context.Context, other *conn) error {
	if err := other.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	held, err := other.query(ctx, "SELECT pg_backend_pid()")
	switch {
	case err != nil:
		return err
	case held[0][0] == c.pid:
		err = errSessionMoved
	default:
		_, err = c.queryInOwnSession(ctx, "true")
	}
	if err := errors.Join(err, other.Exec(ctx, "COMMIT")); err != nil {
		return err
	}
	// The other's session is now free. A pool lends it next, or after this connection's own if it goes in turn.
	for range 2 {
		if _, err := c.queryInOwnSession(ctx, "true"); err != nil {
			return err
		}
	}
	return nil
}

// queryInOwnSession evaluates an expression only if the connection still has the session that it began with.
func (c *conn) queryInOwnSession(ctx context.Context, expression string) (string, error) {
	rows, err := c.query(ctx, "SELECT "+expression+" WHERE pg_backend_pid() = "+c.pid)
	switch {
	case err != nil:
		return "", err
	case len(rows) == 0:
		return "", errSessionMoved
	}
	return rows[0][0], nil
}
