package verify

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/verify/spool"
)

type hash struct{ hi, lo uint64 }

// A filteredSum sums the rows that it is shown and approves, from any number of goroutines.
type filteredSum struct {
	sink *Sink
	// approve, if set, is called under the lock.
	approve func(hash) bool

	mu  sync.Mutex
	sum counters.Sum
	// If sumsKeys is set, the keys of the rows are summed too.
	sumsKeys              bool
	keysSought, keysFound counters.Sum
}

// addEmitted adds the rows that read emits.
func (v *filteredSum) addEmitted(read func(*connector.Emitter) error) error {
	columns, unverified := v.sink.Info.Columns, v.sink.Unverified
	hasher, hashes := record.NewHasher(columns, unverified), []hash(nil)
	out := connector.NewEmitter(connector.NewBlock(len(columns)), 0, func(block *connector.Block) (*connector.Block, error) {
		rows, flaws := block.Rows(0, block.Len()), block.Flaws
		hashes = hashes[:0]
		for row := range rows.Len() {
			hi, lo := hasher.Hash(rows, row)
			// No value that was sent reads back with a flaw. A zero date, for one,
			// must not pass for the NULL that it is read as.
			for ; len(flaws) > 0 && flaws[0].Row == row; flaws = flaws[1:] {
				if column := flaws[0].Column; column < 0 || !unverified[column] {
					lo++
				}
			}
			hashes = append(hashes, hash{hi, lo})
		}
		v.add(hashes)
		v.addKeys(&v.keysFound, rows, v.sink.Info.Key)
		block.Reset()
		return block, nil
	})
	if err := read(out); err != nil {
		return err
	}
	return out.Flush()
}

func (v *filteredSum) add(hashes []hash) {
	v.sink.Progress.Add(int64(len(hashes)))
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, h := range hashes {
		if v.approve == nil || v.approve(h) {
			v.sum.Add(h.hi, h.lo)
		}
	}
}

// addKeys adds the keys of some rows to a sum. places is as for [Sink.keyHashes].
func (v *filteredSum) addKeys(sum *counters.Sum, rows record.Rows, places []int) {
	if !v.sumsKeys {
		return
	}
	hashes := v.sink.keyHashes(rows, places)
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, h := range hashes {
		sum.Add(h.Hi, h.Lo)
	}
}

// keyHashes hashes the keys of some rows. places has their columns, or is nil if the rows are keys.
func (s *Sink) keyHashes(rows record.Rows, places []int) []record.Hash {
	if places != nil {
		keys := record.NewBatch(len(places))
		for row := range rows.Len() {
			for _, place := range places {
				keys.Append(rows.Value(row, place))
			}
		}
		rows = keys.Rows(0, keys.Len())
	}
	return record.NewHasher(s.keyColumns(), nil).AppendHashes(nil, rows)
}

func (s *Sink) keyColumns() []record.Column {
	columns := make([]record.Column, len(s.Info.Key))
	for i, column := range s.Info.Key {
		columns[i] = s.Info.Columns[column]
	}
	return columns
}

// addAll adds every row of the target.
func (v *filteredSum) addAll(ctx context.Context) error {
	verifiable, _ := v.sink.Target.(connector.Verifiable)
	source, err := verifiable.ReadBack(ctx)
	if err != nil {
		return err
	}
	return v.addSource(ctx, source)
}

func (v *filteredSum) addSource(ctx context.Context, source connector.Source) error {
	defer source.Close()
	splits, err := source.Plan(ctx, connector.PlanOptions{Channels: v.sink.Channels, FindKey: true})
	if err != nil {
		return err
	}
	return panics.Each(ctx, v.sink.Channels, splits, func(ctx context.Context, split connector.Split) error {
		return v.addEmitted(func(out *connector.Emitter) error { return source.Read(ctx, split, out) })
	})
}

func (s *Sink) sumAll(ctx context.Context) (counters.Sum, error) {
	v := &filteredSum{sink: s}
	err := v.addAll(ctx)
	return v.sum, err
}

var errNullKey = errors.New("a row was sent with NULL in its key")

// checkSpool fails unless the spool has exactly the rows that were sent.
func (s *Sink) checkSpool(d *Delivery) error {
	var spooled counters.Sum
	var nullKey bool
	err := s.eachSpooled(d, func(hi, lo uint64, key []record.Value) error {
		spooled.Add(hi, lo)
		nullKey = nullKey || slices.ContainsFunc(key, isNull)
		return nil
	})
	switch {
	case err != nil:
		return err
	case spooled != d.Sent || !slices.Equal(d.Baseline.Key, s.Info.Key):
		return spool.ErrDamaged
	case nullKey:
		return errNullKey
	}
	return nil
}

func isNull(v record.Value) bool { return v.Kind == record.Null }

// countKeys returns how many rows have one of some keys.
func (s *Sink) countKeys(ctx context.Context, samples [][]record.Value) (int64, error) {
	finder, _ := s.Target.(connector.Finder)
	keys, v := record.NewBatch(len(s.Info.Key)), &filteredSum{sink: s}
	for _, value := range slices.Concat(samples...) {
		keys.Append(value)
	}
	err := v.addEmitted(func(out *connector.Emitter) error { return finder.Find(ctx, keys.Rows(0, keys.Len()), out) })
	return v.sum.Rows(), err
}

// sumContained returns the sum of those of the run's rows for which the table has an equal
// one. To bound its memory, it reads the table once for each so many of them.
func (s *Sink) sumContained(ctx context.Context, d *Delivery) (counters.Sum, error) {
	const rowsInAPass = 2_000_000
	if err := s.checkSpool(d); err != nil && !errors.Is(err, errNullKey) {
		return counters.Sum{}, err
	}
	v, passes := &filteredSum{sink: s}, uint64(d.Sent.Rows()/rowsInAPass+1)
	for pass := range passes {
		wanted := map[uint64]int32{}
		err := s.eachSpooled(d, func(hi, lo uint64, _ []record.Value) error {
			if hi%passes == pass {
				wanted[lo]++
			}
			return nil
		})
		if err != nil {
			return v.sum, err
		}
		v.approve = func(h hash) bool {
			if wanted[h.lo] == 0 {
				return false
			}
			wanted[h.lo]--
			return true
		}
		if err := v.addAll(ctx); err != nil {
			return v.sum, err
		}
	}
	return v.sum, nil
}
