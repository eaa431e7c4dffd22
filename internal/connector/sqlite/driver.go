// Package sqlite moves rows to and from SQLite files.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/record"
)

// lockWait is how long a statement waits for another process's lock.
const lockWait = time.Minute

// Driver is the [sqldb.Driver] of SQLite.
type Driver struct{}

var _ sqldb.Driver = Driver{}

// Traits implements [sqldb.Driver].
func (Driver) Traits() sqldb.Traits { return sqldb.Traits{OneWriter: true} }

// QuoteName implements [sqldb.Driver].
func (Driver) QuoteName(name string) string { return sqldb.Quote(name, `"`) }

// QuoteText implements [sqldb.Driver].
func (Driver) QuoteText(text string) string { return sqldb.Quote(text, "'") }

// LiteralOf implements [sqldb.Driver].
func (Driver) LiteralOf(expr string, _ *record.Type) string { return "quote(" + expr + ")" }

// Connect implements [sqldb.Driver]. Only a Script connection creates the file,
// so that checking a job leaves none behind.
func (Driver) Connect(ctx context.Context, server job.Server, role sqldb.Role, _ *slog.Logger) (sqldb.Conn, error) {
	path, flags := server.Database, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE
	switch _, err := os.Stat(path); {
	case err == nil:
	case role == sqldb.Read || !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case role == sqldb.Write:
		path = ":memory:" // as empty as the file will be
	default:
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
	}
	if role == sqldb.Read {
		flags = sqlite3.OPEN_READONLY
	}
	db, err := sqlite3.OpenFlags(path, flags)
	if err != nil {
		return nil, err
	}
	c := &conn{db: db}
	if err := c.setUp(ctx, server.Session); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *conn) setUp(ctx context.Context, session []job.Phrase) error {
	if err := c.db.BusyTimeout(lockWait); err != nil {
		return err
	}
	// Foreign keys are off unless asked for, as in SQLite's own shell and JDBC
	// driver. The SELECT makes a file that is no database fail here.
	if err := c.Exec(ctx, "PRAGMA foreign_keys = OFF; PRAGMA cache_size = -8192; SELECT 1 FROM sqlite_schema LIMIT 0"); err != nil {
		return fmt.Errorf("opening the file: %w", err)
	}
	return sqldb.RunSession(ctx, c, session)
}
