package parquet

import (
	"encoding/binary"
	"math"
	"time"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A cursor reads one column chunk.
type cursor struct {
	*leaf
	pages      pages
	dictionary dictionary
	// left is how many of the page's values have not been given.
	left   int
	levels runs
	next   decoder
	buf    []byte
}

func (c *cursor) turnPage() error {
	for c.left == 0 {
		pg, err := c.pages.next(c.optional)
		switch {
		case err != nil:
		case pg.dictionary:
			err = c.dictionary.load(c.leaf, &pg)
		case pg.count > 0:
			c.left, c.levels = pg.count, runs{data: pg.levels, width: 1}
			c.next, err = newDecoder(c.leaf, &pg, &c.dictionary)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Next implements [columnar.Cursor].
func (c *cursor) Next() (v record.Value, _ error) {
	if c.left == 0 {
		if err := c.turnPage(); err != nil {
			return v, err
		}
	}
	c.left--
	if c.optional {
		if level, ok := c.levels.next(); !ok {
			return v, errMalformedPage
		} else if level == 0 {
			return v, nil
		}
	}
	raw, ok := c.next()
	if !ok {
		return v, errMalformedPage
	}
	v.Kind = c.Type.Kind
	switch c.physical {
	case meta.Boolean:
		v.N = int64(raw[0] & 1)
	case meta.Int32:
		v.N = int64(binary.LittleEndian.Uint32(raw))
		if !c.unsigned {
			v.N = int64(int32(v.N))
		}
	case meta.Int64, meta.Double:
		v.N = int64(binary.LittleEndian.Uint64(raw))
	case meta.Float:
		v = record.Float32Value(math.Float32frombits(binary.LittleEndian.Uint32(raw)))
	case meta.Int96:
		return c.int96(raw)
	default:
		return c.binary(raw)
	}
	switch {
	case v.Kind == record.Decimal:
		digits := columnar.Int128{Lo: uint64(v.N)}
		if !c.unsigned {
			digits.Hi = uint64(v.N >> 63)
		}
		c.buf = digits.Append(c.buf[:0], c.Type.Scale)
		return record.Value{Kind: record.Decimal, B: c.buf}, nil
	case c.unit == time.Nanosecond:
		return columnar.Micros(v.Kind, 0, v.N)
	case c.unit == time.Millisecond && (v.N > 1000*columnar.MaxSeconds || v.N < -1000*columnar.MaxSeconds):
		return v, errFarTime
	case c.unit == time.Millisecond:
		v.N *= 1000
	}
	return v, nil
}

var errFarTime = columnar.Damaged("a timestamp is out of range")

func (c *cursor) binary(raw []byte) (record.Value, error) {
	const mostDecimalBytes = 512
	if c.Type.Kind == record.Decimal {
		if len(raw) > mostDecimalBytes {
			return record.Value{}, errMalformedPage
		}
		c.buf = columnar.AppendBigEndian(c.buf[:0], raw, c.Type.Scale)
		raw = c.buf
	}
	return record.Value{Kind: c.Type.Kind, B: raw}, nil
}

func (c *cursor) int96(raw []byte) (record.Value, error) {
	nanos := int64(binary.LittleEndian.Uint64(raw))
	days := int64(int32(binary.LittleEndian.Uint32(raw[8:]))) - julian1970
	if max(days, -days) > columnar.MaxSeconds/86_400+1 {
		return record.Value{}, errFarTime
	}
	return columnar.Micros(c.Type.Kind, days*record.MicrosPerDay, nanos)
}
