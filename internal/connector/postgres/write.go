package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/record"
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
	text  []byte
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
	begin := "BEGIN; SET CONSTRAINTS ALL IMMEDIATE"
	if plan.Mode != job.Insert || plan.Table.Indirect {
		begin += "; CREATE TEMP TABLE " + staging + " ON COMMIT DROP AS " + selection + " WITH NO DATA"
		l.merge = fmt.Sprintf("WITH moved AS (DELETE FROM %s RETURNING *) INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT * FROM moved%s",
			staging, into, columns, plan.OnConflict())
		into = staging
	}

	l.copy = "COPY " + into + " (" + columns + ") FROM STDIN"
	l.stream.Append = l.appendTextRow
	if !slices.ContainsFunc(types, func(t *pgType) bool { return t.readAs != "" }) {
		l.copy += " (FORMAT binary)"
		l.stream.Head, l.stream.Tail, l.stream.Append = copyHeader, copyTrailer, l.appendBinaryRow
	}
	return l, c.Exec(ctx, begin)
}

func (*loader) Close() {}

func (l *loader) Load(ctx context.Context, rows record.Rows) (int64, error) {
	defer l.stream.Lend(rows)()
	tag, err := l.conn.pg.CopyFrom(ctx, &l.stream, l.copy)
	if err == nil && l.merge != "" {
		tag, err = l.conn.pg.ExecParams(ctx, l.merge, nil, nil, nil, nil).Close()
	}
	if err != nil {
		return 0, classifyWriteError(err)
	}
	return tag.RowsAffected(), nil
}

func (l *loader) appendBinaryRow(dst []byte, rows record.Rows, row int) []byte {
	dst = be.AppendUint16(dst, uint16(len(l.fields)))
	for i := range l.fields {
		dst = append(dst, 0xff, 0xff, 0xff, 0xff) // the length of NULL
		if v := rows.Value(row, l.fields[i].Index); v.Kind != record.Null {
			start := len(dst)
			dst = appendBinary(dst, l.types[i], v)
			be.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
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

var copyPlace = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)(?:, column ([^:\n]+))?`)

// rowCauses has the SQLSTATEs, and classes of them, that blame the data.
var rowCauses = map[string]connector.Cause{
	"22":    connector.CauseConversion,
	"23":    connector.CauseOther,
	"23502": connector.CauseNull,
	"23505": connector.CauseDuplicate,
	"21000": connector.CauseDuplicate, // one upsert met a key twice, which a narrower one will not
	"44000": connector.CauseOther,     // a view's CHECK OPTION
	"54000": connector.CauseOther,     // a value too large for its index
	"P0001": connector.CauseOther,     // RAISE in a trigger
}

func classifyWriteError(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	const deadlock, serializationFailure, syntaxError = "40P01", "40001", "42601"
	if refusal.Code == deadlock || refusal.Code == serializationFailure {
		return fmt.Errorf("%w: %w", connector.ErrUndone, err)
	}
	rowErr := &connector.RowError{Row: -1, Column: refusal.ColumnName}
	if place := copyPlace.FindStringSubmatch(refusal.Where); place != nil {
		line, _ := strconv.Atoi(place[1])
		rowErr.Row, rowErr.Column = line-1, cmp.Or(rowErr.Column, place[2])
		if refusal.Code == syntaxError && place[2] != "" { // in a tsvector, say
			rowErr.Cause = connector.CauseConversion
		}
	}
	if rowErr.Cause = cmp.Or(rowErr.Cause, rowCauses[refusal.Code], rowCauses[refusal.Code[:2]]); rowErr.Cause == "" {
		return err
	}
	reason := refusal.Message
	if refusal.Detail != "" && !strings.HasPrefix(refusal.Detail, "Failing row") {
		reason += ": " + refusal.Detail
	}
	rowErr.Err = errors.New(reason)
	return rowErr
}
