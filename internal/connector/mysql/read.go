package mysql

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/record"
)

func (c *conn) Read(ctx context.Context, query string, columns []record.Column, out *connector.Emitter) error {
	has := func(kind record.Kind) bool {
		return slices.ContainsFunc(columns, func(column record.Column) bool { return column.Type.Kind == kind })
	}
	d := &decoder{conn: c, out: out}
	if d.epochs = has(record.Instant) && !c.fixed; d.epochs {
		query = withEpochs(query, columns)
	}

	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// As text, a FLOAT has only six digits; a prepared statement sends its bits.
	rows, closeStatement, err := c.open(ctx, query, has(record.Float32))
	if err != nil {
		return explain(err)
	}
	defer closeStatement()
	if err = d.decodeRows(rows, columns); err != nil {
		hangUp() // or Close would read the rest of the result
	}
	if closeErr := rows.Close(); err == nil {
		err = closeErr
	}
	return explain(err)
}

func (c *conn) open(ctx context.Context, query string, prepared bool) (_ driver.Rows, closeStatement func(), _ error) {
	if !prepared {
		rows, err := c.raw.QueryContext(ctx, query, nil)
		return rows, func() {}, err
	}
	statement, err := c.raw.PrepareContext(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	querier, ok := statement.(driver.StmtQueryContext)
	if !ok {
		return nil, nil, fmt.Errorf("the driver's %T lacks QueryContext", statement)
	}
	rows, err := querier.QueryContext(ctx, nil)
	return rows, func() { _ = statement.Close() }, err
}

var endsOrdered = regexp.MustCompile(`(?is)\border\s+by\b([^()]|\([^()]*\))*$`)

// withEpochs has a query give each TIMESTAMP as seconds since 1970. Its digits
// would be ambiguous when the clocks go back, and setting the session to UTC
// would change what the job's own SQL means.
func withEpochs(query string, columns []record.Column) string {
	names, list := make([]string, len(columns)), make([]string, len(columns))
	for i := range columns {
		names[i] = "c" + strconv.Itoa(i)
		if list[i] = names[i]; columns[i].Type.Kind == record.Instant {
			list[i] = fmt.Sprintf("CONCAT(IF(%[1]s IS NULL, NULL, IFNULL(UNIX_TIMESTAMP(%[1]s), 0)))", names[i])
		}
	}
	if endsOrdered.MatchString(query) && !ownLimit.MatchString(query) {
		query += "\nLIMIT " + noSelectLimit // without one, MariaDB drops an inner ORDER BY
	}
	return fmt.Sprintf("WITH waybill_rows (%s) AS %s SELECT %s FROM waybill_rows", strings.Join(names, ", "), sqldb.Enclose(query), strings.Join(list, ", "))
}

type decoder struct {
	conn   *conn
	out    *connector.Emitter
	epochs bool
	buf    []byte
}

func (d *decoder) decodeRows(rows driver.Rows, columns []record.Column) error {
	if width := len(rows.Columns()); width != len(columns) {
		return fmt.Errorf("the query went from %d columns to %d during the run", len(columns), width)
	}
	values := make([]driver.Value, len(columns))
	for {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, value := range values {
			switch t := &columns[i].Type; value := value.(type) {
			case nil:
				d.out.Add(record.Value{})
			case []byte:
				d.addText(t, value)
			case int64:
				d.addInt(t, value)
			case float64:
				d.out.Add(record.FloatValue(value))
			case float32:
				d.out.Add(record.Float32Value(value))
			default:
				d.addText(t, fmt.Append(nil, value))
			}
		}
		if err := d.out.EndRow(); err != nil {
			return err
		}
	}
}

func (d *decoder) addInt(t *record.Type, n int64) {
	switch {
	case t.Kind == record.Bool && (n == 0 || n == 1):
		d.out.Add(record.BoolValue(n == 1))
	case t.Kind == record.Date && n == 0:
		d.addZeroDate(t, []byte("0000"))
	case t.Kind == record.Date:
		d.out.Add(record.Value{Kind: record.Date, N: record.Days(int(n), 1, 1)})
	default:
		d.out.Add(record.IntValue(n))
	}
}

var errUnreadable = errors.New("the server sent a value that is not of the column's type")

func (d *decoder) addText(t *record.Type, text []byte) {
	v, ok := record.Value{Kind: t.Kind, B: text}, true
	switch t.Kind {
	case record.Text, record.Bytes, record.JSON:
	case record.Date, record.Time, record.DateTime, record.Instant:
		d.addTime(t, text)
		return
	case record.Bits:
		if d.buf = record.AppendUnpackedBits(d.buf[:0], text); t.Length > 0 && t.Length < len(d.buf) {
			v.B = d.buf[len(d.buf)-t.Length:]
		} else {
			v.B = d.buf
		}
	case record.UUID:
		d.buf, ok = record.AppendParsedUUID(d.buf[:0], text)
		v.B = d.buf
	case record.Any:
		v.Kind = record.Bytes
	default:
		d.buf, ok = record.AppendDecimal(d.buf[:0], text)
		v = record.Value{Kind: record.Decimal, B: d.buf}
	}
	if ok {
		d.out.Add(v)
	} else {
		d.out.AddUnreadable(text, errUnreadable)
	}
}

func (d *decoder) addTime(t *record.Type, text []byte) {
	if t.Kind != record.Time && len(bytes.Trim(text, "0-:. ")) == 0 {
		d.addZeroDate(t, text)
		return
	}
	if t.Kind == record.Instant && d.epochs {
		d.addEpoch(text)
		return
	}
	v, _, ok := record.ParseTime(text)
	if !ok {
		d.out.AddUnreadable(text, fmt.Errorf("%q is not a date in the calendar", text))
		return
	}
	if t.Kind == record.Instant && v.Kind == record.DateTime {
		v = record.Value{Kind: record.Instant, N: v.N - int64(d.conn.offset)*record.MicrosPerSecond}
	}
	d.out.Add(v)
}

func (d *decoder) addEpoch(text []byte) {
	seconds, fraction, _ := bytes.Cut(text, []byte("."))
	d.buf = append(append(append(d.buf[:0], seconds...), fraction...), "000000"...)
	if micros, ok := record.ParseInt(d.buf[:len(seconds)+6]); ok {
		d.out.Add(record.Value{Kind: record.Instant, N: micros})
	} else {
		d.out.AddUnreadable(text, errUnreadable)
	}
}

var errZeroDate = errors.New("a zero date, which zeroDateTimeBehavior=exception refuses")

func (d *decoder) addZeroDate(t *record.Type, text []byte) {
	switch d.conn.server.ZeroDates {
	case job.ZeroDatesNull:
		d.out.AddAltered(record.Value{})
	case job.ZeroDatesDirty:
		d.out.AddUnreadable(text, errZeroDate)
	case job.ZeroDatesYearOne:
		v := record.Value{Kind: t.Kind, N: firstDay}
		if t.Kind != record.Date {
			v.N *= record.MicrosPerDay
		}
		d.out.AddAltered(v)
	}
}
