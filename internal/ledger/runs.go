package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/report"
)

// ErrNoRun means that a name fits no run, or more than one.
var ErrNoRun = errors.New("no such run")

// Save stores a run as it stands.
func (l *Ledger) Save(ctx context.Context, run *report.Document, totals accumulator.Snapshot) error {
	return l.End(ctx, run, totals, "")
}

// End stores a run and, in the same transaction, puts its report in the outbox
// if there is a destination. So a run cannot end without its report.
func (l *Ledger) End(ctx context.Context, run *report.Document, totals accumulator.Snapshot, destination string) error {
	document, err := json.Marshal(run)
	if err != nil {
		return err
	}
	snapshot, err := totals.MarshalBinary()
	if err != nil {
		return err
	}
	now := time.Now().UnixMilli()
	return l.wrap(l.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO runs (id, task_id, schedule_time, sync, app_id, state, verdict, started_at, updated_at, document, totals)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT (id) DO UPDATE SET state = excluded.state, verdict = excluded.verdict,
				updated_at = excluded.updated_at, document = excluded.document, totals = excluded.totals`,
			run.RunID, run.TaskID, run.ScheduleTime, run.Sync, run.AppID, string(run.State), string(run.Verdict),
			run.StartedAt.UnixMilli(), now, string(document), snapshot)
		if err != nil || destination == "" {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO outbox (idempotency_key, destination, body, created_at) VALUES (?, ?, ?, ?)
			ON CONFLICT DO NOTHING`, run.IdempotencyKey(), destination, string(document), now)
		return err
	}))
}

// A Filter picks runs. An empty field picks all.
type Filter struct {
	TaskID, AppID string
	Verdict       report.Verdict
	// Limit, if above 0, is the most runs to return.
	Limit int

	idPrefix string
}

// Runs returns the runs that fit a filter, newest first. The slice is never nil.
func (l *Ledger) Runs(ctx context.Context, filter Filter) ([]*report.Document, error) {
	conditions, args := []string{"true"}, []any{}
	for _, c := range []struct{ condition, value string }{
		{"task_id = ?", filter.TaskID},
		{"app_id = ?", filter.AppID},
		{"verdict = ?", string(filter.Verdict)},
		{"instr(id, ?) = 1", filter.idPrefix},
	} {
		if c.value != "" {
			conditions, args = append(conditions, c.condition), append(args, c.value)
		}
	}
	query := "SELECT document FROM runs WHERE " + strings.Join(conditions, " AND ") + " ORDER BY started_at DESC, rowid DESC"
	if filter.Limit > 0 {
		query, args = query+" LIMIT ?", append(args, filter.Limit)
	}
	runs := []*report.Document{}
	err := eachJSON(ctx, l, func(run *report.Document) error {
		runs = append(runs, run)
		return nil
	}, query, args...)
	return runs, err
}

// Run returns the run whose id starts with name, or the newest if name is "last".
func (l *Ledger) Run(ctx context.Context, name string) (*report.Document, error) {
	filter := Filter{idPrefix: strings.ToLower(name), Limit: 2}
	if name == "last" {
		filter = Filter{Limit: 1}
	}
	switch runs, err := l.Runs(ctx, filter); {
	case err != nil:
		return nil, err
	case len(runs) == 0 || name == "":
		return nil, fmt.Errorf("%w in the ledger %s: %s", ErrNoRun, l.path, name)
	case len(runs) > 1:
		return nil, fmt.Errorf("%w: several ids start with %s", ErrNoRun, name)
	default:
		return runs[0], nil
	}
}

// eachJSON decodes the one column of each row. use must not call the ledger.
func eachJSON[T any](ctx context.Context, l *Ledger, use func(*T) error, query string, args ...any) error {
	rows, err := l.db.QueryContext(ctx, query, args...)
	if err != nil {
		return l.wrap(err)
	}
	defer rows.Close()
	for rows.Next() {
		var text sql.RawBytes
		value := new(T)
		if err := rows.Scan(&text); err != nil {
			return l.wrap(err)
		}
		if err := json.Unmarshal(text, value); err != nil {
			return l.wrap(err)
		}
		if err := use(value); err != nil {
			return err
		}
	}
	return l.wrap(rows.Err())
}
