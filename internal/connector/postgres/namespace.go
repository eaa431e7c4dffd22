package postgres

import (
	"cmp"
	"context"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var (
	_ sqldb.Resolver       = (*conn)(nil)
	_ sqldb.OperatorFinder = Dialect{}
)

const namespaceQuery = `
	SELECT current_database(), array_to_string(current_schemas(false), ','),
	       (SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass(nullif($1, '')))`

func (c *conn) Namespace(ctx context.Context, server sqldb.Server, table string) (string, error) {
	rows, err := c.query(ctx, namespaceQuery, table)
	if err != nil {
		return "", err
	}
	database, found := rows[0][0], rows[0][1]
	named := strings.NewReplacer(`"`, "", " ", "").Replace(cmp.Or(server.SearchPath, "public"))
	switch {
	case len(sqldb.SplitOutside(table, '.')) > 1:
		found, named = "", ""
	case table != "":
		created, _, _ := strings.Cut(found, ",") // where a missing table will be
		found = cmp.Or(rows[0][2], created)
		named, _, _ = strings.Cut(named, ",")
	}
	if database == server.Database && (found == "" || strings.EqualFold(found, named)) {
		return "", nil
	}
	return database + "." + found, nil
}

// Operator implements [sqldb.OperatorFinder]. The server sorts citext by its own operators, but
// would compare it as text unless their schema is on the search path.
func (Dialect) Operator(operator string, t *record.Type) string {
	if schema, elsewhere := strings.CutSuffix(t.Name, ".citext"); elsewhere {
		return "OPERATOR(" + schema + "." + operator + ")"
	}
	return operator
}

// FixSpelling implements [sqldb.SpellingFixer].
func (c *conn) FixSpelling(ctx context.Context) error { return c.Exec(ctx, textSettings) }
