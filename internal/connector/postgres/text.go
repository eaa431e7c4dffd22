package postgres

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A textDecoder reads values as the log spells them. Each comes out just as a [decoder] gives it from its binary form.
type textDecoder struct {
	buf        []byte
	moneyScale int
	longFloats bool
}

// decode adds a value to the emitter's row.
func (d *textDecoder) decode(t *record.Type, text []byte, out *connector.Emitter) {
	if v, ok := d.parse(t, text); ok {
		out.Add(v)
	} else {
		out.AddUnreadable(text, errMalformed)
	}
}

func (d *textDecoder) parse(t *record.Type, text []byte) (v record.Value, ok bool) {
	var err error
	switch t.Kind {
	case record.Bool:
		return record.BoolValue(string(text) == "t"), true
	case record.Int:
		n, ok := record.ParseInt(text)
		return record.IntValue(n), ok
	case record.Float:
		return parseFloat(text)
	case record.Float32:
		f, err := strconv.ParseFloat(record.UnsafeString(text), 32)
		return record.Float32Value(float32(f)), err == nil
	case record.Decimal:
		return d.parseDecimal(t, text)
	case record.Date, record.Time, record.DateTime, record.Instant:
		v, _, ok = record.ParseTime(text)
		v.Kind = t.Kind // which the text of an infinity does not tell
		return v, ok
	case record.Bytes:
		d.buf, err = hex.AppendDecode(d.buf[:0], bytes.TrimPrefix(text, []byte(`\x`)))
		return record.Value{Kind: t.Kind, B: d.buf}, err == nil
	case record.UUID:
		d.buf, ok = record.AppendParsedUUID(d.buf[:0], text)
		return record.Value{Kind: t.Kind, B: d.buf}, ok
	case record.Array:
		if d.longFloats && t.Elem.Kind.Inexact() {
			text = shortenFloats(text, t.Elem.Kind)
		}
	}
	return record.Value{Kind: t.Kind, B: text}, true
}

func parseFloat(text []byte) (record.Value, bool) {
	f, err := strconv.ParseFloat(record.UnsafeString(text), 64)
	return record.FloatValue(f), err == nil
}

func (d *textDecoder) parseDecimal(t *record.Type, text []byte) (record.Value, bool) {
	if t.Name == "money" {
		return d.parseMoney(text)
	}
	if bytes.ContainsAny(text, "NI") { // NaN or an infinity
		return parseFloat(text)
	}
	return record.Value{Kind: record.Decimal, B: text}, true
}

// parseMoney takes only the digits and the sign, as the rest depends on the server's locale.
func (d *textDecoder) parseMoney(text []byte) (record.Value, bool) {
	var units uint64
	for _, c := range text {
		if c >= '0' && c <= '9' {
			units = units*10 + uint64(c-'0')
		}
	}
	d.buf = d.buf[:0]
	if bytes.ContainsAny(text, "-(") {
		d.buf = append(d.buf, '-')
	}
	whole := uint64(math.Pow10(d.moneyScale))
	d.buf = strconv.AppendUint(d.buf, units/whole, 10)
	if d.moneyScale > 0 {
		point := len(d.buf)
		d.buf = strconv.AppendUint(d.buf, whole+units%whole, 10) // whose leading 1 gives way to the point
		d.buf[point] = '.'
	}
	return record.Value{Kind: record.Decimal, B: d.buf}, true
}
