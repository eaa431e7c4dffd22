package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// incrementals returns the sources if the job is incremental, and otherwise none.
func (r *run) incrementals() (sources []connector.Incremental) {
	for _, source := range r.sources {
		if incremental, ok := source.(connector.Incremental); ok && r.job.Increment() != nil {
			sources = append(sources, incremental)
		}
	}
	return sources
}

// freezeWindows confines each source to the rows between its position and its greatest value now.
func (r *run) freezeWindows(ctx context.Context) (windows []connector.Window, _ error) {
	for i, source := range r.incrementals() {
		from, ties, err := r.startOf(ctx, i, source)
		if err != nil {
			return nil, err
		}
		window, err := source.Freeze(ctx, from)
		if err != nil {
			return nil, err
		}
		r.confine(i, source, window, ties)
		windows = append(windows, window)
	}
	return windows, nil
}

func (r *run) startOf(
	ctx context.Context, table int, source connector.Incremental,
) (from connector.Position, ties []uint64, err error) {
	if increment := r.job.Increment(); increment.Start.Text != "" {
		from = connector.Position{Started: true, Closed: !increment.HoldBack}
		from.Value, err = source.Location(increment.Start.Text)
		return from, nil, err
	}
	position, err := r.ledger.Position(ctx, r.runner.keys.position, table)
	if position == nil {
		return from, nil, err
	}
	return position.Exact, position.Ties, err
}

func (r *run) confine(table int, source connector.Incremental, window connector.Window, ties []uint64) {
	source.Restrict(window, ties, func(ctx context.Context, set connector.TieSet, ties []uint64) error {
		run := r.monitor.identity()
		switch {
		case set == connector.CopiedAtEnd:
			return r.ledger.SaveTies(ctx, run, table, ties)
		case run.ScheduleTime != "" && !r.polling && len(ties) > 0:
			return r.ledger.SaveTaken(ctx, run, table, ties)
		}
		return nil
	})
}

// restoreWindows confines the sources as an earlier process did.
func (r *run) restoreWindows(ctx context.Context, owner *journal.RunState) error {
	if owner.Repeat != nil {
		first, err := r.ledger.Past(ctx, owner.Repeat.Run)
		if err == nil && first == nil {
			return obstacleError{errors.New("this ledger does not have the run whose bounds it repeats")}
		}
		if err == nil {
			_, err = r.repeatWindows(ctx, owner.Repeat)
		}
		return err
	}
	for i, source := range r.incrementals() {
		from, ties, err := r.startOf(ctx, i, source)
		if err != nil {
			return err
		}
		window := owner.Windows[i]
		first := slices.IndexFunc(owner.Splits, func(s journal.Split) bool { return s.Source == i })
		tied := window.From.Value.Kind != record.Null && !window.From.Closed && first >= 0 && !r.journal.Receipt(first).Done
		if tied && !reflect.DeepEqual(from, window.From) {
			return obstacleError{errors.New("this ledger does not have the position that it started from")}
		}
		r.confine(i, source, window, ties)
	}
	return nil
}

// idle reports whether a poll finds no rows.
func (r *run) idle(ctx context.Context) (idle bool, _ error) {
	err := r.withRetries(ctx, func() error {
		_, err := r.freezeWindows(ctx)
		pending := false
		for _, source := range r.incrementals() {
			if err == nil && !pending {
				pending, err = source.Pending(ctx)
			}
		}
		idle = err == nil && !pending
		return err
	})
	return idle, err
}

// showWindows puts where an incremental run starts in its document and its accumulators.
func (r *run) showWindows() {
	if len(r.state.Windows) == 0 {
		return
	}
	w := &r.state.Windows[0]
	position := r.showPosition(w)
	r.showLocation(counters.StartLocation, w.From.Value)
	if !w.From.Started && !w.Repeat {
		r.log.Info(fmt.Sprintf("the ledger has no position for this job, so every row is read, up to %s = %s",
			position.Column, position.End))
	}
}

// warnOfPositions tells of any that new rows are unlikely to pass.
func (r *run) warnOfPositions(ctx context.Context) {
	if r.state.Repeat != nil {
		return
	}
	for i, source := range r.incrementals() {
		window := r.state.Windows[i]
		if i == 0 && !window.From.Started {
			r.warnOfOtherPosition(ctx)
		} else if i == 0 {
			r.warnOfOtherLogin(ctx)
		}
		if why := source.Unreachable(ctx, window.To.Value); why != "" {
			r.warn(fmt.Sprintf("the position of %s, %s = %s, %s, so later runs may copy nothing; correct the row that has it, "+
				"and then give the job a startLocation or use waybill positions reset", shortName(r.sources[i]),
				r.job.Increment().Column.Text, window.To.Value, why))
		}
	}
}

func (r *run) showPosition(w *connector.Window) *report.Position {
	position := &report.Position{
		Column: r.job.Increment().Column.Text,
		Start:  r.secrets.Scrub(w.From.Value.String()),
		End:    r.secrets.Scrub(w.To.Value.String()),
	}
	r.monitor.edit(func(d *report.Document) { d.Position = position })
	return position
}

func (r *run) showLocation(name string, v record.Value) {
	var location accumulator.Registry
	text := r.incrementals()[0].Number(v)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		greatest, _ := accumulator.Register(&location, accumulator.User, name, new(accumulator.Max[int64])) // the registry is empty
		greatest.Add(n)
	} else if text != "" {
		greatest, _ := accumulator.Register(&location, accumulator.User, name, new(accumulator.Max[accumulator.Numeral]))
		greatest.Add(accumulator.Numeral(text))
	}
	r.monitor.include(location.Snapshot(accumulator.Tag{}))
}

// positions returns those that a good run leaves.
func (r *run) positions(ctx context.Context) (positions []ledger.Position, _ error) {
	if len(r.state.Windows) > 0 {
		r.showLocation(counters.EndLocation, r.state.Windows[0].To.Value)
	}
	if r.state.Repeat != nil {
		return r.positionsAfterRepeat(ctx)
	}
	for i, window := range r.state.Windows {
		d := r.monitor.identity()
		p := ledger.Position{
			ID:            r.runner.keys.position,
			Table:         i,
			Location:      r.secrets.Scrub(window.To.Value.String()),
			Column:        r.job.Increment().Column.Text,
			Sync:          d.Sync,
			TaskID:        d.TaskID,
			Source:        r.secrets.Scrub(r.sources[i].Name()),
			Target:        r.secrets.Scrub(r.targets[r.targetOf(i)].Name()),
			StartLocation: r.runner.job.Increment().Start.Text,
			RunID:         d.RunID,
			UpdatedAt:     now(),
			Exact:         window.To,
			Resolved:      true,
			Login:         r.job.Login(),
			Repeatable:    d.ScheduleTime != "" && !r.polling,
		}
		var found bool
		var err error
		p.Ties, found, err = r.ledger.Ties(ctx, d.RunID, i)
		switch {
		case err != nil || found || window.To.Closed || window.To.Value.Kind == record.Null:
		case !r.job.Increment().HoldBack:
			p.Exact.Closed = true
			r.log.Warn("which rows at the new position were copied is in another ledger, " +
				"so any that come later with that very value will be missed")
		case !window.Moves:
			_, p.Ties, err = r.startOf(ctx, i, r.incrementals()[i])
		}
		if err == nil && p.Repeatable {
			_, p.StartTies, err = r.startOf(ctx, i, r.incrementals()[i])
		}
		if err != nil {
			return nil, err
		}
		positions = append(positions, p)
	}
	return positions, nil
}
