package engine

import (
	"context"
	"fmt"
	"io"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
	"github.com/waybill-sync/waybill/internal/verify"
)

// A RunFirstError means that a repair must wait until the job's unfinished run has been dealt with.
type RunFirstError struct {
	Text string
	// Identity is that of the unfinished run.
	Identity report.Identity
}

func (e *RunFirstError) Error() string { return e.Text }

// heldJobs are a repair's claims on its job: under its own identity, which is first, and under
// each other that has an unfinished run and that the command may mean.
type heldJobs []*run

// holdJobs keeps the job's runs out. What it returns must be released even if it fails.
func (r *run) holdJobs(ctx context.Context, lost func(error)) (heldJobs, error) {
	held := heldJobs{r}
	if err := r.takeOn(ctx, lost); err != nil {
		return held, err
	}
	own := r.monitor.identity()
	unfinished, err := r.ledger.UnfinishedInto(ctx, own.Target)
	if err != nil {
		return held, err
	}
	for _, other := range unfinished {
		if !mayMean(own, other) {
			continue
		}
		claim, err := r.claimAs(ctx, other.Identity, held, lost)
		if err != nil {
			return held, err
		}
		if claim != nil {
			held = append(held, claim)
		}
	}
	return held, nil
}

// mayMean reports whether a repair differs from a run only in what its command left out.
func mayMean(repair, run *report.Document) bool {
	return repair.Source == run.Source &&
		(repair.TaskID == "" || repair.TaskID == run.TaskID) &&
		(repair.ScheduleTime == "" || repair.ScheduleTime == run.ScheduleTime) &&
		(!repair.SyncGiven() || repair.Sync == run.Sync)
}

// claimAs takes the job on under an identity. It returns nil if that is held already, or has no unfinished run.
func (r *run) claimAs(ctx context.Context, identity report.Identity, held heldJobs, lost func(error)) (*run, error) {
	options := r.options
	options.Identity = &identity
	options.Server = outbox.Server{}
	runner, err := New(r.job, options)
	if err != nil {
		return nil, err
	}
	claim := runner.newRun(r.job, options, r.ledger)
	err = claim.openEnds(ctx, io.Discard)
	claim.closeSources()
	if err == nil && !held.has(claim) {
		err = claim.takeOn(ctx, lost)
	}
	if err != nil || !claim.hasUnfinished() {
		claim.letGo(ctx)
		claim.close()
		return nil, err
	}
	return claim, nil
}

func (h heldJobs) has(other *run) bool {
	for _, claim := range h {
		if claim.runner.keys.records == other.runner.keys.records {
			return true
		}
	}
	return false
}

func (h heldJobs) release(ctx context.Context) {
	for _, claim := range h[1:] {
		claim.letGo(ctx)
		claim.close()
	}
	h[0].letGo(ctx)
}

// hasUnfinished reports whether the job has a run that would copy more rows if it were resumed.
func (r *run) hasUnfinished() bool {
	return r.journal != nil && r.journal.State != nil && r.journal.State.Judgement == nil
}

// delivered returns what the first unfinished run knows of its targets, or nil.
func (h heldJobs) delivered() []verify.Delivery {
	for _, claim := range h {
		if claim.hasUnfinished() && claim.job.Increment() == nil {
			return claim.journal.State.Targets
		}
	}
	return nil
}

// makeWayForRepair sees to it that no unfinished run writes again what a repair is about to.
func (h heldJobs) makeWayForRepair(ctx context.Context) error {
	for _, claim := range h {
		var err error
		switch {
		case !claim.hasUnfinished():
		case claim.job.Increment() != nil:
			err = claim.checkPastPosition(ctx)
		default:
			err = claim.retire(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkPastPosition fails unless an incremental job's unfinished run has only rows beyond the
// position. A repair stops at the position, so the run can then be resumed after it.
func (r *run) checkPastPosition(ctx context.Context) error {
	for i := range r.sources {
		position, err := r.ledger.Position(ctx, r.runner.keys.position, i)
		if err != nil {
			return err
		}
		if position == nil || r.job.Increment().Start.Text != "" {
			return r.runFirst("it does not start from a position that the ledger has")
		}
	}
	return nil
}

// retire removes an unfinished run's receipts, which are about to be untrue. The ledger still
// has the run, so the same command stops and asks, unless the job cleans up.
func (r *run) retire(ctx context.Context) error {
	id := r.journal.State.Run
	past, err := r.ledger.Past(ctx, id)
	if err != nil {
		return err
	}
	if past == nil {
		return r.runFirst("it is in another ledger")
	}
	if err := r.ledger.Release(ctx, id); err != nil {
		return err
	}
	if err := r.withRetries(ctx, func() error { return r.journal.Forget(ctx) }); err != nil {
		return blame("target", err)
	}
	r.journal.State = nil
	r.log.Info(fmt.Sprintf("this repair takes the place of the unfinished run %s, which can no longer be resumed", id))
	if r.job.Effects().PostSQL {
		r.log.Warn("that run did not come to its postSql, and a repair runs none")
	}
	return nil
}

func (r *run) runFirst(why string) error {
	owner := r.journal.State
	return &RunFirstError{
		Text: fmt.Sprintf("the run %s of this job has not finished, and would write these rows again; "+
			"a repair cannot take its place, as %s", owner.Run, why),
		Identity: owner.Identity,
	}
}
