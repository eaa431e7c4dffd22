package files

import (
	"bufio"
	"context"
	"errors"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A tx writes parts: staged files, which count once its receipt lists them. Text on the
// local disk is added to the split's last part. Anywhere else a part is never touched again.
type tx struct {
	ctx    context.Context
	target *Target
	split  int
	// parts are the split's, as its next receipt will list them, but for the open one.
	parts []part
	open  *openPart
	// made has the parts that go if the chunk is rolled back.
	made  []string
	spare *record.Batch
	// partition is that of the parts that it makes.
	partition string
}

// A flushingTx tx ends a file with each commit.
type flushingTx struct{ *tx }

// Full implements [connector.FileTx].
func (c flushingTx) Full() bool { return c.open == nil && len(c.made) > 0 }

// Begin implements [connector.Target].
func (t *Target) Begin(ctx context.Context, split int) (connector.Tx, error) {
	c := &tx{ctx: ctx, target: t, split: split, parts: t.stage.partsOf(split), spare: record.NewBatch(len(t.fields))}
	if len(t.keys) > 0 {
		return &partitionTx{tx: c, check: t.writer.NewCheck()}, nil
	}
	if t.continuer() == nil {
		return flushingTx{c}, nil
	}
	if t.config.Mode == Overwrite { // all splits add to the one file
		c.parts = t.stage.parts()
	}
	return c, nil
}

func (t *Target) continuer() format.Continuer {
	if continuer, ok := t.writer.(format.Continuer); ok && onDisk(t.store) && !t.stage.shared.Load() {
		return continuer
	}
	return nil
}

// An openPart is one that is being written.
type openPart struct {
	part
	upload  store.Upload
	buffer  *bufio.Writer
	encoder format.Encoder
	// continued is set if it was there before, and filled once it has been given rows.
	continued, filled bool
}

func (p *openPart) Write(data []byte) (int, error) {
	p.Length += int64(len(data))
	return p.buffer.Write(data)
}

func (p *openPart) size() int64 { return p.Length + p.encoder.Held() }

func (p *openPart) close() error {
	err := p.encoder.Close()
	if err == nil {
		err = p.buffer.Flush()
	}
	if err == nil {
		err = p.upload.Commit(true)
	}
	return err
}

func (t *Target) createPart(ctx context.Context) (_ *openPart, err error) {
	p := &openPart{part: part{Name: t.stage.newName()}}
	p.upload, err = t.store.Create(ctx, t.stage.path(p.Name))
	if err != nil {
		return nil, t.stage.blame(ctx, err)
	}
	p.buffer = bufio.NewWriterSize(p.upload, 128<<10)
	p.encoder = t.writer.Start(p)
	return p, nil
}

func (c *tx) openPart() (err error) {
	t, last := c.target, len(c.parts)-1
	if t.continuer() == nil || last < 0 || c.parts[last].Full {
		c.open, err = t.createPart(c.ctx)
		if err == nil {
			c.made, c.open.Partition = append(c.made, c.open.Name), c.partition
		}
		return err
	}
	p := &openPart{part: c.parts[last], continued: true}
	if err := t.stage.checkClaim(c.ctx); err != nil {
		return err
	}
	p.upload, err = (store.Local{}).Append(t.stage.path(p.Name), p.Length)
	if err != nil {
		return t.stage.blame(c.ctx, err)
	}
	p.buffer = bufio.NewWriterSize(p.upload, 32<<10)
	c.open, p.encoder = p, t.continuer().Continue(p)
	return nil
}

// stepsInFile is in how many writes a file of the largest size is filled, at the least.
const stepsInFile = 16

func (c *tx) mostInFile() int64 {
	if c.target.config.Mode == Overwrite {
		return 0
	}
	return c.target.config.MaxBytes
}

func (c *tx) Write(_ context.Context, rows record.Rows) (connector.WriteResult, error) {
	most := c.mostInFile()
	if most > 0 && most < stepsInFile*record.MaxRowBytes && rows.Len() > 1 && rows.DataBytes() > most/stepsInFile {
		return connector.WriteResult{}, connector.ErrWriteFewer
	}
	return connector.WriteResult{Written: int64(rows.Len())}, c.writeFields(c.target.inFields(rows, c.spare))
}

func (c *tx) writeFields(rows record.Rows) error {
	if c.open == nil {
		if err := c.openPart(); err != nil {
			return err
		}
	}
	before := c.open.size()
	if err := c.open.encoder.Write(rows); err != nil {
		return err
	}
	c.open.filled = true
	if c.target.config.isTable() {
		c.open.Rows += int64(rows.Len())
	}
	// It is full if another write or two would take it past its size.
	if most, after := c.mostInFile(), c.open.size(); most > 0 && after+2*max(after-before, most/stepsInFile) > most {
		c.open.Full = true
		return c.closePart()
	}
	return nil
}

func (c *tx) closePart() error {
	p := c.open
	if !p.filled { // every row was refused
		p.upload.Abort()
		c.open = nil
		return nil
	}
	if err := p.close(); err != nil {
		return c.target.stage.blame(c.ctx, err)
	}
	if p.continued {
		c.parts = c.parts[:len(c.parts)-1]
	}
	c.parts, c.open = append(c.parts, p.part), nil
	return nil
}

func (c *tx) Commit(ctx context.Context, receipt *connector.Entry) error {
	if c.open != nil {
		if err := c.closePart(); err != nil {
			return err
		}
	}
	crash.At("commit.before")
	c.made = nil // the receipt may be stored even if that seems to fail
	return c.target.stage.advance(ctx, c.split, receipt, c.parts)
}

// Rollback leaves what it cannot remove to go with the rest of the stage.
func (c *tx) Rollback(ctx context.Context) {
	if c.open != nil {
		c.open.upload.Abort()
	}
	for _, name := range c.made {
		if err := c.target.store.Remove(ctx, c.target.stage.path(name)); errors.Is(err, connector.ErrTransient) {
			break
		}
	}
	c.open, c.made = nil, nil
}
