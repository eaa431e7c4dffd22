package attempt

import (
	"time"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A chunk is the rows of one transaction, kept until it commits.
type chunk struct {
	// rows have been cast. positions has the place of each in the source.
	rows      *record.Batch
	positions []int64
	hashes    []record.Hash
	altered   []alteration
	// totalled has, for each row, the value that each control total takes.
	totalled *record.Batch
	// dirty rows were read but could not be cast.
	dirty      []dirtyRow
	dirtyBytes int

	read  int
	begun time.Time
}

// An alteration is one value of the chunk that will not, or may not, be stored
// exactly as the source has it.
type alteration struct {
	row, column int32
	certain     bool
	// unforeseen is set if its stored form cannot be predicted.
	unforeseen bool
}

func (l *Route) spareChunk() *chunk {
	if c, ok := l.bufferPools.chunks.Get().(*chunk); ok {
		c.reset()
		return c
	}
	return &chunk{rows: record.NewBatch(len(l.Columns)), totalled: record.NewBatch(len(l.Totals))}
}

func (c *chunk) reset() {
	c.rows.Truncate(0)
	c.totalled.Truncate(0)
	*c = chunk{rows: c.rows, totalled: c.totalled, positions: c.positions[:0], hashes: c.hashes[:0], altered: c.altered[:0]}
}

func (c *chunk) size() int { return c.rows.Size() + c.totalled.Size() + c.dirtyBytes }
