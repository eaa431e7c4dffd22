package rerun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify"
)

// A Guard keeps a new run from doubling the rows of earlier ones. It runs the new run's preSql, and then looks
// whether their rows are gone. The new run is begun only after that, so that until then they can be resumed.
type Guard struct {
	*Inspector
	// PreSQLDone is set once preSql has been run for a run that has yet to begin.
	PreSQLDone bool
}

// A risk is an earlier run's rows in one target, which a new run would double.
type risk struct {
	run      *LastRun
	target   int
	sink     verify.Sink
	delivery *verify.Delivery
	before   verify.PriorRows
}

// A finding is an earlier run whose rows are still there.
type finding struct {
	run      *LastRun
	presence verify.Presence
	// preSQLRan is set if preSql has taken effect.
	preSQLRan bool
	// othersLost is set in place of all that if preSql would remove so many rows of later nights.
	othersLost int64
}

// earlierRuns returns those whose rows must not be in the target when a new run begins.
func (g *Guard) earlierRuns(ctx context.Context, last *LastRun, renamed []otherSync) (earlier []*LastRun, _ error) {
	f, effects := &last.facts, g.Job.Effects()
	if f.Fresh || effects.Replaces || effects.Stages() && effects.Empties {
		return nil, nil
	}
	finished := f.Standing == Finished || f.Standing == Unreported
	retried := f.Standing == Unreported && f.Age <= StaleAfter
	if f.Unmoved || retried || finished && f.Scheduled || f.Standing >= Unfinished && !effects.Stages() {
		earlier = append(earlier, last)
	}
	for _, n := range renamed {
		earlier = append(earlier, n.last)
	}
	// An unfinished run of this night has been past a guard itself.
	if g.Scheduled() && (g.Borrowed || !finished && g.journal.State == nil) {
		night, err := g.lastFinished(ctx)
		if err != nil {
			return nil, err
		}
		earlier = append(earlier, night)
	}
	return slices.DeleteFunc(earlier, func(l *LastRun) bool { return !l.facts.Wrote }), nil
}

// check returns nil if a new run may begin. It notes if it has run preSql for that run. overtaken
// is set if the run repeats a night whose later ones will not be read again.
func (g *Guard) check(ctx context.Context, earlier []*LastRun, overtaken bool) (*finding, error) {
	if !g.Job.Effects().PreSQL {
		risks, err := g.risksOf(ctx, earlier)
		if err != nil {
			return nil, err
		}
		return g.findLeftover(ctx, risks)
	}
	guarded := len(earlier) > 0 || overtaken
	if !guarded && g.Job.Increment() == nil {
		return nil, nil
	}
	begun, err := g.trialWasBegun(ctx)
	if err != nil {
		return nil, runenv.Blame("target", err)
	}
	if !guarded {
		if begun && !g.flags.Fresh { // the nights of an incremental job share their records
			g.Monitor.Warn("a command that repeated an earlier schedule time was killed after its preSql, " +
				"so the rows for that time are missing until it is run again")
		}
		return nil, nil
	}
	found, err := g.tryPreSQL(ctx, earlier, overtaken)
	if found != nil && begun && err == nil { // the target may have changed since that command ran preSql
		return g.tryPreSQL(ctx, earlier, overtaken)
	}
	return found, err
}

func (g *Guard) tryPreSQL(ctx context.Context, earlier []*LastRun, overtaken bool) (_ *finding, err error) {
	t := &trial{Guard: g, earlier: earlier}
	t.risks, err = g.risksOf(ctx, earlier)
	if err == nil && overtaken && !g.Job.Effects().Empties {
		t.kept, err = g.rowsOfOthers(ctx, earlier)
	}
	if err != nil || t.risks == nil && t.kept == nil {
		return nil, err
	}
	found, err := t.carryOut(ctx)
	if found == nil && err == nil {
		g.PreSQLDone = true
		return nil, nil
	}
	return found, errors.Join(err, g.clearTrial(ctx))
}

func (g *Guard) risksOf(ctx context.Context, earlier []*LastRun) (risks []risk, _ error) {
	for _, run := range earlier {
		err := g.pipe.OpenPresentSinks(ctx, run.id)
		if errors.Is(err, connector.ErrNoTable) && len(g.pipe.Targets) == 1 {
			return nil, nil
		}
		if err != nil {
			return nil, runenv.Blame("target", err)
		}
		for i, sink := range g.pipe.Sinks {
			k := risk{run: run, target: i, sink: sink, delivery: run.deliveryTo(i)}
			if errors.Is(sink.Absent, connector.ErrNoColumn) && k.delivery != nil && !g.Job.Effects().Upserts {
				return nil, &QuestionError{Text: "the source has gained a column since " + run.Name() +
					", so waybill cannot tell whether a new run would write its rows a second time."}
			}
			if k.delivery == nil || sink.Absent != nil || sink.Idempotent(k.delivery) {
				continue
			}
			err = g.countLaterRows(ctx, run, k.delivery)
			if err == nil && g.Job.Effects().PreSQL {
				err = g.Retry.Do(ctx, func() (err error) {
					k.before, err = sink.CountPrior(ctx, k.delivery, run.verified)
					return err
				})
			}
			if err != nil {
				return nil, runenv.Blame("target", err)
			}
			risks = append(risks, k)
		}
	}
	return risks, nil
}

// findLeftover opens the targets anew, as preSql may have dropped or reshaped them.
func (g *Guard) findLeftover(ctx context.Context, risks []risk) (*finding, error) {
	seen := make([]verify.Presence, len(risks))
	for i, k := range risks {
		if i == 0 || k.run != risks[i-1].run {
			if err := g.pipe.OpenPresentSinks(ctx, k.run.id); err != nil {
				return nil, runenv.Blame("target", err)
			}
		}
		k.sink = g.pipe.Sinks[k.target]
		err := g.Retry.Do(ctx, func() (err error) {
			seen[i], err = g.leftover(ctx, k)
			return err
		})
		if err != nil {
			return nil, runenv.Blame("target", err)
		}
	}
	return firstLeftover(risks, seen), nil
}

// firstLeftover returns the first run that has rows in any target. seen has an entry for each risk.
func firstLeftover(risks []risk, seen []verify.Presence) *finding {
	var all verify.Presence
	for i, k := range risks {
		if i == 0 || k.run != risks[i-1].run {
			all = seen[i]
		} else {
			all = all.And(seen[i])
		}
		isLast := i == len(risks)-1 || risks[i+1].run != k.run
		if isLast && all.Share != verify.None {
			return &finding{run: k.run, presence: all}
		}
	}
	return nil
}

// leftover goes by the text of preSql only where the target will not show its rows.
func (g *Guard) leftover(ctx context.Context, k risk) (verify.Presence, error) {
	blind := verify.Presence{Share: verify.Unknown, Rows: -1}
	if g.Job.Effects().Deletes {
		blind = verify.Presence{Share: verify.None}
	}
	if k.before.Unreadable {
		return blind, nil
	}
	p, err := k.sink.Leftover(ctx, k.delivery, k.run.verified, k.before)
	if p.Share == verify.Unknown && p.Rows <= 0 && k.sink.Info.HidesAll {
		return blind, err
	}
	return p, err
}

// reconsider returns what to do in place of the new run that was chosen.
func (g *Guard) reconsider(found *finding, chosen Choice) Choice {
	l, effects := found.run, g.Job.Effects()
	partly := effects.PreSQL && !found.preSQLRan && found.presence.Share == verify.Some && l.presence().Share == verify.All
	l.presence = func() verify.Presence { return found.presence }
	choice := DecideOnLeftover(l.facts, chosen)
	switch {
	case l.sync != "":
		choice = Choice{
			Action: Refuse,
			Why:    fmt.Sprintf("it differs from this job only in its name, %s, so the job's file may have been renamed", l.sync),
		}
	case partly && choice.Action == Repair:
		choice = Choice{Action: Refuse, Why: "preSql removes only some of its rows"}
	case found.preSQLRan && choice.Action == Recall:
		choice = Choice{Action: Refuse, Why: "preSql does not remove its rows"}
	}
	switch {
	case !effects.PreSQL:
	case found.preSQLRan:
		l.note = "preSql has been run again, which could not be undone."
	default:
		l.note = "preSql was tried, and has been undone."
	}
	if choice.Action == Recall && l.note != "" {
		g.Log.Warn("the rows of " + l.Name() + " were still there after preSql. " + l.note)
	}
	return choice
}
