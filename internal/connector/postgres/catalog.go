package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/record"
)

const (
	// A BEFORE trigger may fill a NULL, so with triggers the server is the judge.
	columnsQuery = `
		SELECT a.attname, a.atttypid, a.atttypmod,
		       a.attnotnull AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal),
		       coalesce(to_jsonb(a) ->> 'attgenerated', '') <> '',
		       c.relkind = 'v' OR row_security_active(c.oid),
		       EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid),
		       a.attnotnull, c.relkind = 'r' AND c.relhassubclass,
		       NOT EXISTS (SELECT FROM pg_trigger WHERE NOT tgisinternal AND
		                   (tgrelid = c.oid OR c.relhassubclass AND tgrelid IN (SELECT inhrelid FROM pg_inherits)))
		FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
		WHERE c.oid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped
		ORDER BY a.attnum`
	keysQuery = `
		SELECT k.n = 1, a.attname
		FROM pg_index i, unnest(i.indkey) WITH ORDINALITY k(attnum, n), pg_attribute a
		WHERE i.indrelid = to_regclass($1) AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
		  AND k.n <= coalesce((to_jsonb(i) ->> 'indnkeyatts')::int, i.indnatts)
		  AND a.attrelid = i.indrelid AND a.attnum = k.attnum
		ORDER BY i.indisprimary DESC, i.indexrelid, k.n`
)

func (c *conn) Table(ctx context.Context, name string) (*sqldb.Table, error) {
	rows, err := c.query(ctx, columnsQuery, name)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, connector.ErrNoTable
	}
	table := &sqldb.Table{Name: name, Indirect: rows[0][5] == "t", SelfReferring: rows[0][6] == "t", Inherited: rows[0][8] == "t", Untriggered: rows[0][9] == "t"}
	ids := make([]typeID, len(rows))
	for i, row := range rows {
		ids[i] = parseTypeID(row[1], row[2])
	}
	types, err := c.typesOf(ctx, ids...)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		column := record.Column{Name: row[0], Type: types[i].Type, NotNull: row[3] == "t"}
		table.Columns = append(table.Columns, sqldb.TableColumn{Column: column, Generated: row[4] == "t", NeverNull: row[7] == "t"})
	}
	rows, err = c.query(ctx, keysQuery, name)
	for _, row := range rows {
		table.AddKeyColumn(row[0] == "t", row[1])
	}
	return table, err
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
	SELECT format_type(t.oid, modifier), typtype, typbasetype, typtypmod, typcategory = 'A' AND typdelim = ',' AND typname LIKE '\_%', typelem, t.oid, modifier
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
		rows, err := c.query(ctx, strings.Replace(typesQuery, "%s", strings.Join(slices.Compact(unknown), ", "), 1))
		for i := 0; i < len(rows) && err == nil; i++ {
			err = c.learnType(ctx, rows[i])
		}
		if err != nil {
			return nil, err
		}
	}
	types := make([]*pgType, len(ids))
	for i, id := range ids {
		if types[i] = c.types[id]; types[i] == nil {
			return nil, fmt.Errorf("the type %d has been dropped", id.oid)
		}
	}
	return types, nil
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
		c.types[id] = scalarType(name, id, c.zone())
	}
	return nil
}
