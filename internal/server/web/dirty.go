package web

import (
	"context"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// The page shows only a part of the dirty rows. The downloads have all that the ledger has.
const (
	shownDirtyRows    = 50
	shownDirtyColumns = 100
	shownValueLength  = 100
	shownReasonLength = 1000
)

// A dirtyTable is the first dirty rows of a run.
type dirtyTable struct {
	report.DirtyCounts
	Shortfall humanize.Shortfall
	// Loadable is set if there are whole rows, and a header that they can be loaded under.
	Loadable bool
	// Mixed is set if the rows are of tables whose columns the run does not name.
	Mixed   bool
	Columns []string
	Rows    []dirtyLine
	// Shortened is set if the page leaves out a row or a column that the ledger has.
	Shortened bool
}

type dirtyLine struct {
	Position, Column, Reason excerpt
	Cut                      bool
	// Values has nil for NULL. MoreValues counts those that are not shown.
	Values     []*excerpt
	MoreValues int64
}

// dirtyRows returns nil if the run has none.
func (p *Pages) dirtyRows(ctx context.Context, run *report.Document) (*dirtyTable, error) {
	counts, err := p.Ledger.CountDirty(ctx, run)
	if err != nil || counts == (report.DirtyCounts{}) {
		return nil, err
	}
	rows, err := p.Ledger.DirtyPage(ctx, run, 0, shownDirtyRows)
	if err != nil {
		return nil, err
	}
	columns := run.DirtyColumns()
	table := &dirtyTable{
		DirtyCounts: counts,
		Shortfall:   humanize.DirtyShortfall(run, counts),
		Loadable:    counts.Whole() > 0 && len(columns) > 0,
		Mixed:       run.DirtyInOtherTables(),
		Columns:     columns[:min(len(columns), shownDirtyColumns)],
		Shortened:   counts.Kept > shownDirtyRows || len(columns) > shownDirtyColumns,
	}
	for i := range rows {
		table.Rows = append(table.Rows, newDirtyLine(&rows[i]))
	}
	return table, nil
}

func newDirtyLine(row *report.DirtyRow) dirtyLine {
	shown := min(len(row.Values), shownDirtyColumns)
	line := dirtyLine{
		Position:   newExcerpt(row.Position, shownReasonLength),
		Column:     newExcerpt(row.Column, shownValueLength),
		Reason:     newExcerpt(row.Reason, shownReasonLength),
		Cut:        row.IsCut(),
		Values:     make([]*excerpt, shown),
		MoreValues: int64(len(row.Values) - shown),
	}
	for i, value := range row.Values[:shown] {
		if value != nil {
			line.Values[i] = new(newExcerpt(*value, shownValueLength))
		}
	}
	return line
}
