package engine

import (
	"context"

	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// A run that the first release began goes on with that release's conversions, or its
// target would end with two spellings of one value, and its fingerprint with two sets of columns.

func begunByFirstRelease(owner *journal.RunState) bool {
	return owner != nil && owner.Phase >= journal.Prepared && owner.Settings == nil
}

// useFirstConversions returns how to go back to the job as it was.
func (r *run) useFirstConversions(ctx context.Context) (undo func() error, _ error) {
	given := r.job
	r.firstConversions = true
	undo = func() error {
		r.firstConversions = false
		return r.useJob(ctx, given)
	}
	return undo, r.useJob(ctx, given.WithoutDataXCasts())
}

// useJob opens source files anew, since they are read with the job's casts.
func (r *run) useJob(ctx context.Context, j *job.Job) error {
	changed := j != r.job
	r.job = j
	if !changed || !r.job.Reader.Files {
		return nil
	}
	r.closeSources()
	if err := r.openSources(ctx); err != nil {
		return blame("source", err)
	}
	return r.fitTransformers(ctx)
}

// predictable reports whether a column enters the fingerprint.
func (r *run) predictable(from, to *record.Type) bool {
	if r.firstConversions && from.Kind == record.Time && to.Has(record.Duration) {
		return false
	}
	return record.Predictable(from, to)
}
