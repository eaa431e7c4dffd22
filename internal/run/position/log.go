package position

import (
	"context"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// A place in a log is stored before any run is made, and also moves between runs. Otherwise the changes between
// two polls would be lost, and an idle job would keep its server from freeing the log.

var errNoReview = config.Place{}.Errorf("the job reads a log of changes, so its source has no rows to compare with the target; " +
	"each of its runs was verified as it ended")

// A numberer is a [connector.Subscriber] that numbers its rows, and keeps the last number in its position.
type numberer interface {
	// NumberAfter returns a new start whose numbers go on from those of an old position.
	NumberAfter(old, start connector.Position) (connector.Position, error)
}

// subscriber returns the job's one source if that reads a log, and otherwise nil.
func (t *Tracker) subscriber() connector.Subscriber {
	if increment := t.Job.Increment(); increment == nil || !increment.InLog {
		return nil
	}
	return t.pipe.Routes[0].Source.(connector.Subscriber)
}

func (t *Tracker) spell(v record.Value) string {
	if source := t.subscriber(); source != nil {
		return source.Spell(v)
	}
	return t.Secrets.Scrub(v.String())
}

// subscribe stores where a log is read from, if the job has no position or has been given another start.
func (t *Tracker) subscribe(ctx context.Context) error {
	source := t.subscriber()
	if source == nil {
		return nil
	}
	stored, err := t.Ledger.Position(ctx, t.Keys.Position, 0)
	if err != nil {
		return err
	}
	start := t.Keys.Given.Increment().Start.Text
	if stored != nil && (start == "" || start == stored.StartLocation) {
		return nil
	}
	from, err := source.Subscribe(ctx)
	if numberer, ok := source.(numberer); ok && err == nil && stored != nil {
		from, err = numberer.NumberAfter(stored.Exact, from)
	}
	if err != nil {
		return err
	}
	crash.At("subscribed")
	next := t.positionAt(0, from)
	if stored != nil {
		next.RunID = stored.RunID
	}
	if err := t.Ledger.SavePosition(ctx, &next); err != nil {
		return err
	}
	t.Log.Info("the job starts at " + next.Location + " of the log, and reads no change from before that")
	return nil
}

// passOver moves the position past a stretch of a log that has nothing for the job.
func (t *Tracker) passOver(ctx context.Context, windows []connector.Window) error {
	if t.subscriber() == nil || !windows[0].Moves {
		return nil
	}
	stored, err := t.Ledger.Position(ctx, t.Keys.Position, 0)
	if stored == nil { // it has just been reset
		return err
	}
	next := t.positionAt(0, windows[0].To)
	next.RunID, next.StartLocation = stored.RunID, stored.StartLocation
	return t.Ledger.SavePosition(ctx, &next)
}

// keepStart has a run leave the start that the position came from, as a resumed run does not obey a new one.
func (t *Tracker) keepStart(ctx context.Context, next *ledger.Position) error {
	if t.subscriber() == nil {
		return nil
	}
	stored, err := t.Ledger.Position(ctx, t.Keys.Position, 0)
	if stored != nil {
		next.StartLocation = stored.StartLocation
	}
	return err
}
