package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/claim"
	"github.com/waybill-sync/waybill/internal/run/runenv"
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
type heldJobs []*heldJob

type heldJob struct{ *claim.Claim }

// mayMean reports whether a repair differs from a run only in what its command left out.
func mayMean(repair, run *report.Document) bool {
	return repair.Source == run.Source &&
		(repair.TaskID == "" || repair.TaskID == run.TaskID) &&
		(repair.ScheduleTime == "" || repair.ScheduleTime == run.ScheduleTime) &&
		(!repair.SyncGiven() || repair.Sync == run.Sync)
}

// holdJobs keeps the job's runs out. What it returns must be released even if it fails.
func (a *Auditor) holdJobs(ctx context.Context, lost func(error)) (heldJobs, error) {
	held := heldJobs{{claim.New(a.pipe)}}
	held[0].Bystander = true
	if err := held[0].Take(ctx, lost); err != nil {
		return held, err
	}
	own := a.Monitor.Identity()
	unfinished, err := a.Ledger.UnfinishedInto(ctx, own.Target)
	if err != nil {
		return held, err
	}
	for _, other := range unfinished {
		if !mayMean(own, other) {
			continue
		}
		if err := held.add(ctx, other.Identity, lost); err != nil {
			return held, err
		}
	}
	return held, nil
}

// add takes the job on under an identity, unless that is held already or has no unfinished run.
func (h *heldJobs) add(ctx context.Context, id report.Identity, lost func(error)) error {
	own := (*h)[0]
	other := &heldJob{own.As(id, own.Log)}
	other.Bystander = true
	err := other.Pipeline().Open(ctx)
	other.Pipeline().CloseSources()
	same := func(held *heldJob) bool { return held.Keys.Records == other.Keys.Records }
	if err == nil && !slices.ContainsFunc(*h, same) {
		err = other.Take(ctx, lost)
	}
	if err != nil || !other.hasUnfinished() {
		other.Close(ctx)
		return err
	}
	*h = append(*h, other)
	return nil
}

func (h heldJobs) release(ctx context.Context) {
	for _, other := range h[1:] {
		other.Close(ctx)
	}
	h[0].Release(ctx)
}

// delivered returns what the first unfinished run knows of its targets, or nil.
func (h heldJobs) delivered() []verify.Delivery {
	for _, held := range h {
		if held.hasUnfinished() && held.Job.Increment() == nil {
			return held.Journal.State.Targets
		}
	}
	return nil
}

// makeWayForRepair sees to it that no unfinished run writes again what a repair is about to.
func (h heldJobs) makeWayForRepair(ctx context.Context) error {
	for _, held := range h {
		var err error
		switch {
		case !held.hasUnfinished():
		case held.Job.Increment() != nil:
			err = held.checkPastPosition(ctx)
		default:
			err = held.retire(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasUnfinished reports whether the job has a run that would copy more rows if it were resumed.
func (h *heldJob) hasUnfinished() bool {
	return h.Journal != nil && h.Journal.State != nil && h.Journal.State.Judgement == nil
}

// checkPastPosition fails unless an incremental job's unfinished run has only rows beyond the
// position. A repair stops at the position, so the run can then be resumed after it.
func (h *heldJob) checkPastPosition(ctx context.Context) error {
	for i := range h.Pipeline().Routes {
		position, err := h.Ledger.Position(ctx, h.Keys.Position, i)
		if err != nil {
			return err
		}
		if position == nil || h.Job.Increment().Start.Text != "" {
			return h.runFirst("it does not start from a position that the ledger has")
		}
	}
	return nil
}

// retire removes an unfinished run's receipts, which are about to be untrue. The ledger still
// has the run, so the same command stops and asks, unless the job cleans up.
func (h *heldJob) retire(ctx context.Context) error {
	id := h.Journal.State.Run
	past, err := h.Ledger.Past(ctx, id)
	if err != nil {
		return err
	}
	if past == nil {
		return h.runFirst("it is in another ledger")
	}
	if err := h.Ledger.Release(ctx, id); err != nil {
		return err
	}
	if err := h.Retry.Do(ctx, func() error { return h.Journal.Forget(ctx) }); err != nil {
		return runenv.Blame("target", err)
	}
	h.Journal.State = nil
	h.Log.Info(fmt.Sprintf("this repair takes the place of the unfinished run %s, which can no longer be resumed", id))
	if h.Job.Effects().PostSQL {
		h.Log.Warn("that run stopped before its postSql, and a repair does not run postSql")
	}
	return nil
}

func (h *heldJob) runFirst(why string) error {
	owner := h.Journal.State
	return &RunFirstError{
		Text: fmt.Sprintf("the run %s of this job has not finished, and would write these rows again; "+
			"a repair cannot take its place, as %s", owner.Run, why),
		Identity: owner.Identity,
	}
}
