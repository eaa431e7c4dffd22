package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A writer makes plain pages of the first version, which every reader takes, each with a checksum.
type writer struct {
	out       columnar.Output
	codec     meta.CompressionCodec
	footer    meta.FileMetaData
	columns   []columnWriter
	pageBytes int
	// rows are those of the row group.
	rows         int64
	page, packed []byte
}

type columnWriter struct {
	physical meta.Type
	// size is that of a decimal.
	size int

	// The page has count values, of which nulls have their bits set in absent and the others are in data.
	count, nulls int
	absent, data []byte

	chunk chunkWriter
}

type chunkWriter struct {
	pages            [][]byte
	packed, unpacked int64
	nulls            int64
	// least and most are those of integers and times.
	least, most int64
}

var emptyChunk = chunkWriter{least: math.MaxInt64, most: math.MinInt64}

// mostInPage also ends a page of NULLs or booleans.
const mostInPage = 1 << 16

func start(out io.Writer, columns []record.Column, config *format.WriteOptions) format.Encoder {
	w := &writer{out: columnar.Output{To: out}, pageBytes: min(max(4<<20/max(len(columns), 1), 8<<10), 128<<10)}
	for number, compression := range codecs {
		if compression == config.Format.Compression {
			w.codec = number
		}
	}
	w.footer = meta.FileMetaData{
		Version:   1,
		CreatedBy: "waybill version 1.0.0",
		Schema:    []meta.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}},
	}
	for i := range columns {
		e := elementOf(&columns[i], config.Hive)
		w.footer.Schema = append(w.footer.Schema, e)
		w.footer.ColumnOrders = append(w.footer.ColumnOrders,
			meta.ColumnOrder{Value: new(meta.TypeDefinedOrder)})
		w.columns = append(w.columns, columnWriter{physical: e.Type.V, size: int(e.TypeLength.V), chunk: emptyChunk})
	}
	w.out.Add([]byte(magic))
	return w
}

func (w *writer) Write(rows record.Rows) error {
	for row := range rows.Len() {
		values := rows.Row(row)
		for i := range w.columns {
			c := &w.columns[i]
			c.add(&values, i)
			if len(c.data) >= w.pageBytes || c.count == mostInPage {
				w.endPage(c)
			}
		}
	}
	w.rows += int64(rows.Len())
	if w.Held() >= columnar.GroupBytes {
		w.endGroup()
	}
	return w.out.Err
}

func setBit(bits []byte, at int, bit byte) []byte {
	for len(bits) <= at>>3 {
		bits = append(bits, 0)
	}
	bits[at>>3] |= bit << (at & 7)
	return bits
}

func (c *columnWriter) add(row *record.Row, i int) {
	c.count++
	if row.Kind(i) == record.Null {
		c.absent, c.nulls = setBit(c.absent, c.count-1, 1), c.nulls+1
		return
	}
	switch n := row.N(i); c.physical {
	case meta.Boolean:
		c.data = setBit(c.data, c.count-c.nulls-1, byte(n))
	case meta.Int32:
		c.data = binary.LittleEndian.AppendUint32(c.data, uint32(n))
		c.chunk.least, c.chunk.most = min(c.chunk.least, n), max(c.chunk.most, n)
	case meta.Int64:
		c.data = binary.LittleEndian.AppendUint64(c.data, uint64(n))
		c.chunk.least, c.chunk.most = min(c.chunk.least, n), max(c.chunk.most, n)
	case meta.Float:
		c.data = binary.LittleEndian.AppendUint32(c.data, math.Float32bits(float32(math.Float64frombits(uint64(n)))))
	case meta.Double:
		c.data = binary.LittleEndian.AppendUint64(c.data, uint64(n))
	case meta.Int96:
		days, clock := n/record.MicrosPerDay, n%record.MicrosPerDay
		if clock < 0 {
			days, clock = days-1, clock+record.MicrosPerDay
		}
		c.data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(c.data, uint64(clock*1000)),
			uint32(days+julian1970))
	case meta.FixedLenByteArray:
		var raw [16]byte
		digits := columnar.Unscaled(row.B(i))
		binary.BigEndian.PutUint64(raw[:], digits.Hi)
		binary.BigEndian.PutUint64(raw[8:], digits.Lo)
		c.data = append(c.data, raw[len(raw)-c.size:]...)
	default:
		c.data = append(binary.LittleEndian.AppendUint32(c.data, uint32(len(row.B(i)))), row.B(i)...)
	}
}

// appendLevels says which values are there: in one run if all are, and otherwise with a bit each.
func (c *columnWriter) appendLevels(page []byte) []byte {
	page = append(page, 0, 0, 0, 0)
	if c.nulls == 0 {
		page = append(binary.AppendUvarint(page, uint64(c.count)<<1), 1)
	} else {
		c.absent = setBit(c.absent, c.count-1, 0)
		page = binary.AppendUvarint(page, uint64(len(c.absent))<<1|1)
		for _, bits := range c.absent {
			page = append(page, ^bits)
		}
	}
	binary.LittleEndian.PutUint32(page, uint32(len(page)-4))
	return page
}

func (w *writer) endPage(c *columnWriter) {
	if c.count == 0 {
		return
	}
	w.page = append(c.appendLevels(w.page[:0]), c.data...)
	w.packed = codec.Pack(codecs[w.codec], w.packed, w.page)
	header := encode(&meta.PageHeader{
		Type:                 meta.DataPage,
		UncompressedPageSize: int32(len(w.page)),
		CompressedPageSize:   int32(len(w.packed)),
		CRC:                  int32(crc32.ChecksumIEEE(w.packed)),
		DataPageHeader: thrift.New(meta.DataPageHeader{
			NumValues:               int32(c.count),
			Encoding:                meta.Plain,
			DefinitionLevelEncoding: meta.RLE,
			RepetitionLevelEncoding: meta.RLE,
			Statistics:              meta.Statistics{NullCount: int64(c.nulls)},
		}),
	})
	chunk := &c.chunk
	chunk.pages, chunk.nulls = append(chunk.pages, slices.Concat(header, w.packed)), chunk.nulls+int64(c.nulls)
	chunk.packed, chunk.unpacked = chunk.packed+int64(len(header)+len(w.packed)), chunk.unpacked+int64(len(header)+len(w.page))
	c.count, c.nulls, c.absent, c.data = 0, 0, c.absent[:0], c.data[:0]
}

func (w *writer) Held() (size int64) {
	for i := range w.columns {
		size += w.columns[i].chunk.packed + int64(len(w.columns[i].data))
	}
	return size
}

func (w *writer) endGroup() {
	if w.rows == 0 {
		return
	}
	group := meta.RowGroup{NumRows: w.rows, FileOffset: w.out.Offset, Ordinal: int16(len(w.footer.RowGroups))}
	for i := range w.columns {
		c := &w.columns[i]
		w.endPage(c)
		statistics := meta.Statistics{NullCount: c.chunk.nulls}
		if size := physicalTypes[c.physical].size; c.chunk.least <= c.chunk.most {
			statistics.MinValue = binary.LittleEndian.AppendUint64(nil, uint64(c.chunk.least))[:size]
			statistics.MaxValue = binary.LittleEndian.AppendUint64(nil, uint64(c.chunk.most))[:size]
		}
		group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: meta.ColumnMetaData{
			Type:                  c.physical,
			Encoding:              []meta.Encoding{meta.Plain, meta.RLE},
			PathInSchema:          []string{w.footer.Schema[i+1].Name},
			Codec:                 w.codec,
			NumValues:             w.rows,
			TotalUncompressedSize: c.chunk.unpacked,
			TotalCompressedSize:   c.chunk.packed,
			DataPageOffset:        w.out.Offset,
			Statistics:            statistics,
		}})
		group.TotalByteSize += c.chunk.unpacked
		group.TotalCompressedSize += c.chunk.packed
		w.out.Add(c.chunk.pages...)
		c.chunk = emptyChunk
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += w.rows
	w.rows = 0
}

func (w *writer) Close() error {
	w.endGroup()
	footer := encode(&w.footer)
	w.out.Add(footer, append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), magic...))
	return w.out.Err
}
