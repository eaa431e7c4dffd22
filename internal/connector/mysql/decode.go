package mysql

import (
	"bytes"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

type decoder struct {
	conn *conn
	out  *connector.Emitter
	buf  []byte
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
				d.out.AddNumber(record.Null, 0)
			case []byte:
				d.addText(t, value)
			case int64:
				d.addInt(t, value)
			case float64:
				d.addDouble(t, value)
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
		d.out.AddNumber(record.Bool, n)
	case t.Kind == record.Date && n == 0:
		d.addZeroDate(t, []byte("0000"))
	case t.Kind == record.Date:
		d.out.Add(record.Value{Kind: record.Date, N: record.Days(int(n), 1, 1)})
	default:
		d.out.AddNumber(record.Int, n)
	}
}

// addDouble gives a DOUBLE(M,D) the value that the server shows, from which its stored bits may differ.
func (d *decoder) addDouble(t *record.Type, f float64) {
	if t.Precision > 0 {
		d.buf = strconv.AppendFloat(d.buf[:0], f, 'f', t.Scale, 64)
		f, _ = strconv.ParseFloat(record.UnsafeString(d.buf), 64) // it was just spelled
	}
	d.out.AddNumber(record.Float, int64(math.Float64bits(f)))
}

var errUnreadable = errors.New("the server sent a value that is not of the column's type")

func (d *decoder) addText(t *record.Type, text []byte) {
	kind, data, ok := t.Kind, text, true
	switch kind {
	case record.Bytes, record.JSON:
	case record.Text:
		if rest, marked := bytes.CutPrefix(text, []byte(lossMark)); marked && mayLoseCharacters(t) {
			d.out.AddAltered(record.TextValue(rest))
			return
		}
	case record.Date, record.Time, record.DateTime, record.Instant:
		d.addTime(t, text)
		return
	case record.Bits:
		d.buf = record.AppendUnpackedBits(d.buf[:0], text)
		data = d.buf
		if t.Length > 0 && t.Length < len(data) {
			data = data[len(data)-t.Length:]
		}
	case record.UUID:
		d.buf, ok = record.AppendParsedUUID(d.buf[:0], text)
		data = d.buf
	case record.Any:
		kind = record.Bytes
	default:
		kind = record.Decimal
		if _, _, plain := record.PlainDecimal(text); !plain {
			d.buf, ok = record.AppendDecimal(d.buf[:0], text)
			data = d.buf
		}
	}
	if ok {
		d.out.AddBytes(kind, data)
	} else {
		d.out.AddUnreadable(text, errUnreadable)
	}
}

func (d *decoder) addTime(t *record.Type, text []byte) {
	if kind, n, ok := record.ParsePlainTime(text); ok && t.Kind != record.Instant {
		d.out.AddNumber(kind, n)
		return
	}
	if t.Kind != record.Time && len(bytes.Trim(text, "0-:. ")) == 0 {
		d.addZeroDate(t, text)
		return
	}
	if t.Kind == record.Instant && !d.conn.fixed && (d.conn.clock == nil || !isDigits(text)) {
		d.addEpoch(text)
		return
	}
	v, _, ok := record.ParseTime(text)
	if !ok {
		d.out.AddUnreadable(text, fmt.Errorf("%q is not a date in the calendar", text))
		return
	}
	if t.Kind == record.Instant && v.Kind == record.DateTime {
		d.addDigits(v.N)
		return
	}
	d.out.Add(v)
}

// addDigits adds the instant at which the session's clock shows a date and time.
func (d *decoder) addDigits(micros int64) {
	offset, doubtful := int64(d.conn.offset), false
	if !d.conn.fixed {
		var instant int64
		digits := time.UnixMicro(micros).Unix()
		instant, doubtful = d.conn.clock.instant(digits)
		offset = digits - instant
	}
	v := record.Value{Kind: record.Instant, N: micros - offset*record.MicrosPerSecond}
	if doubtful {
		d.out.AddAltered(v)
	} else {
		d.out.Add(v)
	}
}

func (d *decoder) addEpoch(text []byte) {
	text, doubtful := bytes.CutSuffix(text, []byte(doubtMark))
	seconds, fraction, _ := bytes.Cut(text, []byte("."))
	d.buf = append(append(append(d.buf[:0], seconds...), fraction...), "000000"...)
	switch micros, ok := record.ParseInt(d.buf[:len(seconds)+6]); {
	case !ok:
		d.out.AddUnreadable(text, errUnreadable)
	case doubtful:
		d.out.AddAltered(record.Value{Kind: record.Instant, N: micros})
	default:
		d.out.Add(record.Value{Kind: record.Instant, N: micros})
	}
}

var errZeroDate = errors.New("a zero date, which zeroDateTimeBehavior=exception refuses")

func (d *decoder) addZeroDate(t *record.Type, text []byte) {
	switch d.conn.dialect.zeroDates {
	case zeroDatesNull:
		d.out.AddAltered(record.Value{})
	case zeroDatesDirty:
		d.out.AddUnreadable(text, errZeroDate)
	case zeroDatesYearOne:
		v := record.Value{Kind: t.Kind, N: firstDay}
		if t.Kind != record.Date {
			v.N *= record.MicrosPerDay
		}
		d.out.AddAltered(v)
	}
}
