package attempt

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// A skipper passes over the rows of a Repeatable split that a receipt covers, and checks
// that they are those very rows. The order among them does not matter.
type skipper struct {
	label      string
	hasher     *record.Hasher
	left       int64
	want, seen counters.Sum
}

func newSkipper(source connector.Source, split connector.Split, from *journal.Receipt) *skipper {
	if split.Order != connector.Repeatable {
		return new(skipper)
	}
	return &skipper{label: split.Label, hasher: record.NewHasher(source.Columns(), nil), left: from.Rows, want: from.Proof}
}

func (s *skipper) over(block *connector.Block) error {
	if s.left == 0 {
		return nil
	}
	rows := block.Rows(0, int(min(s.left, int64(block.Len()))))
	for row := range rows.Len() {
		s.seen.Add(s.hasher.Hash(rows, row))
	}
	block.Skipped, s.left = rows.Len(), s.left-int64(rows.Len())
	if s.left > 0 {
		return nil
	}
	return s.ended()
}

// ended judges the rows seen, once no more are to come.
func (s *skipper) ended() error {
	if s.seen == s.want {
		return nil
	}
	return fmt.Errorf("%w: %s has no key by which to find where the run stopped, "+
		"and its first %d rows are not those that were copied",
		connector.ErrChanged, s.label, s.want.Rows())
}

// Prove fails with [connector.ErrChanged] if an attempt could not go on from a receipt.
func Prove(ctx context.Context, source connector.Source, split connector.Split, from *journal.Receipt) error {
	skip, errProved := newSkipper(source, split, from), errors.New("proved")
	if skip.left == 0 || from.Done {
		return nil
	}
	out := connector.NewEmitter(connector.NewBlock(len(source.Columns())), 0,
		func(block *connector.Block) (*connector.Block, error) {
			err := skip.over(block)
			block.Reset()
			if err == nil && skip.left == 0 {
				err = errProved
			}
			return block, err
		})
	err := source.Read(ctx, split, out)
	if err == nil {
		err = out.Flush()
	}
	if err == nil || errors.Is(err, errProved) {
		return skip.ended()
	}
	return err
}
