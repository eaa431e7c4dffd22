package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
)

// dictionaryEncoding is the old name, which is the only one that Hive 1 knows.
const dictionaryEncoding = meta.PlainDictionary //nolint:staticcheck // as above

// mostInPage also ends a page of NULLs, booleans or numbers. A list is never cut, so it may take a page past this.
const mostInPage = 1 << 16

// A packer has the settings and the scratch space that a file's columns share.
type packer struct {
	codec           meta.CompressionCodec
	pageBytes       int
	dictionaryLimit int
	page, packed    []byte
	numbers         []uint32
}

func newPacker(compression codec.Compression, columns int) *packer {
	p := &packer{pageBytes: min(max(4<<20/max(columns, 1), 8<<10), 512<<10), dictionaryLimit: columnar.DictionaryLimit(columns)}
	for number, known := range codecs {
		if known == compression {
			p.codec = number
		}
	}
	return p
}

// A chunkWriter makes the pages of a column's chunks.
type chunkWriter struct {
	*packer
	physical meta.Type
	// defined is the definition level of a value that is there.
	defined entry
	// The page that is being filled has these levels, and these values.
	levels []byte
	values []byte

	pages    [][]byte
	metadata chunkMetadata
	// dictionaryBytes is the size of the first page, if that is a dictionary.
	dictionaryBytes int64
}

// plainSize returns what so many values take, whose own bytes are so many.
func (w *chunkWriter) plainSize(bytes, values int) int {
	if w.physical == meta.ByteArray {
		return bytes + 4*values
	}
	return bytes
}

func (w *chunkWriter) appendPlain(dst, raw []byte) []byte {
	if w.physical == meta.ByteArray {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(raw)))
	}
	return append(dst, raw...)
}

func (w *chunkWriter) addPlain(e entry, raw []byte) {
	if (len(w.values) >= w.pageBytes || len(w.levels) >= mostInPage) && e&continuesList == 0 {
		w.endPage(meta.Plain)
	}
	w.levels = append(w.levels, byte(e))
	if e&definitionMask == w.defined {
		w.values = w.appendPlain(w.values, raw)
	}
}

// addNumbered begins the chunk with a dictionary, and the pages that refer to it.
func (w *chunkWriter) addNumbered(d *columnar.Dictionary, entries []entry) {
	w.page = w.page[:0]
	for number := range uint32(d.Len()) {
		w.page = w.appendPlain(w.page, d.At(number))
	}
	w.addPage(pageHeader{Type: meta.DictionaryPage, Dictionary: thrift.New(dictionaryPageHeader{int32(d.Len()), dictionaryEncoding})})
	w.dictionaryBytes = w.metadata.PackedSize
	for len(entries) > 0 {
		end := min(mostInPage, len(entries))
		for end < len(entries) && entries[end]&continuesList != 0 {
			end++
		}
		w.addNumberedPage(entries[:end])
		entries = entries[end:]
	}
}

func (w *chunkWriter) addNumberedPage(entries []entry) {
	var most uint32
	w.numbers = w.numbers[:0]
	for _, e := range entries {
		w.levels = append(w.levels, byte(e))
		if e&definitionMask == w.defined {
			w.numbers = append(w.numbers, uint32(e>>levelBits))
			most = max(most, uint32(e>>levelBits))
		}
	}
	width := max(bits.Len32(most), 1)
	w.values = appendRuns(append(w.values, byte(width)), w.numbers, width)
	w.endPage(dictionaryEncoding)
}

func (w *chunkWriter) endPage(encoding meta.Encoding) {
	if len(w.levels) == 0 {
		return
	}
	w.page = w.page[:0]
	if w.defined == definedElement {
		w.appendLevels(continuesList)
	}
	w.appendLevels(w.defined)
	if w.physical == meta.Boolean {
		w.page = appendPacked(w.page, w.values, 1)
	} else {
		w.page = append(w.page, w.values...)
	}
	w.addPage(pageHeader{Type: meta.DataPage, Data: thrift.New(dataPageHeader{int32(len(w.levels)), encoding, meta.RLE, meta.RLE})})
	if !slices.Contains(w.metadata.Encodings, encoding) {
		w.metadata.Encodings = append(w.metadata.Encodings, encoding)
	}
	w.metadata.NumValues += int64(len(w.levels))
	w.levels, w.values = w.levels[:0], w.values[:0]
}

// appendLevels adds to the page those bits of its levels that are in a mask, after their length.
func (w *chunkWriter) appendLevels(mask entry) {
	shift := bits.TrailingZeros32(uint32(mask))
	w.numbers = w.numbers[:0]
	for _, level := range w.levels {
		w.numbers = append(w.numbers, uint32(entry(level)&mask)>>shift)
	}
	start := len(w.page) + 4
	w.page = appendRuns(append(w.page, 0, 0, 0, 0), w.numbers, bits.OnesCount32(uint32(mask)))
	binary.LittleEndian.PutUint32(w.page[start-4:], uint32(len(w.page)-start))
}

func (w *chunkWriter) addPage(header pageHeader) {
	w.packed = codec.Pack(codecs[w.codec], w.packed, w.page)
	header.Size, header.PackedSize = int32(len(w.page)), int32(len(w.packed))
	header.CRC = int32(crc32.ChecksumIEEE(w.packed))
	encoded := encode(&header)
	w.pages = append(w.pages, slices.Concat(encoded, w.packed))
	w.metadata.Size += int64(len(encoded) + len(w.page))
	w.metadata.PackedSize += int64(len(encoded) + len(w.packed))
}

func (w *chunkWriter) held() int64 { return w.metadata.PackedSize + int64(len(w.levels)+len(w.values)) }

// writeTo ends the chunk, and begins the next.
func (w *chunkWriter) writeTo(out *columnar.Output) chunkMetadata {
	w.endPage(meta.Plain)
	metadata := w.metadata
	metadata.Type, metadata.Codec = w.physical, w.codec
	metadata.Encodings = append(metadata.Encodings, meta.RLE)
	metadata.DataOffset = out.Offset + w.dictionaryBytes
	if w.dictionaryBytes > 0 {
		metadata.DictionaryOffset = out.Offset
	}
	out.Add(w.pages...)
	w.pages, w.metadata, w.dictionaryBytes = nil, chunkMetadata{}, 0
	return metadata
}

// appendRuns encodes what [runs] decodes. Packed numbers come in groups of eight.
func appendRuns(dst []byte, numbers []uint32, width int) []byte {
	const group = 8
	leastRun := max(group, 32/width) // a shorter one saves no more than its header, and that of the next, cost
	for len(numbers) > 0 {
		packed := 0
		for packed < len(numbers) && runLength(numbers[packed:], leastRun) < leastRun {
			packed += group
		}
		if packed > 0 {
			dst = binary.AppendUvarint(dst, uint64(packed/group)<<1|1)
			end := len(dst) + packed/group*width
			packed = min(packed, len(numbers))
			dst = appendPacked(dst, numbers[:packed], width)
			dst = append(dst, make([]byte, end-len(dst))...)
			numbers = numbers[packed:]
			continue
		}
		length := runLength(numbers, len(numbers))
		dst = binary.AppendUvarint(dst, uint64(length)<<1)
		dst = binary.LittleEndian.AppendUint32(dst, numbers[0])[:len(dst)+(width+7)/8]
		numbers = numbers[length:]
	}
	return dst
}

func runLength(numbers []uint32, most int) (n int) {
	for n < min(most, len(numbers)) && numbers[n] == numbers[0] {
		n++
	}
	return n
}

// appendPacked puts the lowest bits first.
func appendPacked[T byte | uint32](dst []byte, numbers []T, width int) []byte {
	var held uint64
	var count int
	for _, n := range numbers {
		held |= uint64(n) << count
		count += width
		if count >= 32 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(held))
			held, count = held>>32, count-32
		}
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(held))[:len(dst)+(count+7)/8]
}
