package textfile

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A cutter finds where the pieces of a file start. A line break may be inside quotes, and only
// the text before it can tell, so each cut is found from the last, when a piece first needs it.
// The same file always gives the same cuts.
type cutter struct {
	reader *Reader
	file   *sourceFile
	pieces int

	mu   sync.Mutex
	cuts []cut
}

// A cut is the start of a record, or the end of the file.
type cut struct{ offset, line int64 }

// smallestPiece is worth its own transactions.
const smallestPiece = 4 << 20

// Cut implements [format.Reader].
func (s *Reader) Cut(ctx context.Context, index, pieces int) int {
	file := &s.files[index]
	file.cutter, pieces = nil, min(pieces, int(file.Size/smallestPiece))
	if pieces < 2 || !s.cuttable(ctx, file) {
		return 1
	}
	file.cutter = &cutter{reader: s, file: file, pieces: pieces}
	return pieces
}

// cuttable reports whether a file's bytes are its text, and all of them its table's.
func (s *Reader) cuttable(ctx context.Context, file *sourceFile) (plain bool) {
	err := eachText(ctx, file.File, &s.options.Format, func(t text) error {
		plain = !t.packed && !t.decoded
		return nil
	})
	return plain && err == nil && file.rows < 0
}

// read returns the bytes that its scanner went through.
func (c *cutter) read(ctx context.Context, piece int, use func(*scanner) (bool, error)) (connector.Extent, error) {
	from, to, err := c.bounds(ctx, piece)
	if err != nil {
		return connector.Extent{}, err
	}
	in := c.file.Section(ctx, from.offset, to.offset)
	defer in.Close()
	rows := c.scanner(in, from)
	covered := connector.Extent{From: rows.offset()}
	if piece == 0 && covered.From == int64(len(byteOrderMark)) {
		covered.From = 0
	}
	err = c.reader.eachRow(rows, c.file, use)
	covered.To = rows.offset()
	return covered, err
}

// hasValuesAfter reports whether any row after a piece has more than delimiters.
func (c *cutter) hasValuesAfter(ctx context.Context, piece int) (found bool, _ error) {
	_, end, err := c.bounds(ctx, piece)
	if err != nil || end.offset == c.file.Size {
		return false, err
	}
	in := c.file.Section(ctx, end.offset, c.file.Size)
	defer in.Close()
	err = c.reader.eachRow(c.scanner(in, end), c.file, func(row *scanner) (more bool, _ error) {
		found = !row.bareDelimiters()
		return !found, ctx.Err()
	})
	return found, err
}

func (c *cutter) scanner(in io.Reader, from cut) *scanner {
	rows := c.reader.newScanner(in, c.file)
	rows.passed, rows.nextLine = from.offset, from.line
	return rows
}

func (c *cutter) bounds(ctx context.Context, piece int) (from, to cut, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.cuts) <= piece+1 {
		if err := ctx.Err(); err != nil {
			return from, to, err
		}
		next, err := c.nextCut(ctx)
		if err != nil {
			return from, to, err
		}
		c.cuts = append(c.cuts, next)
	}
	return c.cuts[piece], c.cuts[piece+1], nil
}

func (c *cutter) nextCut(ctx context.Context) (_ cut, err error) {
	switch len(c.cuts) {
	case 0:
		start := make([]byte, min(int64(len(byteOrderMark)), c.file.Size))
		_, err = c.file.ReaderAt(ctx).ReadAt(start, 0)
		if string(start) == byteOrderMark {
			return cut{int64(len(start)), 1}, err
		}
		return cut{0, 1}, err
	case c.pieces:
		return cut{offset: c.file.Size}, nil
	}
	from := c.cuts[len(c.cuts)-1]
	in := c.file.Section(ctx, from.offset, c.file.Size)
	defer in.Close()
	rows := c.scanner(in, from)
	if len(c.cuts) == 1 { // the first piece has the header
		err = c.reader.eachRow(rows, c.file, func(*scanner) (bool, error) { return false, nil })
	}
	if err == nil {
		err = rows.skipTo(c.file.Size / int64(c.pieces) * int64(len(c.cuts)))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cut{rows.offset(), rows.nextLine}, err
}
