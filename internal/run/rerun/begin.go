package rerun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// Begin records the new run that was chosen. If that would double an earlier run's
// rows, it begins none, and returns that run and what to do instead.
func (g *Guard) Begin(ctx context.Context, last *LastRun, choice Choice) (*LastRun, Choice, error) {
	if last.facts.Standing >= Unfinished {
		g.pipe.CloseSources() // preSql may fill them, so any snapshot that was taken to decide must go
	}
	repeat, err := g.boundsToRepeat(ctx, last)
	if question, asks := errors.AsType[*QuestionError](err); asks && last.facts.Fresh {
		err = nil
		if question.Removes {
			g.Monitor.Warn("the range of rows for this schedule time is not known, " +
				"so --fresh reads only the rows after the remembered position; " +
				"rows that the job deletes will not be copied again")
		}
	}
	if err != nil {
		return last, choice, err
	}
	renamed, err := g.findRenamed(ctx)
	for _, n := range renamed {
		defer n.claim.Close(ctx)
	}
	if err != nil {
		return last, choice, err
	}
	earlier, err := g.earlierRuns(ctx, last, renamed)
	if err != nil {
		return last, choice, err
	}
	found, err := g.check(ctx, earlier, repeat != nil && repeat.Overtaken && !last.facts.Fresh)
	if err != nil {
		return last, choice, err
	}
	if found != nil && found.othersLost > 0 {
		return last, choice, &QuestionError{
			Removes: true,
			Text: fmt.Sprintf("nothing was copied, as the job's preSql would remove %s "+
				"that the run for this schedule time did not write. "+
				"Rows that were copied for later schedule times would never be read again.\n"+
				"preSql was tried, and has been undone.",
				humanize.Rows(found.othersLost)),
		}
	}
	if found != nil {
		choice = g.reconsider(found, choice)
		return found.run, choice, found.run.err
	}
	for _, n := range renamed {
		g.Log.Info(fmt.Sprintf("this run also replaces the run %s, which was named %s (--sync)", n.last.id, n.last.sync))
		if err := g.withdraw(ctx, n.last, n.claim.Journal); err != nil {
			return last, choice, err
		}
		n.claim.Forget(ctx, n.last.id)
	}
	if last.facts.Fresh && !g.Borrowed {
		if err := g.withdraw(ctx, last, g.journal); err != nil {
			return last, choice, err
		}
	}
	return last, choice, g.record(ctx, last, choice, repeat)
}

// withdraw spares a finished run, as a position may have moved past its rows.
func (g *Guard) withdraw(ctx context.Context, run *LastRun, records *journal.Journal) error {
	if run.facts.Standing < Unfinished || g.Job.Effects().Empties {
		return nil
	}
	if err := g.Retry.Do(ctx, func() error { return records.Withdraw(ctx) }); err != nil {
		return runenv.Blame("target", err)
	}
	return nil
}

// tablesToRepeat returns a plan for each table whose bounds are repeated, which keeps the run to those.
func (g *Guard) tablesToRepeat(earlier []connector.TablePlan) (plans []connector.TablePlan) {
	for _, name := range g.pipe.TableNames() {
		plan := connector.TablePlan{Source: name}
		if i := slices.IndexFunc(earlier, func(p connector.TablePlan) bool { return p.Source == name }); i >= 0 {
			plan = earlier[i]
		}
		plans = append(plans, plan)
	}
	return plans
}

func (g *Guard) record(ctx context.Context, last *LastRun, choice Choice, repeat *journal.Repeat) error {
	if choice.Why != "" && !g.Job.Partial { // whose follower says why
		verb := map[Action]string{
			New:       "making a new run after",
			StartOver: "starting over, in place of",
		}[choice.Action]
		g.Log.Info(fmt.Sprintf("%s %s, because %s", verb, last.Name(), choice.Why))
	}
	if last.facts.Standing == Unreported { // its report goes with this run's
		if err := g.Ledger.Unclaim(ctx, last.Past.Run.IdempotencyKey()); err != nil {
			return err
		}
	}
	d := g.Monitor.Document()
	g.Log.Info(fmt.Sprintf("run %s copies %s to %s", d.RunID, d.Source, d.Target))
	if repeat != nil {
		g.Log.Info(fmt.Sprintf("this run reads the same range as the run %s, which had the same schedule time; "+
			"the remembered position does not change", repeat.Run))
	}
	owner := &journal.RunState{
		Run:          d.RunID,
		JobKey:       g.Keys.Job,
		Identity:     d.Identity,
		StartedAt:    d.StartedAt,
		Totals:       g.Job.SpellTotals(),
		Executor:     d.Workflow,
		Namespace:    &g.Keys.Namespace,
		SyncFromFile: g.Keys.SyncFromFile,
		PreSQLDone:   g.PreSQLDone,
		Repeat:       repeat,
		Mode:         g.deletingMode(),
	}
	if last.facts.Standing >= Unfinished { // whose new tables still lack their indexes
		owner.Tables = g.journal.Earlier
	}
	if repeat != nil && g.Job.ChoosesTables() {
		owner.Tables = g.tablesToRepeat(owner.Tables)
	}
	if err := g.Retry.Do(ctx, func() error { return g.journal.Start(ctx, owner) }); err != nil {
		return runenv.Blame("target", err)
	}
	g.Borrowed = false
	if last.id != "" && (choice.Action == StartOver || !g.Job.Effects().Appends()) {
		g.pipe.SpoolOf(last.id).Remove()
		g.pipe.DropSharedSpool(ctx, last.id)
	}
	crash.At("begun")
	return nil
}
