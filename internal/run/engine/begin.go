package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// beginUnlessDoubling begins the new run that was chosen. If that would double an earlier run's
// rows, it begins none, and returns that run and what to do instead.
func (r *run) beginUnlessDoubling(ctx context.Context, last *lastRun, choice rerun.Choice) (*lastRun, rerun.Choice, error) {
	if last.facts.Standing >= rerun.Unfinished {
		r.closeSources() // preSql may fill them, so any snapshot that was taken to decide must go
	}
	repeat, err := r.boundsToRepeat(ctx, last)
	if question, asks := errors.AsType[*QuestionError](err); asks && last.facts.Fresh {
		err = nil
		if question.Removes {
			r.warn("this night's bounds are not known, so --fresh goes on from the position, " +
				"and does not read again the rows that the job removes")
		}
	}
	if err != nil {
		return last, choice, err
	}
	namesakes, err := r.findNamesakes(ctx)
	for _, n := range namesakes {
		defer n.close(ctx)
	}
	if err != nil {
		return last, choice, err
	}
	earlier, err := r.earlierRuns(ctx, last, namesakes)
	if err != nil {
		return last, choice, err
	}
	found, err := r.guard(ctx, earlier, repeat != nil && repeat.Overtaken && !last.facts.Fresh)
	if err != nil {
		return last, choice, err
	}
	if found != nil && found.othersLost > 0 {
		return last, choice, &QuestionError{
			Removes: true,
			Text: fmt.Sprintf("nothing was copied, as the job's preSql would remove %d rows that this night did not write. "+
				"If later nights copied them, no run would read them again.\npreSql was tried, and has been undone.",
				found.othersLost),
		}
	}
	if found != nil {
		choice = r.reconsider(found, choice)
		return found.run, choice, found.run.err
	}
	for _, n := range namesakes {
		r.log.Info(fmt.Sprintf("this run also takes the place of %s, which had the sync %s", n.last.id, n.last.sync))
		n.run.forget(ctx, n.last.id)
	}
	return last, choice, r.begin(ctx, last, choice, repeat)
}

func (r *run) begin(ctx context.Context, last *lastRun, choice rerun.Choice, repeat *journal.Repeat) error {
	if choice.Why != "" {
		verb := map[rerun.Action]string{
			rerun.New:       "making a new run after",
			rerun.StartOver: "starting over, in place of",
		}[choice.Action]
		r.log.Info(fmt.Sprintf("%s %s, because %s", verb, last.name(), choice.Why))
	}
	if last.facts.Standing == rerun.Unreported { // its report goes with this run's
		if err := r.ledger.Unclaim(ctx, last.past.Run.IdempotencyKey()); err != nil {
			return err
		}
	}
	d := r.monitor.document()
	r.log.Info(fmt.Sprintf("run %s copies %s to %s", d.RunID, d.Source, d.Target))
	if repeat != nil {
		r.log.Info(fmt.Sprintf("it reads the bounds of the run %s again, which had this schedule time, "+
			"and leaves the position alone", repeat.Run))
	}
	s := r.runner
	owner := &journal.RunState{
		Run:          d.RunID,
		JobKey:       s.keys.job,
		Identity:     d.Identity,
		StartedAt:    d.StartedAt,
		Totals:       spellTotals(r.job),
		Executor:     d.Workflow,
		Namespace:    &s.namespace,
		SyncFromFile: s.syncFromFile(),
		PreSQLDone:   r.preSQLDone,
		Repeat:       repeat,
	}
	if err := r.withRetries(ctx, func() error { return r.journal.Start(ctx, owner) }); err != nil {
		return blame("target", err)
	}
	r.state = owner
	r.borrowed = false
	if last.id != "" && (choice.Action == rerun.StartOver || !r.job.Effects().Appends()) {
		r.spoolOf(last.id).Remove()
		r.unshareSpool(ctx, last.id)
	}
	crash.At("begun")
	return nil
}
