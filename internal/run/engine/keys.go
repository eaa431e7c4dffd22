package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// keys are what a job is known by.
type keys struct {
	// job finds its last run, records its unfinished one, and position how far it has read.
	job, records, position string
}

// keysOf goes by what the job says, before any server has been asked what its names mean.
func keysOf(j *job.Job, id report.Identity) keys {
	var start string
	increment := j.Increment()
	if increment != nil {
		start = increment.Start.Text
	}
	k := keys{job: j.Key(id.TaskID, id.Sync, id.ScheduleTime, start), position: j.Key(id.TaskID, id.Sync)}
	k.records = k.job
	// Runs that share a position must follow one another, whatever their schedule times.
	if increment != nil && (start == "" || increment.Poll > 0) {
		k.records = k.position
	}
	return k
}

// in returns the keys of the job whose tables are in a namespace.
func (k keys) in(namespace string) keys {
	return keys{keyIn(k.job, namespace), keyIn(k.records, namespace), keyIn(k.position, namespace)}
}

func keyIn(key, namespace string) string {
	if namespace == "" {
		return key
	}
	sum := sha256.Sum256([]byte(key + "\n" + namespace))
	return hex.EncodeToString(sum[:16])
}

// namespace spells where the servers find those of the job's tables that are not where its text suggests.
func (e *ends) namespace(ctx context.Context) (string, error) {
	sources, err := namespacesOf(ctx, "source", e.sources)
	if err != nil {
		return "", err
	}
	targets, err := namespacesOf(ctx, "target", e.targets)
	return sources + targets, err
}

func namespacesOf[T any](ctx context.Context, end string, parts []T) (string, error) {
	var spelled strings.Builder
	for i, part := range parts {
		table, ok := any(part).(connector.Namespaced)
		if !ok {
			continue
		}
		namespace, err := table.Namespace(ctx)
		if err != nil {
			return "", blame(end, err)
		}
		if namespace != "" {
			fmt.Fprintf(&spelled, "%s %d %q\n", end, i, namespace)
		}
	}
	return spelled.String(), nil
}

// open is that of the ends, under the job's final keys.
func (r *run) open(ctx context.Context, stdout io.Writer) error {
	if err := r.openEnds(ctx, stdout); err != nil {
		return err
	}
	return r.checkEnds(ctx)
}

// openEnds also settles the job's keys, which depend on what the servers take its names to mean.
func (r *run) openEnds(ctx context.Context, stdout io.Writer) error {
	if err := r.ends.openEnds(ctx, stdout); err != nil {
		return err
	}
	namespace, err := r.namespace(ctx)
	if err != nil {
		return err
	}
	s := r.runner
	s.resolving.Do(func() {
		s.namespace = namespace
		s.keys = s.plainKeys.in(namespace)
	})
	return r.useKey(ctx, s.keys.records, stdout)
}

// useKey opens the targets anew if their records are under another key.
func (r *run) useKey(ctx context.Context, key string, stdout io.Writer) error {
	if key == r.key {
		return nil
	}
	r.closeTargets()
	r.key = key
	if err := r.openTargets(ctx, stdout); err != nil {
		return blame("target", err)
	}
	return nil
}

// openJournal finds the job's records. An unfinished run of the first release has them under the plain key.
func (r *run) openJournal(ctx context.Context) (err error) {
	if plain := r.runner.plainKeys.records; r.key != plain {
		owner, err := r.peekOwner(ctx, plain)
		if err == nil && owner != nil && owner.IsIn(r.runner.namespace) {
			err = r.returnToKey(ctx, plain)
		}
		if err != nil {
			return err
		}
	}
	r.journal, err = journal.Open(ctx, r.targets, r.ledger.StateStore(r.key), r.log)
	if err != nil {
		r.journal = nil
		return err
	}
	r.journal.Holds = r.holds
	return nil
}

func (r *run) peekOwner(ctx context.Context, key string) (*journal.RunState, error) {
	other := ends{job: r.job, key: key, log: quiet}
	defer other.close()
	if err := other.openTargets(ctx, io.Discard); err != nil {
		return nil, err
	}
	records, err := journal.Open(ctx, other.targets, r.ledger.StateStore(key), quiet)
	if err != nil {
		return nil, err
	}
	return records.Peek(ctx)
}

func (r *run) returnToKey(ctx context.Context, key string) error {
	if err := r.useKey(ctx, key, r.options.Stdout); err != nil {
		return err
	}
	if r.sites == nil {
		return nil
	}
	return r.openSites(ctx, r.monitor.identity().RunID)
}

var errKeyShared = errors.New("a job that differs from this one only in its schema has an unfinished run from an " +
	"earlier release; run that job first")

// claimOldKeys takes over what the first release stored for the job under its plain keys.
func (r *run) claimOldKeys(ctx context.Context) error {
	s := r.runner
	owner := r.journal.State
	switch {
	case owner != nil && !owner.IsIn(s.namespace):
		return errKeyShared
	case owner != nil && owner.Namespace == nil:
		owner.Namespace = &s.namespace
		owner.JobKey = keyIn(owner.JobKey, s.namespace)
		if err := r.ledger.Rekey(ctx, owner.Run, owner.JobKey); err != nil {
			return err
		}
	}
	if s.namespace == "" {
		return nil
	}
	if err := r.ledger.ClaimPositions(ctx, s.plainKeys.position, s.keys.position); err != nil {
		return err
	}
	return r.ledger.ClaimRun(ctx, s.plainKeys.job, s.keys.job)
}
