package orc

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A writer makes no index and no least or greatest values, so readers skip nothing.
type writer struct {
	packing
	out     columnar.Output
	columns []columnWriter
	// rows are those of the stripe, and stripes has the footer's entry for each before it.
	rows, allRows uint64
	stripes       message
	scratch       []byte
}

type columnWriter struct {
	record.Column
	// extra has the lengths of text, the scales of decimals, or the nanoseconds of timestamps.
	present, data, extra runWriter
	values               uint64
	stripeHasNull        bool
}

func start(out io.Writer, columns []record.Column, config *format.WriteOptions) format.Encoder {
	w := &writer{packing: packing{config.Format.Compression, 64 << 10}, out: columnar.Output{To: out}}
	for _, column := range columns {
		kind, stream := column.Type.Kind, output{packing: w.packing}
		w.columns = append(w.columns, columnWriter{
			Column:  column,
			present: runWriter{output: stream, bytes: true},
			extra:   runWriter{output: stream, signed: kind == record.Decimal},
			data: runWriter{
				output: stream,
				signed: true,
				bytes:  kind == record.Bool || kind == record.Int && columnar.Bits(&column.Type) == 8,
			},
		})
	}
	w.out.Add([]byte(magic))
	return w
}

var errLastSecondOf1969 = errors.New("ORC cannot hold a fraction of the second before 1970-01-01 00:00:00, " +
	"which its readers take for the second after")

func (w *writer) Write(rows record.Rows) error {
	for i := range w.columns {
		kind := w.columns[i].Type.Kind
		for row := 0; (kind == record.DateTime || kind == record.Instant) && row < rows.Len(); row++ {
			if n := rows.Value(row, i).N; n < 0 && n >= 1000-record.MicrosPerSecond {
				return &connector.RowError{
					Row:    row,
					Column: w.columns[i].Name,
					Cause:  record.CauseConversion,
					Err:    errLastSecondOf1969,
				}
			}
		}
	}
	for row := range rows.Len() {
		values := rows.Row(row)
		for i := range w.columns {
			w.columns[i].add(&values, i)
		}
		w.rows++
		if w.rows%1024 > 0 && row < rows.Len()-1 {
			continue
		}
		for i := range w.columns {
			for _, stream := range w.columns[i].streams() {
				w.scratch = stream.pack(w.scratch, false)
			}
		}
	}
	if w.Held() >= columnar.GroupBytes {
		w.endStripe()
	}
	return w.out.Err
}

func (c *columnWriter) streams() [3]*runWriter { return [...]*runWriter{&c.present, &c.data, &c.extra} }

func (c *columnWriter) add(row *record.Row, i int) {
	kind := row.Kind(i)
	c.present.addBit(kind != record.Null)
	if kind == record.Null {
		c.stripeHasNull = true
		return
	}
	c.values++
	switch c.Type.Kind {
	case record.Bool:
		c.data.addBit(row.N(i) != 0)
	case record.Int, record.Date:
		c.data.add(row.N(i))
	case record.Float32:
		c.data.content = binary.LittleEndian.AppendUint32(c.data.content,
			math.Float32bits(float32(math.Float64frombits(uint64(row.N(i))))))
	case record.Float:
		c.data.content = binary.LittleEndian.AppendUint64(c.data.content, uint64(row.N(i)))
	case record.Decimal:
		c.addDecimal(columnar.Unscaled(row.B(i)))
	case record.DateTime, record.Instant:
		c.addTimestamp(row.N(i))
	default:
		c.data.content = append(c.data.content, row.B(i)...)
		c.extra.add(int64(len(row.B(i))))
	}
}

func (c *columnWriter) addDecimal(n columnar.Int128) {
	sign := uint64(int64(n.Hi) >> 63)
	hi, lo := (n.Hi<<1|n.Lo>>63)^sign, n.Lo<<1^sign
	for ; hi > 0; hi, lo = hi>>7, lo>>7|hi<<57 {
		c.data.content = append(c.data.content, byte(lo)|0x80)
	}
	c.data.content = binary.AppendUvarint(c.data.content, lo)
	c.extra.add(int64(c.Type.Scale))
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
}

func (w *writer) Held() (size int64) {
	for i := range w.columns {
		for _, stream := range w.columns[i].streams() {
			size += int64(stream.size())
		}
	}
	return size
}

func (w *writer) endStripe() {
	if w.rows == 0 {
		return
	}
	var footer message
	offset := w.out.Offset
	for i := range w.columns {
		c := &w.columns[i]
		kinds := [...]int{streamPresent, streamData, -1}
		switch c.Type.Kind {
		case record.Text, record.Bytes:
			kinds[2] = streamLength
		case record.Decimal, record.DateTime, record.Instant:
			kinds[2] = streamSecondary
		}
		for j, stream := range c.streams() {
			stream.end()
			w.scratch = stream.pack(w.scratch, true)
			if kinds[j] >= 0 && (kinds[j] != streamPresent || c.stripeHasNull) {
				w.out.Add(stream.blocks...)
				footer = footer.bytes(stripeStreams,
					message{}.number(streamKindField, uint64(kinds[j])).number(streamColumn, uint64(i+1)).
						number(streamBytes, uint64(stream.packed)))
			}
			stream.blocks, stream.packed = nil, 0
		}
		c.stripeHasNull = false
	}
	for range len(w.columns) + 1 {
		footer = footer.bytes(stripeEncodings, message{}.number(encodingKind, 0))
	}
	dataLength := uint64(w.out.Offset - offset)
	footerLength := w.addMessage(footer.bytes(stripeZone, []byte("UTC")))
	w.stripes = w.stripes.bytes(fileStripes, message{}.number(stripeOffset, uint64(offset)).number(stripeIndexLength, 0).
		number(stripeDataLength, dataLength).number(stripeFooterLength, footerLength).number(stripeRows, w.rows))
	w.allRows, w.rows = w.allRows+w.rows, 0
}

func (w *writer) addMessage(m message) (length uint64) {
	stream := output{packing: w.packing, content: m}
	w.scratch = stream.pack(w.scratch, true)
	w.out.Add(stream.blocks...)
	return uint64(stream.packed)
}

func (w *writer) Close() error {
	const gregorian, lastWriterFix = 2, 6
	w.endStripe()
	root := message{}.number(typeKindField, uint64(kindStruct))
	var children, types []byte
	statistics := message{}.bytes(fileStatistics, message{}.number(statisticsValues, w.allRows).number(statisticsHasNull, 0))
	for i := range w.columns {
		c := &w.columns[i]
		root = root.bytes(typeNames, []byte(c.Name))
		children = binary.AppendUvarint(children, uint64(i+1))
		types = message(types).bytes(fileTypes, typeOf(&c.Type))
		statistics = statistics.bytes(fileStatistics,
			message{}.number(statisticsValues, c.values).number(statisticsHasNull, min(w.allRows-c.values, 1)))
	}
	footer := message{}.number(fileHeaderLength, uint64(len(magic))).number(fileContentLength, uint64(w.out.Offset)).
		number(fileRows, w.allRows).number(fileIndexStride, 0).number(fileCalendar, gregorian).
		bytes(fileTypes, root.bytes(typeChildren, children))
	script := message{}.number(scriptFooterLength, w.addMessage(slices.Concat(footer, types, w.stripes, statistics))).
		number(scriptCodec, uint64(slices.Index(codecs, w.codec))).number(scriptBlockSize, uint64(w.blockSize)).
		bytes(scriptVersion, []byte{0, 12}).number(scriptWriterVersion, lastWriterFix).bytes(scriptMagic, []byte(magic))
	w.out.Add(script, []byte{byte(len(script))})
	return w.out.Err
}
