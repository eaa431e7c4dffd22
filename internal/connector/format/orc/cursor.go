package orc

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// mostScale is twice the digits that a decimal can have.
const mostScale = 76

// A cursor reads one column of a stripe.
type cursor struct {
	kind    typeKind
	column  *record.Type
	streams [streamKinds]*input
	// present is nil if no value is NULL.
	present *bitReader
	bits    bitReader
	// The numbers in the streams of those names.
	data, length, secondary intReader

	// words are the dictionary's, if there is one, and ends where each ends.
	words []byte
	ends  []uint32
	zone  *time.Location
	epoch int64
	buf   []byte
}

func newCursor(
	kind typeKind, column *record.Type, encoding message, streams [streamKinds]*input, zone *time.Location,
) (*cursor, error) {
	code, text := encoding.get(encodingKind), column.Kind == record.Text || column.Kind == record.Bytes
	ints := func(stream int, signed bool) intReader {
		return intReader{in: streams[stream], signed: signed, version2: code&encodedInVersion2 != 0}
	}
	if kind == kindInstant {
		zone = time.UTC
	}
	c := &cursor{
		kind: kind, column: column, streams: streams, zone: zone, epoch: time.Date(epochYear, 1, 1, 0, 0, 0, 0, zone).Unix(),
		data: ints(streamData, !text), length: ints(streamLength, false), secondary: ints(streamSecondary, kind == kindDecimal),
	}
	c.bits.in = streams[streamData]
	if streams[streamPresent].span.Left() > 0 {
		c.present = &bitReader{byteReader: byteReader{in: streams[streamPresent]}}
	}
	switch {
	case code > encodedByDictionary|encodedInVersion2 || code&encodedByDictionary != 0 && !text:
		return nil, columnar.Damaged("a column has the encoding %d", code)
	case code&encodedByDictionary != 0:
		c.readDictionary(encoding.get(encodingDictionarySize))
	}
	return c, c.failure()
}

func (c *cursor) failure() error {
	s := &c.streams
	return cmp.Or(s[streamPresent].err, s[streamData].err, s[streamLength].err, s[streamDictionary].err, s[streamSecondary].err)
}

func (c *cursor) readDictionary(size uint64) {
	in := c.streams[streamDictionary]
	for c.ends = []uint32{0}; uint64(len(c.ends)) <= size && c.failure() == nil; {
		length := len(c.words)
		c.words = append(c.words, c.nextBytes(in)...)
		// Its words differ, so at most one is empty.
		c.ends = append(c.ends, uint32(len(c.words)))
		if len(c.ends) > length+3 || len(c.words)+4*len(c.ends) > columnar.MaxBlockBytes {
			in.fail("a dictionary is malformed, or over the limit of %d MiB", columnar.MaxBlockBytes>>20)
		}
	}
}

func (c *cursor) nextBytes(in *input) []byte {
	length := uint64(c.length.next())
	if length > record.MaxRowBytes {
		in.fail("a value of %d bytes is over the limit of %d MiB", length, record.MaxRowBytes>>20)
		return nil
	}
	return in.bytes(int(length))
}

func (c *cursor) nextIsNull() bool { return c.present != nil && !c.present.next() }

// Next implements [columnar.Cursor].
func (c *cursor) Next() (v record.Value, rounded error) {
	if c.nextIsNull() {
		return v, c.present.in.err
	}
	data := c.streams[streamData]
	v.Kind = c.column.Kind
	switch c.kind {
	case kindBoolean:
		v = record.BoolValue(c.bits.next())
	case kindByte:
		v.N = int64(int8(c.bits.byteReader.next()))
	case kindShort, kindInt, kindLong, kindDate:
		v.N = c.data.next()
		if v.N < c.column.Min || v.N > c.column.Max {
			data.fail("%d is out of the column's range", v.N)
		}
	case kindFloat:
		if raw := data.bytes(4); len(raw) == 4 {
			v = record.Float32Value(math.Float32frombits(binary.LittleEndian.Uint32(raw)))
		}
	case kindDouble:
		if raw := data.bytes(8); len(raw) == 8 {
			v.N = int64(binary.LittleEndian.Uint64(raw))
		}
	case kindDecimal:
		v.B = c.nextDecimal(data)
	case kindTimestamp, kindInstant:
		v, rounded = c.nextTimestamp()
	default:
		v.B = c.nextText(data)
	}
	if data.err != nil || c.length.in.err != nil || c.secondary.in.err != nil || c.streams[streamPresent].err != nil {
		return v, c.failure()
	}
	return v, rounded
}

func (c *cursor) nextText(data *input) []byte {
	if c.ends == nil {
		return c.nextBytes(data)
	}
	word := uint64(c.data.next())
	if word >= uint64(len(c.ends)-1) {
		data.fail("a value is not in its dictionary")
		return nil
	}
	return c.words[c.ends[word]:c.ends[word+1]]
}

// nextDecimal gives the column's scale to a value whose writer dropped its last zeros.
func (c *cursor) nextDecimal(data *input) []byte {
	var zigzag columnar.Int128
	for shift, more := 0, true; more; shift += 7 {
		b := data.byte()
		more = b >= 0x80
		if shift > 126 {
			data.fail("a decimal has too many digits")
			return nil
		}
		if bits := uint64(b & 0x7f); shift < 64 {
			zigzag.Lo, zigzag.Hi = zigzag.Lo|bits<<shift, zigzag.Hi|bits>>(64-shift)
		} else {
			zigzag.Hi |= bits << (shift - 64)
		}
	}
	sign, scale := -(zigzag.Lo & 1), c.secondary.next()
	if scale < -mostScale || scale > mostScale {
		data.fail("a decimal has the scale %d", scale)
		return nil
	}
	c.buf = columnar.Int128{Hi: zigzag.Hi>>1 ^ sign, Lo: (zigzag.Lo>>1 | zigzag.Hi<<63) ^ sign}.Append(c.buf[:0], int(scale))
	for places := max(int(scale), 0); places < c.column.Scale; places++ {
		if places == 0 {
			c.buf = append(c.buf, '.')
		}
		c.buf = append(c.buf, '0')
	}
	return c.buf
}

// nextTimestamp gives what the writer's clock showed.
func (c *cursor) nextTimestamp() (record.Value, error) {
	stored, packed := c.data.next(), c.secondary.next()
	nanos := packed >> 3
	if zeros := packed & 7; zeros > 0 && max(nanos, -nanos) < 1e9 {
		nanos *= int64(math.Pow10(int(zeros) + 1))
	}
	seconds := stored + c.epoch
	if max(nanos, -nanos) >= 1e9 || stored > columnar.MaxSeconds || seconds > columnar.MaxSeconds ||
		seconds < -columnar.MaxSeconds {
		c.secondary.in.fail("a timestamp is out of range")
		return record.Value{}, nil
	}
	if seconds < 0 && nanos >= 1e6 { // Java divided its milliseconds towards zero
		seconds--
	}
	if c.zone != time.UTC {
		seconds += columnar.JavaOffset(c.zone, seconds)
	}
	return columnar.Micros(c.column.Kind, seconds*record.MicrosPerSecond, nanos)
}
