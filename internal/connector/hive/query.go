package hive

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A queryReader has a HiveServer2 run some queries.
type queryReader struct {
	server  *serverAddress
	queries []namedQuery
	// width is 0 unless the job lists its columns.
	width     int
	where     string
	custom    bool
	fetchSize int
}

type namedQuery struct{ name, sql string }

func (r *queryReader) Info() connector.ReaderInfo {
	info := connector.ReaderInfo{Sources: len(r.queries), Width: r.width, ListsColumns: r.width > 0, Filters: r.custom || r.where != ""}
	info.Identity.Add("hive", r.server.String())
	for _, q := range r.queries {
		info.Identity.Add("query", q.sql)
	}
	info.Login.Add("account", r.server.user, r.server.hadoop.Principal)
	return info
}

func (r *queryReader) Open(ctx context.Context, _ connector.SourceOptions) (sources []connector.Source, _ error) {
	s := newServer(r.server)
	for _, q := range r.queries {
		source := &query{server: s, name: r.server.String() + q.name, sql: q.sql, fetchSize: r.fetchSize}
		sources = append(sources, source)
		err := s.run(ctx, "", "SELECT * FROM (\n"+q.sql+"\n) described LIMIT 0", func(r result) (err error) {
			source.columns, err = r.columns(ctx)
			return err
		})
		if err != nil {
			return sources, err
		}
	}
	return sources, nil
}

// A query is one split, whose rows come in no fixed order.
type query struct {
	server    *server
	name, sql string
	columns   []record.Column
	fetchSize int
}

var _ connector.Confirmer = (*query)(nil)

func (q *query) Name() string             { return q.name }
func (q *query) Columns() []record.Column { return q.columns }
func (q *query) Close() error             { return q.server.Close() }

func (q *query) Plan(context.Context, connector.PlanOptions) ([]connector.Split, error) {
	return []connector.Split{{Label: q.name}}, nil
}

// Read gives as its extent the number of rows that the server sent.
func (q *query) Read(ctx context.Context, _ connector.Split, out *connector.Emitter) error {
	parsers := make([]record.Parser, len(q.columns))
	for i := range parsers {
		parsers[i] = record.NewParser(q.columns[i].Type.Kind, nil, record.CastOptions{})
	}
	return q.server.run(ctx, "", q.sql, func(r result) error {
		now, err := r.columns(ctx)
		if err != nil {
			return err
		}
		if !slices.EqualFunc(now, q.columns, func(a, b record.Column) bool { return a.Type.Kind == b.Type.Kind }) {
			return fmt.Errorf("%w: the query has other columns now", connector.ErrChanged)
		}
		var sent int64
		err = r.each(ctx, q.fetchSize, func(columns []resultColumn, rows int) error {
			sent += int64(rows)
			return q.emit(columns, rows, parsers, out)
		})
		out.SetExtent(connector.Extent{To: sent})
		if err != nil {
			return err
		}
		return r.wait(ctx) // a query that has been cancelled gives no more rows either
	})
}

func (q *query) emit(columns []resultColumn, rows int, parsers []record.Parser, out *connector.Emitter) error {
	if len(columns) != len(q.columns) {
		return errMalformedRows
	}
	for row := range rows {
		for i := range columns {
			switch v, kind := columns[i].at(row), q.columns[i].Type.Kind; {
			case v.Kind == record.Float && kind == record.Float32:
				out.Add(record.Float32Value(float32(v.Float())))
			case v.Kind == record.Text && kind != record.Text:
				out.AddParsed(parsers[i], v.B)
			default:
				out.Add(v)
			}
		}
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

// Confirm implements [connector.Confirmer]. As for a database's query, it does not run it again.
func (q *query) Confirm(_ context.Context, read []connector.Reading) (connector.Confirmation, error) {
	switch {
	case len(read) != 1:
		return connector.Confirmation{Doubt: fmt.Sprintf("the query was read %d times", len(read)), Certain: true}, nil
	case read[0].Extent == nil:
		return connector.Confirmation{Doubt: "the end of the query's rows was not seen"}, nil
	case read[0].Extent.To != read[0].Rows:
		return connector.Confirmation{Doubt: fmt.Sprintf("Hive sent %d rows, and %d were read", read[0].Extent.To, read[0].Rows), Certain: true}, nil
	}
	return connector.Confirmation{}, nil
}
