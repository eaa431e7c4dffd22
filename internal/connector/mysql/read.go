package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/record"
)

func (c *conn) Read(ctx context.Context, query string, columns []record.Column, out *connector.Emitter) error {
	d := &decoder{conn: c, out: out}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// As text, a FLOAT has only six digits; a prepared statement sends its bits.
	prepared := slices.ContainsFunc(columns, func(column record.Column) bool { return column.Type.Kind == record.Float32 })
	rows, closeStatement, err := c.open(ctx, c.withEpochs(query, columns), prepared)
	if err != nil {
		return explain(err)
	}
	defer closeStatement()
	if err = d.decodeRows(rows, columns); err != nil {
		hangUp() // or Close would read the rest of the result
	}
	if closeErr := rows.Close(); err == nil {
		err = closeErr
	}
	return explain(err)
}

func (c *conn) open(ctx context.Context, query string, prepared bool) (_ driver.Rows, closeStatement func(), _ error) {
	if !prepared {
		rows, err := c.raw.QueryContext(ctx, query, nil)
		return rows, func() {}, err
	}
	statement, err := c.raw.PrepareContext(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	querier, ok := statement.(driver.StmtQueryContext)
	if !ok {
		return nil, nil, fmt.Errorf("the driver's %T lacks QueryContext", statement)
	}
	rows, err := querier.QueryContext(ctx, nil)
	return rows, func() { _ = statement.Close() }, err
}
