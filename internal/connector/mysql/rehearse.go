package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// refusesAnyRow has the error numbers of a missing right, a table or a server that is
// read-only, and a view that cannot be written to.
var refusesAnyRow = []uint16{
	erDatabaseDenied, erTableDenied, erColumnDenied,
	1036, 1290, 1792, 1836,
	1288, 1348, 1393, 1394, 1395, 1471,
}

// Rehearse runs the plan's INSERT with no rows.
func (c *conn) Rehearse(ctx context.Context, plan *sqldb.WritePlan) error {
	// An earlier process may have left a lock, which is freed only when the job is claimed.
	if err := c.Exec(ctx, "SET @waybill_wait = @@lock_wait_timeout, lock_wait_timeout = 1"); err != nil {
		return unlessRefused(err)
	}
	head, tail := insertClauses(plan)
	err := c.Exec(ctx, head+"SELECT NULL"+strings.Repeat(", NULL", len(plan.Fields)-1)+" FROM DUAL WHERE 1 = 0"+tail)
	if slices.Contains(refusesAnyRow, errorNumber(err)) || unlessRefused(err) != nil {
		return err
	}
	return c.Exec(ctx, "SET lock_wait_timeout = @waybill_wait")
}

// unlessRefused drops an error that the server answered with, and keeps a failure to reach it.
func unlessRefused(err error) error {
	if errorNumber(err) != 0 {
		return nil
	}
	return err
}
