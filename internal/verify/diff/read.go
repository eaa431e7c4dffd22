package diff

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// mostChannels bounds memory, as each has a block for every shelf and a sum for every bucket.
const mostChannels = 8

// A reading is both sides, read once.
type reading struct {
	*spill
	mu sync.Mutex
	totals
}

type totals struct {
	sums [2]counters.Sum
	// net is the source's hashes less the target's, and rows counts both.
	net  [buckets]uint64
	rows [buckets]int64
}

func (r *reading) close() error {
	if r == nil || r.spill == nil {
		return nil
	}
	defer func() { r.spill = nil }()
	return r.spill.close()
}

func (r *reading) add(t *totals) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sums = [2]counters.Sum{r.sums[source].Plus(t.sums[source]), r.sums[target].Plus(t.sums[target])}
	for bucket := range buckets {
		r.net[bucket] += t.net[bucket]
		r.rows[bucket] += t.rows[bucket]
	}
}

// read spills the key of every row or, if only is not nil, the whole rows of those buckets.
func (c *Comparison) read(ctx context.Context, parts [2][]Part, only *bucketSet) (*reading, error) {
	spill, err := newSpill()
	if err != nil {
		return nil, err
	}
	r := &reading{spill: spill}
	readers, ctx := panics.GroupWithContext(ctx)
	for _, side := range []origin{source, target} {
		queue := make(chan Part, len(parts[side]))
		for _, part := range parts[side] {
			queue <- part
		}
		close(queue)
		channels := min(c.Channels, mostChannels, len(parts[side]))
		if side == source && c.Winner != All {
			channels = 1
		}
		for range channels {
			readers.Go(func() error { return c.newFiler(r, side, only).drain(ctx, queue) })
		}
	}
	if err := readers.Wait(); err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

// A bucketWriter is one channel of a reading.
type bucketWriter struct {
	*Comparison
	to   *reading
	side origin
	only *bucketSet
	// kept are the columns whose values are spilled. keyHasher is nil if there is no key.
	kept              []int
	hasher, keyHasher *record.Hasher
	blocks            [shelves][]byte
	totals
}

func (c *Comparison) newFiler(to *reading, side origin, only *bucketSet) *bucketWriter {
	f := &bucketWriter{Comparison: c, to: to, side: side, only: only, kept: c.Key, hasher: record.NewHasher(c.Columns, c.Omit)}
	if c.Key != nil {
		f.keyHasher = c.hasherOf(c.Key...)
	}
	if only != nil {
		f.kept = c.AllColumns()
	}
	return f
}

// AllColumns returns the place of every column.
func (c *Comparison) AllColumns() []int {
	places := make([]int, len(c.Columns))
	for i := range places {
		places[i] = i
	}
	return places
}

func (c *Comparison) hasherOf(columns ...int) *record.Hasher {
	omit := make([]bool, len(c.Columns))
	for i := range omit {
		omit[i] = !slices.Contains(columns, i)
	}
	return record.NewHasher(c.Columns, omit)
}

func (f *bucketWriter) drain(ctx context.Context, queue <-chan Part) error {
	for part := range queue {
		if err := part(ctx, f.file); err != nil {
			return err
		}
	}
	f.to.add(&f.totals)
	for shelf, block := range f.blocks {
		if len(block) == 0 {
			continue
		}
		if err := f.to.spill.add(shelf, block); err != nil {
			return err
		}
	}
	return nil
}

func (f *bucketWriter) file(rows record.Rows, why string) error {
	if f.Progress != nil && f.only == nil && f.side == source {
		f.Progress(rows.Len())
	}
	from := f.side
	if why != "" {
		from = unfit
	}
	for row := range rows.Len() {
		key, hash := f.hasher.Hash(rows, row)
		if from != unfit {
			f.sums[from].Add(key, hash)
		}
		if f.keyHasher != nil {
			key, _ = f.keyHasher.Hash(rows, row)
		}
		bucket := bucketOf(key)
		if f.only != nil && !f.only[bucket] {
			continue
		}
		f.rows[bucket]++
		if from == target {
			f.net[bucket] -= hash
		} else {
			f.net[bucket] += hash
		}
		shelf := shelfOf(bucket)
		start, block := len(f.blocks[shelf]), beginEntry(f.blocks[shelf], key, hash, from)
		for _, column := range f.kept {
			block = rows.Value(row, column).AppendPacked(block)
		}
		if from == unfit && f.only != nil {
			block = record.TextValue([]byte(why)).AppendPacked(block)
		}
		endEntry(block[start:])
		f.blocks[shelf] = block
		if len(block) < blockBytes {
			continue
		}
		f.blocks[shelf] = block[:0]
		if cap(block) > 4*blockBytes { // as after a large row
			f.blocks[shelf] = nil
		}
		if err := f.to.spill.add(shelf, block); err != nil {
			return err
		}
	}
	return nil
}
