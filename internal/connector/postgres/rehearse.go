package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// deniedSequencesQuery lists the columns whose defaults draw on a sequence that the account may not use.
const deniedSequencesQuery = `
	SELECT a.attname, s.relname
	FROM pg_attrdef d
	JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum
	JOIN pg_depend p ON p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid AND p.refclassid = 'pg_class'::regclass
	JOIN pg_class s ON s.oid = p.refobjid
	WHERE d.adrelid = to_regclass($1) AND CASE s.relkind WHEN 'S' THEN NOT has_sequence_privilege(s.oid, 'USAGE, UPDATE') END`

// Rehearse has the server plan an INSERT, which checks all but the rights to sequences and that it may write at all.
func (c *conn) Rehearse(ctx context.Context, plan *sqldb.WritePlan) error {
	// An earlier process may have left a lock, which is freed only when the job is claimed.
	if err := c.Defer(ctx, "BEGIN", "SET LOCAL lock_timeout = '1s'"); err != nil {
		return err
	}
	err := c.rehearse(ctx, plan)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !refusesAnyRow(refusal) {
		err = nil
	}
	if undoErr := c.Exec(ctx, "ROLLBACK"); err == nil {
		return undoErr
	}
	return err
}

// refusesAnyRow knows the classes of a missing right or a wrong kind of table, what is not supported,
// and a view that cannot be written to.
func refusesAnyRow(refusal *pgconn.PgError) bool {
	return strings.HasPrefix(refusal.Code, "42") || strings.HasPrefix(refusal.Code, "0A") || refusal.Code == "55000"
}

func (c *conn) rehearse(ctx context.Context, plan *sqldb.WritePlan) error {
	rows, err := c.query(ctx, "SHOW transaction_read_only")
	if err != nil {
		return err
	}
	if rows[0][0] == "on" {
		return errors.New("the server, or the account's session, is read-only")
	}
	nulls := "VALUES (NULL" + strings.Repeat(", NULL", len(plan.Fields)-1) + ")"
	results, err := c.exchange(ctx,
		request{sql: "EXPLAIN " + c.insertion(plan, nulls)},
		request{sql: deniedSequencesQuery, args: []string{plan.Table.Name}})
	if err != nil {
		return err
	}
	for _, row := range textRows(results[1]) {
		column, sequence := row[0], row[1]
		if !slices.ContainsFunc(plan.Fields, func(field sqldb.Field) bool { return field.Name == column }) {
			return fmt.Errorf("permission denied for the sequence %s, which fills the column %s", sequence, column)
		}
	}
	return nil
}
