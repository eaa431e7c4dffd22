package sqldb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// maxNameBytes is PostgreSQL's limit, past which it cuts a name without an error.
const maxNameBytes = 63

func checkNewNames(columns []record.Column) error {
	if len(columns) == 0 {
		return config.Place{}.Errorf("the source has no columns to make a table from")
	}
	seen := map[string]bool{}
	for _, column := range columns {
		lower := strings.ToLower(column.Name)
		if seen[lower] {
			return config.Place{}.Errorf("the source has two columns named %s", column.Name)
		}
		seen[lower] = true
	}
	return nil
}

// withFittingNames returns columns whose names every server takes.
func (t *target) withFittingNames(source []record.Column) []record.Column {
	fitted := slices.Clone(source)
	for i, name := range record.FitNames(record.Names(source), maxNameBytes) {
		if name != source[i].Name {
			t.db.log.Warn(fmt.Sprintf("the column name %s is longer than %d bytes, so it is shortened to %s",
				source[i].Name, maxNameBytes, name))
		}
		fitted[i].Name = name
	}
	return fitted
}

// creation returns the SQL of a table that holds every value of the source's columns.
func (t *target) creation(source []record.Column) []config.Phrase {
	driver := t.db.dialect
	var definitions, key []string
	keyed := true
	for i := range source {
		column := &source[i]
		definition := driver.QuoteName(column.Name) + " " + driver.ColumnType(&column.Type)
		// A zero date is not NULL at the source, but arrives as NULL.
		if column.NotNull && !column.Type.Kind.Temporal() {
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
	return []config.Phrase{{Text: statement}}
}
