package sqldb

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/record"
)

// A source is one table or query.
type source struct {
	db      *database
	reader  *job.DatabaseReader
	name    string
	columns []record.Column

	// selection is a whole query, or one up to the end of its FROM clause.
	selection      string
	from           string
	table          string // from, if that is a plain table
	where, orderBy string
	key            *splitKey

	company bool // the job reads more from this database
	written bool // the job writes to this table or, in SQLite, this file
}

var (
	_ connector.Source    = (*source)(nil)
	_ connector.Estimator = (*source)(nil)
)

func (s *source) Name() string             { return s.db.server.String() + " " + s.name }
func (s *source) Columns() []record.Column { return s.columns }
func (s *source) Close() error             { return s.db.release() }

// filter returns the WHERE clause of the job's rows that meet a condition.
func (s *source) filter(condition string) string {
	var conditions []string
	for _, c := range []string{s.where, condition} {
		if c != "" {
			conditions = append(conditions, Enclose(c))
		}
	}
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

func (s *source) query(condition string) string {
	query := s.selection + s.filter(condition)
	if s.orderBy != "" {
		query += " ORDER BY " + s.orderBy
	}
	return query
}

func (s *source) EstimateRows(ctx context.Context) (rows int64) {
	table := s.table
	if s.where != "" {
		table = ""
	}
	_ = s.db.with(ctx, func(conn Conn) error { // no estimate is no failure
		rows = conn.Estimate(ctx, s.query(""), table)
		return ctx.Err()
	})
	return rows
}

func (s *source) Plan(ctx context.Context, options connector.PlanOptions) ([]connector.Split, error) {
	splits := []connector.Split{{Label: s.name}}
	if s.key != nil && options.Channels > 1 && (s.key.named || options.FindKey) {
		err := s.db.with(ctx, func(conn Conn) (err error) {
			// A later split would see what an earlier one wrote.
			if _, isolated := conn.(SnapshotExporter); isolated || !s.written {
				splits, err = s.splitByKey(ctx, conn, options.Channels*s.reader.SplitFactor)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("splitting %s by %s: %w", s.name, s.key.column.Name, err)
		}
	}
	if len(splits) > 1 || s.company {
		return splits, s.db.shareSnapshot(ctx)
	}
	return splits, nil
}

func (s *source) Read(ctx context.Context, split connector.Split, out *connector.Emitter) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if limit := s.reader.Timeout; limit > 0 {
		defer time.AfterFunc(limit, func() {
			if !out.Started() {
				cancel(errQueryTimeout)
			}
		}).Stop()
	}
	err := s.db.with(ctx, func(conn Conn) error { return s.read(ctx, conn, s.query(split.Spec), out) })
	if err != nil && errors.Is(context.Cause(ctx), errQueryTimeout) {
		return errQueryTimeout
	}
	return err
}

var errQueryTimeout = errors.New("no row came within queryTimeOut")

func (s *source) read(ctx context.Context, conn Conn, query string, out *connector.Emitter) (err error) {
	if spooler, ok := conn.(Spooler); ok && s.written {
		if query, err = spooler.Spool(ctx, query, len(s.columns)); err != nil {
			return err
		}
	}
	if s.db.snapshot == "" {
		return conn.Read(ctx, query, s.columns, out)
	}
	if err := conn.Exec(ctx, s.db.snapshot); err != nil {
		return err
	}
	if err := conn.Read(ctx, query, s.columns, out); err != nil {
		return err
	}
	return conn.Exec(ctx, "COMMIT")
}
