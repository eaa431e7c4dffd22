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
	// deferred statements go with the next request.
	deferred []string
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
	sql = c.afterDeferred(sql)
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
	results, err := c.exchange(ctx, request{sql: sql})
	if err != nil {
		return 0, err
	}
	return results[0].CommandTag.RowsAffected(), nil
}

func (c *conn) Query(ctx context.Context, sql string) ([][]string, error) { return c.query(ctx, sql) }

func (c *conn) query(ctx context.Context, sql string, args ...string) ([][]string, error) {
	results, err := c.exchange(ctx, request{sql: sql, args: args})
	if err != nil {
		return nil, err
	}
	return textRows(results[0]), nil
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
	// Only planning checks privileges, and only a plain query can be a subquery.
	names, types, err := c.describe(ctx, query, request{sql: "EXPLAIN SELECT FROM " + sqldb.Enclose(query) + " waybill_rows"})
	if err != nil {
		return nil, err
	}
	columns := make([]record.Column, len(types))
	for i, t := range types {
		columns[i] = record.Column{Name: names[i], Type: t.Type}
	}
	return columns, nil
}

// describe also makes some checks, in the same round trip.
func (c *conn) describe(ctx context.Context, query string, checks ...request) (names []string, types []*pgType, err error) {
	results, err := c.exchange(ctx, append([]request{{sql: query, describeOnly: true}}, checks...)...)
	if err != nil {
		return nil, nil, classifyQueryError(err)
	}
	var ids []typeID
	for _, field := range results[0].FieldDescriptions {
		names, ids = append(names, field.Name), append(ids, typeID{field.DataTypeOID, field.TypeModifier})
	}
	types, err = c.typesOf(ctx, ids...)
	return names, types, err
}

func classifyQueryError(err error) error {
	const undefinedTable = "42P01"
	switch refusal, ok := errors.AsType[*pgconn.PgError](err); {
	case !ok || refusal.Code == noPrivilege:
	case refusal.Code == undefinedTable:
		return fmt.Errorf("%w: %w", connector.ErrNoTable, err)
	case strings.HasPrefix(refusal.Code, "42") || strings.HasPrefix(refusal.Code, "22") || strings.HasPrefix(refusal.Code, "0A"):
		return &sqldb.QueryError{Err: err}
	}
	return err
}
