package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// An obstacleError is why a run cannot be resumed.
type obstacleError struct{ error }

func isObstacle(err error) bool {
	_, obstacle := errors.AsType[obstacleError](err)
	return obstacle || errors.Is(err, connector.ErrChanged) || errors.Is(err, journal.ErrUndecided) ||
		errors.Is(err, connector.ErrNoTable)
}

// checkResumable readies the sources for the stored plan, and fails if they no longer fit it.
func (r *run) checkResumable(ctx context.Context) error {
	owner := r.journal.State
	if owner.Phase == journal.Verified && r.job.Effects().Stages() && owner.Judgement.Verdict.Good() {
		return r.checkStaged(ctx)
	}
	if owner.Phase != journal.Prepared {
		return nil
	}
	if owner.Shape != "" && owner.Shape != r.shape() {
		return obstacleError{errors.New("the columns of its source or target, or the format of its files, " +
			"have changed since it began")}
	}
	if owner.Totals != spellTotals(r.job) {
		return obstacleError{errors.New("the job's control totals have changed since it began")}
	}
	if owner.Settings != nil {
		if err := r.checkSettings(owner.Settings); err != nil {
			return err
		}
	}
	if owner.Confirmations != nil {
		return nil
	}
	if err := r.restoreSources(ctx, owner); err != nil {
		return err
	}
	for i, split := range owner.Splits {
		if err := attempt.Prove(ctx, r.sources[split.Source], split.Split, new(r.journal.Receipt(i))); err != nil {
			return err
		}
	}
	return nil
}

// restoreSources readies them for a plan that another process made.
func (r *run) restoreSources(ctx context.Context, owner *journal.RunState) error {
	if err := r.restoreWindows(ctx, owner); err != nil {
		return err
	}
	splits := make([][]connector.Split, len(r.sources))
	for _, split := range owner.Splits {
		splits[split.Source] = append(splits[split.Source], split.Split)
	}
	for i, source := range r.sources {
		if resumer, ok := source.(connector.Resumer); ok {
			if err := resumer.Resume(ctx, splits[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkStaged fails unless the files that were verified are all there to be published.
func (r *run) checkStaged(ctx context.Context) error {
	err := r.openSites(ctx, r.journal.State.Run)
	if err == nil && !r.sites[0].Intact(ctx, &r.journal.State.Targets[0]) {
		return cmp.Or(context.Cause(ctx), error(obstacleError{errors.New("its hidden files are gone or have changed")}))
	}
	return err
}

// shape hashes what decides the form of the rows written, beyond the job key.
func (r *run) shape() string {
	hash := sha256.New()
	for i := range r.sites {
		fmt.Fprintln(hash, r.sites[i].Info.Style)
		for _, column := range slices.Concat(r.sourcesOf(i)[0].Columns(), r.sites[i].Info.Columns) {
			fmt.Fprintf(hash, "%q %s\n", column.Name, column.Type.Kind)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func spellTotals(j *job.Job) string {
	var parts []string
	for _, total := range j.Totals {
		parts = append(parts, fmt.Sprintf("%q=%s(%q)", total.Name.Text, total.Kind, total.Column.Text))
	}
	return strings.Join(parts, " ")
}
