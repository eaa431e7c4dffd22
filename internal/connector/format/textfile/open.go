package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// magicBytes is enough of a file to tell how it is packed.
const magicBytes = 16

// A text is the content of a file, or of one file in a zip archive, as UTF-8.
type text struct {
	io.Reader
	// decoded is set if it was converted, which turns bad bytes into U+FFFD.
	decoded bool
	// packed is set if its size is not the file's.
	packed bool
}

// damaged blames a file for a failure to read it, unless that is the store's.
func damaged(what string, err error) error {
	if errors.Is(err, connector.ErrTransient) || errors.Is(err, connector.ErrChanged) || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("the %s is cut short or damaged: %s", what, err.Error())
}

// eachText unpacks a file, and calls use for each text in it.
func eachText(ctx context.Context, file store.File, style *format.Text, use func(text) error) error {
	_, err := readTexts(ctx, file, style, use)
	return err
}

// readTexts is eachText that also returns how many of the file's bytes went into the texts.
func readTexts(ctx context.Context, file store.File, style *format.Text, use func(text) error) (int64, error) {
	raw := file.Section(ctx, 0, file.Size)
	defer raw.Close()
	fetched := &countingReader{in: raw}
	in := bufio.NewReader(fetched)
	magic, err := in.Peek(magicBytes)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped one is a lost connection
		return 0, err
	}
	if bytes.HasPrefix(magic, []byte("PK\x03\x04")) {
		// The archive's directory accounts for its bytes, and each member has a checksum.
		return file.Size, eachZipped(ctx, file, style, use)
	}
	plain, packed, err := unpack(in, magic, file.Path, style)
	if err != nil {
		return 0, err
	}
	err = useDecoded(plain, style, packed, use)
	return fetched.bytes - int64(in.Buffered()), err
}

type countingReader struct {
	in    io.Reader
	bytes int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.bytes += int64(n)
	return n, err
}

// unpack goes by what a file's first bytes say it is, or else by its name.
func unpack(in *bufio.Reader, magic []byte, path string, style *format.Text) (_ io.Reader, packed bool, _ error) {
	named := cmp.Or(style.Compression, codec.Of(path))
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return codec.NewGzipReader(in), true, nil
	case bytes.HasPrefix(magic, []byte("BZh")) &&
		(bytes.Index(magic, []byte("1AY&SY")) == 4 || bytes.Index(magic, []byte("\x17rE8P\x90")) == 4):
		return bzip2.NewReader(in), true, nil
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(magic, []byte("\x50\x2a\x4d\x18")):
		return codec.NewZstdReader(in), true, nil // pzstd starts with a frame that is to be skipped
	case bytes.HasPrefix(magic, []byte("\xff\x06\x00\x00sNaPpY")):
		return s2.NewReader(in), true, nil
	case foreignFormat(magic) != "":
		return nil, false, refuseForeign(magic)
	case named == codec.Snappy, named == codec.LZ4:
		return codec.NewHadoopReader(named, in), true, nil
	case named == codec.Deflate:
		return codec.NewZlibReader(in), true, nil
	case style.Compression != codec.Uncompressed ||
		named != codec.Uncompressed && len(magic) < magicBytes && !bytes.HasSuffix(magic, []byte("\n")):
		return nil, false, fmt.Errorf("the file is not %s data, as it should be", named)
	}
	return in, false, nil
}

const byteOrderMark = "\ufeff"

type failing struct{ error }

func (f failing) Read([]byte) (int, error) { return 0, f.error }

// useDecoded calls use with some unpacked content, unless that is plainly not text.
func useDecoded(raw io.Reader, style *format.Text, packed bool, use func(text) error) error {
	in := bufio.NewReader(raw)
	start, err := in.Peek(startBytes)
	if err != nil && err != io.EOF {
		return use(text{Reader: failing{err}, packed: packed}) // not every unpacker gives its error twice
	}
	if err := refuseForeign(start); err != nil {
		return err
	}
	return use(decode(in, start, style, packed))
}

// decode converts before anything is split, since a GBK character's second byte
// may be the delimiter. A byte-order mark outranks the job's encoding.
func decode(in *bufio.Reader, start []byte, style *format.Text, packed bool) text {
	charset := style.Charset.Encoding
	switch {
	case bytes.HasPrefix(start, []byte(byteOrderMark)):
		_, _ = in.Discard(len(byteOrderMark)) // they were just peeked
		charset = nil
	case bytes.HasPrefix(start, []byte("\xff\xfe")), bytes.HasPrefix(start, []byte("\xfe\xff")):
		charset = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	if charset == nil {
		return text{Reader: in, packed: packed}
	}
	return text{transform.NewReader(in, charset.NewDecoder()), true, packed}
}
