package sqlite

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func (c *conn) Read(ctx context.Context, query string, columns []record.Column, out *connector.Emitter) error {
	var d decoder
	checked := false
	return c.each(ctx, query, func(row *sqlite3.Stmt) error {
		if !checked && row.ColumnCount() != len(columns) {
			return fmt.Errorf("the query went from %d columns to %d during the run", len(columns), row.ColumnCount())
		}
		checked = true
		for i := range columns {
			out.Add(d.value(row, i, &columns[i].Type))
		}
		return out.EndRow()
	})
}

// A decoder gives a stored value its column's kind only if writing that would
// store the same again. Any other keeps the kind it has in the file.
type decoder struct{ buf, scaled []byte }

func (d *decoder) value(row *sqlite3.Stmt, i int, t *record.Type) record.Value {
	switch row.ColumnType(i) {
	case sqlite3.INTEGER:
		n := row.ColumnInt64(i)
		if t.Kind == record.Bool && (n == 0 || n == 1) {
			return record.BoolValue(n == 1)
		}
		if t.Kind == record.Decimal {
			d.buf = strconv.AppendInt(d.buf[:0], n, 10)
			return d.decimal(t)
		}
		return record.IntValue(n)
	case sqlite3.FLOAT:
		f := row.ColumnFloat(i)
		if t.Kind == record.Decimal && !math.IsInf(f, 0) {
			d.buf = strconv.AppendFloat(d.buf[:0], f, 'f', -1, 64)
			return d.decimal(t)
		}
		return record.FloatValue(f)
	case sqlite3.TEXT:
		text := row.ColumnRawText(i)
		if t.Kind.Temporal() {
			if v, _, ok := record.ParseTime(text); ok {
				if v.Kind != record.Time && t.Kind != record.Time && v.Infinite() {
					v.Kind = t.Kind // the three are spelled alike
				}
				d.buf = v.AppendText(d.buf[:0], time.UTC)
				if bytes.Equal(d.buf, text) {
					return v
				}
			}
		}
		return record.TextValue(text)
	case sqlite3.BLOB:
		return record.Value{Kind: record.Bytes, B: row.ColumnRawBlob(i)}
	}
	return record.Value{}
}

// decimal returns the number in d.buf, with zeros up to the declared scale.
func (d *decoder) decimal(t *record.Type) record.Value {
	_, _, frac := record.SplitDecimal(d.buf)
	d.scaled, _ = record.AppendScaled(d.scaled[:0], d.buf, max(t.Scale, len(frac)))
	return record.Value{Kind: record.Decimal, B: d.scaled}
}
