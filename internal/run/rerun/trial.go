package rerun

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/run/claim"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify"
)

// A trial runs preSql for a run that has not begun, and undoes it if it can and the run must not begin.
type trial struct {
	*Guard
	risks []risk
	// kept, unless it is nil, has for each target how many of its rows are other nights', which preSql must leave.
	kept []int64
	// earlier has the runs whose rows are this night's.
	earlier []*LastRun

	// seen has what each risk's rows looked like within the transaction, and lost counts the rows of other nights that
	// were gone there.
	seen []verify.Presence
	lost int64
	// ran is set once some preSql has taken effect.
	ran bool
}

// carryOut returns nil if all of preSql has taken effect, and the run may begin.
func (t *trial) carryOut(ctx context.Context) (*finding, error) {
	t.seen = make([]verify.Presence, len(t.risks))
	// No target's preSql commits until all have been tried.
	alone := len(t.pipe.Targets) == 1
	for i := range t.pipe.Targets {
		undone, err := t.prepare(ctx, i, func(within connector.Target) bool {
			t.look(ctx, i, within)
			return alone && t.objection() == nil
		})
		if err != nil {
			return nil, err
		}
		t.ran = t.ran || !undone
	}
	if found := t.objection(); found != nil && !t.ran {
		return found, nil
	}
	for i := 0; i < len(t.pipe.Targets) && !alone; i++ {
		if _, err := t.prepare(ctx, i, func(connector.Target) bool { return true }); err != nil {
			return nil, err
		}
	}
	crash.At("preSql.tried")

	found, err := t.findLeftover(ctx, t.risks)
	if found != nil {
		found.preSQLRan = true
	}
	if found != nil || err != nil {
		return found, err
	}
	t.lost = 0
	for i, target := range t.pipe.Targets {
		t.countLost(ctx, i, target)
	}
	if t.lost > 0 {
		t.Monitor.Warn(fmt.Sprintf("preSql has removed %s that the run for this schedule time did not write, "+
			"and that this run will not copy again", humanize.Rows(t.lost)))
	}
	return nil, nil
}

func (t *trial) prepare(ctx context.Context, target int, approve func(connector.Target) bool) (undone bool, _ error) {
	preparer, _ := t.pipe.Targets[target].(connector.TrialPreparer) // every target that has preSql is one
	marker := t.journal.TrialMarker(target)
	err := t.claim.RunHook(ctx, target, marker, func() (err error) {
		undone, err = preparer.TryPrepare(ctx, marker, approve)
		return err
	})
	if err != nil {
		return false, runenv.Blame("target", err)
	}
	return undone, nil
}

// look takes a failure for no objection. preSql may have dropped the table, and there is another look after the commit.
func (t *trial) look(ctx context.Context, target int, within connector.Target) {
	for i, k := range t.risks {
		if k.target != target {
			continue
		}
		k.sink.Target, k.sink.Channels = within, 1
		p, err := t.leftover(ctx, k)
		if err != nil {
			p = verify.Presence{Share: verify.None}
		}
		t.seen[i] = p
	}
	t.countLost(ctx, target, within)
}

func (t *trial) countLost(ctx context.Context, target int, in connector.Target) {
	if t.kept == nil {
		return
	}
	sink := t.pipe.Sinks[target]
	sink.Target, sink.Channels = in, 1
	var staying []*LastRun
	for _, run := range t.earlier {
		sink.Spool = t.pipe.SpoolOf(run.id)
		d := run.deliveryTo(target)
		// Any other job is stopped if rows of its own stay. Without their list, they would only be guessed to.
		if (sink.Info.Overwrites || sink.Info.Ignores) && d != nil && sink.IsListed(d) {
			staying = append(staying, run)
		}
	}
	if others, err := t.othersIn(ctx, sink, target, staying); err == nil {
		t.lost += max(t.kept[target]-others, 0)
	}
}

// objection goes by the targets that have been looked at.
func (t *trial) objection() *finding {
	if found := firstLeftover(t.risks, t.seen); found != nil {
		return found
	}
	if t.lost > 0 {
		return &finding{othersLost: t.lost}
	}
	return nil
}

// rowsOfOthers counts each target's rows beyond those that some runs have left there. A target that cannot be read has none.
func (g *Guard) rowsOfOthers(ctx context.Context, runs []*LastRun) ([]int64, error) {
	if err := g.pipe.OpenSinks(ctx, g.Monitor.Identity().RunID); err != nil {
		return nil, nil //nolint:nilerr // preSql may be what creates it
	}
	others := make([]int64, len(g.pipe.Targets))
	for i, sink := range g.pipe.Sinks {
		var err error
		others[i], err = g.othersIn(ctx, sink, i, runs)
		if _, unreadable := errors.AsType[*connector.UnverifiableError](err); err != nil && !unreadable {
			return nil, runenv.Blame("target", err)
		}
	}
	return others, nil
}

func (g *Guard) othersIn(ctx context.Context, sink verify.Sink, target int, runs []*LastRun) (int64, error) {
	rows, err := sink.Target.(connector.Finder).Count(ctx, math.MaxInt64)
	if err != nil {
		return 0, err
	}
	// Unless the job itself changes values, an upserted row that has other values is a later night's.
	effects := g.Job.Effects()
	byValue := sink.Info.Overwrites && !sink.Info.KeepsOnNull && !effects.Reworks && !effects.Calls
	for _, run := range runs {
		d := run.deliveryTo(target)
		if d == nil {
			continue
		}
		sink.Spool = g.pipe.SpoolOf(run.id)
		own, err := sink.RowsLeft(ctx, d, run.verified || byValue)
		if err != nil {
			return 0, err
		}
		rows -= own
	}
	return max(rows, 0), nil
}

// trialWasBegun reports whether a command that was killed has run preSql.
func (g *Guard) trialWasBegun(ctx context.Context) (bool, error) {
	progress, err := g.journal.TrialMarker(0).Load(ctx)
	return progress.Done > 0, err
}

// clearTrial has the next trial run preSql from its start.
func (g *Guard) clearTrial(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claim.TidyTimeout)
	defer cancel()
	for i := range g.pipe.Targets {
		if err := g.journal.TrialMarker(i).Save(ctx, connector.HookProgress{}); err != nil {
			return runenv.Blame("target", err)
		}
	}
	return nil
}
