package orc

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A columnWriter makes the streams and the index of one column, or of the elements of a list.
type columnWriter struct {
	Type    record.Type
	scratch *[]byte
	// data is nil for a list. extra, if set, has lengths, the scales of decimals, or the nanoseconds of timestamps.
	present, data, extra *streamWriter
	// lists and element are set for a list.
	lists   *record.ListReader
	element *columnWriter
	// words is set while text may yet get a dictionary.
	words           *words
	dictionaryLimit int

	// index has an entry for each row group of the stripe. The last is that of the values to come.
	index        []indexEntry
	group        *summary
	stripe, file summary
}

type indexEntry struct {
	// present has the position in that stream, and positions those in the others.
	present, positions []byte
	summary            summary
}

// words are the values of a stripe as numbers in a dictionary.
type words struct {
	columnar.Dictionary
	numbers []uint32
}

func newColumnWriter(t record.Type, w *writer, columns int) *columnWriter {
	stream := func(kind uint64, coding coding) *streamWriter {
		return &streamWriter{output: output{packing: w.packing}, kind: kind, coding: coding}
	}
	c := &columnWriter{Type: t, scratch: &w.scratch, present: stream(streamPresent, bitRuns), data: stream(streamData, rawBytes)}
	c.stripe, c.file = emptySummary, emptySummary
	c.dictionaryLimit = 4 * columnar.DictionaryLimit(columns)
	switch t.Kind {
	case record.Bool:
		c.data.coding = bitRuns
	case record.Int, record.Date:
		c.data.coding = signedRuns
		if columnar.Bits(&t) == 8 {
			c.data.coding = byteRuns
		}
	case record.Decimal:
		c.extra = stream(streamSecondary, signedRuns)
	case record.DateTime, record.Instant:
		c.data.coding, c.extra = signedRuns, stream(streamSecondary, unsignedRuns)
	case record.Text, record.Bytes:
		c.extra = stream(streamLength, unsignedRuns)
	case record.Array:
		c.data, c.extra = nil, stream(streamLength, unsignedRuns)
		c.lists, c.element = record.NewListReader(*t.Elem), newColumnWriter(*t.Elem, w, columns)
	}
	return c
}

func (c *columnWriter) valueStreams() []*streamWriter {
	return slices.DeleteFunc([]*streamWriter{c.data, c.extra}, func(s *streamWriter) bool { return s == nil })
}

// beginGroup notes where a row group starts.
func (c *columnWriter) beginGroup() {
	if c.index == nil && c.Type.Kind == record.Text {
		c.words, c.data.coding = new(words), rawBytes
	}
	c.index = append(c.index, indexEntry{summary: emptySummary})
	entry := &c.index[len(c.index)-1]
	entry.present, c.group = c.present.appendPosition(nil, c.scratch), &entry.summary
	if c.words == nil {
		entry.positions = c.positions(c.valueStreams()...)
	}
}

func (c *columnWriter) positions(streams ...*streamWriter) (positions []byte) {
	for _, stream := range streams {
		positions = stream.appendPosition(positions, c.scratch)
	}
	return positions
}

func (c *columnWriter) addRows(rows record.Rows, column int) {
	for i := range rows.Len() {
		row := rows.Row(i)
		c.present.addBit(row.Kind(column) != record.Null)
		if row.Kind(column) == record.Null {
			c.group.hasNull = true
		} else {
			c.addValue(&row, column)
			c.group.values++
		}
	}
}

func (c *columnWriter) addValue(row *record.Row, column int) {
	switch n := row.N(column); c.Type.Kind {
	case record.Bool:
		c.data.addBit(n != 0)
		c.group.total += n
	case record.Int, record.Date:
		c.data.add(n)
		c.group.addInteger(n, n)
	case record.Float32, record.Float:
		c.addFloat(math.Float64frombits(uint64(n)))
	case record.Decimal:
		c.addDecimal(columnar.Unscaled(row.B(column)))
	case record.DateTime, record.Instant:
		c.addTimestamp(n)
	case record.Array:
		elements := c.lists.Elements(row.B(column))
		c.extra.add(int64(elements.Len()))
		c.element.addRows(elements, 0)
	default:
		c.addText(row.B(column))
	}
}

func (c *columnWriter) addFloat(f float64) {
	if c.Type.Kind == record.Float32 {
		c.data.content = binary.LittleEndian.AppendUint32(c.data.content, math.Float32bits(float32(f)))
	} else {
		c.data.content = binary.LittleEndian.AppendUint64(c.data.content, math.Float64bits(f))
	}
	c.group.addFloat(f, f, f)
}

func (c *columnWriter) addDecimal(n columnar.Int128) {
	sign := uint64(int64(n.Hi) >> 63)
	hi, lo := (n.Hi<<1|n.Lo>>63)^sign, n.Lo<<1^sign
	for ; hi > 0; hi, lo = hi>>7, lo>>7|hi<<57 {
		c.data.content = append(c.data.content, byte(lo)|0x80)
	}
	c.data.content = binary.AppendUvarint(c.data.content, lo)
	c.extra.add(int64(c.Type.Scale))
	c.group.addDecimal(n, n)
}

var epoch = time.Date(epochYear, 1, 1, 0, 0, 0, 0, time.UTC).Unix()

func (c *columnWriter) addTimestamp(micros int64) {
	at := time.UnixMicro(micros)
	seconds, nanos, zeros := at.Unix(), int64(at.Nanosecond()), int64(0)
	if seconds < 0 && nanos >= 1e6 { // as readers expect of Java
		seconds++
	}
	for ; nanos > 0 && nanos%10 == 0; nanos /= 10 {
		zeros++
	}
	c.data.add(seconds - epoch)
	c.extra.add(nanos<<3 | max(zeros-1, 0))
	c.group.addInteger(micros, micros)
}

func (c *columnWriter) addText(text []byte) {
	if c.words != nil && c.words.Size()+len(text) > c.dictionaryLimit {
		c.dropDictionary()
	}
	if c.words == nil {
		c.addDirectly(text)
	} else {
		number, _ := c.words.Add(text)
		c.words.numbers = append(c.words.numbers, number)
	}
	c.group.addText(text)
}

func (c *columnWriter) addDirectly(text []byte) {
	c.data.content = append(c.data.content, text...)
	c.extra.add(int64(len(text)))
	if len(c.data.content) >= c.data.blockSize {
		*c.scratch = c.data.pack(*c.scratch, false)
	}
}

// replay gives each row group so far its positions in some streams, and then has its numbers written.
func (c *columnWriter) replay(write func(number uint32), streams ...*streamWriter) {
	numbers := c.words.numbers
	for i := range c.index {
		entry := &c.index[i]
		entry.positions = c.positions(streams...)
		for _, number := range numbers[:entry.summary.values] {
			write(number)
		}
		numbers = numbers[entry.summary.values:]
	}
}

// dropDictionary writes the stripe's values as they are.
func (c *columnWriter) dropDictionary() {
	c.replay(func(number uint32) { c.addDirectly(c.words.At(number)) }, c.data, c.extra)
	c.words = nil
}

// useDictionary returns the stream of the words, which the format has in order.
func (c *columnWriter) useDictionary() *streamWriter {
	sorted := make([]uint32, c.words.Len())
	for i := range sorted {
		sorted[i] = uint32(i)
	}
	slices.SortFunc(sorted, func(a, b uint32) int { return bytes.Compare(c.words.At(a), c.words.At(b)) })
	stream := &streamWriter{output: output{packing: c.data.packing}, kind: streamDictionary}
	places := make([]int64, len(sorted))
	for place, number := range sorted {
		places[number] = int64(place)
		stream.content = append(stream.content, c.words.At(number)...)
		c.extra.add(int64(len(c.words.At(number))))
	}
	c.data.coding = unsignedRuns
	c.replay(func(number uint32) { c.data.add(places[number]) }, c.data)
	return stream
}

func (c *columnWriter) held() (size int) {
	for _, stream := range [...]*streamWriter{c.present, c.data, c.extra} {
		if stream != nil {
			size += stream.size()
		}
	}
	if c.words != nil {
		size += c.words.Size() + 4*len(c.words.numbers)
	}
	return size
}

// A stripePart is what one column has in a stripe.
type stripePart struct {
	streams                     []*streamWriter
	index, encoding, statistics message
}

func (c *columnWriter) endStripe() (part stripePart) {
	// As Java's writer, it keeps a dictionary if at most four in five values differ.
	if c.words != nil && (c.words.Len() == 0 || 5*c.words.Len() > 4*len(c.words.numbers)) {
		c.dropDictionary()
	}
	part.streams, part.encoding = c.valueStreams(), message{}.number(encodingKind, 0)
	switch {
	case c.words != nil:
		part.streams = append(part.streams, c.useDictionary())
		part.encoding = message{}.number(encodingKind, encodedByDictionary|encodedInVersion2)
		part.encoding = part.encoding.number(encodingDictionarySize, uint64(c.words.Len()))
	case c.extra != nil || c.data.coding == signedRuns:
		part.encoding = message{}.number(encodingKind, encodedInVersion2)
	}
	for i := range c.index {
		c.stripe.merge(&c.index[i].summary)
	}
	c.present.end(c.scratch)
	if c.stripe.hasNull {
		part.streams = slices.Insert(part.streams, 0, c.present)
	} else {
		c.present.blocks, c.present.packed = nil, 0
	}
	for _, entry := range c.index {
		if c.stripe.hasNull {
			entry.positions = append(entry.present, entry.positions...)
		}
		encoded := message{}.bytes(entryPositions, entry.positions).bytes(entryStatistics, entry.summary.encode(&c.Type))
		part.index = part.index.bytes(indexEntries, encoded)
	}
	part.statistics = c.stripe.encode(&c.Type)
	c.file.merge(&c.stripe)
	c.index, c.words, c.stripe = nil, nil, emptySummary
	return part
}
