package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// A session is what a connection learned of its server.
type session struct {
	// version is as in server_version_num: 110005 is 11.5.
	version int
	// pid names the session, and server the incarnation of its server.
	pid, server string
	// proxied is set if a pooler stands between, which may give each transaction another session.
	proxied bool
	// limits are the time limits that are in force, and that the job's URL did not ask for.
	limits []string
}

// The versions that brought something that is used here.
const (
	version95 = 90500
	version96 = 90600
	version10 = 100000
	version11 = 110000
	version12 = 120000
	version13 = 130000
	version15 = 150000
	version18 = 180000
)

const sessionQuery = `
	SELECT current_setting('server_version_num'), pg_backend_pid(), ` + incarnation + `,
	       (SELECT string_agg(name, ' ') FROM pg_settings WHERE setting <> '0' AND source <> 'client' AND name IN
	           ('statement_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout', 'idle_session_timeout'))`

// textSettings fix the spelling of the types that travel as text. They change
// only output, so they leave the meaning of users' SQL alone.
const textSettings = `SET client_encoding = 'UTF8'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres';
	SET extra_float_digits = 3; SET bytea_output = 'hex'`

func (c *conn) setUp(ctx context.Context, own []config.Phrase, role sqldb.Role) error {
	if err := c.learnSession(ctx); err != nil {
		return err
	}
	before := c.liftLimits(role)
	after := []config.Phrase{{Text: textSettings}}
	if role == sqldb.Script {
		after = nil
	} else if c.proxied {
		local, ok := asLocal(slices.Concat(before, own, after))
		if ok {
			return c.useLocalSettings(ctx, local)
		}
		if err := c.refuseSessionSQL(ctx, own); err != nil {
			return err
		}
	}
	return sqldb.RunSession(ctx, c, slices.Concat(joined(before), own, after))
}

func (c *conn) learnSession(ctx context.Context) error {
	rows, err := c.query(ctx, sessionQuery)
	if err != nil {
		return err
	}
	row := rows[0]
	c.version, err = strconv.Atoi(row[0])
	if err != nil {
		return fmt.Errorf("reading the server's version: %w", err)
	}
	c.pid = row[1]
	c.server = row[2]
	c.proxied = c.pid != strconv.FormatUint(uint64(c.pg.PID()), 10)
	c.limits = strings.Fields(row[3])
	return nil
}

// liftLimits turns off the time limits that an account or a server sets. They suit the peers' many short
// statements, but here one statement moves a whole split. The job's own statements in a hook keep theirs.
func (s *session) liftLimits(role sqldb.Role) (statements []config.Phrase) {
	for _, name := range s.limits {
		if role != sqldb.Script || name != "statement_timeout" {
			statements = append(statements, config.Phrase{Text: "SET " + name + " = 0"})
		}
	}
	return statements
}

// joined makes one statement of several, which saves round trips.
func joined(statements []config.Phrase) []config.Phrase {
	if len(statements) == 0 {
		return nil
	}
	texts := make([]string, len(statements))
	for i, statement := range statements {
		texts[i] = statement.Text
	}
	return []config.Phrase{{Text: strings.Join(texts, "\n; ")}}
}
