package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/rerun"
	"github.com/waybill-sync/waybill/internal/verify"
)

// A lastRun is what is known of a job's last run. It gathers the facts that cost reads
// only when they are asked for, and keeps the first failure to do so.
type lastRun struct {
	// id is empty if there is none, or its records cannot be read.
	id string
	// ours is set if it was made for this very command, by a leader that was lost.
	ours bool
	// past is nil if the ledger does not have it.
	past *ledger.Past
	// deliveries has what it committed to each target, if that is known.
	deliveries []verify.Delivery
	written    int64
	// nullKey is as in a delivery, for when those are not known.
	nullKey bool
	// verified is set if its rows were last known to be as it sent them.
	verified bool
	presence func() verify.Presence
	facts    rerun.Facts
	err      error
	// sync is set if it is not this command's, and note if preSql was tried on its rows.
	sync, note string
}

// deliveryTo returns nil if the run is known to have sent a target no rows.
func (l *lastRun) deliveryTo(target int) *verify.Delivery {
	switch {
	case l.deliveries == nil:
		return &verify.Delivery{Written: l.written, NullKey: l.nullKey}
	case l.deliveries[target].Sent.Rows() == 0:
		return nil
	}
	return &l.deliveries[target]
}

func (l *lastRun) name() string { return strings.TrimSpace("the last run " + l.id) }

func (r *run) newLastRun(ctx context.Context) *lastRun {
	last := new(lastRun)
	last.facts = rerun.Facts{
		Resume:       r.options.Resume,
		Fresh:        r.options.Fresh,
		Effects:      r.job.Effects(),
		Scheduled:    r.scheduled(),
		Incremental:  r.job.Increment() != nil,
		Share:        func() verify.Share { return last.presence().Share },
		FilesChanged: func() bool { return false },
	}
	last.presence = sync.OnceValue(func() verify.Presence {
		presence, err := r.lookFor(ctx, last)
		last.err = cmp.Or(last.err, err)
		return presence
	})
	return last
}

// watchFiles has a run that read all of its source files compared with them, if that comes to matter.
func (r *run) watchFiles(ctx context.Context, last *lastRun, read verify.Intake) {
	if !r.job.Reader.Files {
		return
	}
	last.facts.FilesChanged = sync.OnceValue(func() bool {
		changed, err := r.filesChanged(ctx, read)
		last.err = cmp.Or(last.err, err)
		return changed
	})
}

// inspect reads the target's records, which outrank the ledger.
func (r *run) inspect(ctx context.Context) (last *lastRun, err error) {
	last = r.newLastRun(ctx)
	switch {
	case !r.journal.Durable():
	case r.journal.State != nil:
		err = r.readRecords(ctx, last, &last.facts)
	default:
		err = r.readLedger(ctx, last, &last.facts)
	}
	return last, err
}

// lastFinished returns the job key's last run that finished, whatever has come after it.
func (r *run) lastFinished(ctx context.Context) (last *lastRun, err error) {
	last = r.newLastRun(ctx)
	last.past, err = r.ledger.LastFinished(ctx, r.runner.keys.job)
	if last.past != nil {
		r.readFinished(ctx, last, &last.facts)
	}
	return last, err
}

// decide chooses what to do about the job's last run.
func (r *run) decide(ctx context.Context) (*lastRun, rerun.Choice, error) {
	last, err := r.inspect(ctx)
	if err != nil {
		return nil, rerun.Choice{}, err
	}
	facts := &last.facts
	if slices.ContainsFunc(r.sites, func(site verify.Site) bool { return !site.Info.Overwrites }) {
		facts.Effects.Upserts = false // there is no key to match by
	}
	last.ours = r.isOurs(last)
	if last.ours { // so the flags have had their effect
		facts.Fresh, facts.Resume = false, false
		facts.Ours = !r.polling || facts.Standing >= rerun.Unfinished
	}
	choice := rerun.Decide(*facts)
	if choice.Action.Stops() {
		last.presence()
	}
	if choice.Action == rerun.Resume && facts.Disturbed() {
		r.journal.State.Judgement.Overturn("the rows were verified, " +
			"but some had gone or changed by the time that the run was resumed")
	} else if choice.Action == rerun.Resume && facts.Standing == rerun.Posting && facts.Wrote && !facts.Effects.Stages() &&
		facts.Share() == verify.None {
		r.log.Warn("none of the run's rows are in the target; unless its postSql has moved them, run the job with --fresh")
	}
	if r.options.Resume && choice.Action == rerun.New {
		r.log.Info("there is no unfinished run to resume")
	}
	return last, choice, last.err
}

// readLedger is for a job with no records. Its last run finished, unless they are lost.
func (r *run) readLedger(ctx context.Context, last *lastRun, f *rerun.Facts) (err error) {
	obstacle, damaged := "its receipts are no longer in the target", r.journal.Damage != nil
	if damaged {
		f.Standing, f.Wrote, obstacle = rerun.Unfinished, true, r.journal.Damage.Error()
	}
	f.Obstacle = func() string { return obstacle }
	last.past, err = r.ledger.LastOf(ctx, r.runner.keys.job)
	if last.past == nil || err != nil {
		return err
	}
	switch d := last.past.Run; {
	case damaged:
	case d.State == report.Finished:
		r.readFinished(ctx, last, f)
	case d.State == report.Running && r.alive(ctx, d.RunID): // with an account whose records are elsewhere
		return journal.ErrBusy
	case (d.NumWrites > 0 || d.State == report.Running || last.past.Released) && !f.Effects.Stages(): // a killed run's count lags
		if last.past.Released {
			obstacle = "a repair has taken its place"
		}
		last.id = d.RunID
		last.written = d.NumWrites
		f.Standing = rerun.Unfinished
		f.Wrote = true
		f.Age = time.Since(d.StartedAt)
		last.presence() // which also shows whether an upsert has a key
	}
	return nil //nolint:nilerr // damage is a fact to decide by
}

func (r *run) alive(ctx context.Context, run string) bool {
	d, err := r.ledger.Run(ctx, run)
	return err == nil && d.State == report.Running
}

// unmoved reports whether a finished run left the position behind rows that the next may add again.
func (r *run) unmoved(d *report.Document) bool {
	h := r.job.Effects()
	if d.Verdict != report.Mismatch || d.NumWrites == 0 || r.job.Increment() == nil || h.Empties || h.Upserts || h.Stages() {
		return false
	}
	return r.journal.State.Repeat == nil
}

func (r *run) readFinished(ctx context.Context, last *lastRun, f *rerun.Facts) {
	d := last.past.Run
	last.id, last.written, f.Standing, f.Wrote = d.RunID, d.NumWrites, rerun.Finished, d.NumWrites > 0
	last.deliveries = r.deliveriesOf(last.past)
	f.Judged = d.Verdict.Good()
	last.verified = foundAsSent(d.Verdict, last.deliveries) && !f.Effects.Reworks && !f.Effects.Calls
	read := verify.Intake{Rows: d.NumReads}
	if last.deliveries != nil && last.deliveries[0].Sources != nil {
		read = last.deliveries[0].Sources[0]
	}
	r.watchFiles(ctx, last, read)
	f.Unheard = d.RunID == r.options.Unheard
	if f.Unheard {
		f.Age = time.Since(d.EndedAt)
	}
}

// foundAsSent also holds for a run that is BALANCED for another reason, such as a source that could not confirm it.
func foundAsSent(verdict report.Verdict, deliveries []verify.Delivery) bool {
	doubted := slices.ContainsFunc(deliveries, func(d verify.Delivery) bool { return !d.AsSent })
	return verdict == report.Verified || verdict == report.Balanced && deliveries != nil && !doubted
}

// deliveriesOf returns nil unless the ledger has one for each target.
func (r *run) deliveriesOf(past *ledger.Past) (deliveries []verify.Delivery) {
	if json.Unmarshal(past.Delivered, &deliveries) != nil || len(deliveries) != len(r.targets) {
		return nil
	}
	return deliveries
}

func (r *run) readRecords(ctx context.Context, last *lastRun, f *rerun.Facts) (err error) {
	owner := r.journal.State
	last.past, err = r.ledger.Past(ctx, owner.Run)
	if err != nil {
		return err
	}
	f.Age, r.borrowed = time.Since(owner.StartedAt), owner.JobKey != r.runner.keys.job
	if past := last.past; past != nil && past.Run.State == report.Finished {
		r.readFinished(ctx, last, f)
		if !past.Released {
			f.Standing = rerun.Unreported
		}
		f.Scheduled = f.Scheduled && !r.borrowed
		f.Unmoved = r.unmoved(past.Run)
		if f.Unmoved {
			last.deliveries = owner.Targets
		}
		return nil
	}
	last.id, f.Standing, f.PreSQLFailed = owner.Run, rerun.Unfinished, owner.Failure.PreSQL
	if limit, failure := r.job.ErrorLimit, owner.Failure; failure.Dirty > 0 {
		f.OverLimit = limit.PassedAtEnd(failure.Dirty, failure.Read)
	}
	f.AllDirty = owner.Failure.AllDirty && r.job.ErrorLimit.Unset()
	// Another night's preSql is not this command's to run, but a night that it has cleared must be filled again.
	cleared := owner.Repeat != nil && (owner.PreSQLDone || !f.Effects.PreSQL)
	f.Unplanned = r.borrowed && owner.Phase == journal.Started && !cleared
	if f.Effects.Empties && !f.Effects.Stages() && !f.Incremental && last.past != nil {
		f.Cleared, err = r.otherRanSince(ctx, last.past.Run)
		if err != nil {
			return err
		}
	}
	var posting bool
	posting, f.PostSQLInDoubt = r.journal.Posting()
	switch {
	case owner.Phase == journal.Posted:
		f.Standing = rerun.Posted
	case posting:
		f.Standing = rerun.Posting
	}
	if j := owner.Judgement; j != nil {
		reworked := f.Standing != rerun.Unfinished && (f.Effects.Reworks || f.Effects.Calls)
		f.Judged = j.Verdict.Good()
		last.verified = foundAsSent(j.Verdict, owner.Targets) && !reworked
	}
	var standing error // an obstacle that is known at once
	if owner.Phase >= journal.Prepared {
		standing = r.countRecords(ctx, last, f)
		if !isObstacle(standing) && standing != nil {
			return standing
		}
		if r.journal.Copied() {
			r.watchFiles(ctx, last, r.intakes()[0])
		}
	}
	f.Obstacle = sync.OnceValue(func() string {
		err := cmp.Or(r.journal.Damage, standing)
		if err == nil {
			err = r.withRetries(ctx, func() error { return r.checkResumable(ctx) })
			if err != nil && !isObstacle(err) {
				last.err = cmp.Or(last.err, err)
			}
		}
		if err != nil {
			return r.secrets.Scrub(err.Error())
		}
		return ""
	})
	return nil
}

// otherRanSince reports whether another run of the same task and sync has worked on a run's target since that began.
func (r *run) otherRanSince(ctx context.Context, run *report.Document) (bool, error) {
	others, err := r.ledger.WritersSince(ctx, run, run.StartedAt)
	return slices.ContainsFunc(others, func(other ledger.Writer) bool {
		sameJob := other.Copies() && other.TaskID == run.TaskID && other.Sync == run.Sync
		return sameJob && other.ScheduleTime != run.ScheduleTime && (other.State == report.Running || other.EndedAt.After(run.StartedAt))
	}), err
}

// countRecords settles any commit in doubt, and adds up what the unfinished run has written.
func (r *run) countRecords(ctx context.Context, last *lastRun, f *rerun.Facts) (err error) {
	owner := r.journal.State
	if f.Standing == rerun.Unfinished {
		err = r.openSites(ctx, owner.Run)
		if err == nil {
			err = r.withRetries(ctx, func() error { return r.journal.Settle(ctx) })
		}
	}
	for i := range r.targets {
		last.deliveries = append(last.deliveries, *r.journal.Delivery(i))
		last.written += last.deliveries[i].Written
		last.nullKey = last.nullKey || last.deliveries[i].NullKey || r.journal.NullKeyInDoubt()
		f.Wrote = f.Wrote || last.deliveries[i].Sent.Rows() > 0 || owner.Targets[i].Sent.Rows() > 0 // receipts may be lost
		if err == nil && r.sites != nil && r.sites[i].Info.Irrevocable && !r.journal.Copied() {
			err = obstacleError{fmt.Errorf("%s cannot roll back, so it may hold rows that no receipt counts",
				r.targets[i].Name())}
		}
	}
	if err != nil || r.journal.Damage != nil { // so there may be more rows than the receipts say
		f.Wrote, last.deliveries = true, nil
	}
	return err
}

// lookFor asks the targets whether they still have the last run's rows.
func (r *run) lookFor(ctx context.Context, last *lastRun) (all verify.Presence, _ error) {
	if err := r.openSites(ctx, last.id); errors.Is(err, connector.ErrNoTable) && len(r.targets) == 1 {
		return verify.Presence{Share: verify.None}, nil
	} else if err != nil {
		return all, blame("target", err)
	}
	first := true
	for i := range r.sites {
		d := last.deliveryTo(i)
		if d == nil {
			continue
		}
		if err := r.countLaterRows(ctx, last, d); err != nil {
			return all, err
		}
		var p verify.Presence
		if err := r.withRetries(ctx, func() (err error) {
			p, err = r.sites[i].Presence(ctx, d, last.verified)
			return err
		}); err != nil {
			return all, blame("target", err)
		}
		if !first {
			p = all.And(p)
		}
		all, first = p, false
	}
	return all, nil
}

// countLaterRows is for a table without a key, where only its size can show that a finished run's rows have changed
// rather than gone.
func (r *run) countLaterRows(ctx context.Context, l *lastRun, d *verify.Delivery) error {
	if !l.verified || l.past == nil || l.past.Run.State != report.Finished || d.Baseline.Key != nil || r.job.Effects().Stages() {
		return nil
	}
	later, err := r.ledger.WritersSince(ctx, l.past.Run, l.past.Run.EndedAt)
	d.Later = 0
	for i := range later {
		d.Later += later[i].NumWrites
	}
	return err
}
