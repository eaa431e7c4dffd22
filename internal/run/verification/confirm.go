package verification

import (
	"context"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// Confirm asks each source whether it was read whole, and stores the answers, which a later process could not get again.
func (v *Verifier) Confirm(ctx context.Context) error {
	confirmations := make([]connector.Confirmation, len(v.pipe.Routes))
	for i, read := range v.readings() {
		confirmer, ok := v.pipe.Routes[i].Source.(connector.Confirmer)
		if v.pipe.Routes[i].Failure != nil {
			continue
		}
		if !ok {
			confirmations[i].Doubt = "the source cannot confirm that it was read whole"
			continue
		}
		err := v.Retry.Do(ctx, func() (err error) {
			confirmations[i], err = confirmer.Confirm(ctx, read)
			return err
		})
		if err != nil {
			return runenv.Blame("source", err)
		}
		confirmations[i].Doubt = v.Secrets.Scrub(confirmations[i].Doubt)
	}
	v.confirmations = confirmations
	if v.anyFailed() { // so the others must be confirmed again when that one is
		return nil
	}
	v.state.Confirmations = confirmations
	if len(v.state.Splits) <= 1 && v.state.Resumes == 0 && !v.Job.Reader.Files {
		return nil // the receipt alone shows that one statement read the source
	}
	if err := v.Retry.Do(ctx, func() error { return v.journal.Save(ctx) }); err != nil {
		return runenv.Blame("target", err)
	}
	return nil
}

// readings returns what the receipts say of each source's splits.
func (v *Verifier) readings() [][]connector.Reading {
	readings := make([][]connector.Reading, len(v.pipe.Routes))
	for i, split := range v.state.Splits {
		receipt := v.journal.Receipt(i)
		readings[split.Source] = append(readings[split.Source], connector.Reading{
			Split:      split.Split,
			Rows:       receipt.Rows,
			Identities: receipt.Identities.Fingerprint,
			View:       receipt.View,
			Extent:     receipt.Extent,
			Outdated:   v.doneEarlier[i] && len(v.pipe.Routes) > 1,
		})
	}
	return readings
}
