// Package reconcile asks the target what it holds, and gives a run its verdict.
package reconcile

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/record"
)

// A Reading is the fingerprint of what has been read back so far. It is safe for
// concurrent use.
type Reading struct {
	mu    sync.Mutex
	found accumulator.Fingerprint
}

// Found returns the fingerprint.
func (r *Reading) Found() accumulator.Fingerprint {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.found
}

// Add reads every row of a source, leaving out the unverified columns.
func (r *Reading) Add(ctx context.Context, source connector.Source, unverified []bool, channels int) error {
	splits, err := source.Plan(ctx, connector.PlanOptions{Channels: channels, FindKey: true})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(channels)
	for _, split := range splits {
		group.Go(func() error {
			hasher := record.NewHasher(source.Columns(), unverified)
			out := connector.NewEmitter(connector.NewBlock(len(source.Columns())), 0, func(block *connector.Block) (*connector.Block, error) {
				err := r.addBlock(block, hasher, unverified)
				block.Reset()
				return block, err
			})
			if err := source.Read(ctx, split, out); err != nil {
				return err
			}
			return out.Flush()
		})
	}
	return group.Wait()
}

func (r *Reading) addBlock(block *connector.Block, hasher *record.Hasher, unverified []bool) error {
	var sum accumulator.Fingerprint
	rows, flaws := block.Rows(0, block.Len()), block.Flaws
	for row := range rows.Len() {
		hi, lo := hasher.Hash(rows, row)
		// No value that was sent reads back with a flaw. A zero date, for one,
		// must not pass for the NULL that it is read as.
		for ; len(flaws) > 0 && flaws[0].Row == row; flaws = flaws[1:] {
			if column := flaws[0].Column; column < 0 || !unverified[column] {
				lo++
			}
		}
		sum.Add(hi, lo)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.found.Merge(&sum)
}
