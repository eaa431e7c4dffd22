package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// deliver does everything that may change the target, from the first phase that is not complete.
func (r *run) deliver(ctx context.Context) error {
	for _, step := range []struct {
		do    func(context.Context) error
		phase journal.Phase
		crash string
	}{
		{r.prepare, journal.Prepared, "prepared"}, {r.copyAndVerify, journal.Verified, "verified"},
		{r.finish, journal.Posted, "posted"},
	} {
		if r.state.Phase >= step.phase {
			continue
		}
		if err := step.do(ctx); err != nil {
			return err
		}
		// A run that has done its work is not cancelled for want of saying so.
		r.state.Phase = step.phase
		if err := r.withRetries(ctx, func() error { return r.journal.Save(context.WithoutCancel(ctx)) }); err != nil {
			return blame("target", err)
		}
		crash.At(step.crash)
	}
	return nil
}

func (r *run) copyAndVerify(ctx context.Context) error {
	err := r.copy(ctx)
	if err == nil && r.state.Confirmations == nil {
		crash.At("confirm")
		err = r.confirm(ctx)
	}
	if err == nil {
		r.warnOfPositions(ctx)
	}
	r.closeSources() // a snapshot held open could block postSql
	if err != nil {
		return err
	}
	crash.At("copied")
	if stager, ok := r.targets[0].(connector.Stager); ok {
		if err := r.withRetries(ctx, func() error { return stager.Flush(ctx) }); err != nil {
			return blame("target", err)
		}
	}
	return r.verify(ctx)
}

// errPostSQLInDoubt stops a retry: only the user can say whether the statement may run twice.
var errPostSQLInDoubt = errors.New("a statement of postSql may have taken effect; --resume runs it again")

func (r *run) finish(ctx context.Context) error {
	for i := 0; i < len(r.targets) && r.state.Judgement.Verdict.Good(); i++ {
		_, marker := r.journal.Markers(i)
		var cut error
		err := r.withRetries(ctx, func() error {
			if cut != nil {
				progress, err := r.journal.RecoverHook(ctx, i, marker)
				if err != nil {
					return err
				}
				if progress.Begun {
					return fmt.Errorf("%s; %w", cut.Error(), errPostSQLInDoubt)
				}
			}
			cut = r.targets[i].Finish(ctx, marker)
			return cut
		})
		if err != nil {
			return blame("target", err)
		}
	}
	crash.At("finished")
	return nil
}
