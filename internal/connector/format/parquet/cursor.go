package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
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
	left                     int
	definitions, repetitions runs
	next                     decoder
	// at has the levels of the next value, if peeked is set.
	at     levels
	peeked bool
	buf    []byte
}

func (c *cursor) turnPage() error {
	for c.left == 0 {
		pg, err := c.pages.next(c.levels)
		switch {
		case err != nil:
		case pg.dictionary:
			err = c.dictionary.load(c.leaf, &pg)
		case pg.count > 0:
			c.left = pg.count
			c.definitions = runs{data: pg.definitions, width: bits.Len(uint(c.levels.definition))}
			c.repetitions = runs{data: pg.repetitions, width: bits.Len(uint(c.levels.repetition))}
			c.next, err = newDecoder(c.leaf, &pg, &c.dictionary)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) ended() bool { return !c.peeked && c.left == 0 && c.pages.values == 0 }

// peek returns the levels of the next value.
func (c *cursor) peek() (levels, error) {
	if c.peeked {
		return c.at, nil
	}
	if c.left == 0 {
		if err := c.turnPage(); err != nil {
			return c.at, err
		}
	}
	c.left--
	c.peeked = true
	if c.levels.definition > 0 {
		level, ok := c.definitions.next()
		c.at.definition = int(level)
		if !ok || c.at.definition > c.levels.definition {
			return c.at, errMalformedPage
		}
	}
	if c.levels.repetition > 0 {
		level, ok := c.repetitions.next()
		c.at.repetition = int(level)
		if !ok || c.at.repetition > c.levels.repetition {
			return c.at, errMalformedPage
		}
	}
	return c.at, nil
}

// Next implements [columnar.Cursor].
func (c *cursor) Next() (v record.Value, _ error) {
	at, err := c.peek()
	c.peeked = false
	if err != nil || at.definition < c.levels.definition {
		return v, err
	}
	raw, ok := c.next()
	if !ok || c.Type.Kind == record.Null {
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
	switch c.Type.Kind {
	case record.Decimal:
		if len(raw) > mostDecimalBytes {
			return record.Value{}, errMalformedPage
		}
		c.buf = columnar.AppendBigEndian(c.buf[:0], raw, c.Type.Scale)
		raw = c.buf
	case record.Float32:
		return record.Float32Value(fromHalf(binary.LittleEndian.Uint16(raw))), nil
	case record.Time:
		v, _, ok := record.ParseTime(raw)
		if !ok || v.Kind != record.Time {
			return record.Value{}, errMalformedPage
		}
		return v, nil
	}
	return record.Value{Kind: c.Type.Kind, B: raw}, nil
}

// fromHalf widens a float of 16 bits, which has a sign, 5 bits of exponent and 10 of fraction.
func fromHalf(half uint16) float32 {
	const infinite = 31
	sign, exponent, fraction := uint32(half>>15)<<31, uint32(half>>10&31), uint32(half&1023)
	if exponent == infinite {
		return math.Float32frombits(sign | 0xff<<23 | fraction<<13)
	}
	return math.Float32frombits(sign|exponent<<23|fraction<<13) * 0x1p112 // the difference between the two biases
}

func (c *cursor) int96(raw []byte) (record.Value, error) {
	nanos := int64(binary.LittleEndian.Uint64(raw))
	days := int64(int32(binary.LittleEndian.Uint32(raw[8:]))) - julian1970
	if max(days, -days) > columnar.MaxSeconds/86_400+1 {
		return record.Value{}, errFarTime
	}
	v, rounded := columnar.Micros(c.Type.Kind, days*record.MicrosPerDay, nanos)
	if c.zone != nil {
		v.N = columnar.JavaClock(c.zone, v.N)
	}
	return v, rounded
}
