package mysql

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// The server sends a TIMESTAMP as digits in the session's zone. Unless that zone
// is a fixed offset, they are ambiguous when the clocks go back, and setting the
// session to UTC would change what the job's own SQL means. So the server is
// asked for seconds since 1970 instead.

var _ sqldb.Selector = (*conn)(nil)

// doubtMark follows a number of seconds that may be an hour off.
const doubtMark = "?"

// epochOf gives text, and 0 for a zero date.
func epochOf(column, suffix string) string {
	return fmt.Sprintf("CONCAT(IF(%[1]s IS NULL, NULL, IFNULL(UNIX_TIMESTAMP(%[1]s), 0)), %s)", column, suffix)
}

func (c *conn) Select(column string, t *record.Type) string {
	if mayLoseCharacters(t) {
		return markingLoss(column, "'"+lossMark+"'")
	}
	if t.Kind != record.Instant || t.Native == "" || c.fixed {
		return column
	}
	return epochOf(column, "''")
}

var endsOrdered = regexp.MustCompile(`(?is)\border\s+by\b([^()]|\([^()]*\))*$`)

// needsEpoch reports whether a column is a TIMESTAMP that Select has not seen to.
func (c *conn) needsEpoch(column record.Column) bool {
	return column.Type.Kind == record.Instant && column.Type.Native == "" && !c.fixed
}

// withInstants returns the query to run for one whose result may have TIMESTAMP columns. Without WITH,
// its columns cannot be given names to convert them by, so they come as digits and are read by the clock.
func (c *conn) withInstants(ctx context.Context, query string, columns []record.Column) (_ string, err error) {
	switch {
	case !slices.ContainsFunc(columns, c.needsEpoch):
	case c.hasWindows():
		query = c.withEpochs(query, columns)
	case c.clock == nil:
		c.clock, err = c.learnClock(ctx)
	}
	return query, err
}

// withEpochs does for the result of a query what Select does for a table's columns.
func (c *conn) withEpochs(query string, columns []record.Column) string {
	names, list := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		name := "c" + strconv.Itoa(i)
		names[i], list[i] = name, name
		if !c.needsEpoch(column) {
			continue
		}
		suffix := "''"
		if !c.mariaDB { // MySQL takes a value out of a subquery by way of its digits
			suffix = fmt.Sprintf("IF(%[1]s IN (FROM_UNIXTIME(UNIX_TIMESTAMP(%[1]s) - 3600), "+
				"FROM_UNIXTIME(UNIX_TIMESTAMP(%[1]s) + 3600)), '%s', '')", name, doubtMark)
		}
		list[i] = epochOf(name, suffix)
	}
	if endsOrdered.MatchString(query) && !ownLimit.MatchString(query) {
		query += "\nLIMIT " + noSelectLimit // without one, MariaDB drops an inner ORDER BY
	}
	return fmt.Sprintf("WITH waybill_rows (%s) AS %s SELECT %s FROM waybill_rows",
		strings.Join(names, ", "), sqldb.Enclose(query), strings.Join(list, ", "))
}

func epochSeconds(micros int64) string {
	return new(big.Rat).SetFrac64(micros, record.MicrosPerSecond).FloatString(6)
}

// compareInstants is exact in any zone. The bounds on the column's digits, which are wide
// enough for any change of the clocks, are there so that an index is used.
func compareInstants(column, operator string, micros int64) string {
	const slack = 3 * 3600 * record.MicrosPerSecond
	condition := fmt.Sprintf("IFNULL(UNIX_TIMESTAMP(%[1]s), 0) %s %s AND %[1]s IS NOT NULL",
		column, operator, epochSeconds(micros))
	if operator[0] != '<' && micros > slack {
		condition += fmt.Sprintf(" AND %s >= FROM_UNIXTIME(%s)", column, epochSeconds(micros-slack))
	}
	if operator[0] != '>' && micros+slack < math.MaxInt32*record.MicrosPerSecond && micros > 0 {
		condition += fmt.Sprintf(" AND %s <= FROM_UNIXTIME(%s)", column, epochSeconds(micros+slack))
	}
	return "(" + condition + ")"
}
