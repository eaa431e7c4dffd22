package attempt

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// bufferPools lets the attempts of a route reuse each other's memory.
type bufferPools struct{ packets, chunks sync.Pool }

// A reader keeps the source busy while a chunk is being written. What it holds
// is bounded in bytes: a budget, or one block if that is larger.
type reader struct {
	route   *Route
	emitter *connector.Emitter
	packets chan *packet
	// err may be read once packets is closed.
	err    error
	budget int64
	room   *semaphore.Weighted
	cancel context.CancelFunc
}

func (a *attempt) readAhead(ctx context.Context) *reader {
	const mostBlocks = 64
	r := &reader{route: a.route, packets: make(chan *packet, mostBlocks), budget: int64(a.ChunkBytes)}
	r.room = semaphore.NewWeighted(r.budget)
	ctx, r.cancel = context.WithCancel(ctx)
	source, split, from := a.route.Source, a.split, a.receipt
	skip, pack, p := newSkipper(source, split, &from), a.newPacker(), a.route.spareParcel()
	r.emitter = connector.NewEmitter(p.Block, a.Throttle.blockRows(), func(block *connector.Block) (*connector.Block, error) {
		if err := skip.over(block); err != nil || block.Skipped == block.Len() {
			block.Reset()
			return block, err
		}
		if err := a.Throttle.wait(ctx, block.Rows(block.Skipped, block.Len())); err != nil {
			return nil, err
		}
		pack.fill(p)
		if err := r.room.Acquire(ctx, r.weight(p)); err != nil {
			return nil, err
		}
		r.packets <- p
		p = a.route.spareParcel()
		return p.Block, nil
	})
	go func() {
		defer close(r.packets)
		r.err = panics.Catch(func() error {
			if err := r.read(ctx, source, split, from); err != nil {
				return err
			}
			return cmp.Or(r.emitter.Flush(), skip.ended())
		})
	}()
	return r
}

// read begins after the receipt's bookmark, if it has one that the source can use.
func (r *reader) read(ctx context.Context, source connector.Source, split connector.Split, from journal.Receipt) error {
	if seeker, ok := source.(connector.Seeker); ok && from.Bookmark != nil {
		r.emitter.CountFrom(from.Rows)
		return seeker.ReadAfter(ctx, split, from.Bookmark, r.emitter)
	}
	return source.Read(ctx, split, r.emitter)
}

func (r *reader) weight(p *packet) int64 { return min(int64(p.Size()+p.spare.Size()), r.budget) }

func (r *reader) recycle(p *packet) {
	r.room.Release(r.weight(p))
	p.Reset()
	r.route.bufferPools.packets.Put(p)
}

// stop returns once the source has let go of the split.
func (r *reader) stop() {
	r.cancel()
	for p := range r.packets {
		r.recycle(p)
	}
}
