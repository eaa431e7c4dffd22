package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/zeebo/xxh3"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/postgres"
)

// A server is a ledger in a schema of a PostgreSQL database.
type server struct {
	db            *sql.DB
	shown, schema string
}

// sessionSettings keep a commit durable whatever the server's defaults, and a frozen process from keeping its locks.
const sessionSettings = `SELECT set_config('search_path', $1, false), set_config('lock_timeout', $2, false),
	set_config('idle_in_transaction_session_timeout', '15s', false),
	set_config('default_transaction_isolation', 'read committed', false),
	set_config('client_encoding', 'UTF8', false),
	CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', false) END`

func (l *Ledger) openServer(ctx context.Context, address string, secrets *secret.Scrubber) error {
	config, err := pgx.ParseConfig(address)
	if err != nil { // whose text may quote the password
		return fmt.Errorf("%w; this URL is malformed, or names a file that cannot be read. In a password, "+
			"write @ as %%40 and / as %%2F", ErrAddress)
	}
	secrets.Add(config.Password)
	s := &server{schema: cmp.Or(config.RuntimeParams["schema"], "waybill")}
	s.shown = fmt.Sprintf("postgres://%s/%s", net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))), config.Database)
	delete(config.RuntimeParams, "schema")
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "waybill ledger")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 15*time.Second)
	s.db = stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings, s.quotedSchema(), lockWait.String())
		return err
	}))
	l.db, l.session = s.db, session{s.db, s}
	if script, err := s.pending(ctx, l.session); err != nil || script == "" {
		return err
	}
	return errors.Unwrap(l.transact(ctx, "format", func(tx session) error {
		script, err := s.pending(ctx, tx) // another process may have come first
		if err != nil || script == "" {
			return err
		}
		_, err = tx.on.ExecContext(ctx, script+fmt.Sprint("UPDATE ledger_format SET version = ", Format))
		return err
	}))
}

func (s *server) quotedSchema() string { return pgx.Identifier{s.schema}.Sanitize() }

// pending asks the catalog by query, as the cache of names may not have seen what another session just made.
func (s *server) pending(ctx context.Context, in session) (script string, err error) {
	var schemas, tables, marks, version int
	err = in.row(ctx, `SELECT count(DISTINCT n.oid), count(c.oid), count(*) FILTER (WHERE relname = 'ledger_format')
		FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid WHERE nspname = ?`, s.schema).
		Scan(&schemas, &tables, &marks)
	switch {
	case err != nil:
	case marks > 0:
		err = in.row(ctx, "SELECT version FROM "+s.quotedSchema()+".ledger_format").Scan(&version)
	case tables > 0:
		err = fmt.Errorf("its schema %s has another program's tables; name a new one with ?schema=", s.schema)
	case schemas == 0:
		script = "CREATE SCHEMA " + s.quotedSchema() + ";"
		fallthrough
	default:
		script += "CREATE TABLE ledger_format AS SELECT 0 AS version;"
	}
	if err != nil {
		return "", err
	}
	rest, err := migrationsAfter("postgres", version)
	return script + rest, err
}

func (s *server) name() string { return s.shown }

// bind also mends text that PostgreSQL cannot hold. Documents keep it whole, in JSON's escapes.
func (*server) bind(query string, args []any) string {
	var bound strings.Builder
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
		}
		var before string
		before, query, _ = strings.Cut(query, "?")
		bound.WriteString(before + "$" + strconv.Itoa(i+1))
	}
	return bound.String() + query
}

func (*server) enter(context.Context) (leave func(), err error) { return func() {}, nil }

// lockNumber is positive, so that pg_locks shows it as its two halves.
func (s *server) lockNumber(name string) int64 {
	return int64(xxh3.HashString("waybill ledger\x00"+s.schema+"\x00"+name) >> 1)
}

func (s *server) lock(ctx context.Context, tx session, name string) error {
	return tx.exec(ctx, "SELECT pg_advisory_xact_lock(?)", s.lockNumber(name))
}

func (s *server) advice(err error) string {
	const noPrivilege = "42501"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == noPrivilege {
		return fmt.Sprintf("; the account needs to own the schema %s, or to be able to create it", s.schema)
	}
	return ""
}

func (*server) passes(err error) bool {
	return errors.Is(err, driver.ErrBadConn) || postgres.Dialect{}.Transient(err)
}

// A run on a server's ledger is lost by its silence alone.
func (*server) mark(context.Context, string, func() bool) (release func()) { return func() {} }
func (*server) died(string) bool                                           { return false }

func (*server) spools() string {
	folder, err := stateFolder()
	if err != nil {
		folder = filepath.Join(os.TempDir(), "waybill-"+strconv.Itoa(os.Getuid()))
	}
	return filepath.Join(folder, "rows")
}

func (s *server) lease(name string) connector.Lease { return newServerLease(s, name) }
