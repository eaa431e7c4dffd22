package digest

import (
	"errors"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// The first columns that a [connector.Digester] emits.
const (
	bucketColumn = iota
	hashColumn
	countColumn
)

var errMalformed = errors.New("the server's digest is malformed")

// A reader adds what one split emits to a tally.
type reader struct {
	into    *tally
	columns []record.Column
	// hasher is nil unless columns are fetched, and cast is nil unless they are a source's.
	hasher  *record.Hasher
	cast    *record.BatchCast
	spare   *record.Batch
	inexact []bool
}

func (c *Comparison) newReader(side Side, end connector.Source, plan *connector.DigestPlan, into *tally) *reader {
	r := &reader{into: into, columns: plan.DigestColumns(end.Columns())}
	if plan.Fetched == nil {
		return r
	}
	held := plan.DigestColumns(c.Target.Columns())
	r.hasher = record.NewHasher(held, nil)
	if side == Source {
		casts := make([]*record.Cast, len(held))
		for i := range casts {
			casts[i] = record.NewCast(r.columns[i].Type, held[i], c.Casts)
		}
		r.cast, r.spare = record.NewBatchCast(casts), record.NewBatch(len(held))
	}
	return r
}

func (r *reader) emitter() *connector.Emitter {
	return connector.NewEmitter(connector.NewBlock(len(r.columns)), 0, func(block *connector.Block) (*connector.Block, error) {
		defer block.Reset()
		return block, r.add(block)
	})
}

func (r *reader) add(block *connector.Block) error {
	rows := r.castRows(block)
	r.into.mu.Lock()
	defer r.into.mu.Unlock()
	for row := range rows.Len() {
		number, hash := block.Value(row, bucketColumn), block.Value(row, hashColumn)
		if number.Kind != record.Int || hash.Kind != record.Int || uint64(number.N) >= uint64(len(r.into.buckets)) {
			return errMalformed
		}
		count, sum := int64(1), uint64(hash.N)
		if r.hasher == nil {
			count = block.Value(row, countColumn).N
		} else {
			_, sum = r.hasher.Hash(rows, row) // which covers the server's hash, and so ties the values to their row
		}
		b := &r.into.buckets[number.N]
		b.rows += count
		b.sum = (b.sum + sum) % connector.DigestModulus
		b.doubted = b.doubted || r.inexact[row]
	}
	return nil
}

// castRows returns a block's rows as the target would hold them, and marks those that are not exact.
func (r *reader) castRows(block *connector.Block) record.Rows {
	batch := block.Batch
	if r.cast == nil {
		r.inexact = make([]bool, block.Len())
	} else {
		batch, r.inexact = r.cast.Apply(block.Batch, r.spare, r.inexact)
	}
	for _, flaw := range block.Flaws {
		r.inexact[flaw.Row] = true
	}
	return batch.Rows(0, block.Len())
}
