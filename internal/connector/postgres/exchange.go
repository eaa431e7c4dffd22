package postgres

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var _ sqldb.Deferrer = (*conn)(nil)

// Defer runs the statements at once behind a pooler, where each request must know whether it starts a transaction.
func (c *conn) Defer(ctx context.Context, statements ...string) error {
	c.deferred = append(c.deferred, statements...)
	if c.localSettings != "" {
		return c.Exec(ctx, "")
	}
	return nil
}

// afterDeferred returns SQL that runs the deferred statements first.
func (c *conn) afterDeferred(sql string) string {
	sql = strings.Join(append(c.deferred, sql), "\n; ")
	c.deferred = nil
	return sql
}

// A request is one statement of an exchange.
type request struct {
	sql string
	// prepared, if set, names the statement in place of sql.
	prepared string
	args     []string
	// describeOnly asks for its columns, and does not run it.
	describeOnly bool
}

// exchange sends any deferred statements and some requests in one round trip. The server skips all that follows an error.
func (c *conn) exchange(ctx context.Context, requests ...request) (results []*pgconn.Result, _ error) {
	err := c.withSettings(ctx, func() (err error) {
		deferred := c.deferred
		c.deferred = nil
		pipeline := c.pg.StartPipeline(ctx)
		for _, sql := range deferred {
			request{sql: sql}.send(pipeline)
		}
		for _, r := range requests {
			r.send(pipeline)
		}
		err = pipeline.Sync()
		for i := 0; i < len(deferred)+len(requests) && err == nil; i++ {
			var result *pgconn.Result
			result, err = nextResult(pipeline)
			if i >= len(deferred) {
				results = append(results, result)
			}
		}
		return cmp.Or(err, pipeline.Close())
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (r request) send(pipeline *pgconn.Pipeline) {
	params := make([][]byte, len(r.args))
	for i, arg := range r.args {
		params[i] = []byte(arg)
	}
	switch {
	case r.describeOnly:
		pipeline.SendPrepare("", r.sql, nil)
	case r.prepared != "":
		pipeline.SendQueryPrepared(r.prepared, params, nil, nil)
	default:
		pipeline.SendQueryParams(r.sql, params, nil, nil, nil)
	}
}

func nextResult(pipeline *pgconn.Pipeline) (*pgconn.Result, error) {
	answer, err := pipeline.GetResults()
	if err != nil {
		return nil, err
	}
	switch answer := answer.(type) {
	case *pgconn.StatementDescription:
		return &pgconn.Result{FieldDescriptions: answer.Fields}, nil
	case *pgconn.ResultReader:
		result := answer.Read()
		return result, result.Err
	}
	return nil, errMalformed
}

// often prepares a query that is run for table after table, since planning it takes longer than running it.
func (c *conn) often(ctx context.Context, sql, arg string) (request, error) {
	const manyUses = 8
	r := request{sql: sql, args: []string{arg}}
	c.uses[sql]++
	if c.uses[sql] < manyUses || c.proxied { // whose session may be another's next time
		return r, nil
	}
	r.prepared = "waybill_" + lockNumber(sql)
	if c.uses[sql] > manyUses {
		return r, nil
	}
	_, err := c.pg.Prepare(ctx, r.prepared, sql, nil)
	return r, err
}

func textRows(result *pgconn.Result) [][]string {
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, field := range row {
			rows[i] = append(rows[i], string(field))
		}
	}
	return rows
}
