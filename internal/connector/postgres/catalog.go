package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const (
	// factsQuery is a format that is given the expression for whether row security applies.
	factsQuery = `
		SELECT c.relkind = 'v', %s,
		       EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid),
		       c.relkind = 'r' AND c.relhassubclass,
		       EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal),
		       c.relhassubclass AND EXISTS (SELECT FROM pg_trigger
		           WHERE NOT tgisinternal AND tgrelid IN (SELECT inhrelid FROM pg_inherits)),
		       EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '3' AND ev_enabled <> 'D'),
		       has_database_privilege(current_database(), 'TEMP'),
		       c.relkind = 'r' AND NOT EXISTS (SELECT FROM pg_constraint k WHERE conrelid = c.oid AND (contype = 'f' OR EXISTS (
		           SELECT FROM pg_depend
		           WHERE classid = 'pg_constraint'::regclass AND objid = k.oid AND refclassid = 'pg_proc'::regclass))),
			(SELECT nspname FROM pg_namespace WHERE oid = relnamespace), relname
		FROM pg_class c WHERE c.oid = to_regclass($1)`
	// Columns that older servers lack are read from the row as JSON.
	columnsQuery = `
		SELECT a.attname, a.atttypid, a.atttypmod, a.attnotnull, coalesce(row_to_json(a) ->> 'attgenerated', '') <> '',
		       a.attndims > 1, coalesce(row_to_json(a) ->> 'attidentity', '') = 'a'
		FROM pg_attribute a
		WHERE a.attrelid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped
		ORDER BY a.attnum`
	keysQuery = `
		SELECT k.n = 1, a.attname
		FROM pg_index i, unnest(i.indkey) WITH ORDINALITY k(attnum, n), pg_attribute a
		WHERE i.indrelid = to_regclass($1) AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
		  AND k.n <= coalesce((row_to_json(i) ->> 'indnkeyatts')::int, i.indnatts)
		  AND a.attrelid = i.indrelid AND a.attnum = k.attnum
		ORDER BY i.indisprimary DESC, i.indexrelid, k.n`
)

type tableFacts struct {
	id schema.Name

	view, rowPolicy          bool
	selfReferring, inherited bool
	triggers, childTriggers  bool
	// rules is set if it has a rule ON INSERT.
	rules bool
	// mayStage is set if the account may create a temporary table.
	mayStage bool
	// unconstrained is set if it is an ordinary table with no foreign key, and no check that calls a user's function.
	unconstrained bool
}

// askAbout returns the rows of factsQuery, columnsQuery and keysQuery.
func (c *conn) askAbout(ctx context.Context, table string) (facts, columns, keys [][]string, err error) {
	rowSecurity := "row_security_active(c.oid)"
	if c.version < version95 {
		rowSecurity = "false"
	}
	var requests [3]request
	for i, sql := range []string{fmt.Sprintf(factsQuery, rowSecurity), columnsQuery, keysQuery} {
		requests[i], err = c.often(ctx, sql, table)
		if err != nil {
			return nil, nil, nil, err
		}
	}
	results, err := c.exchange(ctx, requests[:]...)
	if err != nil {
		return nil, nil, nil, err
	}
	return textRows(results[0]), textRows(results[1]), textRows(results[2]), nil
}

func parseFacts(row []string) (facts tableFacts) {
	for i, fact := range []*bool{
		&facts.view, &facts.rowPolicy, &facts.selfReferring, &facts.inherited, &facts.triggers, &facts.childTriggers, &facts.rules,
		&facts.mayStage, &facts.unconstrained,
	} {
		*fact = row[i] == "t"
	}
	facts.id = schema.Name{Schema: row[9], Name: row[10]}
	return facts
}

func (c *conn) Table(ctx context.Context, name string) (*sqldb.Table, error) {
	found, rows, keys, err := c.askAbout(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 || len(rows) == 0 {
		return nil, connector.ErrNoTable
	}
	facts := parseFacts(found[0])
	// A trigger or a rule may fill a NULL, so with either the server is the judge.
	intercepted := facts.triggers || facts.rules
	table := &sqldb.Table{
		Name:          name,
		ID:            facts.id,
		Columns:       make([]sqldb.TableColumn, 0, len(rows)),
		Indirect:      facts.view || facts.rowPolicy,
		RowPolicy:     facts.rowPolicy,
		SelfReferring: facts.selfReferring,
		Independent:   facts.unconstrained && !facts.rowPolicy && !facts.inherited && !facts.triggers && !facts.rules,
		Inherited:     facts.inherited,
		Untriggered:   !intercepted && !facts.childTriggers,
		Triggered:     intercepted || facts.childTriggers,
		Ruled:         facts.rules,
		NoStaging:     !facts.mayStage,
	}
	ids := make([]typeID, len(rows))
	for i, row := range rows {
		ids[i] = parseTypeID(row[1], row[2])
	}
	types, err := c.typesOf(ctx, ids...)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		column := record.Column{Name: row[0], Type: types[i].Type, NotNull: row[3] == "t" && !intercepted, Generated: row[4] == "t"}
		if row[5] == "t" {
			column.Type.Traits |= record.Multidimensional
		}
		table.Columns = append(table.Columns,
			sqldb.TableColumn{Column: column, NeverNull: row[3] == "t", InsertOnly: row[6] == "t"})
	}
	for _, row := range keys {
		table.AddKeyColumn(row[0] == "t", row[1])
	}
	return table, nil
}

// A typeID is a type and its modifier, such as the n of varchar(n).
type typeID struct {
	oid      uint32
	modifier int32
}

func parseTypeID(oid, modifier string) typeID {
	o, _ := strconv.ParseUint(oid, 10, 32)
	m, _ := strconv.ParseInt(modifier, 10, 32)
	return typeID{uint32(o), int32(m)}
}

const typesQuery = `
	SELECT format_type(t.oid, modifier), typtype, typbasetype, typtypmod,
	       typcategory = 'A' AND typdelim = ',' AND typname LIKE '\_%', typelem, t.oid, modifier
	FROM (VALUES %s) wanted (id, modifier) JOIN pg_type t ON t.oid = id::oid`

// typesOf looks types up, seeing through domains.
func (c *conn) typesOf(ctx context.Context, ids ...typeID) ([]*pgType, error) {
	var unknown []string
	for _, id := range ids {
		if c.types[id] == nil {
			unknown = append(unknown, fmt.Sprintf("(%d, %d)", id.oid, id.modifier))
		}
	}
	if len(unknown) > 0 {
		slices.Sort(unknown)
		// A type takes the session's zone, which is one of the settings.
		err := c.withSettings(ctx, func() error { return c.learnTypes(ctx, slices.Compact(unknown)) })
		if err != nil {
			return nil, err
		}
	}
	types := make([]*pgType, len(ids))
	for i, id := range ids {
		types[i] = c.types[id]
		if types[i] == nil {
			return nil, fmt.Errorf("the type %d has been dropped", id.oid)
		}
	}
	return types, nil
}

func (c *conn) learnTypes(ctx context.Context, ids []string) error {
	rows, err := c.query(ctx, strings.Replace(typesQuery, "%s", strings.Join(ids, ", "), 1))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = c.learnType(ctx, rows[i])
	}
	return err
}

func (c *conn) learnType(ctx context.Context, row []string) error {
	name, id := row[0], parseTypeID(row[6], row[7])
	switch {
	case row[1] == "d":
		base, err := c.typesOf(ctx, parseTypeID(row[2], row[3]))
		if err != nil {
			return err
		}
		c.types[id] = base[0]
	case row[1] == "e":
		c.types[id] = enumType(name)
	case row[4] == "t":
		element, err := c.typesOf(ctx, parseTypeID(row[5], row[7]))
		if err != nil {
			return err
		}
		c.types[id] = arrayType(name, element[0])
	default:
		c.types[id] = scalarType(name, id, c.zone)
	}
	return nil
}
