package files

import (
	"context"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// mostSorted is the size of the temporary file at which its rows are written out, and may be committed.
const mostSorted = 1 << 30

// A partitionTx sorts its rows first, so that it need not keep a file open for each partition, nor write many small ones.
type partitionTx struct {
	*tx
	check format.Check
	// sorter is nil while no rows are waiting.
	sorter *sorter
	// names has those of the partitions of one write's rows, and ends where each ends.
	names, name []byte
	ends        []int
}

// Full implements [connector.FileTx].
func (c *partitionTx) Full() bool { return c.sorter == nil && len(c.made) > 0 }

func (c *partitionTx) Write(ctx context.Context, rows record.Rows) (_ connector.WriteResult, err error) {
	c.names, c.ends = c.names[:0], c.ends[:0]
	for row := range rows.Len() {
		c.name, err = c.target.keys.appendName(c.name[:0], c.target.stage.catalog, rows, row)
		if err != nil {
			return connector.WriteResult{}, err
		}
		c.names = append(c.names, c.name...)
		c.ends = append(c.ends, len(c.names))
	}
	fields := c.target.inFields(rows, c.spare)
	err = c.check(fields)
	if err == nil {
		err = c.sort(fields)
	}
	if err == nil && c.sorter.size >= mostSorted {
		err = c.writeFiles(ctx)
	}
	return connector.WriteResult{Written: int64(rows.Len())}, err
}

func (c *partitionTx) sort(fields record.Rows) (err error) {
	if c.sorter == nil {
		c.sorter, err = newSorter(fields.Width())
	}
	for row, start := 0, 0; row < fields.Len() && err == nil; row, start = row+1, c.ends[row] {
		err = c.sorter.add(c.names[start:c.ends[row]], fields, row)
	}
	return err
}

// writeFiles writes small partitions side by side, and large ones alone.
func (c *partitionTx) writeFiles(ctx context.Context) error {
	defer c.dropSorter()
	if err := c.sorter.end(); err != nil {
		return err
	}
	for i := range c.sorter.partitions {
		if err := c.target.checkWhole(c.sorter.partitions[i].name); err != nil {
			return err
		}
	}
	const most = columnar.GroupBytes
	memory := semaphore.NewWeighted(most)
	writers := make([]*tx, len(c.sorter.partitions))
	group, ctx := panics.GroupWithContext(ctx)
	for i := range writers {
		p := &c.sorter.partitions[i]
		weight := min(max(p.size, most/requestsAtOnce), most)
		if memory.Acquire(ctx, weight) != nil {
			group.Go(func() error { return context.Cause(ctx) })
			break
		}
		w := &tx{ctx: ctx, target: c.target, partition: p.name}
		writers[i] = w
		group.Go(func() error {
			defer memory.Release(weight)
			return w.writeAll(func(write func(record.Rows) error) error { return c.sorter.read(p, write) })
		})
	}
	err := group.Wait()
	for _, w := range slices.DeleteFunc(writers, func(w *tx) bool { return w == nil }) {
		c.parts, c.made = append(c.parts, w.parts...), append(c.made, w.made...)
	}
	return err
}

// writeAll leaves no part open.
func (c *tx) writeAll(read func(write func(record.Rows) error) error) error {
	err := read(c.writeFields)
	if err == nil && c.open != nil {
		err = c.closePart()
	}
	if c.open != nil {
		c.open.upload.Abort()
	}
	return err
}

func (c *partitionTx) dropSorter() {
	if c.sorter != nil {
		c.sorter.close()
		c.sorter = nil
	}
}

func (c *partitionTx) Commit(ctx context.Context, receipt *connector.Entry) error {
	if c.sorter != nil {
		if err := c.writeFiles(ctx); err != nil {
			return err
		}
	}
	return c.tx.Commit(ctx, receipt)
}

func (c *partitionTx) Rollback(ctx context.Context) {
	c.dropSorter()
	c.tx.Rollback(ctx)
}
