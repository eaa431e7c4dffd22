package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/crash"
	"github.com/waybill-sync/waybill/internal/engine/again"
	"github.com/waybill-sync/waybill/internal/reconcile"
)

// Before a new run takes the place of earlier ones, a guard runs its preSql and then looks whether
// their rows are gone. The new run is begun only after that, so that until then they can be resumed.

// A risk is an earlier run's rows in one target, which a new run would double.
type risk struct {
	run      *lastRun
	target   int
	site     reconcile.Site
	delivery *reconcile.Delivery
	before   reconcile.Stock
}

// A finding is an earlier run whose rows are still there.
type finding struct {
	run      *lastRun
	presence reconcile.Presence
	// preSQLRan is set if preSql has taken effect.
	preSQLRan bool
}

// earlierRuns returns those whose rows must not be in the target when a new run begins.
func (r *run) earlierRuns(ctx context.Context, last *lastRun, namesakes []namesake) (earlier []*lastRun, _ error) {
	f, habits := &last.facts, r.job.Habits()
	if f.Fresh || habits.Stages && habits.Empties {
		return nil, nil
	}
	finished := f.Standing == again.Finished || f.Standing == again.Unreported
	retried := f.Standing == again.Unreported && f.Age <= again.StaleAfter
	if f.Unmoved || retried || finished && f.Scheduled || f.Standing >= again.Unfinished && !habits.Stages {
		earlier = append(earlier, last)
	}
	for _, n := range namesakes {
		earlier = append(earlier, n.last)
	}
	// An unfinished run of this night has been past a guard itself.
	if r.scheduled() && (r.borrowed || !finished && r.journal.Owner == nil) {
		night, err := r.lastFinished(ctx)
		if err != nil {
			return nil, err
		}
		earlier = append(earlier, night)
	}
	return slices.DeleteFunc(earlier, func(l *lastRun) bool { return !l.facts.Wrote }), nil
}

// guard returns nil if a new run may begin. It notes if it has run preSql for that run.
func (r *run) guard(ctx context.Context, earlier []*lastRun) (*finding, error) {
	risks, err := r.risksOf(ctx, earlier)
	if len(risks) == 0 || err != nil {
		return nil, err
	}
	if !r.job.Habits().PreSQL {
		return r.findLeftover(ctx, risks)
	}
	found, err := r.tryPreSQL(ctx, risks)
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
			if r.job.Habits().PreSQL {
				err = r.persist(ctx, func() (err error) {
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

func (r *run) tryPreSQL(ctx context.Context, risks []risk) (*finding, error) {
	for i := range r.targets {
		undone, err := r.tryPreSQLOf(ctx, i, risks)
		if err != nil {
			return nil, blame("target", err)
		}
		if undone != nil {
			undone.preSQLRan = i > 0
			return undone, nil
		}
	}
	crash.At("preSql.tried")
	found, err := r.findLeftover(ctx, risks)
	if found != nil {
		found.preSQLRan = true
	}
	return found, err
}

// tryPreSQLOf returns a finding if one target's preSql was undone for it.
func (r *run) tryPreSQLOf(ctx context.Context, target int, risks []risk) (*finding, error) {
	preparer, _ := r.targets[target].(connector.TrialPreparer) // every target that has preSql is one
	var found *finding
	approve := func(within connector.Target) bool {
		found = nil
		for _, k := range risks {
			if k.target != target || found != nil {
				continue
			}
			k.site.Target, k.site.Channels = within, 1
			// preSql may have dropped the table, or changed the session. The look after the commit decides then.
			if p, err := r.leftover(ctx, k); err == nil && p.Share != reconcile.None {
				found = &finding{run: k.run, presence: p}
			}
		}
		return found == nil
	}
	marker := r.journal.TrialMarker(target)
	var undone bool
	err := r.persistHook(ctx, target, marker, func() (err error) {
		undone, err = preparer.TryPrepare(ctx, marker, approve)
		return err
	})
	if !undone {
		return nil, err
	}
	return found, err
}

// findLeftover opens the targets anew, as preSql may have dropped or reshaped them.
func (r *run) findLeftover(ctx context.Context, risks []risk) (found *finding, _ error) {
	var opened *lastRun
	var all reconcile.Presence
	for _, k := range risks {
		if k.run != opened {
			if found != nil {
				break
			}
			if err := r.openSites(ctx, k.run.id); err != nil {
				return nil, blame("target", err)
			}
		}
		k.site = r.sites[k.target]
		var p reconcile.Presence
		err := r.persist(ctx, func() (err error) {
			p, err = r.leftover(ctx, k)
			return err
		})
		if err != nil {
			return nil, blame("target", err)
		}
		if k.run == opened {
			p = all.And(p)
		}
		opened, all = k.run, p
		if all.Share != reconcile.None {
			found = &finding{run: k.run, presence: all}
		}
	}
	return found, nil
}

// leftover goes by the text of preSql only where the target will not show its rows.
func (r *run) leftover(ctx context.Context, k risk) (reconcile.Presence, error) {
	blind := reconcile.Presence{Share: reconcile.Unknown, Rows: -1}
	if r.job.Habits().Deletes {
		blind = reconcile.Presence{Share: reconcile.None}
	}
	if k.before.Unreadable {
		return blind, nil
	}
	p, err := k.site.Leftover(ctx, k.delivery, k.run.verified, k.before)
	if p.Share == reconcile.Unknown && p.Rows <= 0 && k.site.Layout.HidesAll {
		return blind, err
	}
	return p, err
}

// clearTrial has the next command run preSql from its start.
func (r *run) clearTrial(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	for i := range r.targets {
		if err := r.journal.TrialMarker(i).Store(ctx, connector.Progress{}); err != nil {
			return blame("target", err)
		}
	}
	return nil
}

// reconsider returns what to do in place of the new run that was chosen.
func (r *run) reconsider(found *finding, chosen again.Choice) again.Choice {
	l, habits := found.run, r.job.Habits()
	partly := habits.PreSQL && !found.preSQLRan && found.presence.Share == reconcile.Some && l.presence().Share == reconcile.All
	l.presence = func() reconcile.Presence { return found.presence }
	choice := again.DecideOnLeftover(l.facts, chosen)
	switch {
	case l.sync != "":
		choice = again.Choice{Action: again.Refuse, Why: fmt.Sprintf("it had the sync %s, and is otherwise this very job, whose file may have been renamed", l.sync)}
	case partly && choice.Action == again.Repair:
		choice = again.Choice{Action: again.Refuse, Why: "preSql removes only some of its rows"}
	case found.preSQLRan && choice.Action == again.Recall && habits.PostSQL:
		choice = again.Choice{Action: again.Refuse, Why: "preSql does not remove its rows"}
	}
	switch {
	case !habits.PreSQL:
	case found.preSQLRan:
		l.note = "preSql has been run again, which could not be undone."
	default:
		l.note = "preSql was tried, and has been undone."
	}
	if choice.Action == again.Recall && l.note != "" {
		r.log.Warn("the rows of " + l.name() + " were still there after preSql. " + l.note)
	}
	return choice
}
