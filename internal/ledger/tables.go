package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// indexed cuts a name to what an index of PostgreSQL's can hold.
func indexed(name string) string { return fmt.Sprintf("%.500s", name) }

// SameTable reports whether the ledger takes two names for one table.
func SameTable(a, b string) bool { return indexed(a) == indexed(b) }

// saveTables notes which tables a run wrote or checked.
func saveTables(ctx context.Context, tx session, run *report.Document) error {
	const rowsAtOnce = 200
	if err := tx.exec(ctx, "DELETE FROM run_tables WHERE run_id = ?", run.RunID); err != nil {
		return err
	}
	at := max(run.LastActive().UnixMilli(), run.EndedAt.UnixMilli())
	for tables := range slices.Chunk(run.Targets(), rowsAtOnce) {
		var rows, names []any
		for i := range tables {
			name, verified := indexed(tables[i].Address), 0
			if run.Proves(&tables[i]) {
				verified = 1
			}
			rows = append(rows, run.RunID, name, at, verified)
			names = append(names, name)
		}
		err := tx.exec(ctx, "INSERT INTO run_tables VALUES "+repeated("(?, ?, ?, ?)", len(tables))+" ON CONFLICT DO NOTHING", rows...)
		if err != nil {
			return err
		}
		err = tx.exec(ctx, "INSERT INTO table_names VALUES "+repeated("(?)", len(tables))+" ON CONFLICT DO NOTHING", names...)
		if err != nil {
			return err
		}
	}
	return nil
}

func repeated(item string, n int) string { return item + strings.Repeat(", "+item, n-1) }

// RunsInto returns the ids of the runs that wrote or checked a table, the newest first.
func (l *Ledger) RunsInto(ctx context.Context, table string, limit int) ([]string, error) {
	return l.runsInto(ctx, table, "true", limit)
}

// LastToVerify returns the id of the last run that verified a table, or "".
func (l *Ledger) LastToVerify(ctx context.Context, table string) (string, error) {
	ids, err := l.runsInto(ctx, table, "verified = 1", 1)
	return strings.Join(ids, ""), err
}

func (l *Ledger) runsInto(ctx context.Context, table, condition string, limit int) ([]string, error) {
	ids, err := collect(ctx, l.session, itself[string],
		fmt.Sprint("SELECT run_id FROM run_tables WHERE name = ? AND ", condition, " ORDER BY at DESC LIMIT ", limit),
		indexed(table))
	return ids, l.wrap(err)
}
