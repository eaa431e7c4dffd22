package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// rawConn is the driver's connection. Going under database/sql spares a copy of
// every value, and a pool that could swap the session in mid-transaction.
type rawConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.ConnPrepareContext
}

type conn struct {
	raw     rawConn
	dialect Dialect
	server  sqldb.Server
	host    string
	role    sqldb.Role
	session
}

func (c *conn) Close() error { return c.raw.Close() }

func (c *conn) Exec(ctx context.Context, sql string) error {
	_, err := c.Change(ctx, sql)
	return err
}

func (c *conn) Change(ctx context.Context, sql string) (affected int64, err error) {
	result, err := c.raw.ExecContext(ctx, sql, nil)
	if err != nil && ctx.Err() != nil && c.ownLock != "" {
		c.stopStatement(context.WithoutCancel(ctx))
	}
	if err != nil {
		return 0, explain(err)
	}
	return result.RowsAffected()
}

// stopStatement ends what a cancelled connection was running. The driver only
// hangs up, and the server would go on, and commit, after the run has ended.
func (c *conn) stopStatement(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	ownLock := c.ownLock
	c.ownLock = ""
	raw, err := c.dialect.dial(ctx, c.server, c.host, c.role, nil)
	if err != nil {
		return
	}
	other := &conn{raw: raw}
	defer other.Close()
	// The address may lead to another server by now, where the session's number is someone else's.
	holders, err := other.Holders(ctx, []string{ownLock})
	if err == nil && slices.Contains(holders, c.id) {
		_ = other.Exec(ctx, "KILL QUERY "+c.id) // it may have ended by itself
	}
}

func (c *conn) Query(ctx context.Context, sql string) ([][]string, error) {
	_, rows, err := c.query(ctx, sql)
	return rows, err
}

func (c *conn) query(ctx context.Context, sql string) (names []string, result [][]string, err error) {
	rows, err := c.raw.QueryContext(ctx, sql, nil)
	if err != nil {
		return nil, nil, explain(err)
	}
	defer rows.Close()
	values := make([]driver.Value, len(rows.Columns()))
	for err = rows.Next(values); err == nil; err = rows.Next(values) {
		row := make([]string, len(values))
		for i, value := range values {
			if text, ok := value.([]byte); ok {
				row[i] = string(text)
			} else if value != nil {
				row[i] = fmt.Sprint(value)
			}
		}
		result = append(result, row)
	}
	if !errors.Is(err, io.EOF) {
		return nil, nil, explain(err)
	}
	return rows.Columns(), result, nil
}

func (c *conn) Estimate(ctx context.Context, query, _ string) int64 {
	names, plan, err := c.query(ctx, "EXPLAIN "+query)
	i := slices.Index(names, "rows")
	if err != nil || i < 0 || len(plan) == 0 {
		return 0
	}
	rows, _ := strconv.ParseInt(plan[0][i], 10, 64)
	return rows
}

var (
	ownLimit  = regexp.MustCompile(`(?i)\blimit\s+\d[\d\s,]*(offset\s+\d+)?\s*$`)
	forUpdate = regexp.MustCompile(`(?i)\bfor\s+update\s*$`)
)

func (c *conn) Describe(ctx context.Context, query string) ([]record.Column, error) {
	// The driver shows columns only by running a query, so it must find no rows
	// and be able to change none.
	begin := "START TRANSACTION READ ONLY"
	if c.tiDB { // which refuses that; the rollback must do
		begin = "START TRANSACTION"
	}
	for _, statement := range []string{"SET sql_select_limit = 0", begin} {
		if err := c.Exec(ctx, statement); err != nil {
			return nil, err
		}
	}
	rows, err := c.raw.QueryContext(ctx, ownLimit.ReplaceAllString(forUpdate.ReplaceAllString(query, ""), "LIMIT 0"), nil)
	var columns []record.Column
	if err == nil {
		columns = c.resultColumns(rows)
		err = rows.Close()
	}
	for _, statement := range []string{"ROLLBACK", "SET sql_select_limit = " + noSelectLimit} {
		if undoErr := c.Exec(ctx, statement); undoErr != nil && err == nil {
			return nil, undoErr
		}
	}
	return columns, classifyQueryError(err)
}

// Error numbers that MySQL and MariaDB share.
const (
	erDatabaseDenied    = 1044
	erNoDatabase        = 1049
	erNameTooLong       = 1059
	erDuplicateKey      = 1062
	erWrongDatabaseName = 1102
	erWrongTableName    = 1103
	erTableDenied       = 1142
	erColumnDenied      = 1143
	erNoTable           = 1146
	erDeadlock          = 1213
	erDeprecated        = 1287
	erNoDefault         = 1364
)

func errorNumber(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}

func classifyQueryError(err error) error {
	switch errorNumber(err) {
	case 0, erDatabaseDenied, erTableDenied, erColumnDenied:
		return explain(err)
	case erNoTable:
		return fmt.Errorf("%w: %w", connector.ErrNoTable, err)
	}
	return &sqldb.QueryError{Err: err}
}

var errLost = errors.New("the connection was lost or timed out")

// explain rewords the driver's "invalid connection".
func explain(err error) error {
	if errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) {
		return errLost
	}
	return err
}
