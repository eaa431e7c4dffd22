package pipeline

import (
	"context"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/verify/spool"
)

// SpoolOf returns the list of a run's rows. A dry run has none.
func (p *Pipeline) SpoolOf(run string) spool.Spool {
	if p.Ledger == nil {
		return spool.Spool{}
	}
	s := spool.Of(p.Ledger.Spools(), run)
	if p.Distributed {
		s.Shared = sharedSpool{p.Ledger, p.Monitor.Identity}
	}
	return s
}

// DropSharedSpool removes the copy that the ledger has for a run's workers.
func (p *Pipeline) DropSharedSpool(ctx context.Context, run string) {
	if p.Distributed {
		_ = p.Ledger.DropSpool(ctx, run) // or it goes when the run is pruned
	}
}

// A sharedSpool keeps a run's spool in the ledger, where each of its processes can reach it.
type sharedSpool struct {
	ledger *ledger.Ledger
	run    func() *report.Document
}

func (s sharedSpool) Put(split, attempt int, at int64, data []byte) error {
	return s.ledger.SaveSpool(context.Background(), s.run(), accumulator.Tag{Split: split, Attempt: attempt}, at, data)
}

func (s sharedSpool) Get(run string, split int, at int64) ([]byte, error) {
	return s.ledger.SpoolAt(context.Background(), run, split, at)
}
