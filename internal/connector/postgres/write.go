package postgres

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// staging takes the rows that COPY cannot put straight into their table.
const staging = "pg_temp.waybill_staging"

type loader struct {
	conn   *conn
	fields []sqldb.Field
	types  []*pgType
	stream sqldb.RowStream
	copy   string
	// merge, if set, moves the rows on from staging.
	merge string
	// staged is set once staging may have rows.
	staged bool
	// insert, if set, writes one row. Unless merge is set too, all rows go that way.
	insert string
	text   []byte
}

func (c *conn) Begin(ctx context.Context, plan *sqldb.WritePlan) (sqldb.Loader, error) {
	columns, into := plan.ColumnList(), plan.Table.Name
	selection := "SELECT " + columns + " FROM " + into
	_, types, err := c.describe(ctx, selection)
	if err != nil {
		return nil, err
	}
	l := &loader{conn: c, fields: plan.Fields, types: types}
	// A deferred constraint would fail at COMMIT, too late to tell which row broke it.
	begin := []string{"BEGIN", "SET CONSTRAINTS ALL IMMEDIATE"}
	switch {
	case plan.Table.Ruled: // COPY passes rules by, and each row must see what the last one's did
		l.insert = c.insertOne(plan)
	case plan.Mode == sqldb.Insert && !plan.Table.Indirect:
	case plan.Table.NoStaging:
		l.insert = c.insertOne(plan)
	default:
		begin = append(begin, "CREATE TEMP TABLE "+staging+" ON COMMIT DROP AS "+selection+" WITH NO DATA")
		l.insert = c.insertOne(plan)
		l.merge = c.insertion(plan, "SELECT * FROM "+staging)
		into = staging
	}

	l.copyInto(into, columns)
	if l.merge != "" { // so that a failure to make the staging table is not taken for a row's
		return l, c.Exec(ctx, strings.Join(begin, "; "))
	}
	return l, c.Defer(ctx, begin...)
}

// copyInto takes the binary format, unless a column has none.
func (l *loader) copyInto(table, columns string) {
	l.copy = "COPY " + table + " (" + columns + ") FROM STDIN"
	l.stream.Append = l.appendTextRow
	if !slices.ContainsFunc(l.types, func(t *pgType) bool { return t.readAs != "" }) {
		l.copy += " (FORMAT binary)"
		l.stream.Head, l.stream.Tail, l.stream.Append = copyHeader, copyTrailer, l.appendBinaryRow
	}
}

func (*loader) Close() {}

func (l *loader) Load(ctx context.Context, rows record.Rows) (int64, error) {
	if l.insert != "" && (l.merge == "" || rows.Len() <= fewRows) {
		untaken, err := l.LoadEach(ctx, rows)
		return int64(rows.Len() - len(untaken)), err
	}
	if l.staged {
		if err := l.conn.Exec(ctx, "TRUNCATE "+staging); err != nil {
			return 0, err
		}
	}
	l.staged = l.merge != ""
	defer l.stream.Lend(rows)()
	tag, err := l.conn.pg.CopyFrom(ctx, &l.stream, l.conn.afterDeferred(l.copy))
	if err == nil && l.merge != "" {
		tag, err = l.conn.pg.ExecParams(ctx, l.merge, nil, nil, nil, nil).Close()
	}
	if err != nil {
		return 0, l.classify(err, rows)
	}
	return tag.RowsAffected(), nil
}

func (l *loader) appendBinaryRow(dst []byte, rows record.Rows, row int) []byte {
	dst = be.AppendUint16(dst, uint16(len(l.fields)))
	values := rows.Row(row)
	for i, t := range l.types {
		dst = appendField(dst, t, &values, l.fields[i].Index)
	}
	return dst
}

func (l *loader) appendTextRow(dst []byte, rows record.Rows, row int) []byte {
	for i := range l.fields {
		switch v := rows.Value(row, l.fields[i].Index); v.Kind {
		case record.Null:
			dst = append(dst, `\N`...)
		case record.Bytes:
			dst = hex.AppendEncode(append(dst, `\\x`...), v.B)
		default:
			l.text = v.AppendText(l.text[:0], time.UTC)
			dst = sqldb.AppendEscaped(dst, l.text)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}
