package orc

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const (
	// indexStride is the number of rows in a row group, which a reader can skip by its statistics.
	indexStride = 10_000
	// rowsAtOnce stay in the processor's cache while each column takes its values.
	rowsAtOnce = 250
)

type writer struct {
	packing
	out     columnar.Output
	columns []record.Column
	// fields has a writer for each column. all has the writers of elements too, in the order of their numbers, which start at 1.
	fields, all []*columnWriter
	// rows are those of the stripe.
	rows, allRows uint64
	// stripes and statistics have an entry for each stripe before it.
	stripes, statistics message
	scratch             []byte
}

func start(out io.Writer, columns []record.Column, options *format.WriteOptions) format.Encoder {
	blockSize := 256 << 10
	for blockSize > 16<<10 && blockSize*len(columns) > 4<<20 {
		blockSize /= 2
	}
	w := &writer{packing: packing{options.Format.Compression, blockSize}, out: columnar.Output{To: out}, columns: columns}
	for i := range columns {
		c := newColumnWriter(columns[i].Type, w, len(columns))
		w.fields, w.all = append(w.fields, c), append(w.all, c)
		if c.element != nil {
			w.all = append(w.all, c.element)
		}
	}
	w.out.Add([]byte(magic))
	return w
}

var errLastSecondOf1969 = errors.New("ORC cannot hold a fraction of the second before 1970-01-01 00:00:00, " +
	"which its readers take for the second after")

func check(micros int64, options *format.WriteOptions) error {
	if micros < 0 && micros >= 1000-record.MicrosPerSecond {
		return errLastSecondOf1969
	}
	if fraction := time.UnixMicro(micros).Nanosecond(); options.HiveTable && micros < 0 && fraction > 0 && fraction < 1e6 {
		return errors.New("it is before 1970 and less than a millisecond past a second, so Hive 2 would show it a second early")
	}
	if options.HiveTable { // which would show another time
		return columnar.CheckClock(options.Zone, micros)
	}
	return nil
}

func (w *writer) Write(rows record.Rows) error {
	for rows.Len() > 0 {
		for i := 0; i < len(w.all) && w.rows%indexStride == 0; i++ {
			w.all[i].beginGroup()
		}
		count := min(rows.Len(), int(rowsAtOnce-w.rows%rowsAtOnce))
		for i, c := range w.fields {
			c.addRows(rows.Slice(0, count), i)
		}
		w.rows += uint64(count)
		rows = rows.Slice(count, rows.Len())
	}
	if w.Held()+w.overhead() >= columnar.GroupBytes {
		w.endStripe()
	}
	return w.out.Err
}

func (w *writer) Held() (size int64) {
	for _, c := range w.all {
		size += int64(c.held())
	}
	return size
}

func (w *writer) overhead() (size int64) {
	for _, c := range w.all {
		if c.words != nil {
			size += c.words.Overhead()
		}
	}
	return size
}

func rootStatistics(rows uint64) message {
	return message{}.number(statisticsValues, rows).number(statisticsHasNull, 0)
}

// rootPart is that of the struct of all columns, which has no streams.
func (w *writer) rootPart() stripePart {
	part := stripePart{encoding: message{}.number(encodingKind, 0), statistics: rootStatistics(w.rows)}
	for first := uint64(0); first < w.rows; first += indexStride {
		part.index = part.index.bytes(indexEntries, message{}.bytes(entryStatistics, rootStatistics(min(w.rows-first, indexStride))))
	}
	return part
}

func (w *writer) endStripe() {
	if w.rows == 0 {
		return
	}
	parts := []stripePart{w.rootPart()}
	for _, c := range w.all {
		parts = append(parts, c.endStripe())
	}
	var footer, statistics message
	list := func(kind uint64, column int, length uint64) {
		stream := message{}.number(streamKindField, kind).number(streamColumn, uint64(column)).number(streamBytes, length)
		footer = footer.bytes(stripeStreams, stream)
	}
	start := uint64(w.out.Offset)
	for column, part := range parts {
		list(streamIndex, column, w.addMessage(part.index))
	}
	dataStart := uint64(w.out.Offset)
	for column, part := range parts {
		for _, stream := range part.streams {
			stream.end(&w.scratch)
			w.out.Add(stream.blocks...)
			list(stream.kind, column, uint64(stream.packed))
			stream.blocks, stream.packed = nil, 0
		}
	}
	for _, part := range parts {
		footer = footer.bytes(stripeEncodings, part.encoding)
		statistics = statistics.bytes(allColumns, part.statistics)
	}
	stripe := message{}.number(stripeOffset, start).number(stripeIndexLength, dataStart-start)
	stripe = stripe.number(stripeDataLength, uint64(w.out.Offset)-dataStart)
	stripe = stripe.number(stripeFooterLength, w.addMessage(footer.bytes(stripeZone, []byte("UTC"))))
	w.stripes = w.stripes.bytes(fileStripes, stripe.number(stripeRows, w.rows))
	w.statistics = w.statistics.bytes(allStripes, statistics)
	w.allRows, w.rows = w.allRows+w.rows, 0
}

func (w *writer) addMessage(m message) (length uint64) {
	stream := output{packing: w.packing, content: m}
	w.scratch = stream.pack(w.scratch, true)
	w.out.Add(stream.blocks...)
	return uint64(stream.packed)
}

// types returns the footer's entries for them.
func (w *writer) types() (types message) {
	root := message{}.number(typeKindField, uint64(kindStruct))
	var children []byte
	number := uint64(1)
	for i, c := range w.fields {
		root = root.bytes(typeNames, []byte(w.columns[i].Name))
		children = binary.AppendUvarint(children, number)
		number++
		if c.element == nil {
			types = types.bytes(fileTypes, typeOf(&c.Type))
			continue
		}
		types = types.bytes(fileTypes, typeOf(&c.Type).bytes(typeChildren, binary.AppendUvarint(nil, number)))
		types = types.bytes(fileTypes, typeOf(&c.element.Type))
		number++
	}
	return append(message{}.bytes(fileTypes, root.bytes(typeChildren, children)), types...)
}

func (w *writer) Close() error {
	// The version is that of a writer with none of the faults in statistics that readers work around.
	const gregorian, writerVersion = 2, 9
	w.endStripe()
	footer := message{}.number(fileHeaderLength, uint64(len(magic))).number(fileContentLength, uint64(w.out.Offset))
	footer = slices.Concat(footer, w.stripes, w.types())
	if kinds := columnar.KindsOf(w.columns, record.Instant); kinds != nil {
		footer = footer.bytes(fileMetadata, message{}.bytes(metadataName, []byte(columnar.KindsKey)).bytes(metadataValue, kinds))
	}
	footer = footer.number(fileRows, w.allRows).bytes(fileStatistics, rootStatistics(w.allRows))
	for _, c := range w.all {
		footer = footer.bytes(fileStatistics, c.file.encode(&c.Type))
	}
	footer = footer.number(fileIndexStride, indexStride).number(fileCalendar, gregorian)
	script := message{}.number(scriptStatisticsLength, w.addMessage(w.statistics))
	script = script.number(scriptFooterLength, w.addMessage(footer))
	script = script.number(scriptCodec, uint64(slices.Index(codecs, w.codec))).number(scriptBlockSize, uint64(w.blockSize))
	script = script.bytes(scriptVersion, []byte{0, 12}).number(scriptWriterVersion, writerVersion).bytes(scriptMagic, []byte(magic))
	w.out.Add(script, []byte{byte(len(script))})
	return w.out.Err
}
