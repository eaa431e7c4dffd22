package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func (c *conn) Read(ctx context.Context, query string, columns []record.Column, out *connector.Emitter) error {
	query, err := c.withInstants(ctx, query, columns)
	if err != nil {
		return err
	}
	d := &decoder{conn: c, out: out}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	rows, closeStatement, err := c.open(ctx, query, columns)
	if err != nil {
		return explain(err)
	}
	defer closeStatement()
	err = d.decodeRows(rows, columns)
	if err != nil {
		hangUp() // or Close would read the rest of the result
	}
	if closeErr := rows.Close(); err == nil {
		err = closeErr
	}
	return explain(err)
}

// open prefers a prepared statement, whose numbers the server need not spell. A FLOAT must
// have one, since as text it has only six digits.
func (c *conn) open(
	ctx context.Context, query string, columns []record.Column,
) (_ driver.Rows, closeStatement func(), err error) {
	needed := slices.ContainsFunc(columns, func(column record.Column) bool { return column.Type.Kind == record.Float32 })
	computed := slices.ContainsFunc(columns, func(column record.Column) bool {
		return column.Type.Kind == record.Float && column.Type.Native == ""
	})
	var statement driver.Stmt
	// The text of a computed DOUBLE may be rounded, and is what users expect.
	if needed || c.prepares && !computed {
		statement, err = c.raw.PrepareContext(ctx, query)
		if err != nil && (needed || errorNumber(err) == 0) {
			return nil, nil, err
		}
	}
	if err != nil || statement == nil { // the server may have too many already
		rows, err := c.raw.QueryContext(ctx, query, nil)
		return rows, func() {}, err
	}
	querier, ok := statement.(driver.StmtQueryContext)
	if !ok {
		return nil, nil, fmt.Errorf("the driver's %T lacks QueryContext", statement)
	}
	rows, err := querier.QueryContext(ctx, nil)
	return rows, func() { _ = statement.Close() }, err
}
