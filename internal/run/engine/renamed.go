package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// syncFromFile reports whether the job's sync is only its file's name, and so changes if that does.
func (s *Runner) syncFromFile() bool {
	return s.job.NamedByFile && s.options.Parameters[params.Sync] == ""
}

// An otherSync is this very job under another sync, with records in the target. It must be closed.
type otherSync struct {
	run  *run
	last *lastRun
}

func (n otherSync) close(ctx context.Context) {
	n.run.letGo(ctx)
	n.run.close()
}

// findNamesakes takes on the unfinished runs that the job left under other names of its file.
func (r *run) findNamesakes(ctx context.Context) (found []otherSync, _ error) {
	if effects := r.job.Effects(); effects.Stages() && effects.Empties {
		return nil, nil
	}
	owners, err := r.journal.OtherRunStates(ctx)
	if err != nil {
		return nil, blame("target", err)
	}
	for _, owner := range owners {
		if !r.runner.differsOnlyInFileName(owner) {
			continue
		}
		n, err := r.openNamesake(ctx, owner.Identity.Sync)
		if errors.Is(err, journal.ErrBusy) {
			err = fmt.Errorf("%w (it has the sync %s)", err, owner.Identity.Sync)
		}
		if err != nil || n.last.facts.Standing < rerun.Unreported {
			n.close(ctx)
		} else {
			found = append(found, n)
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

func (s *Runner) differsOnlyInFileName(owner *journal.RunState) bool {
	if owner.Identity.Sync == s.identity.Sync || !owner.IsIn(s.namespace) || !s.syncFromFile() && !owner.SyncFromFile {
		return false
	}
	renamed := s.identity
	renamed.Sync = owner.Identity.Sync
	its := keysOf(s.job, owner.Identity)
	return keysOf(s.job, renamed).records == its.records &&
		(owner.JobKey == its.job || owner.JobKey == keyIn(its.job, s.namespace))
}

func (r *run) openNamesake(ctx context.Context, sync string) (otherSync, error) {
	s := &Runner{
		job:      r.runner.job,
		identity: r.runner.identity,
		options:  Options{Log: quiet, Secrets: r.secrets, RetryFor: r.options.RetryFor, Strict: r.options.Strict},
	}
	s.identity.Sync = sync
	s.plainKeys = keysOf(s.job, s.identity)
	s.keys = s.plainKeys
	n := otherSync{run: s.newRun(r.job, s.options, r.ledger)}
	err := n.run.openEnds(ctx, nil)
	if err == nil {
		err = n.run.takeOn(ctx, func(error) {})
	}
	if err == nil {
		n.last, err = n.run.inspect(ctx)
	}
	if err == nil {
		n.last.sync = sync
	}
	return n, err
}

// warnOfOtherPosition tells of a position that a job without one may have left under another file name.
func (r *run) warnOfOtherPosition(ctx context.Context) {
	positions, _ := r.ledger.Positions(ctx) // there is only no warning without them
	for _, p := range positions {
		if r.runner.syncFromFile() && p.Table == 0 && p.Sync != r.runner.identity.Sync &&
			p.ID == keyIn(r.job.Key(r.runner.identity.TaskID, p.Sync), r.runner.namespace) {
			r.warn(fmt.Sprintf("the same job has a position under the sync %s; if its file was renamed, "+
				"give it --sync %[1]s from now on", p.Sync))
			return
		}
	}
}

// warnOfOtherLogin is for two jobs that share a position although a row policy, or a variable of the session, gives
// them different rows.
func (r *run) warnOfOtherLogin(ctx context.Context) {
	position, _ := r.ledger.Position(ctx, r.runner.keys.position, 0) // there is only no warning without it
	if position != nil && position.Login != "" && position.Login != r.job.Login() && r.job.Increment().Start.Text == "" {
		r.warn("the position was left by a run with another account or session; if those select other rows, " +
			"give each its own --sync")
	}
}
