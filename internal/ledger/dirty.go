package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// SaveDirty keeps the dirty rows of one chunk, in place of any kept for it before.
func (l *Ledger) SaveDirty(ctx context.Context, run *report.Document, split, seq int, rows []report.DirtyRow) error {
	return l.transactFor(ctx, run, func(tx session) error { return replaceDirty(ctx, tx, run.RunID, split, seq, rows) })
}

func replaceDirty(ctx context.Context, tx session, run string, split, seq int, rows []report.DirtyRow) error {
	if err := tx.exec(ctx, "DELETE FROM dirty_rows WHERE run_id = ? AND split = ? AND seq = ?", run, split, seq); err != nil {
		return err
	}
	return insertDirty(ctx, tx, run, split, seq, rows)
}

func deleteDirty(ctx context.Context, tx session, run string) error {
	return tx.exec(ctx, "DELETE FROM dirty_rows WHERE run_id = ?", run)
}

func insertDirty(ctx context.Context, tx session, run string, split, seq int, rows []report.DirtyRow) error {
	const width, mostRows, mostBytes = 5, 100, 1 << 20
	var values []any
	size := 0
	for n := range rows {
		record, err := json.Marshal(&rows[n])
		if err != nil {
			return err
		}
		values, size = append(values, run, split, seq, n, string(record)), size+len(record)
		if n < len(rows)-1 && len(values) < mostRows*width && size < mostBytes {
			continue
		}
		tuples := strings.Repeat(", (?, ?, ?, ?, ?)", len(values)/width)[2:]
		if err := tx.exec(ctx, "INSERT INTO dirty_rows (run_id, split, seq, n, record) VALUES "+tuples, values...); err != nil {
			return err
		}
		values, size = values[:0], 0
	}
	return nil
}

// KeepDirty drops the dirty rows of the chunks that did not commit, given the last that
// did of some splits. It returns how many the run has left.
func (l *Ledger) KeepDirty(ctx context.Context, run *report.Document, committed map[int]int) (left int64, err error) {
	err = l.transactFor(ctx, run, func(tx session) error {
		for split, seq := range committed {
			if err := tx.exec(ctx, "DELETE FROM dirty_rows WHERE run_id = ? AND split = ? AND seq > ?", run.RunID, split,
				seq); err != nil {
				return err
			}
		}
		return tx.row(ctx, "SELECT count(*) FROM dirty_rows WHERE run_id = ?", run.RunID).Scan(&left)
	})
	return left, err
}

// EachDirty calls use for a run's dirty rows in the source's order: the first
// limit of them if that is above 0. use must not call the ledger.
func (l *Ledger) EachDirty(ctx context.Context, run string, limit int, use func(*report.DirtyRow) error) error {
	return l.eachDirty(ctx, run, 0, limit, use)
}

// EachDirtyOf is [Ledger.EachDirty] for any run. The rows of one that was made elsewhere say how they were sent.
func (l *Ledger) EachDirtyOf(
	ctx context.Context, run *report.Document, limit int, use func(*report.DirtyRow) error,
) error {
	return l.eachDirty(ctx, run.RunID, 0, limit, withSending(run, use))
}

// DirtyPage returns up to limit of the rows that [Ledger.EachDirtyOf] gives, after the first offset of them.
func (l *Ledger) DirtyPage(ctx context.Context, run *report.Document, offset, limit int) ([]report.DirtyRow, error) {
	var rows []report.DirtyRow
	keep := func(row *report.DirtyRow) error {
		rows = append(rows, *row)
		return nil
	}
	err := l.eachDirty(ctx, run.RunID, offset, limit, withSending(run, keep))
	return rows, err
}

// CountDirty says how many of a run's dirty rows the ledger has.
func (l *Ledger) CountDirty(ctx context.Context, run *report.Document) (report.DirtyCounts, error) {
	counts := report.DirtyCounts{Counted: run.NumErrors}
	if run.Origin == "" { // none is cut, and there may be millions
		err := l.row(ctx, "SELECT count(*) FROM dirty_rows WHERE run_id = ?", run.RunID).Scan(&counts.Kept)
		return counts, l.wrap(err)
	}
	err := l.EachDirtyOf(ctx, run, 0, func(row *report.DirtyRow) error {
		counts.Kept++
		if row.IsCut() {
			counts.Cut++
		}
		return nil
	})
	return counts, err
}

// withSending judges received rows as they are read, since an older server may have stored them.
func withSending(run *report.Document, use func(*report.DirtyRow) error) func(*report.DirtyRow) error {
	if run.Origin == "" {
		return use
	}
	return func(row *report.DirtyRow) error {
		row.InferSending()
		return use(row)
	}
}

func (l *Ledger) eachDirty(ctx context.Context, run string, offset, limit int, use func(*report.DirtyRow) error) error {
	query := "SELECT record FROM dirty_rows WHERE run_id = ? ORDER BY split, seq, n"
	if limit > 0 {
		query += fmt.Sprintf(" LIMIT %d OFFSET %d", limit, offset)
	}
	var refused error
	err := l.each(ctx, func(rows *sql.Rows) error {
		row := new(report.DirtyRow)
		if err := rows.Scan(jsonOf(row)); err != nil {
			return err
		}
		refused = use(row)
		return refused
	}, query, run)
	return cmp.Or(refused, l.wrap(err))
}
