package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var _ sqldb.Replicator = (*conn)(nil)

// actAsReplica has commits wait for the disk, since the source lets go of what has been committed.
func (c *conn) actAsReplica(ctx context.Context) error {
	err := c.Exec(ctx, "SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'")
	if err != nil {
		return err
	}
	err = c.Exec(ctx, "SET session_replication_role = replica")
	if codeOf(err) == noPrivilege { // ReplicaFaults says so if it matters
		return nil
	}
	return err
}

func (c *conn) ReplicaFaults(ctx context.Context, tables []*sqldb.Table, linked bool) ([]string, error) {
	rows, err := c.query(ctx, "SELECT current_setting('session_replication_role'), quote_ident(session_user)")
	if err != nil {
		return nil, err
	}
	role, account := rows[0][0], rows[0][1]
	triggered := slices.ContainsFunc(tables, func(t *sqldb.Table) bool { return t.Triggered })
	if role == "replica" || !linked && !triggered {
		return nil, nil
	}
	remedy := "GRANT SET ON PARAMETER session_replication_role TO " + account
	if c.version < version15 {
		remedy = "ALTER ROLE " + account + " SET session_replication_role = replica"
	}
	return []string{"The tables' foreign keys and triggers would repeat what the source's have done, " +
		"and the account may not turn them off for its own sessions. As a superuser, run: " + remedy + ";"}, nil
}

func (c *conn) LogName(ctx context.Context) (string, error) {
	rows, err := c.query(ctx, logNameQuery)
	if codeOf(err) != "" { // then it could not be followed either
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

func (c *conn) Loader(ctx context.Context, plan *sqldb.WritePlan) (sqldb.Loader, error) {
	_, types, err := c.describe(ctx, "SELECT "+plan.ColumnList()+" FROM "+plan.Table.Name)
	if err != nil {
		return nil, err
	}
	l := &loader{conn: c, fields: plan.Fields, types: types}
	l.copyInto(plan.Table.Name, plan.ColumnList())
	return l, nil
}

// ChangeEach sends many statements in each round trip.
func (c *conn) ChangeEach(ctx context.Context, statements []string) (matched []int64, _ error) {
	for some := range slices.Chunk(statements, pipelineRows) {
		results, err := c.pg.Exec(ctx, c.afterDeferred(strings.Join(some, "; "))).ReadAll()
		if err != nil {
			return nil, classifyWriteError(err)
		}
		for _, result := range results[len(results)-len(some):] {
			matched = append(matched, result.CommandTag.RowsAffected())
		}
	}
	return matched, nil
}

// looselyEqual are the kinds that may have no equality, or one that holds of 1.0 and 1.00.
var looselyEqual = []record.Kind{record.Text, record.JSON, record.Array, record.Decimal, record.Float, record.Float32}

// Same compares by text where it must. The plain comparison is there for any index.
func (*conn) Same(field sqldb.Field, literal string) string {
	plain := field.Quoted + " = " + literal
	if !slices.Contains(looselyEqual, field.Type.Kind) {
		return plain
	}
	byText := fmt.Sprintf(`%s::text COLLATE "C" = CAST(%s AS %s)::text`, field.Quoted, literal, field.Type.Name)
	if field.Type.Matchable() || field.Type.Kind.Inexact() {
		return plain + " AND " + byText
	}
	return byText
}

func (c *conn) AdvanceCounter(ctx context.Context, table *sqldb.Table, column string, last int64) error {
	_, err := c.advanceSequences(ctx, last, "SELECT s.oid FROM "+sequenceUses+
		" JOIN pg_attribute ON attrelid = table_id AND attnum = column_id WHERE table_id = to_regclass($1) AND attname = $2", table.Name, column)
	return err
}

var _ sqldb.SequenceKeeper = (*conn)(nil)

const schemaSequencesQuery = `
	SELECT s.relname, s.oid::regclass, has_sequence_privilege(seqrelid, 'SELECT'), seqincrement, t.relname, attname
	FROM pg_sequence JOIN pg_class s ON s.oid = seqrelid JOIN pg_namespace n ON n.oid = s.relnamespace
	LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = s.oid AND refclassid = classid AND deptype IN ('a', 'i')
	LEFT JOIN pg_class t ON t.oid = refobjid LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
	WHERE nspname = $1 ORDER BY 1`

// UsedSequences reads each one, as the catalog has no value for one that was restarted.
func (c *conn) UsedSequences(ctx context.Context, schema string) (sequences []sqldb.UsedSequence, _ error) {
	rows, err := c.query(ctx, schemaSequencesQuery, schema)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		s := sqldb.UsedSequence{Name: row[0], Unreadable: row[2] != "t", Table: row[4], Column: row[5]}
		quoted, increment := row[1], row[3]
		if !s.Unreadable {
			last, err := c.query(ctx, fmt.Sprintf("SELECT last_value - (NOT is_called)::int * (%s)::numeric FROM %s WHERE is_called OR last_value <> 1",
				increment, quoted))
			if err != nil {
				return nil, err
			}
			if len(last) == 0 {
				continue
			}
			s.Last, _ = strconv.ParseInt(last[0][0], 10, 64) // past its range, the nearest number serves
		}
		sequences = append(sequences, s)
	}
	return sequences, nil
}

func (c *conn) AdvanceSequence(ctx context.Context, name schema.Name, last int64) (bool, error) {
	return c.advanceSequences(ctx, last, "to_regclass($1)", sqldb.QuoteTable(Dialect{}, name))
}

// advanceSequences takes the SQL that gives their ids, and reports whether there are any.
func (c *conn) advanceSequences(ctx context.Context, last int64, ids string, args ...string) (bool, error) {
	rows, err := c.query(ctx, "SELECT seqrelid::regclass, seqincrement FROM pg_sequence WHERE seqrelid IN ("+ids+")", args...)
	for i := 0; i < len(rows) && err == nil; i++ {
		sequence, increment := rows[i][0], rows[i][1]
		err = c.Exec(ctx, fmt.Sprintf("SELECT setval(%s, %d) FROM %s WHERE sign(%[2]d::numeric - last_value) * %[4]s >= 0",
			Dialect{}.QuoteText(sequence), last, sequence, increment))
	}
	return len(rows) > 0, err
}
