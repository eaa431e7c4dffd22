package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/rerun"
	"github.com/waybill-sync/waybill/internal/verify"
)

// An incremental run that finishes keeps its bounds. A later run for the same schedule time
// reads those bounds again, and leaves the position alone.

// boundsToRepeat returns nil if a new run is to go on from the position.
func (r *run) boundsToRepeat(ctx context.Context, last *lastRun) (*journal.Repeat, error) {
	if r.job.Increment() == nil || !r.scheduled() {
		return nil, nil
	}
	if owner := r.journal.State; owner != nil && !r.borrowed && last.facts.Standing >= rerun.Unfinished {
		return owner.Repeat, nil
	}
	position, err := r.ledger.Position(ctx, r.runner.keys.position, 0)
	if position == nil { // there has been no run, or it has been reset
		return nil, err
	}
	past, err := r.ledger.LastFinished(ctx, r.runner.keys.job)
	if past == nil {
		return nil, cmp.Or(err, r.checkInOrder(ctx, position))
	}
	if last.facts.Fresh && r.job.Effects().Appends() && position.RunID == past.Run.RunID && last.id == position.RunID {
		// Nothing of the newest night is missing or will be removed, so it only takes the rows that have come since.
		if !last.facts.Wrote || last.presence().Share == verify.All {
			return nil, last.err
		}
	}
	intakes := intakesOf(r.deliveriesOf(past))
	if intakes == nil && past.Run.Verdict.Good() {
		return r.boundsInDocument(ctx, past, position)
	}
	if len(intakes) != len(r.sources) || intakes[0].Window == nil || !past.Run.Verdict.Good() && !intakes[0].Window.Repeat {
		return nil, r.checkInOrder(ctx, position)
	}
	repeat := &journal.Repeat{Run: intakes[0].BoundsOf, Latest: past.Run.RunID, Overtaken: position.RunID != intakes[0].BoundsOf}
	for _, intake := range intakes {
		repeat.Windows = append(repeat.Windows, *intake.Window)
	}
	first, err := r.ledger.Past(ctx, repeat.Run)
	repeat.Rows = past.Run.NumReads
	if first != nil {
		repeat.Rows = first.Run.NumReads
	}
	return repeat, err
}

// checkInOrder keeps a night that has no bounds from deleting what a later night has copied in its place.
func (r *run) checkInOrder(ctx context.Context, position *ledger.Position) error {
	if !r.job.Effects().Removes() || r.job.Increment().Start.Text != "" {
		return nil
	}
	newest, err := r.ledger.Past(ctx, position.RunID)
	if newest == nil || newest.Run.ScheduleTime == "" || !newest.Run.Due().After(r.monitor.identity().Due()) {
		return err
	}
	return &QuestionError{
		Removes: true,
		Text: fmt.Sprintf("nothing was copied, as the run %s, for the later schedule time %s, "+
			"has moved the position past this night's rows.\n"+
			"This night never had bounds of its own, so the job would remove rows and not read them again. "+
			"To read from a place of your choice, give it a startLocation.",
			newest.Run.RunID, newest.Run.ScheduleTime),
	}
}

// boundsInDocument is for a run of the first release, which kept them only as text, and only for one table.
func (r *run) boundsInDocument(ctx context.Context, past *ledger.Past, position *ledger.Position) (*journal.Repeat, error) {
	d := past.Run
	if len(r.sources) > 1 || d.Position == nil {
		return nil, r.unrepeatable(d, "the bounds of each table")
	}
	source, holdBack := r.incrementals()[0], r.job.Increment().HoldBack
	w := connector.Window{To: connector.Position{Started: true}, Moves: d.Position.End != d.Position.Start}
	var err error
	if d.Position.Start != "" {
		// Which of the rows at the start were that night's is not known, so they stay with the night before.
		w.From = connector.Position{Started: true, Closed: !holdBack}
		w.From.Value, err = source.Location(d.Position.Start)
	}
	if d.Position.End != "" && err == nil {
		w.To.Value, err = source.Location(d.Position.End)
	}
	if position.RunID == d.RunID && !position.Exact.Closed && err == nil {
		err = r.ledger.SaveTies(ctx, d, 0, position.Ties)
	}
	if err != nil {
		return nil, err
	}
	if w.From.Closed && !position.Exact.Closed && r.job.Effects().Removes() {
		if err := r.checkNoneAtStart(ctx, d, w); err != nil {
			return nil, err
		}
	}
	return &journal.Repeat{
		Run:       d.RunID,
		Latest:    d.RunID,
		Overtaken: position.RunID != d.RunID,
		Rows:      d.NumReads,
		Windows:   []connector.Window{w},
	}, nil
}

// checkNoneAtStart fails if some of a night's rows may have had the very value of its start, and so would be removed
// and not read.
func (r *run) checkNoneAtStart(ctx context.Context, night *report.Document, w connector.Window) error {
	defer r.closeSources()
	r.incrementals()[0].Restrict(w, nil, func(context.Context, connector.TieSet, []uint64) error { return nil })
	sum, err := sumOf(ctx, r.sources[0])
	if err != nil {
		return blame("source", err)
	}
	if sum.Rows() < night.NumReads {
		return r.unrepeatable(night, "which of the rows at its start it had read")
	}
	return nil
}

func (r *run) unrepeatable(night *report.Document, unkept string) error {
	const text = "the run %s finished for this schedule time, and nothing was copied now, " +
		"as the release that made it did not keep %s.\n" +
		"To read from a place of your choice, give the job a startLocation."
	return &QuestionError{Text: fmt.Sprintf(text, night.RunID, unkept), Removes: r.job.Effects().Removes()}
}

func (r *run) warnOfFewerRows() {
	repeat := r.state.Repeat
	if read := counters.Of(r.monitor.totals()).Read; repeat != nil && read < repeat.Rows {
		r.warn(fmt.Sprintf("this night's bounds now hold %d rows, fewer than the %d that the run %s read; "+
			"the others have been deleted or have changed since",
			read, repeat.Rows, repeat.Run))
	}
}
