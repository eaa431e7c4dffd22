package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

type conn struct {
	pg    *pgconn.PgConn
	types map[typeID]*pgType
	// config opens another connection like this one.
	config *pgconn.Config
	session
	// localSettings, if set, is SQL that each transaction begins with.
	localSettings string
	// uses counts how often each query of the catalog has been run.
	uses map[string]int
}

func (c *conn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	err := c.pg.Close(ctx)
	// A cancelled statement runs on until pgconn's request to stop it is sent.
	select {
	case <-c.pg.CleanupDone():
	case <-ctx.Done():
	}
	return err
}

func (c *conn) Exec(ctx context.Context, sql string) error {
	if c.lacksSettings() {
		sql = c.localSettings + sql
	}
	err := c.pg.Exec(ctx, sql).Close()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains(transactionRefusals, refusal.Code) {
		return sqldb.NeedsAutocommit(err)
	}
	return err
}

// transactionRefusals are the SQLSTATEs of VACUUM, a procedure that commits, a new label
// of an enumeration, and a table with deferred checks, each within a transaction.
var transactionRefusals = []string{"25001", "2D000", "55P04", "55006"}

func (c *conn) Change(ctx context.Context, sql string) (changed int64, err error) {
	err = c.withSettings(ctx, func() error {
		tag, err := c.pg.ExecParams(ctx, sql, nil, nil, nil, nil).Close()
		changed = tag.RowsAffected()
		return err
	})
	return changed, err
}

func (c *conn) Query(ctx context.Context, sql string) ([][]string, error) { return c.query(ctx, sql) }

// queryOften prepares a query that is run for table after table, since planning it takes longer than running it.
func (c *conn) queryOften(ctx context.Context, sql, arg string) ([][]string, error) {
	const often = 8
	c.uses[sql]++
	if c.uses[sql] < often || c.proxied { // whose session may be another's next time
		return c.query(ctx, sql, arg)
	}
	name := "waybill_" + lockNumber(sql)
	if c.uses[sql] == often {
		if _, err := c.pg.Prepare(ctx, name, sql, nil); err != nil {
			return nil, err
		}
	}
	return textRows(c.pg.ExecPrepared(ctx, name, [][]byte{[]byte(arg)}, nil, nil).Read())
}

func (c *conn) query(ctx context.Context, sql string, args ...string) ([][]string, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	var result *pgconn.Result
	err := c.withSettings(ctx, func() error {
		result = c.pg.ExecParams(ctx, sql, params, nil, nil, nil).Read()
		return result.Err
	})
	if err != nil {
		return nil, err
	}
	return textRows(result)
}

func textRows(result *pgconn.Result) ([][]string, error) {
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, field := range row {
			rows[i] = append(rows[i], string(field))
		}
	}
	return rows, result.Err
}

var plannedRows = regexp.MustCompile(` rows=(\d+)`)

func (c *conn) Estimate(ctx context.Context, query, _ string) int64 {
	plan, err := c.query(ctx, "EXPLAIN "+query)
	if err != nil || len(plan) == 0 {
		return 0
	}
	var rows int64
	if match := plannedRows.FindStringSubmatch(plan[0][0]); match != nil {
		rows, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return rows
}

func (c *conn) Describe(ctx context.Context, query string) ([]record.Column, error) {
	names, types, err := c.describe(ctx, query)
	if err != nil {
		return nil, err
	}
	// Only planning checks privileges, and only a plain query can be a subquery.
	if _, err := c.query(ctx, "EXPLAIN SELECT FROM "+sqldb.Enclose(query)+" waybill_rows"); err != nil {
		return nil, classifyQueryError(err)
	}
	columns := make([]record.Column, len(types))
	for i, t := range types {
		columns[i] = record.Column{Name: names[i], Type: t.Type}
	}
	return columns, nil
}

func (c *conn) describe(ctx context.Context, query string) (names []string, types []*pgType, err error) {
	var statement *pgconn.StatementDescription
	err = c.withSettings(ctx, func() (err error) {
		statement, err = c.pg.Prepare(ctx, "", query, nil)
		return err
	})
	if err != nil {
		return nil, nil, classifyQueryError(err)
	}
	var ids []typeID
	for _, field := range statement.Fields {
		names, ids = append(names, field.Name), append(ids, typeID{field.DataTypeOID, field.TypeModifier})
	}
	types, err = c.typesOf(ctx, ids...)
	return names, types, err
}

func classifyQueryError(err error) error {
	const undefinedTable, noPrivilege = "42P01", "42501"
	switch refusal, ok := errors.AsType[*pgconn.PgError](err); {
	case !ok || refusal.Code == noPrivilege:
	case refusal.Code == undefinedTable:
		return fmt.Errorf("%w: %w", connector.ErrNoTable, err)
	case strings.HasPrefix(refusal.Code, "42") || strings.HasPrefix(refusal.Code, "22") || strings.HasPrefix(refusal.Code, "0A"):
		return &sqldb.QueryError{Err: err}
	}
	return err
}
