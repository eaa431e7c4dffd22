package rerun

import (
	"cmp"
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify"
)

// An incremental run that finishes keeps its bounds. A later run for the same schedule time
// reads those bounds again, and leaves the position alone.

// boundsToRepeat returns nil if a new run is to go on from the position.
func (g *Guard) boundsToRepeat(ctx context.Context, last *LastRun) (*journal.Repeat, error) {
	if g.Job.Increment() == nil || !g.Scheduled() {
		return nil, nil
	}
	if owner := g.journal.State; owner != nil && !g.Borrowed && last.facts.Standing >= Unfinished {
		return owner.Repeat, nil
	}
	position, err := g.Ledger.Position(ctx, g.Keys.Position, 0)
	if position == nil { // there has been no run, or it has been reset
		return nil, err
	}
	past, err := g.Ledger.LastFinished(ctx, g.Keys.Job)
	if past == nil {
		return nil, cmp.Or(err, g.checkInOrder(ctx, position))
	}
	if last.facts.Fresh && g.Job.Effects().Appends() && position.RunID == past.Run.RunID && last.id == position.RunID {
		// Nothing of the newest night is missing or will be removed, so it only takes the rows that have come since.
		if !last.facts.Wrote || last.presence().Share == verify.All {
			return nil, last.err
		}
	}
	inputs := verify.InputsOf(g.pipe.DeliveriesOf(past))
	if inputs == nil && past.Run.Verdict.Good() {
		return g.boundsInDocument(ctx, past, position)
	}
	if len(inputs) != len(g.pipe.Routes) || inputs[0].Window == nil || !past.Run.Verdict.Good() && !inputs[0].Window.Repeat {
		return nil, g.checkInOrder(ctx, position)
	}
	repeat := &journal.Repeat{Run: inputs[0].BoundsOf, Latest: past.Run.RunID, Overtaken: position.RunID != inputs[0].BoundsOf}
	for _, input := range inputs {
		repeat.Windows = append(repeat.Windows, *input.Window)
	}
	first, err := g.Ledger.Past(ctx, repeat.Run)
	repeat.Rows = past.Run.NumReads
	if first != nil {
		repeat.Rows = first.Run.NumReads
	}
	return repeat, err
}

// checkInOrder keeps a night that has no bounds from deleting what a later night has copied in its place.
func (g *Guard) checkInOrder(ctx context.Context, position *ledger.Position) error {
	if !g.Job.Effects().Removes() || g.Job.Increment().Start.Text != "" {
		return nil
	}
	newest, err := g.Ledger.Past(ctx, position.RunID)
	if newest == nil || newest.Run.ScheduleTime == "" || !newest.Run.Due().After(g.Monitor.Identity().Due()) {
		return err
	}
	return &QuestionError{
		Removes: true,
		Text: fmt.Sprintf("nothing was copied, as the run %s, for the later schedule time %s, "+
			"has moved the position past the rows for this one.\n"+
			"No range of rows was ever recorded for this schedule time, "+
			"so the job would delete rows that it will not copy again. "+
			"To read from a place of your choice, give the job a startLocation.",
			newest.Run.RunID, newest.Run.ScheduleTime),
	}
}

// boundsInDocument is for a run of the first release, which kept them only as text, and only for one table.
func (g *Guard) boundsInDocument(ctx context.Context, past *ledger.Past, position *ledger.Position) (*journal.Repeat, error) {
	d := past.Run
	if len(g.pipe.Routes) > 1 || d.Position == nil {
		return nil, g.unrepeatable(d, "the bounds of each table")
	}
	source, holdBack := g.positions.Incrementals()[0], g.Job.Increment().HoldBack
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
		err = g.Ledger.SaveTies(ctx, d, 0, position.Ties)
	}
	if err != nil {
		return nil, err
	}
	if w.From.Closed && !position.Exact.Closed && g.Job.Effects().Removes() {
		if err := g.checkNoneAtStart(ctx, d, w); err != nil {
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
func (g *Guard) checkNoneAtStart(ctx context.Context, night *report.Document, w connector.Window) error {
	defer g.pipe.CloseSources()
	g.positions.Incrementals()[0].Restrict(w, nil, func(context.Context, connector.TieSet, []uint64) error { return nil })
	sum, err := pipeline.SumOf(ctx, g.pipe.Routes[0].Source)
	if err != nil {
		return runenv.Blame("source", err)
	}
	if sum.Rows() < night.NumReads {
		return g.unrepeatable(night, "which of the rows at its start it had read")
	}
	return nil
}

func (g *Guard) unrepeatable(night *report.Document, unkept string) error {
	const text = "the run %s finished for this schedule time, and nothing was copied now, " +
		"as the release of waybill that made it did not record %s.\n" +
		"To read from a place of your choice, give the job a startLocation."
	return &QuestionError{Text: fmt.Sprintf(text, night.RunID, unkept), Removes: g.Job.Effects().Removes()}
}
