package engine

import (
	"context"
	"errors"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/verify"
)

// holdSnapshots has the sources take theirs before any split is read.
func (r *run) holdSnapshots(ctx context.Context) error {
	channels := r.busy()
	if r.distributed { // the workers have connections of their own
		channels = 1
	}
	for _, source := range r.sources {
		counter, ok := source.(connector.Snapshotter)
		if !ok {
			continue
		}
		if err := r.withRetries(ctx, func() error { return counter.Hold(ctx, channels) }); err != nil {
			return blame("source", err)
		}
	}
	return nil
}

// countSource fails no run, since the source can still be asked when it confirms.
func (r *run) countSource(ctx context.Context, index int) {
	if counter, ok := r.sources[index].(connector.Snapshotter); ok {
		if err := counter.Count(ctx); err != nil {
			r.log.Debug("counting the source: " + err.Error())
		}
	}
}

// readings returns what the receipts say of each source's splits.
func (r *run) readings() [][]connector.Reading {
	readings := make([][]connector.Reading, len(r.sources))
	for i, split := range r.state.Splits {
		receipt := r.journal.Receipt(i)
		readings[split.Source] = append(readings[split.Source], connector.Reading{
			Split:      split.Split,
			Rows:       receipt.Rows,
			Identities: receipt.Identities.Fingerprint,
			View:       receipt.View,
			Extent:     receipt.Extent,
			Outdated:   r.doneEarlier[i] && len(r.sources) > 1,
		})
	}
	return readings
}

// confirm asks each source whether it was read whole, and stores the answers, which a later process could not get again.
func (r *run) confirm(ctx context.Context) error {
	confirmations := make([]connector.Confirmation, len(r.sources))
	for i, read := range r.readings() {
		confirmer, ok := r.sources[i].(connector.Confirmer)
		if !ok {
			confirmations[i].Doubt = "the source cannot confirm that it was read whole"
			continue
		}
		err := r.withRetries(ctx, func() (err error) {
			confirmations[i], err = confirmer.Confirm(ctx, read)
			return err
		})
		if err != nil {
			return blame("source", err)
		}
		confirmations[i].Doubt = r.secrets.Scrub(confirmations[i].Doubt)
	}
	r.state.Confirmations = confirmations
	if len(r.state.Splits) <= 1 && r.state.Resumes == 0 && !r.job.Reader.Files {
		return nil // the receipt alone shows that one statement read the source
	}
	if err := r.withRetries(ctx, func() error { return r.journal.Save(ctx) }); err != nil {
		return blame("target", err)
	}
	return nil
}

// intakes sums up what the journal's run has read of each source.
func (r *run) intakes() []verify.Intake {
	owner := r.journal.State
	intakes := make([]verify.Intake, len(r.sources))
	for i, split := range owner.Splits {
		receipt, intake := r.journal.Receipt(i), &intakes[split.Source]
		intake.Rows += receipt.Rows
		if r.job.Reader.Files {
			intake.Content = intake.Content.Plus(receipt.Proof)
		}
	}
	for i := range owner.Windows {
		intakes[i].Window, intakes[i].BoundsOf = &owner.Windows[i], owner.Run
		if owner.Repeat != nil {
			intakes[i].BoundsOf = owner.Repeat.Run
		}
	}
	return intakes
}

// filesChanged reads a job's source files again, and reports whether they have other rows than a run found in them.
func (r *run) filesChanged(ctx context.Context, was verify.Intake) (bool, error) {
	probe := ends{job: r.job, log: quiet}
	defer probe.close()
	var now counters.Sum
	err := r.withRetries(ctx, func() (err error) {
		probe.close()
		err = probe.openSources(ctx)
		if err == nil {
			now, err = sumOf(ctx, probe.sources[0])
		}
		return err
	})
	switch {
	case ctx.Err() != nil, errors.Is(err, connector.ErrTransient):
		return false, blame("source", errors.Join(err, context.Cause(ctx)))
	case err != nil: // they could be read before
		return true, nil
	case was.Content.Rows() == 0: // the first release kept only the count
		return now.Rows() != was.Rows, nil
	}
	return now != was.Content, nil
}

func sumOf(ctx context.Context, source connector.Source) (sum counters.Sum, _ error) {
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
