package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// Each row has, in xmin, the transaction that wrote its values. An update makes a new row.

var _ sqldb.Versioner = (*conn)(nil)

// definitionQuery covers what can change the reading of a row without writing it: another server, another table under
// the name or among its partitions, a column that is dropped and added again, and a label that is renamed.
// Its second column is false if some of the rows are in a foreign table, where xmin means nothing.
const definitionQuery = `
	WITH RECURSIVE tree (id) AS (SELECT to_regclass($1)::oid UNION SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = id)
	SELECT concat_ws(' ', ` + incarnation + `,
	           (SELECT md5(string_agg(concat_ws(':', id, attnum, a.xmin), ',' ORDER BY id, attnum))
	            FROM pg_attribute a, tree WHERE attrelid = id),
	           (SELECT sum(xmin::text::bigint) FROM pg_enum)),
	       (SELECT bool_and(relkind IN ('r', 'p')) FROM pg_class c, tree WHERE c.oid = id)`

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
	definition := textRows(results[0])[0]
	if definition[1] != "t" {
		return census, errors.New("the table has rows that another server keeps")
	}
	census.Definition, census.Rows = definition[0], map[string]int64{}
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
