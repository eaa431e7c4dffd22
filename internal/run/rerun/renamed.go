package rerun

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/run/claim"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// An otherSync is this very job under another sync, with records in the target. Its claim must be closed.
type otherSync struct {
	claim *claim.Claim
	last  *LastRun
}

// findRenamed takes on the unfinished runs that the job left under other names of its file.
func (g *Guard) findRenamed(ctx context.Context) (found []otherSync, _ error) {
	if effects := g.Job.Effects(); effects.Stages() && effects.Empties {
		return nil, nil
	}
	owners, err := g.journal.OtherRunStates(ctx)
	if err != nil {
		return nil, runenv.Blame("target", err)
	}
	for _, owner := range owners {
		if !differsOnlyInFileName(g.Keys, owner) {
			continue
		}
		n, err := g.openRenamed(ctx, owner.Identity.Sync)
		if errors.Is(err, journal.ErrBusy) {
			err = fmt.Errorf("%w (it has the sync %s)", err, owner.Identity.Sync)
		}
		if err != nil || n.last.facts.Standing < Unreported {
			n.claim.Close(ctx)
		} else {
			found = append(found, n)
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

func differsOnlyInFileName(keys *jobkey.Set, owner *journal.RunState) bool {
	if owner.Identity.Sync == keys.Identity.Sync || !owner.IsIn(keys.Namespace) || !keys.SyncFromFile && !owner.SyncFromFile {
		return false
	}
	renamed := keys.Identity
	renamed.Sync = owner.Identity.Sync
	its := jobkey.Of(keys.Given, owner.Identity)
	return jobkey.Of(keys.Given, renamed).Records == its.Records &&
		(owner.JobKey == its.Job || owner.JobKey == its.In(keys.Namespace).Job)
}

func (g *Guard) openRenamed(ctx context.Context, sync string) (n otherSync, err error) {
	id := g.Keys.Identity
	id.Sync = sync
	n.claim = g.claim.As(id, logs.Discard)
	if err := n.claim.Pipeline().Open(ctx); err != nil {
		return n, err
	}
	if err := n.claim.Take(ctx, func(error) {}); err != nil {
		return n, err
	}
	n.last, err = NewInspector(n.claim, Flags{}).inspect(ctx)
	n.last.sync = sync
	return n, err
}
