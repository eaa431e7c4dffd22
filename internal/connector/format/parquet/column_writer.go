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

// A columnWriter makes one column's chunks. It numbers a chunk's values by a dictionary until
// the chunk ends or the dictionary is full, and only then can tell whether that saves space.
type columnWriter struct {
	path     []string
	kind     record.Kind
	physical meta.Type
	// size is that of a decimal.
	size int
	zone *time.Location
	// lists is nil unless the values are the elements of lists.
	lists *record.ListReader

	chunk chunkWriter
	// dictionary is nil once the chunk's values are written plainly.
	dictionary *columnar.Dictionary
	// waiting are the entries that are in no page yet. plainBytes is what their values would take there.
	waiting    []entry
	plainBytes int
	// plainChunks is how many of the next are not worth trying a dictionary on.
	plainChunks int
	summary     summary
	raw         []byte
}

// An entry is a value's number in the dictionary, and below that its levels.
type entry uint32

// The levels of an entry are a bit for repetition, and two for definition.
const (
	levelBits               = 3
	continuesList     entry = 1 << 2
	definitionMask    entry = 3
	definedPlainValue entry = 1
	emptyList         entry = 1
	nullElement       entry = 2
	definedElement    entry = 3
)

func newColumnWriter(t *record.Type, elements []meta.SchemaElement, zone *time.Location, packer *packer) *columnWriter {
	values := elements[len(elements)-1]
	c := &columnWriter{kind: columnar.ValueType(t).Kind, physical: values.Type.V, size: int(values.TypeLength.V), zone: zone}
	for i := range elements {
		c.path = append(c.path, elements[i].Name)
	}
	c.chunk = chunkWriter{packer: packer, physical: c.physical, defined: definedPlainValue}
	if t.Kind == record.Array {
		c.lists, c.chunk.defined = record.NewListReader(*t.Elem), definedElement
	}
	c.beginChunk()
	return c
}

func (c *columnWriter) beginChunk() {
	c.summary = newSummary(c.physical)
	if c.physical != meta.Boolean && c.plainChunks == 0 {
		c.dictionary = new(columnar.Dictionary)
	}
	c.plainChunks = max(c.plainChunks-1, 0)
}

func (c *columnWriter) addRows(rows record.Rows, column int) {
	for i := range rows.Len() {
		switch row := rows.Row(i); {
		case row.Kind(column) == record.Null:
			c.addAbsent(0)
		case c.lists != nil:
			c.addList(c.lists.Elements(row.B(column)))
		default:
			c.addValue(definedPlainValue, &row, column)
		}
	}
}

func (c *columnWriter) addList(elements record.Rows) {
	if elements.Len() == 0 {
		c.addAbsent(emptyList)
	}
	for i := range elements.Len() {
		levels := entry(min(i, 1)) * continuesList
		if row := elements.Row(i); row.Kind(0) == record.Null {
			c.addAbsent(levels | nullElement)
		} else {
			c.addValue(levels|definedElement, &row, 0)
		}
	}
}

func (c *columnWriter) addAbsent(levels entry) {
	c.summary.nulls++
	if c.dictionary != nil {
		c.waiting = append(c.waiting, levels)
	} else {
		c.chunk.addPlain(levels, nil)
	}
}

func (c *columnWriter) addValue(levels entry, row *record.Row, column int) {
	raw := c.encode(row, column)
	if c.dictionary != nil && levels&continuesList == 0 && c.outgrowsDictionary(len(raw)) {
		c.endDictionary()
	}
	if c.dictionary == nil {
		c.summary.add(raw)
		c.chunk.addPlain(levels, raw)
		return
	}
	number, added := c.dictionary.Add(raw)
	if added {
		c.summary.add(raw)
	}
	c.waiting = append(columnar.Doubled(c.waiting, 1), entry(number)<<levelBits|levels)
	c.plainBytes += c.chunk.plainSize(len(raw), 1)
}

// outgrowsDictionary also gives up on a column in which hardly a value has come twice, such as a key or a time.
// One that goes round a cycle of up to enoughToJudge values keeps its dictionary.
func (c *columnWriter) outgrowsDictionary(nextBytes int) bool {
	const enoughToJudge = 1 << 15
	distinct := c.dictionary.Len()
	repeats := len(c.waiting) - int(c.summary.nulls) - distinct
	return c.dictionary.Size()+nextBytes > c.chunk.dictionaryLimit || distinct == enoughToJudge && repeats < enoughToJudge/8
}

// encode returns a value as it is stored plainly, but for its length.
func (c *columnWriter) encode(row *record.Row, column int) []byte {
	switch n := row.N(column); c.physical {
	case meta.Boolean:
		c.raw = append(c.raw[:0], byte(n))
	case meta.Int32:
		c.raw = binary.LittleEndian.AppendUint32(c.raw[:0], uint32(n))
	case meta.Int64, meta.Double:
		c.raw = binary.LittleEndian.AppendUint64(c.raw[:0], uint64(n))
	case meta.Float:
		c.raw = binary.LittleEndian.AppendUint32(c.raw[:0], math.Float32bits(float32(math.Float64frombits(uint64(n)))))
	case meta.Int96:
		c.raw = c.appendInt96(c.raw[:0], n)
	case meta.FixedLenByteArray:
		digits := columnar.Unscaled(row.B(column))
		c.raw = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(c.raw[:0], digits.Hi), digits.Lo)
		return c.raw[len(c.raw)-c.size:]
	default:
		if c.kind != record.Time {
			return row.B(column)
		}
		c.raw = record.AppendNumberText(c.raw[:0], record.Time, n, nil)
	}
	return c.raw
}

func (c *columnWriter) appendInt96(dst []byte, micros int64) []byte {
	if c.zone != nil {
		micros, _ = columnar.JavaInstant(c.zone, micros) // check has passed it
	}
	days, clock := micros/record.MicrosPerDay, micros%record.MicrosPerDay
	if clock < 0 {
		days, clock = days-1, clock+record.MicrosPerDay
	}
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(dst, uint64(clock*1000)), uint32(days+julian1970))
}

// endDictionary puts the waiting entries in pages, by their numbers if that takes less space than their values.
func (c *columnWriter) endDictionary() {
	d := c.dictionary
	numberBytes := len(c.waiting) * bits.Len(uint(d.Len())) / 8
	if c.chunk.plainSize(d.Size(), d.Len())+numberBytes < c.plainBytes {
		c.chunk.addNumbered(d, c.waiting)
	} else {
		for _, e := range c.waiting {
			var raw []byte
			if e&definitionMask == c.chunk.defined {
				raw = d.At(uint32(e >> levelBits))
			}
			c.chunk.addPlain(e, raw)
		}
		c.waiting, c.plainChunks = nil, 7*min(d.Len(), 1)
	}
	c.dictionary, c.waiting, c.plainBytes = nil, c.waiting[:0], 0
}

func (c *columnWriter) held() int64 {
	size := c.chunk.held() + 4*int64(len(c.waiting))
	if c.dictionary != nil {
		size += int64(c.dictionary.Size())
	}
	return size
}

func (c *columnWriter) endChunk(out *columnar.Output) chunkMetadata {
	if c.dictionary != nil {
		c.endDictionary()
	}
	metadata := c.chunk.writeTo(out)
	metadata.Path, metadata.Statistics = c.path, c.summary.statistics(metadata.NumValues)
	c.beginChunk()
	return metadata
}
