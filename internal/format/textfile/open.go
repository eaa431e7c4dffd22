package textfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/format/codec"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/store"
)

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

// eachText unpacks a file by what its first bytes say it is, or else its name, and calls use for each text in it.
func eachText(ctx context.Context, file store.File, format *job.TextFormat, use func(text) error) error {
	raw := file.Section(ctx, 0, file.Size)
	defer raw.Close()
	in := bufio.NewReader(raw)
	magic, err := in.Peek(16)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped one is a lost connection
		return err
	}
	var plain io.Reader
	switch named := cmp.Or(format.Compression, job.CompressionOf(file.Path)); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		if plain, err = gzip.NewReader(in); err != nil {
			return damaged("gzip file", err)
		}
	case bytes.HasPrefix(magic, []byte("BZh")) && (bytes.Index(magic, []byte("1AY&SY")) == 4 || bytes.Index(magic, []byte("\x17rE8P\x90")) == 4):
		plain = bzip2.NewReader(in)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		plain = codec.NewZstdReader(in)
	case bytes.HasPrefix(magic, []byte("\xff\x06\x00\x00sNaPpY")):
		plain = s2.NewReader(in)
	case bytes.HasPrefix(magic, []byte("PK\x03\x04")):
		return eachZipped(ctx, file, format, use)
	case foreignFormat(magic) != "":
		return fmt.Errorf("the file is %s, not delimited text", foreignFormat(magic))
	case named == job.Snappy, named == job.LZ4:
		plain = codec.NewHadoopReader(named, in)
	case named == job.Deflate:
		if plain, err = zlib.NewReader(in); err != nil {
			return damaged("deflate file", err)
		}
	case format.Compression != job.Uncompressed || named != job.Uncompressed && len(magic) < 16 && !bytes.HasSuffix(magic, []byte("\n")):
		return fmt.Errorf("the file is not %s data, as it should be", named)
	default:
		return use(decode(in, format, false))
	}
	return use(decode(plain, format, true))
}

var foreignFormats = map[string]string{
	"\xd0\xcf\x11\xe0": "an Excel workbook", "PAR1\x15": "Parquet", "\xfd7zXZ": "xz data", "SQLite format 3\x00": "a SQLite database",
	"\x89LZO": "LZO data", "SEQ\x06": "a SequenceFile or an RCFile", "RCF\x01": "an RCFile", "Obj\x01": "Avro", "\x04\x22\x4d\x18": "an LZ4 frame",
}

func foreignFormat(magic []byte) string {
	for prefix, name := range foreignFormats {
		if bytes.HasPrefix(magic, []byte(prefix)) {
			return name
		}
	}
	if bytes.HasPrefix(magic, []byte("ORC")) && bytes.IndexByte(magic, 0) > 0 {
		return "ORC"
	}
	return ""
}

// blocks serves the many small reads of an archive from few requests.
type blocks struct {
	in     io.ReaderAt
	offset int64
	held   []byte
}

func (b *blocks) ReadAt(p []byte, offset int64) (n int, err error) {
	const blockBytes = 1 << 20
	if offset < b.offset || offset+int64(len(p)) > b.offset+int64(len(b.held)) {
		size := max(len(p), blockBytes)
		b.offset, b.held = offset, slices.Grow(b.held[:0], size)[:size]
		n, err = b.in.ReadAt(b.held, offset)
		b.held = b.held[:n]
	}
	if n = copy(p, b.held[offset-b.offset:]); n == len(p) {
		err = nil
	}
	return n, err
}

func eachZipped(ctx context.Context, file store.File, format *job.TextFormat, use func(text) error) error {
	archive, err := zip.NewReader(&blocks{in: file.ReaderAt(ctx)}, file.Size)
	if err != nil {
		return damaged("zip file", err)
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "[Content_Types].xml" || f.Name == "mimetype" }) {
		return errors.New("the file is a spreadsheet workbook, not delimited text; save the sheet as CSV")
	}
	for _, member := range archive.File {
		if member.FileInfo().IsDir() || strings.HasPrefix(member.Name, "__MACOSX/") {
			continue
		}
		in, err := member.Open()
		if err == nil {
			err = errors.Join(use(decode(in, format, true)), in.Close())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", member.Name, err)
		}
	}
	return nil
}

const byteOrderMark = "\ufeff"

type failing struct{ error }

func (f failing) Read([]byte) (int, error) { return 0, f.error }

// decode converts before anything is split, since a GBK character's second byte
// may be the delimiter. A byte-order mark outranks the job's encoding.
func decode(raw io.Reader, format *job.TextFormat, packed bool) text {
	in := bufio.NewReader(raw)
	charset := format.Charset.Encoding
	switch start, err := in.Peek(3); {
	case err != nil && err != io.EOF: // not every unpacker gives its error twice
		return text{Reader: failing{err}, packed: packed}
	case string(start) == byteOrderMark:
		_, _ = in.Discard(len(start)) // they were just peeked
		charset = nil
	case bytes.HasPrefix(start, []byte("\xff\xfe")), bytes.HasPrefix(start, []byte("\xfe\xff")):
		charset = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	if charset == nil {
		return text{Reader: in, packed: packed}
	}
	return text{transform.NewReader(in, charset.NewDecoder()), true, packed}
}
