package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// Each row has, in xmin, the transaction that wrote its values. An update makes a new row.

var _ sqldb.Versioner = (*conn)(nil)

// definitionQuery covers what can change the reading of a row without writing it: another server, another table
// under the name, a column that is dropped and added again, and a label that is renamed.
const definitionQuery = `
	SELECT concat_ws(' ', ` + incarnation + `,
		(SELECT string_agg(concat_ws(':', attrelid, attnum, xmin), ',' ORDER BY attnum) FROM pg_attribute WHERE attrelid = to_regclass($1)),
		(SELECT sum(xmin::text::bigint) FROM pg_enum))`

func (c *conn) BeginCensus(ctx context.Context, table, filter string, most int) (census sqldb.Census, _ error) {
	// The lock comes before the snapshot, to which a table that was rewritten later would seem empty.
	if err := c.Defer(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ", "LOCK "+table+" IN ACCESS SHARE MODE"); err != nil {
		return census, err
	}
	results, err := c.exchange(ctx,
		request{sql: definitionQuery, args: []string{table}},
		request{sql: fmt.Sprintf("SELECT xmin, count(*) FROM %s%s GROUP BY xmin LIMIT %d", table, filter, most+1)})
	if err != nil {
		return census, err
	}
	census.Definition, census.Rows = textRows(results[0])[0][0], map[string]int64{}
	for _, row := range textRows(results[1]) {
		census.Rows[row[0]], err = strconv.ParseInt(row[1], 10, 64)
		if err != nil {
			return census, err
		}
	}
	return census, nil
}

func (*conn) WrittenBy(transactions []string) string {
	return "xmin IN (SELECT unnest('{" + strings.Join(transactions, ",") + "}'::xid[]))"
}
