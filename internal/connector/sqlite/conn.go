package sqlite

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// conn uses the library's own API, as its database/sql layer guesses at times.
type conn struct{ db *sqlite3.Conn }

var _ sqldb.Spooler = (*conn)(nil)

func (c *conn) Close() error { return c.db.Close() }

// under makes ctx interrupt what runs until the result is called.
func (c *conn) under(ctx context.Context) (restore func()) {
	old := c.db.SetInterrupt(ctx)
	return func() { c.db.SetInterrupt(old) }
}

func (c *conn) Exec(ctx context.Context, sql string) error {
	defer c.under(ctx)()
	return c.db.Exec(sql)
}

func (c *conn) Change(ctx context.Context, sql string) (int64, error) {
	err := c.Exec(ctx, sql)
	return c.db.Changes(), err
}

func (c *conn) prepare(sql string) (*sqlite3.Stmt, error) {
	statement, tail, err := c.db.Prepare(sql)
	switch {
	case err != nil:
		return nil, err
	case statement == nil:
		return nil, errors.New("the query is empty")
	case strings.TrimSpace(tail) != "" && !strings.HasPrefix(strings.TrimSpace(tail), "--"):
		return nil, errors.Join(errors.New("a query must be one statement"), statement.Close())
	}
	return statement, nil
}

// each calls row for every row of a query.
func (c *conn) each(ctx context.Context, sql string, row func(*sqlite3.Stmt) error) error {
	defer c.under(ctx)()
	statement, err := c.prepare(sql)
	if err != nil {
		return err
	}
	defer statement.Close()
	for statement.Step() {
		if err := row(statement); err != nil {
			return err
		}
	}
	return statement.Err()
}

func (c *conn) Query(ctx context.Context, sql string) (rows [][]string, err error) {
	err = c.each(ctx, sql, func(statement *sqlite3.Stmt) error {
		row := make([]string, statement.ColumnCount())
		for i := range row {
			row[i] = statement.ColumnText(i)
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

func (c *conn) Describe(ctx context.Context, query string) ([]record.Column, error) {
	defer c.under(ctx)()
	statement, err := c.prepare(query)
	switch {
	case errors.Is(err, sqlite3.BUSY), errors.Is(err, sqlite3.INTERRUPT):
		return nil, err
	case err != nil && strings.Contains(err.Error(), "no such table"): // it has no code of its own
		return nil, fmt.Errorf("%w: %w", connector.ErrNoTable, err)
	case err != nil:
		return nil, &sqldb.QueryError{Err: err}
	}
	defer statement.Close()
	columns := make([]record.Column, statement.ColumnCount())
	for i := range columns {
		columns[i] = record.Column{Name: statement.ColumnName(i), Type: parseType(statement.ColumnDeclType(i))}
	}
	return columns, nil
}

func (c *conn) Estimate(ctx context.Context, _, table string) int64 {
	if table == "" {
		return 0
	}
	rows, err := c.Query(ctx, "SELECT (SELECT max(rowid) FROM "+table+") - (SELECT min(rowid) FROM "+table+") + 1")
	if err != nil {
		return 0
	}
	estimate, _ := strconv.ParseInt(rows[0][0], 10, 64)
	return estimate
}

func (c *conn) Spool(ctx context.Context, query string, width int) (string, error) {
	columns := make([]string, width) // with no types, so that no value is converted
	for i := range columns {
		columns[i] = "c" + strconv.Itoa(i)
	}
	const spool = "temp.waybill_spool"
	return "SELECT * FROM " + spool + " ORDER BY rowid", c.Exec(ctx, fmt.Sprintf(
		"DROP TABLE IF EXISTS %[1]s; CREATE TABLE %[1]s (%s); INSERT INTO %[1]s SELECT * FROM %[3]s",
		spool, strings.Join(columns, ", "), sqldb.Enclose(query)))
}
