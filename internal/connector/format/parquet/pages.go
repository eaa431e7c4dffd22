package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
)

// pages reads those of a column chunk.
type pages struct {
	span  *columnar.Span
	codec meta.CompressionCodec
	// values is how many the pages to come should have.
	values int64
	buf    []byte
	// scratch is shared by the chunks of a row group.
	scratch *[]byte
}

// A page is valid until the next, unless it is a dictionary.
type page struct {
	dictionary bool
	count      int
	encoding   meta.Encoding
	// repetitions say where lists start, definitions say which values are not NULL, and data has those.
	repetitions, definitions, data []byte
}

func (p *pages) header() (header meta.PageHeader, _ error) {
	// A header's size is not stored, and its statistics may hold whole values.
	for want := 256; ; want *= 16 {
		data, err := p.span.Peek(want)
		if err != nil {
			return header, err
		}
		length, err := decode(data, &header)
		switch {
		case err == nil:
			_, err = p.span.Take(length)
			return header, err
		case !errors.Is(err, io.ErrUnexpectedEOF) || int64(len(data)) == p.span.Left() || want > columnar.MaxFooterBytes/4:
			return header, columnar.Damaged("a page's header: %s", err.Error())
		}
	}
}

// next gives a page of no values for one that is of no use.
func (p *pages) next(most levels) (pg page, _ error) {
	header, err := p.header()
	if err != nil {
		return pg, err
	}
	size := int(header.UncompressedPageSize)
	if size < 0 || max(size, int(header.CompressedPageSize)) > columnar.MaxBlockBytes {
		return pg, columnar.Damaged("a page is over the limit of %d MiB", columnar.MaxBlockBytes>>20)
	}
	var body []byte
	if p.codec == meta.Uncompressed || header.Type == meta.DataPageV2 { // whose levels are not packed
		body, err = p.span.Take(int(header.CompressedPageSize))
	} else {
		body, err = p.span.Borrow(int(header.CompressedPageSize), p.scratch)
	}
	if err != nil {
		return pg, err
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(body) {
		return pg, columnar.Damaged("a page does not match its checksum")
	}
	switch header.Type {
	case meta.DictionaryPage:
		pg.dictionary, pg.count = true, int(header.DictionaryPageHeader.V.NumValues)
		pg.data, err = p.unpack(body, size)
		if p.codec == meta.Uncompressed {
			pg.data = bytes.Clone(pg.data)
		}
		p.buf = nil
		return pg, err
	case meta.DataPage:
		pg, err = p.version1(&header.DataPageHeader.V, body, size, most)
	case meta.DataPageV2:
		pg, err = p.version2(&header.DataPageHeaderV2.V, body, size)
	}
	p.values -= int64(pg.count)
	if err == nil && (pg.count < 0 || p.values < 0) {
		err = columnar.Damaged("its pages have more values than its footer says")
	}
	return pg, err
}

func (p *pages) version1(header *meta.DataPageHeader, body []byte, size int, most levels) (pg page, err error) {
	pg.count, pg.encoding = int(header.NumValues), header.Encoding
	pg.data, err = p.unpack(body, size)
	if err == nil && most.repetition > 0 {
		pg.repetitions, err = pg.cutLevels(header.RepetitionLevelEncoding)
	}
	if err == nil && most.definition > 0 {
		pg.definitions, err = pg.cutLevels(header.DefinitionLevelEncoding)
	}
	return pg, err
}

var errNoLevels = columnar.Damaged("a page does not say which of its values are NULL")

func (pg *page) cutLevels(encoding meta.Encoding) (levels []byte, _ error) {
	var whole bool
	levels, pg.data, whole = cutSized(pg.data)
	if !whole || encoding != meta.RLE {
		return nil, errNoLevels
	}
	return levels, nil
}

func (p *pages) version2(header *meta.DataPageHeaderV2, body []byte, size int) (pg page, err error) {
	pg.count, pg.encoding = int(header.NumValues), header.Encoding
	from := int(header.RepetitionLevelsByteLength)
	to := from + int(header.DefinitionLevelsByteLength)
	if from < 0 || to < from || to > min(len(body), size) {
		return pg, errNoLevels
	}
	pg.repetitions, pg.definitions, pg.data = body[:from], body[from:to], body[to:]
	if len(pg.data) > 0 && (header.IsCompressed.V || !header.IsCompressed.Valid) {
		pg.data, err = p.unpack(pg.data, size-to)
	}
	return pg, err
}

// cutSized takes bytes that have their length before them.
func cutSized(data []byte) (sized, rest []byte, whole bool) {
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, false
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], true
}

func (p *pages) unpack(body []byte, size int) (content []byte, err error) {
	switch p.codec {
	case meta.Uncompressed:
		content = body
	case meta.Lz4: // which meant Hadoop's frames to some writers, and a bare block to others
		content, err = io.ReadAll(io.LimitReader(codec.NewHadoopReader(codec.LZ4, bytes.NewReader(body)), int64(size)))
		if err != nil || len(content) < size {
			content, err = codec.Unpack(codec.LZ4, content, body, size)
		}
	default:
		content, err = codec.Unpack(codecs[p.codec], p.buf, body, size)
		p.buf = content
	}
	switch {
	case err != nil:
		return nil, columnar.Damaged("%w", err)
	case len(content) != size:
		return nil, columnar.Damaged("a page has %d of its %d bytes", len(content), size)
	}
	return content, nil
}
