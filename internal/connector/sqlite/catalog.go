package sqlite

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func (c *conn) Table(ctx context.Context, name string) (*sqldb.Table, error) {
	parts := append([]string{`"main"`}, sqldb.SplitOutside(name, '.')...)
	schema, bare := parts[len(parts)-2], parts[len(parts)-1]
	if !strings.EqualFold(schema, `"main"`) {
		return nil, connector.ErrNoTable
	}
	literal := Dialect{}.QuoteText(strings.ReplaceAll(bare[1:len(bare)-1], `""`, `"`))
	rows, err := c.Query(ctx, `SELECT x.name, x.type, "notnull", pk, hidden, l.type, l.wr, l.strict, l.name
		FROM pragma_table_xinfo(`+literal+`) x, pragma_table_list(`+literal+`) l ORDER BY cid`)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, connector.ErrNoTable
	}
	table := &sqldb.Table{Name: name, ID: named(rows[0][8]), Indirect: rows[0][5] == "view"}
	table.NoRollback, err = c.lacksJournal(ctx)
	if err != nil {
		return nil, err
	}
	primary := slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return row[3] == "0" })
	for i, row := range primary {
		table.AddKeyColumn(i == 0, row[0])
	}
	for _, row := range rows {
		declared := row[1]
		if row[7] == "1" && strings.EqualFold(declared, "any") {
			declared = "" // in a STRICT table, ANY converts nothing
		}
		isRowID := len(primary) == 1 && row[3] == "1" && row[6] == "0" && strings.EqualFold(declared, "integer")
		table.Columns = append(table.Columns, sqldb.TableColumn{
			Column: record.Column{
				Name:      row[0],
				Type:      parseType(declared),
				NotNull:   row[2] == "1" || isRowID,
				FillsNull: isRowID,
				Generated: row[4] == "2" || row[4] == "3",
			},
			NeverNull: row[2] == "1" || isRowID,
			Hidden:    row[4] == "1",
		})
	}
	rows, err = c.Query(ctx, `SELECT seqno, i.name FROM pragma_index_list(`+literal+`) l, pragma_index_info(l.name) i
		WHERE "unique" AND NOT partial AND origin <> 'pk' ORDER BY seq DESC, seqno`)
	for _, row := range rows {
		table.AddKeyColumn(row[0] == "0", row[1])
	}
	if err != nil {
		return nil, err
	}
	return table, c.readDefinition(ctx, table, literal)
}

// lacksJournal reports whether the session writes with journal_mode=off, under which nothing can be undone.
func (c *conn) lacksJournal(ctx context.Context) (bool, error) {
	rows, err := c.Query(ctx, "PRAGMA main.journal_mode")
	return err == nil && rows[0][0] == "off" && !c.readOnly(), err
}

func (c *conn) readOnly() bool {
	readOnly, _ := c.db.ReadOnly("main") // which is always there
	return readOnly
}

var (
	conflictClause = regexp.MustCompile(`(?is)\b(?:primary\s+key|unique)\b\s*(?:\([^)]*\))?[\w\s]*?\bon\s+conflict\s+(\w+)`)
	collatedKey    = regexp.MustCompile(`(?is)\b(?:primary\s+key|unique)\s*\([^)]*\bcollate\b`)
	conflictModes  = map[string]sqldb.WriteMode{"ignore": sqldb.InsertIgnore, "replace": sqldb.Replace, "rollback": sqldb.Insert}
)

// readDefinition finds what a table's keys do by themselves.
func (c *conn) readDefinition(ctx context.Context, table *sqldb.Table, literal string) error {
	rows, err := c.Query(ctx,
		fmt.Sprintf(`SELECT sql, EXISTS (SELECT 1 FROM pragma_foreign_key_list(%[1]s) WHERE "table" = %[1]s COLLATE NOCASE),
			EXISTS (SELECT 1 FROM pragma_index_list(%[1]s) l JOIN sqlite_schema i ON i.name = l.name
				WHERE "unique" AND (partial OR i.sql LIKE '%%collate%%')),
			EXISTS (SELECT 1 FROM pragma_foreign_key_list(%[1]s)),
		EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = %[1]s COLLATE NOCASE)
		FROM sqlite_schema WHERE type = 'table' AND name = %[1]s COLLATE NOCASE`, literal))
	for _, row := range rows {
		if match := conflictClause.FindStringSubmatch(row[0]); match != nil {
			table.OwnMode = conflictModes[strings.ToLower(match[1])]
		}
		table.SelfReferring = row[1] == "1"
		table.Triggered = row[4] == "1"
		table.Independent = row[3] == "0" && !table.Triggered
		table.Collated = strings.Contains(strings.ToLower(row[0]), "collate")
		table.LooseKey = row[2] == "1" || collatedKey.MatchString(row[0])
	}
	return err
}
