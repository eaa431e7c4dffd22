package textfile

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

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
	n = copy(p, b.held[offset-b.offset:])
	if n == len(p) {
		err = nil
	}
	return n, err
}

func eachZipped(ctx context.Context, file store.File, style *format.Text, use func(text) error) error {
	raw := &blocks{in: file.ReaderAt(ctx)}
	archive, err := zip.NewReader(raw, file.Size)
	if err == nil {
		err = checkOneArchive(raw, file.Size)
	}
	if err != nil {
		return damaged("zip file", err)
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool {
		return f.Name == "[Content_Types].xml" || f.Name == "mimetype"
	}) {
		return errors.New("the file is a spreadsheet workbook, not delimited text; save the sheet as CSV")
	}
	for _, member := range archive.File {
		if member.FileInfo().IsDir() || strings.HasPrefix(member.Name, "__MACOSX/") {
			continue
		}
		in, err := member.Open()
		if err == nil {
			err = errors.Join(useDecoded(in, style, true, use), in.Close())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", member.Name, err)
		}
	}
	return nil
}

// checkOneArchive fails unless the directory at the end of a file is where it says that it is.
// It is not if archives were joined end to end, and then only one of them would be read.
func checkOneArchive(raw io.ReaderAt, size int64) error {
	const endBytes, locatorBytes, end64Bytes = 22, 20, 56
	start := max(size-locatorBytes-endBytes-math.MaxUint16, 0) // a comment may follow the end record
	tail := make([]byte, size-start)
	if _, err := raw.ReadAt(tail, start); err != nil {
		return err
	}
	at := bytes.LastIndex(tail[:len(tail)-endBytes+4], []byte("PK\x05\x06"))
	if at < 0 {
		return zip.ErrFormat
	}
	directoryBytes := binary.LittleEndian.Uint32(tail[at+12:])
	directoryOffset := binary.LittleEndian.Uint32(tail[at+16:])
	claimed := int64(directoryOffset) + int64(directoryBytes)
	if locator := tail[max(at-locatorBytes, 0):at]; bytes.HasPrefix(locator, []byte("PK\x06\x07")) { // ZIP64
		claimed = int64(binary.LittleEndian.Uint64(locator[8:])) + end64Bytes + locatorBytes
	}
	if claimed != start+int64(at) {
		return errors.New("its directory does not cover all of it, as when archives are joined end to end")
	}
	return nil
}
