package mysql

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// A loggedTable is a source as the binlog has it.
type loggedTable struct {
	sqldb.LoggedTable
	definition connector.TableDefinition
	// hidden counts the columns that follow its own in the log. MariaDB has one for each unique key over long values.
	hidden int
	// keyedByIndex is set if its rows are named by a unique index, for want of a primary key.
	keyedByIndex bool
	// versioned is set if it keeps the old versions of its rows, which the log has too.
	versioned bool
}

func (l *changeLog) Tables() []connector.LoggedTable {
	tables := make([]connector.LoggedTable, len(l.tables))
	for i := range tables {
		tables[i].Definition = l.tables[i].definition
	}
	return tables
}

func (l *changeLog) describe(ctx context.Context, c *conn) error {
	var names []schema.Name
	for _, table := range l.source.Tables {
		names = append(names, table.ID)
	}
	definitions, err := c.Definitions(ctx, names)
	if err != nil {
		return err
	}
	for i, table := range l.source.Tables {
		t := loggedTable{LoggedTable: table}
		t.definition = connector.TableDefinition{Name: spellName(table.ID), Key: table.RowKey()}
		for _, column := range table.Columns {
			spelling := strings.TrimSpace(column.Type.Name + " " + collationOf(&column.Type))
			t.definition.Columns = append(t.definition.Columns, connector.ColumnDefinition{Name: column.Name, Type: spelling})
		}
		if definitions[i] == nil {
			return config.Place{}.Errorf("the definition of %s cannot be read; grant the account SELECT on the whole table", table.ID.Name)
		}
		l.complete(&t, definitions[i])
		l.tables = append(l.tables, t)
	}
	return nil
}

func spellName(name schema.Name) string { return name.Schema + "." + name.Name }

// complete adds what only the statement that would create the table tells.
func (l *changeLog) complete(t *loggedTable, created *schema.Table) {
	t.versioned = slices.ContainsFunc(created.Omissions, func(o connector.Omission) bool { return o.Kind == "history" })
	isKey := func(c schema.Constraint) bool {
		return c.Kind == schema.PrimaryKey && len(c.Parts) == len(t.definition.Key)
	}
	t.keyedByIndex = t.definition.Key != nil && !slices.ContainsFunc(created.Constraints, isKey)
	logsCascades := l.settings["innodb_native_foreign_keys"] == "OFF" // as from MySQL 9.6 on
	for _, c := range created.Constraints {
		if l.first.mariaDB && c.Kind == schema.UniqueKey && c.Body.Find("using hash") >= 0 {
			t.hidden++
		}
		if cascade := cascadeOf(&c, t.ID.Schema); !logsCascades && cascade.OnDelete+cascade.OnUpdate != "" {
			t.definition.Cascades = append(t.definition.Cascades, cascade)
		}
	}
	if t.hidden > 0 {
		t.definition.ID = strconv.Itoa(t.hidden) + " hidden"
	}
}

func cascadeOf(c *schema.Constraint, database string) connector.Cascade {
	actionOf := func(rule string) connector.Action {
		if action := connector.Action(rule); action == connector.ActionCascade || action == connector.ActionSetNull {
			return action
		}
		return ""
	}
	parent := schema.Name{Schema: cmp.Or(c.Parent.Schema, database), Name: c.Parent.Name}
	cascade := connector.Cascade{Parent: spellName(parent), ParentColumns: c.ParentColumns}
	cascade.OnDelete, cascade.OnUpdate = actionOf(c.OnDelete), actionOf(c.OnUpdate)
	for _, part := range c.Parts {
		cascade.Columns = append(cascade.Columns, part.Column)
	}
	return cascade
}

// keyOf spells a table's name as the server compares it.
func (l *changeLog) keyOf(name schema.Name) schema.Name {
	if l.settings["lower_case_table_names"] == "0" {
		return name
	}
	return name.Folded()
}
