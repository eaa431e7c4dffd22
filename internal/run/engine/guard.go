package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/rerun"
	"github.com/waybill-sync/waybill/internal/verify"
)

// Before a new run takes the place of earlier ones, a guard runs its preSql and then looks whether
// their rows are gone. The new run is begun only after that, so that until then they can be resumed.

// A risk is an earlier run's rows in one target, which a new run would double.
type risk struct {
	run      *lastRun
	target   int
	site     verify.Site
	delivery *verify.Delivery
	before   verify.Stock
}

// A finding is an earlier run whose rows are still there.
type finding struct {
	run      *lastRun
	presence verify.Presence
	// preSQLRan is set if preSql has taken effect.
	preSQLRan bool
	// othersLost is set in place of all that if preSql would remove so many rows of later nights.
	othersLost int64
}

// earlierRuns returns those whose rows must not be in the target when a new run begins.
func (r *run) earlierRuns(ctx context.Context, last *lastRun, namesakes []otherSync) (earlier []*lastRun, _ error) {
	f, effects := &last.facts, r.job.Effects()
	if f.Fresh || effects.Stages() && effects.Empties {
		return nil, nil
	}
	finished := f.Standing == rerun.Finished || f.Standing == rerun.Unreported
	retried := f.Standing == rerun.Unreported && f.Age <= rerun.StaleAfter
	if f.Unmoved || retried || finished && f.Scheduled || f.Standing >= rerun.Unfinished && !effects.Stages() {
		earlier = append(earlier, last)
	}
	for _, n := range namesakes {
		earlier = append(earlier, n.last)
	}
	// An unfinished run of this night has been past a guard itself.
	if r.scheduled() && (r.borrowed || !finished && r.journal.State == nil) {
		night, err := r.lastFinished(ctx)
		if err != nil {
			return nil, err
		}
		earlier = append(earlier, night)
	}
	return slices.DeleteFunc(earlier, func(l *lastRun) bool { return !l.facts.Wrote }), nil
}

// guard returns nil if a new run may begin. It notes if it has run preSql for that run. overtaken
// is set if the run repeats a night whose later ones will not be read again.
func (r *run) guard(ctx context.Context, earlier []*lastRun, overtaken bool) (*finding, error) {
	if !r.job.Effects().PreSQL {
		risks, err := r.risksOf(ctx, earlier)
		if err != nil {
			return nil, err
		}
		return r.findLeftover(ctx, risks)
	}
	guarded := len(earlier) > 0 || overtaken
	if !guarded && r.job.Increment() == nil {
		return nil, nil
	}
	begun, err := r.trialWasBegun(ctx)
	if err != nil {
		return nil, blame("target", err)
	}
	if !guarded {
		if begun && !r.options.Fresh { // the nights of an incremental job share their records
			r.warn("a command that repeated an earlier night was killed after its preSql, " +
				"so that night's rows are missing until it is run again")
		}
		return nil, nil
	}
	found, err := r.tryPreSQL(ctx, earlier, overtaken)
	if found != nil && begun && err == nil { // the target may have changed since that command ran preSql
		return r.tryPreSQL(ctx, earlier, overtaken)
	}
	return found, err
}

func (r *run) tryPreSQL(ctx context.Context, earlier []*lastRun, overtaken bool) (_ *finding, err error) {
	t := &trial{run: r, earlier: earlier}
	t.risks, err = r.risksOf(ctx, earlier)
	if err == nil && overtaken && !r.job.Effects().Empties {
		t.kept, err = r.rowsOfOthers(ctx, earlier)
	}
	if err != nil || t.risks == nil && t.kept == nil {
		return nil, err
	}
	found, err := t.carryOut(ctx)
	if found == nil && err == nil {
		r.preSQLDone = true
		return nil, nil
	}
	return found, errors.Join(err, r.clearTrial(ctx))
}

func (r *run) risksOf(ctx context.Context, earlier []*lastRun) (risks []risk, _ error) {
	for _, run := range earlier {
		err := r.openSites(ctx, run.id)
		if errors.Is(err, connector.ErrNoTable) && len(r.targets) == 1 {
			return nil, nil
		}
		if err != nil {
			return nil, blame("target", err)
		}
		for i, site := range r.sites {
			k := risk{run: run, target: i, site: site, delivery: run.deliveryTo(i)}
			if k.delivery == nil || site.Idempotent(k.delivery) {
				continue
			}
			err = r.countLaterRows(ctx, run, k.delivery)
			if err == nil && r.job.Effects().PreSQL {
				err = r.withRetries(ctx, func() (err error) {
					k.before, err = site.TakeStock(ctx, k.delivery, run.verified)
					return err
				})
			}
			if err != nil {
				return nil, blame("target", err)
			}
			risks = append(risks, k)
		}
	}
	return risks, nil
}

// findLeftover opens the targets anew, as preSql may have dropped or reshaped them.
func (r *run) findLeftover(ctx context.Context, risks []risk) (*finding, error) {
	seen := make([]verify.Presence, len(risks))
	for i, k := range risks {
		if i == 0 || k.run != risks[i-1].run {
			if err := r.openSites(ctx, k.run.id); err != nil {
				return nil, blame("target", err)
			}
		}
		k.site = r.sites[k.target]
		err := r.withRetries(ctx, func() (err error) {
			seen[i], err = r.leftover(ctx, k)
			return err
		})
		if err != nil {
			return nil, blame("target", err)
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
func (r *run) leftover(ctx context.Context, k risk) (verify.Presence, error) {
	blind := verify.Presence{Share: verify.Unknown, Rows: -1}
	if r.job.Effects().Deletes {
		blind = verify.Presence{Share: verify.None}
	}
	if k.before.Unreadable {
		return blind, nil
	}
	p, err := k.site.Leftover(ctx, k.delivery, k.run.verified, k.before)
	if p.Share == verify.Unknown && p.Rows <= 0 && k.site.Info.HidesAll {
		return blind, err
	}
	return p, err
}

// reconsider returns what to do in place of the new run that was chosen.
func (r *run) reconsider(found *finding, chosen rerun.Choice) rerun.Choice {
	l, effects := found.run, r.job.Effects()
	partly := effects.PreSQL && !found.preSQLRan && found.presence.Share == verify.Some && l.presence().Share == verify.All
	l.presence = func() verify.Presence { return found.presence }
	choice := rerun.DecideOnLeftover(l.facts, chosen)
	switch {
	case l.sync != "":
		choice = rerun.Choice{
			Action: rerun.Refuse,
			Why:    fmt.Sprintf("it had the sync %s, and is otherwise this very job, whose file may have been renamed", l.sync),
		}
	case partly && choice.Action == rerun.Repair:
		choice = rerun.Choice{Action: rerun.Refuse, Why: "preSql removes only some of its rows"}
	case found.preSQLRan && choice.Action == rerun.Recall:
		choice = rerun.Choice{Action: rerun.Refuse, Why: "preSql does not remove its rows"}
	}
	switch {
	case !effects.PreSQL:
	case found.preSQLRan:
		l.note = "preSql has been run again, which could not be undone."
	default:
		l.note = "preSql was tried, and has been undone."
	}
	if choice.Action == rerun.Recall && l.note != "" {
		r.log.Warn("the rows of " + l.name() + " were still there after preSql. " + l.note)
	}
	return choice
}
