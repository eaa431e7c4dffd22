package memory

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A tx keeps its changes aside until it commits.
type tx struct {
	*target
	added, removed []Row
}

var _ connector.Editor = (*tx)(nil)

// applyTo returns some rows as the transaction would leave them.
func (t *tx) applyTo(rows []Row) []Row {
	rows = slices.Concat(rows, t.added)
	for _, gone := range t.removed {
		if i := slices.IndexFunc(rows, func(row Row) bool { return sameRow(row, gone) }); i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		}
	}
	return rows
}

func (t *tx) Write(_ context.Context, rows record.Rows) (connector.WriteResult, error) {
	if err := t.db.fault(Write, t.name); err != nil {
		return connector.WriteResult{}, err
	}
	added := copyOf(rows)
	if err := t.checkKeys(added); err != nil {
		return connector.WriteResult{}, err
	}
	t.added = append(t.added, added...)
	return connector.WriteResult{Written: int64(len(added))}, nil
}

// copyOf is needed because the engine reuses the memory of the rows that it has written.
func copyOf(rows record.Rows) []Row {
	own := record.NewBatch(rows.Width())
	own.AppendRows(rows)
	values := make([]record.Value, 0, rows.Len()*rows.Width())
	for row := range rows.Len() {
		for column := range rows.Width() {
			values = append(values, own.Value(row, column))
		}
	}
	return slices.Collect(slices.Chunk(values, rows.Width()))
}

func (t *tx) checkKeys(added []Row) error {
	existing, err := t.db.snapshot(t.name)
	key := existing.key()
	if err != nil || key < 0 {
		return err
	}
	taken := map[int64]bool{}
	for _, row := range t.applyTo(existing.rows) {
		taken[row[key].N] = true
	}
	for i, row := range added {
		if taken[row[key].N] {
			return &connector.RowError{Row: i, Cause: record.CauseDuplicate, Err: fmt.Errorf("the key %s is taken", row[key])}
		}
		taken[row[key].N] = true
	}
	return nil
}

func (t *tx) Delete(_ context.Context, stored connector.StoredRow) error {
	others := func(row Row) bool { return !sameRow(row, stored.Values) }
	like := slices.DeleteFunc(t.applyTo(t.db.Rows(t.name)), others)
	if int64(len(like)) != stored.Copies {
		return connector.ErrIndistinct
	}
	t.removed = append(t.removed, like[0])
	return nil
}

func (t *tx) Update(ctx context.Context, stored connector.StoredRow, columns []int, to []record.Value) error {
	if err := t.Delete(ctx, stored); err != nil {
		return err
	}
	row := slices.Clone(t.removed[len(t.removed)-1])
	for _, column := range columns {
		row[column] = to[column].Clone()
	}
	t.added = append(t.added, row)
	return nil
}

// Commit stores the receipt and the rows under one lock, so that either both are there or neither is.
func (t *tx) Commit(_ context.Context, receipt *connector.Entry) error {
	if err := t.db.fault(Commit, t.name); err != nil {
		return err
	}
	err := t.state.locked(func(r *records) error {
		if receipt != nil {
			if err := r.advance(t.state.token, receipt); err != nil {
				return err
			}
		}
		existing := t.db.tables[t.name]
		existing.rows = t.applyTo(existing.rows)
		return nil
	})
	if err != nil {
		return err
	}
	return t.db.fault(Committed, t.name)
}

func (*tx) Rollback(context.Context) {}
