package sqldb

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
)

var (
	_ connector.HiddenColumnSource = (*source)(nil)
	_ connector.ColumnChecker      = (*target)(nil)
)

// serverRowID is the key that MySQL adds to a table that has none. Its values are no data of the user's.
const serverRowID = "my_row_id"

// starColumns returns the indexes of the columns that the source reads if the job names none.
func (s *source) starColumns(table *Table) (indexes []int) {
	s.hidden = nil
	choice := &s.reader.ColumnChoice
	for i, column := range table.Columns {
		switch {
		case !column.Hidden, slices.Contains(s.revealed, column.Name), column.Hidden && len(choice.Keep) > 0:
			indexes = append(indexes, i)
		case column.Name != serverRowID && s.db.dialect.Traits().InvisibleColumns && !choice.Excludes(s.name, column.Name):
			s.hidden = append(s.hidden, column.Name)
		}
	}
	return indexes
}

func (s *source) HiddenColumns() []string { return s.hidden }

func (s *source) AddColumns(ctx context.Context, names []string) error {
	s.revealed, s.orderBy = names, ""
	return s.db.with(ctx, func(conn Conn) error { return s.describeTable(ctx, conn) })
}

func (t *target) Accepts(ctx context.Context, names []string) ([]string, error) {
	err := t.describe(ctx)
	if errors.Is(err, connector.ErrNoTable) || t.writer.Copy.AddColumns {
		return names, nil
	}
	if err != nil {
		return nil, err
	}
	lacks := func(name string) bool { return t.namer.column(t.table.names(), name) < 0 }
	return slices.DeleteFunc(slices.Clone(names), lacks), nil
}
