package sqldb

import (
	"context"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/record"
)

// maxNameBytes is PostgreSQL's limit, past which it cuts a name without an error.
const maxNameBytes = 63

func checkNewNames(columns []record.Column) error {
	if len(columns) == 0 {
		return job.Place{}.Errorf("the source has no columns to make a table from")
	}
	seen := map[string]bool{}
	for _, column := range columns {
		lower := strings.ToLower(column.Name)
		switch {
		case seen[lower]:
			return job.Place{}.Errorf("the source has two columns named %s", column.Name)
		case len(column.Name) > maxNameBytes:
			return job.Place{}.Errorf("the column name %s is longer than the limit of %d bytes", column.Name, maxNameBytes)
		}
		seen[lower] = true
	}
	return nil
}

// create makes a table that holds every value of the source's columns.
func (t *target) create(ctx context.Context, source []record.Column) error {
	driver := t.db.driver
	var definitions, key []string
	keyed := true
	for i := range source {
		column := &source[i]
		definition := driver.QuoteName(column.Name) + " " + driver.ColumnType(&column.Type)
		// A zero date is not NULL at the source, but arrives as NULL.
		if column.NotNull && (column.Key || !column.Type.Kind.Temporal()) {
			definition += " NOT NULL"
		}
		definitions = append(definitions, strings.TrimSpace(definition))
		if column.Key {
			key = append(key, driver.QuoteName(column.Name))
			keyed = keyed && column.NotNull && driver.CanIndex(&column.Type)
		}
	}
	if len(key) > 0 && keyed {
		definitions = append(definitions, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	spellings := t.namer.spellings(t.schema, t.name.Text)
	statement := fmt.Sprintf("CREATE TABLE %s (%s)", spellings[0], strings.Join(definitions, ", "))
	t.db.log.Info(statement)
	if err := t.db.with(ctx, func(conn Conn) error { return conn.Exec(ctx, statement) }); err != nil {
		return fmt.Errorf("creating %s: %w", t.name.Text, err)
	}
	return nil
}
