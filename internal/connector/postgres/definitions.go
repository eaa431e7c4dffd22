package postgres

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// Each of these queries is given an array of tables. Its first column says to which of them a row belongs.
const (
	relationsQuery = `
		SELECT c.oid, n.nspname, c.relname, obj_description(c.oid, 'pg_class'), relpersistence = 'u',
			pg_get_partkeydef(c.oid), pg_get_expr(relpartbound, c.oid), array_to_string(reloptions, ', ')
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ANY ($1::oid[])`

	parentsQuery = `
		SELECT inhrelid, inhparent, n.nspname, p.relname, p.relkind = 'p'
		FROM pg_inherits JOIN pg_class p ON p.oid = inhparent JOIN pg_namespace n ON n.oid = p.relnamespace
		WHERE inhrelid = ANY ($1::oid[]) ORDER BY inhseqno, inhrelid`

	// attributesQuery is a format that is given the expression for how a column is generated.
	attributesQuery = `
		SELECT attrelid, attname, format_type(atttypid, atttypmod), atttypid, NOT attislocal, attidentity, %s,
			pg_get_expr(adbin, adrelid), col_description(attrelid, attnum),
			(SELECT 'COLLATE ' || CASE WHEN pg_collation_is_visible(oid) THEN '' ELSE collnamespace::regnamespace || '.' END
				|| quote_ident(collname) FROM pg_collation WHERE oid = attcollation AND oid <> t.typcollation),
			attstorage <> t.typstorage OR attstattarget > 0 OR attoptions IS NOT NULL OR attacl IS NOT NULL,
			(SELECT CASE WHEN conislocal OR c.relispartition THEN conname ELSE '-' END
				FROM pg_constraint JOIN pg_class c ON c.oid = conrelid WHERE conrelid = attrelid AND contype = 'n' AND conkey[1] = attnum)
		FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
		WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum`

	countersQuery = `
		SELECT table_id, attname, n.nspname, s.relname, format_type(seqtypid, NULL),
			format('START WITH %s INCREMENT BY %s MINVALUE %s MAXVALUE %s CACHE %s%s',
				seqstart, seqincrement, seqmin, seqmax, seqcache, CASE WHEN seqcycle THEN ' CYCLE' END),
			CASE WHEN has_sequence_privilege(s.oid, 'SELECT, USAGE') THEN pg_sequence_last_value(s.oid) END,
			EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = s.oid
				AND refobjid = table_id AND refobjsubid = column_id),
			obj_description(s.oid, 'pg_class')
		FROM ` + sequenceUses + ` JOIN pg_sequence ON seqrelid = s.oid JOIN pg_namespace n ON n.oid = s.relnamespace
		JOIN pg_attribute ON attrelid = table_id AND attnum = column_id
		WHERE table_id = ANY ($1::oid[])`

	// constraintsQuery is a format that is given parentConstraint.
	constraintsQuery = `
		SELECT k.conrelid, k.conname, pg_get_constraintdef(k.oid), NOT k.conislocal OR above.oid IS NOT NULL,
			obj_description(k.oid, 'pg_constraint'), n.nspname, p.relname
		FROM pg_constraint k LEFT JOIN pg_constraint above ON above.oid = %s
		LEFT JOIN pg_class p ON p.oid = k.confrelid LEFT JOIN pg_namespace n ON n.oid = p.relnamespace
		WHERE k.conrelid = ANY ($1::oid[]) AND k.contype IN ('p', 'u', 'c', 'f', 'x') AND above.conrelid IS DISTINCT FROM k.conrelid
		ORDER BY k.oid`

	indexesQuery = `
		SELECT indrelid, relname, pg_get_indexdef(indexrelid), obj_description(indexrelid, 'pg_class'), indisvalid
		FROM pg_index JOIN pg_class c ON c.oid = indexrelid
		WHERE indrelid = ANY ($1::oid[])
			AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype IN ('p', 'u', 'x'))
		ORDER BY indexrelid`

	attachmentsQuery = `
		SELECT * FROM (
			SELECT tgrelid, 'trigger', tgname::text FROM pg_trigger WHERE NOT tgisinternal
			UNION ALL SELECT ev_class, 'rule', rulename FROM pg_rewrite
			UNION ALL SELECT polrelid, 'policy', polname FROM pg_policy
			UNION ALL SELECT stxrelid, 'statistics', stxname FROM pg_statistic_ext
			UNION ALL SELECT prrelid, 'publication', pubname FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
			WHERE pubname NOT LIKE 'waybill\_%'
			UNION ALL SELECT indrelid, 'clustering', '' FROM pg_index WHERE indisclustered
			UNION ALL SELECT oid, kind, '' FROM pg_class, LATERAL (VALUES
				('row security', relrowsecurity), ('grants', relacl IS NOT NULL), ('replica identity', relreplident <> 'd'),
				('tablespace', reltablespace <> 0), ('owner', pg_get_userbyid(relowner) <> current_user)
			) settings (kind, applies) WHERE applies
		) attachments (id, kind, name) WHERE id = ANY ($1::oid[]) ORDER BY 2, 3`

	// userTypesQuery has no parameter. It gives the enumerations and the domains, and their arrays.
	userTypesQuery = `
		SELECT t.oid, typarray, n.nspname, typname, typtype = 'e',
			to_json(ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)),
			typbasetype, format_type(typbasetype, typtypmod), typnotnull, typdefault, obj_description(t.oid, 'pg_type'),
			to_json(ARRAY(SELECT 'CONSTRAINT ' || quote_ident(conname) || ' ' || pg_get_constraintdef(oid)
				FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' ORDER BY oid))
		FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace WHERE typtype IN ('e', 'd') AND ` + userSchemas

	// treeQuery is given a JSON array of names. It gives the place and the oid of each table, and the oids of their partitions.
	treeQuery = `
		WITH RECURSIVE tree (place, id) AS (
			SELECT place, c.oid FROM json_array_elements_text($1) WITH ORDINALITY wanted (name, place)
			JOIN pg_class c ON c.oid = to_regclass(name) AND relkind IN ('r', 'p')
			UNION SELECT 0::bigint, inhrelid FROM tree JOIN pg_inherits ON inhparent = id
			JOIN pg_class c ON c.oid = inhrelid AND relispartition)
		SELECT place, id FROM tree`

	// catalogSettings have the catalog leave out just the current schema, and spell text without escapes.
	catalogSettings = `BEGIN; SET LOCAL standard_conforming_strings = on;
		SELECT set_config('search_path', coalesce(quote_ident(current_schema()), ''), true)`
)

// A definitionReader gathers the definitions of some tables from the rows of the catalog.
type definitionReader struct {
	// tables and types are by oid. Each type comes after those that it needs.
	tables map[string]*schema.Table
	types  map[string][]*schema.Type
}

func (c *conn) Definitions(ctx context.Context, names []schema.Name) ([]*schema.Table, error) {
	definitions := make([]*schema.Table, len(names))
	if c.version < version10 {
		return definitions, nil
	}
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, sqldb.QuoteTable(Dialect{}, name))
	}
	tree, err := c.query(ctx, treeQuery, jsonList(quoted))
	if err != nil {
		return nil, err
	}
	r := &definitionReader{tables: map[string]*schema.Table{}, types: map[string][]*schema.Type{}}
	for _, row := range tree {
		r.tables[row[1]] = cmp.Or(r.tables[row[1]], &schema.Table{System: schema.PostgreSQL})
		if place, _ := strconv.Atoi(row[0]); place > 0 {
			definitions[place-1] = r.tables[row[1]]
		}
	}
	if err := c.Exec(ctx, catalogSettings); err != nil {
		return nil, err
	}
	if err := r.read(ctx, c); err != nil {
		return nil, fmt.Errorf("reading the definitions of the tables: %w", err)
	}
	return definitions, c.Exec(ctx, "COMMIT")
}

func (r *definitionReader) read(ctx context.Context, c *conn) error {
	types, err := c.query(ctx, userTypesQuery)
	if err != nil {
		return err
	}
	r.readTypes(types)
	generated := "attgenerated"
	if c.version < version12 {
		generated = "''"
	}
	ids := "{" + strings.Join(slices.Collect(maps.Keys(r.tables)), ",") + "}"
	for _, part := range []struct {
		query string
		take  func(*schema.Table, []string)
	}{
		{relationsQuery, takeRelation},
		{parentsQuery, r.takeParent},
		{fmt.Sprintf(attributesQuery, generated), r.takeAttribute},
		{countersQuery, takeCounter},
		{fmt.Sprintf(constraintsQuery, c.parentConstraint()), takeConstraint},
		{indexesQuery, takeIndex},
		{attachmentsQuery, takeAttachment},
	} {
		rows, err := c.query(ctx, part.query, ids)
		if err != nil {
			return err
		}
		for _, row := range rows {
			part.take(r.tables[row[0]], row[1:])
		}
	}
	return nil
}

func lex(sql string) schema.SQL { return schema.Lex(schema.PostgreSQL, sql) }

func (r *definitionReader) readTypes(rows [][]string) {
	own, bases := map[string]*schema.Type{}, map[*schema.Type]string{}
	for _, row := range rows {
		t := &schema.Type{Name: schema.Name{Schema: row[2], Name: row[3]}, Comment: row[10]}
		if row[4] == "t" {
			t.Labels = textsOf(row[5])
		} else {
			t.Base, t.NotNull, t.Default = row[7], row[8] == "t", lex(row[9])
			bases[t] = row[6]
		}
		for _, check := range textsOf(row[11]) {
			t.Checks = append(t.Checks, schema.ParseConstraint(row[2], lex(check)))
		}
		own[row[0]], own[row[1]] = t, t
	}
	for id, t := range own {
		for ; t != nil; t = own[bases[t]] {
			r.types[id] = slices.Insert(r.types[id], 0, t)
		}
	}
}

func takeRelation(t *schema.Table, row []string) {
	t.Name = schema.Name{Schema: row[0], Name: row[1]}
	t.Comment = row[2]
	t.Unlogged = row[3] == "t"
	t.PartitionBy = lex(row[4])
	t.Bound = row[5]
	if row[6] != "" {
		t.Options = []schema.SQL{lex("WITH (" + row[6] + ")")}
	}
}

func (r *definitionReader) takeParent(t *schema.Table, row []string) {
	switch parent := r.tables[row[0]]; {
	case row[3] != "t":
		t.Parents = append(t.Parents, schema.Name{Schema: row[1], Name: row[2]})
	case parent != nil:
		parent.Partitions = append(parent.Partitions, t)
	}
}

func (r *definitionReader) takeAttribute(t *schema.Table, row []string) {
	column := schema.Column{Declared: row[1], Inherited: row[3] == "t", Comment: row[7], Collation: row[8], Types: r.types[row[2]]}
	column.Name, column.NotNullName = row[0], row[10]
	if identity := map[string]string{"a": "ALWAYS", "d": "BY DEFAULT"}[row[4]]; identity != "" {
		column.Counter = &schema.Counter{Identity: identity}
	}
	if row[5] == "" {
		column.Default = lex(row[6])
	} else {
		column.Formula, column.Stored = lex(row[6]), row[5] == "s"
	}
	if column.Types != nil && !strings.HasSuffix(column.Declared, "]") {
		column.Labels = column.Types[0].Labels
	}
	if row[9] == "t" {
		t.Omit("column settings", column.Name, "its storage, statistics and grants are not copied")
	}
	t.Columns = append(t.Columns, column)
}

func takeCounter(t *schema.Table, row []string) {
	column := t.Column(row[0])
	counter := cmp.Or(column.Counter, new(schema.Counter))
	counter.Sequence = schema.Name{Schema: row[1], Name: row[2]}
	counter.Type = row[3]
	counter.Options = row[4]
	counter.Last = row[5]
	counter.Owned = row[6] == "t"
	counter.Comment = row[7]
	column.Counter = counter
}

func takeConstraint(t *schema.Table, row []string) {
	c := schema.ParseConstraint(t.Name.Schema, lex(row[1]))
	c.Name, c.Inherited, c.Comment = row[0], row[2] == "t", row[3]
	c.Parent = schema.Name{Schema: row[4], Name: row[5]}
	t.Constraints = append(t.Constraints, c)
}

func takeIndex(t *schema.Table, row []string) {
	if row[3] != "t" {
		t.Omit(string(schema.Index), row[0], "it is not valid in the source")
		return
	}
	index := schema.ParseIndex(schema.PostgreSQL, row[0], row[1])
	index.Comment = row[2]
	t.Constraints = append(t.Constraints, index)
}

func takeAttachment(t *schema.Table, row []string) { t.Omit(row[0], row[1], schema.ReasonNotTable) }
