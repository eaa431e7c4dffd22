package verify

import (
	"context"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/verify/spool"
)

// A visitor is shown a spooled row.
type visitor = func(hi, lo uint64, key []record.Value) error

// eachSpooled visits a delivery's rows in the spool's order.
func (s *Sink) eachSpooled(d *Delivery, visit visitor) error {
	for _, extent := range d.Extents {
		if err := s.Spool.Each(extent, len(d.Baseline.Key), visit); err != nil {
			return err
		}
	}
	return nil
}

// sumByKey looks the run's rows up. One that a later row of the run replaced counts as found. For
// an upsert, sameKeys says that each key was found once, exactly as it was sent, so that no two have met.
func (s *Sink) sumByKey(ctx context.Context, d *Delivery) (found counters.Sum, sameKeys bool, err error) {
	if err := s.checkSpool(d); err != nil {
		return found, false, err
	}
	v := &filteredSum{sink: s, sumsKeys: s.Info.Overwrites}
	var replaced counters.Sum
	if s.Info.Overwrites && s.Info.Hides != "" {
		err = s.lookUp(ctx, v, func(last visitor) error { return s.eachLast(d, last, &replaced) })
	} else {
		err = panics.Each(ctx, s.Channels, d.Extents, func(ctx context.Context, extent spool.Extent) error {
			return s.lookUp(ctx, v, func(visit visitor) error { return s.Spool.Each(extent, len(d.Baseline.Key), visit) })
		})
	}
	return v.sum.Plus(replaced), v.sumsKeys && v.keysSought == v.keysFound, err
}

// lookUp adds to a sum the rows that have the keys which each gives.
func (s *Sink) lookUp(ctx context.Context, v *filteredSum, each func(visitor) error) error {
	finder, _ := s.Target.(connector.Finder)
	return v.addEmitted(func(out *connector.Emitter) error {
		return s.inBatches(each, func(keys record.Rows) error {
			v.addKeys(&v.keysSought, keys, nil)
			return finder.Find(ctx, keys, out)
		})
	})
}

// inBatches gathers the keys that each gives into batches of bounded size.
func (s *Sink) inBatches(each func(visitor) error, use func(keys record.Rows) error) error {
	const batchRows, batchBytes = 20_000, 1 << 20
	keys := record.NewBatch(len(s.Info.Key))
	flush := func() error {
		defer keys.Truncate(0)
		return use(keys.Rows(0, keys.Len()))
	}
	err := each(func(_, _ uint64, key []record.Value) error {
		for _, value := range key {
			keys.Append(value)
		}
		if keys.Len() < batchRows && keys.Size() < batchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// eachLast visits the last row of each key, and sums the others. Rows whose keys may repeat
// were written on one channel, and so in the spool's order. To bound its memory, it takes
// a share of the keys at a time.
func (s *Sink) eachLast(d *Delivery, last visitor, replaced *counters.Sum) error {
	const keysInAPass = 1_000_000
	columns := s.keyColumns()
	hasher := record.NewHasher(columns, nil)
	row := record.NewBatch(len(columns))
	passes := uint64(d.Sent.Rows()/keysInAPass + 1)
	for pass := range passes {
		left := map[uint64]int32{}
		for _, counting := range []bool{true, false} {
			visit := func(hi, lo uint64, key []record.Value) error {
				row.Truncate(0)
				for _, value := range key {
					row.Append(value)
				}
				switch share, id := hasher.Hash(row.Rows(0, 1), 0); {
				case share%passes != pass:
				case counting:
					left[id]++
				case left[id] > 1:
					left[id]--
					replaced.Add(hi, lo)
				default:
					return last(hi, lo, key)
				}
				return nil
			}
			if err := s.eachSpooled(d, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// RepeatsKeys reports whether a run wrote some key more than once.
func (s *Sink) RepeatsKeys(d *Delivery) bool {
	if d.Baseline.Key == nil || s.checkSpool(d) != nil {
		return false
	}
	var replaced counters.Sum
	err := s.eachLast(d, func(uint64, uint64, []record.Value) error { return nil }, &replaced)
	return err == nil && replaced.Rows() > 0
}
