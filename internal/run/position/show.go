package position

import (
	"context"
	"fmt"
	"strconv"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
)

// Show puts where an incremental run starts in its document and its accumulators.
func (t *Tracker) Show(state *journal.RunState) {
	if len(state.Windows) == 0 {
		return
	}
	w := &state.Windows[0]
	position := t.showPosition(w)
	t.showLocation(counters.StartLocation, w.From.Value)
	if !w.From.Started && !w.Repeat {
		t.Log.Info(fmt.Sprintf("the ledger has no position for this job, so every row is read, up to %s = %s",
			position.Column, position.End))
	}
}

func (t *Tracker) showPosition(w *connector.Window) *report.Position {
	position := &report.Position{
		Column: t.Job.Increment().Column.Text,
		Start:  t.spell(w.From.Value),
		End:    t.spell(w.To.Value),
	}
	t.Monitor.Edit(func(d *report.Document) { d.Position = position })
	return position
}

func (t *Tracker) showLocation(name string, v record.Value) {
	var location accumulator.Registry // it is empty, so Register cannot fail
	text := t.Incrementals()[0].Number(v)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		greatest, _ := accumulator.Register(&location, accumulator.User, name, new(accumulator.Max[int64]))
		greatest.Add(n)
	} else if text != "" {
		greatest, _ := accumulator.Register(&location, accumulator.User, name, new(accumulator.Max[accumulator.Numeral]))
		greatest.Add(accumulator.Numeral(text))
	}
	t.Monitor.Include(location.Snapshot(accumulator.Tag{}))
}

// Warn tells of any position that new rows are unlikely to pass.
func (t *Tracker) Warn(ctx context.Context, state *journal.RunState) {
	if state.Repeat != nil {
		return
	}
	for i, source := range t.Incrementals() {
		window := state.Windows[i]
		if i == 0 && !window.From.Started {
			t.warnOfOtherPosition(ctx)
		} else if i == 0 {
			t.warnOfOtherLogin(ctx)
		}
		if why := source.Unreachable(ctx, window.To.Value); why != "" {
			t.Monitor.Warn(fmt.Sprintf("the position of %s, %s = %s, %s, so later runs may copy nothing; "+
				"correct the row that has it, and then give the job a startLocation or use waybill positions reset",
				pipeline.ShortName(t.pipe.Routes[i].Source), t.Job.Increment().Column.Text, window.To.Value, why))
		}
	}
}

// warnOfOtherPosition tells of a position that a job without one may have left under another file name.
func (t *Tracker) warnOfOtherPosition(ctx context.Context) {
	positions, _ := t.Ledger.Positions(ctx) // there is only no warning without them
	for _, p := range positions {
		if t.Keys.SyncFromFile && p.Table == 0 && p.Sync != t.Keys.Identity.Sync &&
			p.ID == jobkey.In(t.Job.Key(t.Keys.Identity.TaskID, p.Sync), t.Keys.Namespace) {
			t.Monitor.Warn(fmt.Sprintf("the same job has a position under the sync %s; if its file was renamed, "+
				"give it --sync %[1]s from now on", p.Sync))
			return
		}
	}
}

// warnOfOtherLogin is for two jobs that share a position although a row policy, or a variable of the session, gives
// them different rows.
func (t *Tracker) warnOfOtherLogin(ctx context.Context) {
	position, _ := t.Ledger.Position(ctx, t.Keys.Position, 0) // there is only no warning without it
	if position != nil && position.Login != "" && position.Login != t.Job.Login() && t.Job.Increment().Start.Text == "" {
		t.Monitor.Warn("the position was left by a run with another account or session; if those select other rows, " +
			"give each its own --sync")
	}
}
