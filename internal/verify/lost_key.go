package verify

import (
	"context"
	"errors"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A row that replaced another by a collation is still found under the other's key. So a key
// that finds no row at all shows a loss, which the collation does not excuse.

// mostLookups bounds the keys that are looked up alone.
const mostLookups = 1000

var (
	errKeyLost        = errors.New("a key finds no row")
	errTooManyLookups = errors.New("too many keys are not there as they were sent")
)

// LacksKey reports whether the target is certain to have no row for some key of an upsert.
func (s *Sink) LacksKey(ctx context.Context, d *Delivery) (bool, error) {
	if d.Baseline.Key == nil || s.Info.Displaces {
		return false, nil
	}
	each := func(visit visitor) error { return s.eachSpooled(d, visit) }
	search := &keySearch{sink: s, tried: map[record.Hash]bool{}}
	err := s.inBatches(each, func(keys record.Rows) error { return search.check(ctx, keys) })
	if errors.Is(err, errKeyLost) || errors.Is(err, errTooManyLookups) {
		return errors.Is(err, errKeyLost), nil
	}
	return false, err
}

type keySearch struct {
	sink  *Sink
	tried map[record.Hash]bool
}

// check looks up alone each key that is not there exactly as it was sent.
func (k *keySearch) check(ctx context.Context, keys record.Rows) error {
	exact, err := k.find(ctx, keys)
	if err != nil {
		return err
	}
	for i, key := range k.sink.keyHashes(keys, nil) {
		if exact[key] || k.tried[key] {
			continue
		}
		k.tried[key] = true
		if len(k.tried) > mostLookups {
			return errTooManyLookups
		}
		alike, err := k.find(ctx, keys.Slice(i, i+1))
		if err != nil {
			return err
		}
		if len(alike) == 0 {
			return errKeyLost
		}
	}
	return nil
}

// find returns the hashes of the keys of the rows that some keys find.
func (k *keySearch) find(ctx context.Context, keys record.Rows) (map[record.Hash]bool, error) {
	info := &k.sink.Info
	found := map[record.Hash]bool{}
	out := connector.NewEmitter(connector.NewBlock(len(info.Columns)), 0, func(block *connector.Block) (*connector.Block, error) {
		for _, key := range k.sink.keyHashes(block.Rows(0, block.Len()), info.Key) {
			found[key] = true
		}
		block.Reset()
		return block, nil
	})
	finder, _ := k.sink.Target.(connector.Finder)
	if err := finder.Find(ctx, keys, out); err != nil {
		return nil, err
	}
	err := out.Flush()
	return found, err
}
