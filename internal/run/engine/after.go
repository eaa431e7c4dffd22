package engine

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

func (r *run) checkCopyAfter(ctx context.Context) error {
	if r.options.Succeeds { // its first leader has checked, and may have finished the run
		return nil
	}
	return r.checkAfter(ctx, report.Copy)
}

// checkAfter stops a command that follows up a run, if it is about other rows or has come too late.
func (r *run) checkAfter(ctx context.Context, kind report.Kind) error {
	if r.options.After == "" {
		return nil
	}
	earlier, err := r.Ledger.Run(ctx, r.options.After)
	if err != nil {
		return err
	}
	why, err := r.whyNotAfter(ctx, earlier, kind)
	if why == "" || err != nil {
		return err
	}
	return &rerun.QuestionError{Text: fmt.Sprintf("--after %.8s: nothing was done, because %s", earlier.RunID, why), Settled: true}
}

func (r *run) whyNotAfter(ctx context.Context, earlier *report.Document, kind report.Kind) (string, error) {
	own := r.Monitor.Identity()
	switch {
	case earlier.Work == "":
		return "that run's job could not be read, so waybill cannot tell whether this is the same", nil
	case earlier.Work != own.Work || earlier.Of() != own.Of() || earlier.ScheduleTime != own.ScheduleTime:
		return "this command is about other rows or another task than that run. Check the values that you gave; " +
			"if you have changed the job on purpose, leave out --after", nil
	case kind == report.Copy && (!earlier.Copies() || earlier.State == report.Finished):
		return "that run has finished", nil
	case kind == report.Copy:
		return r.whyTooLate(ctx, earlier)
	case kind == report.Repair:
		later, err := r.Ledger.Overtaker(ctx, earlier)
		return lateness(later, "has written newer rows to the target"), err
	}
	return "", nil
}

func (r *run) whyTooLate(ctx context.Context, failed *report.Document) (string, error) {
	later, err := r.Ledger.WrittenSince(ctx, failed)
	if later != nil || err != nil {
		return lateness(later, "has written to the target, and might have its rows doubled or replaced"), err
	}
	later, err = r.Ledger.VerifiedSince(ctx, failed)
	return lateness(later, "has found every row in its place"), err
}

func lateness(later *report.Document, did string) string {
	if later == nil {
		return ""
	}
	return fmt.Sprintf("the later run %.8s %s", later.RunID, did)
}
