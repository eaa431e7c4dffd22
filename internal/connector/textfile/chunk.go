package textfile

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/record"
)

// buffers spares each chunk the growing of its own.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// A chunk gathers lines, and appends them to a staged file when it commits.
type chunk struct {
	target  *Target
	part    int
	encoder *encoder
	lines   *[]byte // nil once the chunk has ended
}

// Begin implements [connector.Target].
func (t *Target) Begin(_ context.Context, split int) (connector.Chunk, error) {
	if t.writer.Mode == job.Overwrite {
		split = 0
	}
	return t.newChunk(split), nil
}

func (t *Target) newChunk(part int) *chunk {
	t.mu.Lock()
	first := !t.staged[part]
	t.mu.Unlock()
	c := &chunk{target: t, part: part, encoder: newEncoder(t.writer, record.Names(t.columns))}
	c.lines, _ = buffers.Get().(*[]byte)
	if *c.lines = (*c.lines)[:0]; first {
		*c.lines = append(append(*c.lines, c.encoder.mark...), t.header...)
	}
	return c
}

func (c *chunk) Write(_ context.Context, rows record.Rows) (connector.Outcome, error) {
	lines := *c.lines
	for row := range rows.Len() {
		var err error
		if lines, err = c.encoder.appendRow(lines, rows, row); err != nil {
			return connector.Outcome{}, err
		}
	}
	*c.lines = lines
	return connector.Outcome{Written: int64(rows.Len())}, nil
}

func (c *chunk) Commit(ctx context.Context, _ connector.Receipt) error {
	defer c.Rollback(ctx)
	t := c.target
	t.mu.Lock()
	t.staged[c.part] = true
	t.mu.Unlock()
	file, err := os.OpenFile(t.stagedPath(c.part), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(pack(file, *c.lines, t.writer.Format.Compression), file.Close())
}

func (c *chunk) Rollback(context.Context) {
	if c.lines != nil {
		buffers.Put(c.lines)
		c.lines = nil
	}
}

// pack writes data as a whole stream. Both formats let streams follow each other,
// so a file is valid after every chunk.
func pack(out io.Writer, data []byte, compression job.Compression) error {
	var packer io.WriteCloser
	var err error
	switch compression {
	case job.Gzip:
		packer = gzip.NewWriter(out)
	case job.Bzip2:
		if packer, err = bzip2.NewWriter(out, nil); err != nil {
			return err
		}
	default:
		_, err = out.Write(data)
		return err
	}
	_, err = packer.Write(data)
	return errors.Join(err, packer.Close())
}
