package rerun

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify"
)

// A LastRun is what is known of a job's last run. It gathers the facts that cost reads
// only when they are asked for, and keeps the first failure to do so.
type LastRun struct {
	// id is empty if there is none, or its records cannot be read.
	id string
	// Ours is set if it was made for this very command, by a leader that was lost.
	Ours bool
	// Past is nil if the ledger does not have it.
	Past *ledger.Past
	// deliveries has what it committed to each target, if that is known.
	deliveries []verify.Delivery
	written    int64
	// nullKey is as in a delivery, for when those are not known.
	nullKey bool
	// verified is set if its rows were last known to be as it sent them.
	verified bool
	presence func() verify.Presence
	facts    Facts
	err      error
	// sync is set if it is not this command's, and note if preSql was tried on its rows.
	sync, note string
}

// deliveryTo returns nil if the run is known to have sent a target no rows.
func (l *LastRun) deliveryTo(target int) *verify.Delivery {
	switch {
	case l.deliveries == nil:
		return &verify.Delivery{Written: l.written, NullKey: l.nullKey}
	case l.deliveries[target].Sent.Rows() == 0:
		return nil
	}
	return &l.deliveries[target]
}

// Name is for messages.
func (l *LastRun) Name() string { return strings.TrimSpace("the last run " + l.id) }

func (ins *Inspector) newLastRun(ctx context.Context) *LastRun {
	last := new(LastRun)
	last.facts = Facts{
		Resume:       ins.flags.Resume,
		Fresh:        ins.flags.Fresh,
		Effects:      ins.Job.Effects(),
		Scheduled:    ins.Scheduled(),
		Incremental:  ins.Job.Increment() != nil,
		Share:        func() verify.Share { return last.presence().Share },
		FilesChanged: func() bool { return false },
	}
	last.presence = sync.OnceValue(func() verify.Presence {
		presence, err := ins.lookFor(ctx, last)
		last.err = cmp.Or(last.err, err)
		return presence
	})
	return last
}

// watchFiles has a run that read all of its source files compared with them, if that comes to matter.
func (ins *Inspector) watchFiles(ctx context.Context, last *LastRun, read []verify.Input) {
	if !ins.Job.Reader.Files {
		return
	}
	last.facts.FilesChanged = sync.OnceValue(func() bool {
		changed, err := ins.pipe.FilesChanged(ctx, read)
		last.err = cmp.Or(last.err, err)
		return changed
	})
}

// lookFor asks the targets whether they still have the last run's rows.
func (ins *Inspector) lookFor(ctx context.Context, last *LastRun) (all verify.Presence, _ error) {
	if err := ins.pipe.OpenPresentSinks(ctx, last.id); errors.Is(err, connector.ErrNoTable) && len(ins.pipe.Targets) == 1 {
		return verify.Presence{Share: verify.None}, nil
	} else if err != nil {
		return all, runenv.Blame("target", err)
	}
	first := true
	for i := range ins.pipe.Sinks {
		d := last.deliveryTo(i)
		if d == nil || ins.journal.Waiting(i) && ins.journal.State.Run == last.id {
			continue
		}
		p, err := ins.lookIn(ctx, &ins.pipe.Sinks[i], last, d)
		if err != nil {
			return all, err
		}
		if !first {
			p = all.And(p)
		}
		all, first = p, false
	}
	return all, nil
}

func (ins *Inspector) lookIn(ctx context.Context, sink *verify.Sink, last *LastRun, d *verify.Delivery) (p verify.Presence, _ error) {
	switch {
	case errors.Is(sink.Absent, connector.ErrNoTable):
		return verify.Presence{Share: verify.None}, nil
	case errors.Is(sink.Absent, connector.ErrNoColumn):
		return verify.Presence{Share: verify.Unknown, Rows: -1}, nil
	}
	if err := ins.countLaterRows(ctx, last, d); err != nil {
		return p, err
	}
	if err := ins.Retry.Do(ctx, func() (err error) {
		p, err = sink.Presence(ctx, d, last.verified)
		return err
	}); err != nil {
		return p, runenv.Blame("target", err)
	}
	return p, nil
}

// countLaterRows is for a table without a key, where only its size can show that a finished run's rows have changed
// rather than gone.
func (ins *Inspector) countLaterRows(ctx context.Context, l *LastRun, d *verify.Delivery) error {
	finished := l.Past != nil && l.Past.Run.State == report.Finished
	if !l.verified || !finished || d.Baseline.Key != nil || ins.Job.Effects().Stages() {
		return nil
	}
	later, err := ins.Ledger.WritersSince(ctx, l.Past.Run, l.Past.Run.EndedAt)
	d.Later = 0
	for i := range later {
		d.Later += later[i].NumWrites
	}
	return err
}
