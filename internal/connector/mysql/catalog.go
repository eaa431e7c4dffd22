package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func (c *conn) Table(ctx context.Context, name string) (*sqldb.Table, error) {
	rows, err := c.Query(ctx, "SHOW FULL COLUMNS FROM "+name)
	switch errorNumber(err) {
	case erNoTable, erNoDatabase, erWrongTableName, erWrongDatabaseName, erNameTooLong:
		return nil, connector.ErrNoTable
	}
	if err != nil {
		return nil, err
	}
	facts, err := c.tableFacts(ctx, name)
	if err != nil {
		return nil, err
	}
	table := &sqldb.Table{
		Name:          name,
		ID:            facts.id,
		NoRollback:    facts.noRollback,
		Indirect:      facts.view,
		SelfReferring: facts.selfReferring,
		Independent:   !facts.view && !facts.triggers && !facts.refers,
		Untriggered:   !facts.triggers,
		Triggered:     facts.triggers,
	}
	for _, row := range rows {
		field := row[0]
		spelling := row[1]
		collation := row[2]
		nullable := row[3] == "YES"
		extra := strings.ToLower(row[6])
		column := record.Column{
			Name: field,
			Type: c.parseType(spelling, collation),
			// A BEFORE trigger may fill a NULL, so with triggers the server is the judge.
			NotNull:   !nullable && !facts.triggers,
			FillsNull: strings.Contains(extra, "auto_increment"),
			Generated: strings.Contains(extra, " generated"), // not DEFAULT_GENERATED
		}
		if column.Type.Kind == record.Text && facts.checksJSON(field) {
			column.Type = record.Type{Kind: record.JSON, Name: "json"} // MariaDB's is text with this check
		}
		table.Columns = append(table.Columns, sqldb.TableColumn{
			Column:    column,
			NeverNull: !nullable,
			Hidden:    strings.Contains(extra, "invisible"),
		})
	}

	rows, err = c.Query(ctx, "SHOW INDEX FROM "+name) // the primary key comes first
	if errorNumber(err) == erTableDenied {            // to an account with rights to columns only
		return table, nil
	}
	for _, row := range rows {
		nonUnique, position, column, prefix := row[1], row[3], row[4], row[7]
		if nonUnique == "0" {
			table.AddKeyColumn(position == "1", column)
			table.LooseKey = table.LooseKey || prefix != ""
		}
	}
	return table, err
}

type tableFacts struct {
	id                                                schema.Name
	noRollback, view, triggers, refers, selfReferring bool
	checks                                            []string
}

func (f tableFacts) checksJSON(column string) bool {
	// The catalog quotes names as the session's sql_mode does.
	return slices.Contains(f.checks, "json_valid("+sqldb.Quote(column, "`")+")") ||
		slices.Contains(f.checks, "json_valid("+sqldb.Quote(column, `"`)+")")
}

func (c *conn) tableFacts(ctx context.Context, quoted string) (facts tableFacts, err error) {
	literals := []string{"DATABASE()"}
	for _, part := range sqldb.SplitOutside(quoted, '.') {
		literals = append(literals, Dialect{}.QuoteText(strings.ReplaceAll(part[1:len(part)-1], "``", "`")))
	}
	query := `SELECT 'engine', IFNULL(e.transactions, t.table_type), t.table_schema, t.table_name FROM information_schema.tables t
			LEFT JOIN information_schema.engines e ON e.engine = t.engine
			WHERE t.table_schema = %[1]s AND t.table_name = %[2]s
		UNION ALL SELECT 'refers', IF(referenced_table_name = %[2]s, 'itself', ''), '', '' FROM information_schema.key_column_usage
			WHERE table_schema = %[1]s AND table_name = %[2]s AND referenced_table_name IS NOT NULL
		UNION ALL SELECT 'trigger', '', '', '' FROM information_schema.triggers
			WHERE event_object_schema = %[1]s AND event_object_table = %[2]s`
	if c.mariaDB {
		query += ` UNION ALL SELECT 'check', check_clause, '', '' FROM information_schema.check_constraints
			WHERE constraint_schema = %[1]s AND table_name = %[2]s`
	}
	rows, err := c.Query(ctx, fmt.Sprintf(query, literals[len(literals)-2], literals[len(literals)-1]))
	for _, row := range rows {
		switch row[0] {
		case "engine":
			facts.id = schema.Name{Schema: row[2], Name: row[3]}
			// A view does not tell the engine of its table.
			facts.noRollback, facts.view = row[1] == "NO" || row[1] == "VIEW", row[1] == "VIEW"
		case "refers":
			facts.refers = true
			facts.selfReferring = facts.selfReferring || row[1] == "itself"
		case "trigger":
			facts.triggers = true
		default:
			facts.checks = append(facts.checks, row[1])
		}
	}
	return facts, err
}
