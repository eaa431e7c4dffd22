// Package codec packs and unpacks blocks of bytes. Unpacking never takes more memory than the caller allows.
package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A packer can be given one output after another.
type packer interface {
	io.WriteCloser
	Reset(io.Writer)
}

var packers = map[Compression]*sync.Pool{
	Gzip:   {New: func() any { return gzip.NewWriter(nil) }},
	Brotli: {New: func() any { return brotli.NewWriterLevel(nil, 4) }},
	// In a column's values, this level passes over the short matches that cost more than they save.
	Zstd: {New: func() any {
		return NewZstdWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true))
	}},
	Deflate: {New: func() any {
		w, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
		return w
	}},
}

// NewZstdWriter returns one that starts no goroutine, and takes little memory.
func NewZstdWriter(out io.Writer, options ...zstd.EOption) *zstd.Encoder {
	options = append(options, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	w, _ := zstd.NewWriter(out, options...) // they are valid
	return w
}

// NewZstdReader returns one that starts no goroutine, and so needs no closing.
func NewZstdReader(in io.Reader) *zstd.Decoder {
	r, _ := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)) // the options are valid
	return r
}

var zstdReaders = sync.Pool{New: func() any { return NewZstdReader(nil) }}

// Pack returns a block packed, in buf if that has room.
func Pack(c Compression, buf, block []byte) []byte {
	switch c {
	case Uncompressed:
		return append(buf[:0], block...)
	case Snappy:
		return s2.EncodeSnappy(buf[:cap(buf)], block)
	case LZ4:
		buf = resize(buf, lz4.CompressBlockBound(len(block)))
		n, _ := lz4.CompressBlock(block, buf, nil) // it has room
		return buf[:n]
	}
	w, _ := packers[c].Get().(packer)
	defer packers[c].Put(w)
	out := bytes.NewBuffer(buf[:0])
	w.Reset(out)
	_, _ = w.Write(block) // a buffer takes anything
	_ = w.Close()
	return out.Bytes()
}

func resize(buf []byte, size int) []byte { return slices.Grow(buf[:0], size)[:size] }

var errTooLarge = errors.New("it holds more than it should")

// mostGrowth is more than a byte of Snappy or LZ4 can become.
const mostGrowth = 256

// Unpack returns the content of a block, in buf if that has room. It fails if that is over so many bytes.
func Unpack(c Compression, buf, block []byte, most int) (content []byte, err error) {
	switch in := bytes.NewReader(block); c {
	case Snappy:
		if size, _ := s2.DecodedLen(block); size > min(most, mostGrowth*len(block)) {
			err = errTooLarge
		} else {
			content, err = s2.Decode(buf[:cap(buf)], block)
		}
	case LZ4:
		var n int
		buf = resize(buf, min(most, mostGrowth*len(block)))
		n, err = lz4.UncompressBlock(block, buf)
		content = buf[:max(n, 0)]
	case Gzip:
		var r *gzip.Reader
		r, err = gzip.NewReader(in)
		if err == nil {
			content, err = drain(r, buf, most)
		}
	case Deflate:
		content, err = drain(flate.NewReader(in), buf, most)
	case Brotli:
		content, err = drain(brotli.NewReader(in), buf, most)
	case Zstd:
		r, _ := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(r)
		err = r.Reset(in)
		if err == nil {
			content, err = drain(r, buf, most)
		}
	default:
		content, err = drain(in, buf, most)
	}
	if err != nil { // flattened, as the end of a block is not that of a file
		return nil, fmt.Errorf("a block of %s data cannot be unpacked: %s", c, err.Error())
	}
	return content, nil
}

func drain(in io.Reader, buf []byte, most int) ([]byte, error) {
	out := bytes.NewBuffer(buf[:0])
	if _, err := out.ReadFrom(io.LimitReader(in, int64(most)+1)); err != nil {
		return nil, err
	}
	if out.Len() > most {
		return nil, errTooLarge
	}
	return out.Bytes(), nil
}
