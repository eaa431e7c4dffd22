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
func (p *Pipeline) FilesChanged(ctx context.Context, was verify.Input) (bool, error) {
	probe := p.Fork(p.Job)
	defer probe.Close()
	if was.Content.Rows() == 0 && was.Rows > 0 { // so the rows are counted as they were then
		probe.Job = asFirstReleased(p.Job)
	}
	var now counters.Sum
	err := p.Retry.Do(ctx, func() (err error) {
		probe.Close()
		err = probe.openSources(ctx)
		if err == nil {
			now, err = SumOf(ctx, probe.Routes[0].Source)
		}
		return err
	})
	switch {
	case ctx.Err() != nil, errors.Is(err, connector.ErrTransient):
		return false, runenv.Blame("source", errors.Join(err, context.Cause(ctx)))
	case err != nil: // they could be read before
		return true, nil
	case was.Content.Rows() == 0: // the first release kept only the count
		return now.Rows() != was.Rows, nil
	}
	return now != was.Content, nil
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
