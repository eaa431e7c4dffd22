package pipeline

import (
	"context"
	"errors"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify"
)

// FilesChanged reads a job's source files again, and reports whether they have other rows than a run found in them.
// was has an entry for each source.
func (p *Pipeline) FilesChanged(ctx context.Context, was []verify.Input) (changed bool, _ error) {
	probe := p.Fork(p.Job)
	defer probe.Close()
	if was[0].Content.Rows() == 0 && was[0].Rows > 0 { // so the rows are counted as they were then
		probe.Job = asFirstReleased(p.Job)
	}
	err := p.Retry.Do(ctx, func() error {
		probe.Close()
		err := probe.openSources(ctx)
		changed = len(probe.Routes) != len(was)
		for i := 0; i < len(was) && err == nil && !changed; i++ {
			var now counters.Sum
			now, err = SumOf(ctx, probe.Routes[i].Source)
			changed = now != was[i].Content
			if was[i].Content.Rows() == 0 { // the first release kept only the count
				changed = now.Rows() != was[i].Rows
			}
		}
		return err
	})
	if ctx.Err() != nil || errors.Is(err, connector.ErrTransient) {
		return false, runenv.Blame("source", errors.Join(err, context.Cause(ctx)))
	}
	return changed || err != nil, nil // they could be read before
}

// SumOf reads all of a source, and returns the fingerprint of its rows.
func SumOf(ctx context.Context, source connector.Source) (sum counters.Sum, _ error) {
	splits, err := source.Plan(ctx, connector.PlanOptions{Channels: 1})
	if err != nil {
		return sum, err
	}
	hasher := record.NewHasher(source.Columns(), nil)
	add := func(block *connector.Block) (*connector.Block, error) {
		rows := block.Rows(0, block.Len())
		for row := range rows.Len() {
			sum.Add(hasher.Hash(rows, row))
		}
		block.Reset()
		return block, nil
	}
	for _, split := range splits {
		out := connector.NewEmitter(connector.NewBlock(len(source.Columns())), 0, add)
		if err := source.Read(ctx, split, out); err != nil {
			return sum, err
		}
		if err := out.Flush(); err != nil {
			return sum, err
		}
	}
	return sum, nil
}
